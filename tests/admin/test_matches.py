"""Entering, correcting and voiding matches, and editing competitions, in the admin."""

from datetime import UTC, datetime

import pytest

from ratings import ledger
from ratings.admin.matches import describe_match
from ratings.models import Item, Match
from tests.admin.helpers import (
    get_admin_url,
    get_form_values,
    get_last_audit_entry,
    get_verified_ratings,
    record_win,
    run_admin_action,
    submit_form,
)

INITIAL_RATINGS = {"A": 1500, "B": 1500, "C": 1500}


@pytest.fixture
def league(make_board, organiser):
    return make_board("league", organiser=organiser, rule="football", time_zone="America/Sao_Paulo")


def get_match_path(match):
    return f"/admin/ratings/match/{match.pk}/change/"


def test_voiding_match_reverts_ratings_and_restoring_match_reapplies_them(staff_client, owned_board):
    match = record_win(owned_board, "A", "B")
    run_admin_action(staff_client, owned_board, "match", "void", [match])
    assert get_verified_ratings(owned_board) == INITIAL_RATINGS
    assert get_last_audit_entry() == f"organiser: Voided 1 match (no. {match.pk})."
    assert "Nothing changed" in run_admin_action(staff_client, owned_board, "match", "void", [match]).text
    assert "Restore this match" in staff_client.get(get_match_path(match)).text
    staff_client.post(get_admin_url("mark", owned_board, match.pk), {"restore": ""})
    assert get_verified_ratings(owned_board)["A"] == 1515


def test_admin_actions_void_and_restore_all_matches_by_voter_of_selected_match(staff_client, owned_board):
    first, *_ = (
        record_win(owned_board, "A", "B", voter="x"),
        record_win(owned_board, "A", "C", voter="x"),
        record_win(owned_board, "B", "C", voter="y"),
    )
    before = get_verified_ratings(owned_board)
    run_admin_action(staff_client, owned_board, "match", "void_voters", [first])
    assert get_verified_ratings(owned_board) == {"A": 1500, "B": 1515, "C": 1485}
    assert get_last_audit_entry() == "organiser: Voided 2 votes by x."
    run_admin_action(staff_client, owned_board, "match", "restore_voters", [first])
    assert get_verified_ratings(owned_board) == before


def test_match_changelist_filters_limit_listed_rows_and_rows_affected_by_select_all_action(
    staff_client, owned_board
):
    first, second = (
        record_win(owned_board, "A", "B", voter="Xenia"),
        record_win(owned_board, "B", "C", voter="Yul"),
    )

    def list_matches(query):
        return list(
            staff_client.get(f"/admin/ratings/match/?board={owned_board.pk}&{query}")
            .context["cl"]
            .result_list
        )

    assert list_matches("") == [second, first]
    assert (
        list_matches("q=a")
        == list_matches(f"item={first.left_id}")
        == list_matches(f"voter={first.voter_id}")
        == [first]
    )
    run_admin_action(staff_client, owned_board, "match", "void", [second], "&q=c", select_across=1)
    assert list_matches("voided=1") == [second]


def test_backdated_match_time_is_interpreted_in_board_time_zone(staff_client, league):
    record_win(league, "A", "B")
    friendly = league.competitions.get(name="Friendly")
    result_fields = {"left": " b ", "right": "C", "left_score": 3, "right_score": 1, "neutral": "on"}
    page = submit_form(
        staff_client,
        get_admin_url("result", league),
        **result_fields,
        competition=friendly.pk,
        played_at="2020-01-01T22:00",
    )
    match = league.matches.earliest("played_at")
    assert match.played_at == datetime(2020, 1, 2, 1, tzinfo=UTC)
    assert get_verified_ratings(league) == {"A": 1516, "B": 1499, "C": 1485}
    assert f'<option value="{friendly.pk}" selected>' in page.text
    match_page = staff_client.get(get_match_path(match)).text
    assert all(figure in match_page for figure in (">0.500<", ">20<", ">1.500<", ">+15.0<", "22:00"))


