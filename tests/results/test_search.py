from datetime import date

import pytest

from ratings import ledger
from ratings.boards.search import search_voter_ids
from ratings.features.ladder import table
from ratings.models import Voter
from ratings.names import compute_name_key
from ratings.results import leaderboard
from ratings.results.match_search import search_matches
from tests.admin.helpers import record_win

NAMES = ["São Paulo", "Éva", "Βορράς", "O’Brien", "Łódź", "İzmir", "Straße", "한국", "がっこう"]


@pytest.mark.parametrize("max_ids", [0, 100])
def test_item_search_ignores_accents_and_apostrophe_style(make_board, monkeypatch, max_ids):
    monkeypatch.setattr("ratings.boards.search.MAX_IDS_PER_LOOKUP", max_ids)
    board = make_board(items=NAMES)
    queries = ["sao paulo", "eva", "ΒΟΡΡΑΣ", "o'brien", "lodz", "izmir", "strasse", "한", "がっ"]
    for text, name in [*zip(queries, NAMES, strict=True), ("하", None), ("かっ", None)]:
        assert [row["name"] for row in leaderboard.get_leaderboard_page(board, search=text).rows] == (
            [name] if name else []
        )


def test_voter_search_ignores_case_accents_apostrophe_style_and_repeated_spaces(board, make_board):
    names = [*NAMES, "Ann  O'Neil", "100%_sure", "Paulo Sao"]
    for owner in board, make_board("other"):
        Voter.objects.bulk_create(Voter(board=owner, key=f"n{name}", name=name) for name in [*names, ""])
    queries = ["sao paulo", "eva", "ΒΟΡΡΑΣ", "o'brien", "lodz", "izmir", "strasse", "한", "がっ"]
    queries += ["ÄNN o’neil", "%_", "paulo são"]
    for text, name in [*zip(queries, names, strict=True), ("하", None), ("a_n", None), ("neil ann", None)]:
        results = Voter.objects.filter(pk__in=search_voter_ids(board.voters.all(), text))
        assert [voter.name for voter in results] == ([name] if name else []), text


def test_search_in_ladder_for_past_date_finds_renamed_item_by_current_name(board):
    record_win(board, "A", "B", played_at=date(2020, 1, 1))
    ledger.update_item(board.items.get(name="A"), name="Éva")
    board.refresh_from_db()
    results = table.get_ladder_page(
        board, page_number=1, search="eva", on=date(2020, 1, 1), active_days=None, names=True
    )
    assert [row["name"] for row in results.rows] == ["Éva"]


def test_compute_name_key_distinguishes_accented_letters():
    assert compute_name_key("Éva") != compute_name_key("Eva")


def test_admin_list_searches_ignore_accents(admin_client, make_board):
    board = make_board(items=NAMES, title="Cafés", access="invite")
    admin_client.post(f"/admin/ratings/board/{board.pk}/invitations/", {"people": "Zoë\nAnn"}, follow=True)
    for path, text, expected in (
        ("/admin/ratings/board/?", "cafes", ">Cafés</a>"),
        (f"/admin/ratings/item/?board={board.pk}&", "sao", "São Paulo"),
        (f"/admin/ratings/board/{board.pk}/invitations/?", "zoe", "Zoë"),
    ):
        assert expected in admin_client.get(f"{path}q={text}").text
        assert expected not in admin_client.get(f"{path}q=nothing").text


def test_match_search_filters_by_names_competition_and_date(make_board):
    teams = ["England", "West Germany", "Guinea", "Guinea-Bissau", "Trinidad and Tobago"]
    board = make_board(items=teams, rule="football")
    cup = board.competitions.get(name="FIFA World Cup")
    final = record_win(board, "England", "West Germany", played_at=date(1966, 7, 30), competition=cup)
    later = record_win(board, "West Germany", "England", played_at=date(1968, 6, 1))
    group = record_win(board, "England", "Trinidad and Tobago", played_at=date(2006, 6, 15), competition=cup)
    derby = record_win(board, "Guinea", "Guinea-Bissau", played_at=date(2006, 1, 1))
    record_win(board, "Guinea-Bissau", "England", played_at=date(2010, 1, 1))
    record_win(make_board("other"), "A", "B", played_at=date(1966, 7, 30))
    for query, expected in {
        "England Germany": {final, later},
        "germany v england, 1968": {later},
        "1966": {final},
        "1966-07-30": {final},
        "world cup": {final, group},
        "Trinidad and Tobago England World Cup 2006": {group},
        "Guinea Guinea-Bissau": {derby},
        "England Atlantis": set(),
        "1966-13-01": set(),
        "\0": set(),
        ",": set(),
    }.items():
        assert set(search_matches(board, query)) == expected, query


def test_match_search_finds_match_when_more_than_500_item_names_contain_search_term(make_board):
    board = make_board(items=[*(f"Alice {number}" for number in range(501)), "Ali", "Bo"])
    last = record_win(board, "Ali", "Bo")
    assert [list(search_matches(board, query)) for query in ("ali", "ALI v bo", "alice")] == [
        [last],
        [last],
        [],
    ]