def test_match_form_submitted_twice_records_one_match_but_new_form_records_rematch(staff_client, owned_board):
    form = get_form_values(staff_client, get_admin_url("result", owned_board)) | {
        "left": "A",
        "right": "B",
        "outcome": "left",
    }
    submit_form(staff_client, get_admin_url("result", owned_board), form)
    assert "counts once" in submit_form(staff_client, get_admin_url("result", owned_board), form).text
    assert owned_board.matches.count() == 1
    submit_form(staff_client, get_admin_url("result", owned_board), form, outcome="right")
    submit_form(staff_client, get_admin_url("result", owned_board), left="A", right="B", outcome="left")
    assert owned_board.matches.count() == 3


@pytest.mark.parametrize(
    ("edits", "expected_error"),
    [
        ({"right": "A"}, "cannot play itself"),
        ({"right": "Z"}, "No item is called"),
        ({"outcome": ""}, "say who won"),
        ({"left_score": 1}, "both scores"),
        ({"left_score": 0, "right_score": 1}, "disagree"),
        ({"played_at": "2999-01-01T00:00"}, "future"),
    ],
)
def test_invalid_match_form_shows_error_and_records_no_match(
    staff_client, owned_board, edits, expected_error
):
    assert (
        expected_error
        in submit_form(
            staff_client,
            get_admin_url("result", owned_board),
            **{"left": "A", "right": "B", "outcome": "left"} | edits,
        ).text
    )
    assert not owned_board.matches.exists()


def test_match_form_distinguishes_items_with_same_name_by_id_suffix(staff_client, owned_board):
    [same_name_item] = ledger.add_items(owned_board, [Item(name="A")])
    assert (
        f"A #{same_name_item.pk}"
        in staff_client.get(get_admin_url("names", owned_board), {"q": "a"}).json()["names"]
    )
    assert (
        "Several items"
        in submit_form(
            staff_client, get_admin_url("result", owned_board), left="A", right="B", outcome="tie"
        ).text
    )
    submit_form(
        staff_client,
        get_admin_url("result", owned_board),
        left=f"A #{same_name_item.pk}",
        right="B",
        outcome="tie",
    )
    submit_form(staff_client, get_match_path(owned_board.matches.get()), outcome="left")
    assert owned_board.matches.values_list("left", "outcome").get() == (same_name_item.pk, "left")


def test_editing_match_recomputes_ratings_and_keeps_its_timestamp_and_voter(staff_client, owned_board):
    match = record_win(owned_board, "A", "B", voter="x")
    submit_form(staff_client, get_match_path(match), outcome="right", right="C")
    assert get_verified_ratings(owned_board) == {"A": 1485, "B": 1500, "C": 1515}
    assert owned_board.matches.values_list("played_at", "voter").get() == (match.played_at, match.voter_id)
    assert get_last_audit_entry().startswith(f"organiser: Corrected match {match.pk}, which was A beat B")


def test_editing_match_scores_updates_winner_and_ratings(staff_client, owned_board):
    match = record_win(owned_board, "A", "B")
    submit_form(staff_client, get_match_path(match), left_score=0, right_score=2)
    assert get_verified_ratings(owned_board)["B"] == 1515
    submit_form(staff_client, get_match_path(match), right_score=0)
    assert get_verified_ratings(owned_board) == INITIAL_RATINGS
    submit_form(staff_client, get_match_path(match), left_score="", right_score="", outcome="left")
    assert get_verified_ratings(owned_board)["A"] == 1515


def test_competitions_can_be_added_reweighted_and_deleted(staff_client, league):
    staff_client.post(get_admin_url("competitions", league), {"name": "Cup", "weight": 10})
    cup, unused_competition = league.competitions.get(name="Cup"), league.competitions.first()
    record_win(league, "A", "B", competition=cup)
    staff_client.post(get_admin_url("weigh_competition", league, cup.pk), {"weight": 80})
    assert get_verified_ratings(league)["A"] == 1540
    for competition in (cup, unused_competition):
        staff_client.post(get_admin_url("delete_competition", league, competition.pk))
    assert list(league.competitions.filter(pk__in=[cup.pk, unused_competition.pk])) == [cup]


def test_match_description_isolates_right_to_left_name():
    match = Match(left=Item(name="מכבי"), right=Item(name="Ajax"), left_score=3, right_score=1)
    assert describe_match(match) == "\u2068מכבי\u2069 3–1 Ajax"
