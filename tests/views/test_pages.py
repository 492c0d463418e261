"""The pages that read a board."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.models import Item
from ratings.results import match_history
from ratings.views import chart, live
from tests.match_log import record_matches

FIRST_MATCH_TIME = datetime(2020, 1, 1, 12, tzinfo=UTC)
SCRIPT_PAYLOAD = '<script>alert(1)</script>"'


def get_item_ids(board):
    return list(board.items.order_by("id").values_list("id", flat=True))


def record_wins(board, *pairs, **match_fields):
    """Record a win for each (winner index, loser index) in `pairs`, one day apart."""
    items = get_item_ids(board)
    results = [
        ledger.MatchResult(
            FIRST_MATCH_TIME + timedelta(day), items[left], items[right], "left", **match_fields
        )
        for day, (left, right) in enumerate(pairs)
    ]
    record_matches(board, results)


def extract_titles(response):
    return re.findall(r'class="title">([^<]*)<', response.text)


def list_board_paths(board):
    a, b = get_item_ids(board)[:2]
    pages = ["leaderboard/", "leaderboard/rows/", f"items/{a}/", f"versus/?a={a}&b={b}", "present/"]
    return [f"/b/{board.slug}/{page}" for page in pages]


def test_home_page_shows_empty_state_voting_form_or_board_list_for_zero_one_or_two_public_boards(
    client, make_board
):
    make_board("secret", access="link")
    make_board("unready", status="draft")
    assert "No public boards yet" in client.get("/").text
    make_board("one")
    assert 'action="/b/one/"' in client.get("/").text
    make_board("two", status="closed")
    assert re.findall(r'<li><a href="/b/(\w+)/', client.get("/").text) == ["two", "one"]


def test_leaderboard_is_ordered_searchable_and_paginated(client, make_board):
    record_wins(make_board(items=60), (1, 0))
    first = client.get("/b/demo/leaderboard/")
    assert (extract_titles(first)[0], len(extract_titles(first))) == ("B", 50)
    assert 'href="?page=2"' in first.text
    assert extract_titles(client.get("/b/demo/leaderboard/?page=2"))[-1] == "A"
    assert extract_titles(client.get("/b/demo/leaderboard/?q=ITEM+59")) == ["Item 59"]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("leaderboard/?page=0", 404),
        ("leaderboard/?page=" + "9" * 30, 404),
        ("leaderboard/?page=999", 200),
        ("leaderboard/?q=%00", 404),
        ("leaderboard/?on=soon", 400),
        ("leaderboard/?on=0001-01-01", 400),
        ("leaderboard/?on=9999-12-31", 200),
        ("leaderboard/?on=1000-01-01&active=36500", 200),
        ("items/" + "9" * 30 + "/", 404),
        ("versus/?a=x", 404),
        ("versus/?q=%00&competition=x", 200),
    ],
)
def test_board_pages_return_expected_status_for_edge_case_query_strings(client, make_board, query, status):
    record_wins(make_board(takes_votes=False), (0, 1))
    assert client.get(f"/b/demo/{query}").status_code == status


def test_leaderboard_poll_returns_304_until_board_changes(client, board, monkeypatch):
    monkeypatch.setattr(live._fragment_cache, "ttl_seconds", 60)
    etag = client.get("/b/demo/leaderboard/rows/")["ETag"]
    unchanged = client.get("/b/demo/leaderboard/rows/", headers={"If-None-Match": etag})
    assert (unchanged.status_code, unchanged.templates) == (304, [])
    record_wins(board, (2, 0))
    assert extract_titles(client.get("/b/demo/leaderboard/rows/", headers={"If-None-Match": etag}))[0] == "C"


def test_blind_board_hides_item_names_from_visitors_after_organiser_loads_same_pages(
    admin_client, make_board
):
    board = make_board(items=["Ansel", "Dorothea"], blind=True)
    record_wins(board, (0, 1))
    for path in list_board_paths(board):
        assert ("Ansel" in admin_client.get(path, follow=True).text) != path.endswith("present/")
        assert not re.search("Ansel|Dorothea", Client().get(path).text)


def test_hidden_standings_return_403_and_presenter_page_shows_no_ranking_until_board_closes(
    admin_client, make_board
):
    board = make_board(hide_standings=True)
    record_wins(board, (0, 1))
    assert [Client().get(path).status_code for path in list_board_paths(board)] == [403, 403, 403, 403, 200]
    assert extract_titles(admin_client.get("/b/demo/present/")) == []
    ledger.update_board(board, status="closed")
    assert extract_titles(Client().get("/b/demo/present/")) == ["A", "C", "B"]


@pytest.mark.parametrize("rule", ["elo", "football"])
def test_public_pages_escape_names(client, make_board, rule):
    board = make_board(
        items=[SCRIPT_PAYLOAD, SCRIPT_PAYLOAD + "2"],
        title=SCRIPT_PAYLOAD,
        description=SCRIPT_PAYLOAD,
        rule=rule,
    )
    record_wins(
        board, (0, 1), competition_id=ledger.ensure_competitions(board, [SCRIPT_PAYLOAD])[SCRIPT_PAYLOAD]
    )
    make_board("other")
    for path in ["/", "/b/demo/", *list_board_paths(board)]:
        text = client.get(path, follow=True).text
        assert "<script>alert" not in text
        assert "&lt;script&gt;alert" in text
        assert "&amp;lt;" not in text


@pytest.mark.parametrize("rule", ["elo", "football"])
def test_public_page_query_counts_do_not_grow_with_item_and_match_count(client, make_board, rule):
    def count_queries(size):
        board = make_board(f"b{size}", items=size, rule=rule)
        record_wins(board, *((0, other) for other in range(1, size)))
        query_counts = []
        for path in [f"/b/{board.slug}/leaderboard/?on=2021-01-01", *list_board_paths(board)[2:], "/"]:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            query_counts.append(len(queries))
        return query_counts

    make_board()
    assert count_queries(4) == count_queries(16)


def test_item_page_shows_score_and_rating_calculation_from_that_items_perspective(client, make_board):
    board = make_board(rule="football")
    for item, rating in zip(board.items.order_by("id"), (630, 500), strict=False):
        ledger.update_item(item, start_rating=rating)
    record_wins(board, (0, 1), left_score=3, right_score=1, weight=20)
    response = client.get(f"/b/demo/items/{get_item_ids(board)[1]}/")
    assert re.findall("<dd>([^<]*)</dd>", response.text)[-5:] == ["20", "1.500", "0", "0.321", "-10"]
    assert "1–3" in response.text
    assert "went from 500 to 490" in response.text


def test_long_rating_chart_is_truncated_and_downsampled(client, board, monkeypatch):
    monkeypatch.setattr(match_history, "MAX_CHARTED_MATCHES", 40)
    monkeypatch.setattr(chart, "MAX_POINTS", 10)
    record_wins(board, *[(0, 1), (1, 0), (0, 2)] * 30)
    response = client.get(f"/b/demo/items/{get_item_ids(board)[0]}/")
    chart_context = response.context["chart"]
    assert "The last 40 matches" in response.text
    assert len(chart_context["line"].split()) <= 13
    assert chart_context["end"] == board.items.get(name="A").rating


def test_removed_item_returns_404_with_name_hidden_and_merged_item_redirects(client, make_board):
    board = make_board(items=["Kept", "Offensive", "Twin"])
    record_wins(board, (0, 1))
    kept, removed, duplicate = board.items.order_by("id")
    ledger.set_item_status(board, board.items.filter(pk=removed.pk), Item.Status.REMOVED)
    ledger.merge_items(keep=kept, duplicate=duplicate)
    assert client.get(f"/b/demo/items/{removed.pk}/").status_code == 404
    assert client.get(f"/b/demo/versus/?a={kept.pk}&b={removed.pk}").status_code == 404
    assert client.get(f"/b/demo/items/{duplicate.pk}/").url == f"/b/demo/items/{kept.pk}/"
    assert "Offensive" not in client.get(f"/b/demo/items/{kept.pk}/").text
    make_board("other")
    assert client.get(f"/b/other/items/{kept.pk}/").status_code == 404


def test_head_to_head_counts_only_matches_between_the_pair(client, board):
    record_wins(board, (0, 1), (1, 0), (0, 1), (0, 2))
    a, b, _ = get_item_ids(board)
    assert client.get(f"/b/demo/versus/?a={a}&b={b}").context["record"] == (2, 0, 1)
    assert client.get(f"/b/demo/versus/?a={b}&b={a}").context["record"] == (1, 0, 2)
    assert "Choose two different items" in client.get(f"/b/demo/versus/?a={a}&b={a}").text


@pytest.mark.parametrize(("access", "public"), [("public", True), ("link", False)])
def test_link_preview_meta_tags_include_description_and_picture_only_for_public_board(
    client, make_board, access, public
):
    board = make_board(access=access, description="The merger logo")
    ledger.update_item(board.items.get(name="A"), picture="abc.webp", picture_width=9, picture_height=9)
    tags = " ".join(re.findall("<meta [^>]*>", client.get(board.share_path).text))
    assert ("The merger logo" in tags, "abc.webp" in tags, "noindex" not in tags) == (public,) * 3
    assert board.secret not in tags


def test_presenter_page_shows_warning_when_site_url_is_loopback_address(client, board, settings):
    for address, shows_warning in ("http://127.0.0.1:8000", True), ("https://votes.example", False):
        settings.SITE_URL = address
        assert ("works only on this computer" in client.get("/b/demo/present/").text) == shows_warning


def test_qr_code_encodes_share_link_and_is_absent_on_invite_board(admin_client, make_board):
    board = make_board(access="link")
    assert admin_client.get("/b/demo/present/").context["address"] == f"testserver{board.share_path}"
    ledger.update_board(board, access="invite")
    assert "qr" not in admin_client.get("/b/demo/present/").context


def test_login_redirects_back_to_board_and_logout_ends_access(client, make_board, django_user_model):
    make_board(access="login")
    django_user_model.objects.create_user("judge", password="a long password")
    login = client.get("/b/demo/").url
    assert "correct username" in client.post(login, {"username": "judge", "password": "no"}).text
    assert client.post(login, {"username": "judge", "password": "a long password"}).url == "/b/demo/"
    assert "logged in as judge" in client.get("/accounts/logout/").text
    client.post("/accounts/logout/")
    assert client.get("/b/demo/").url == login


@pytest.mark.parametrize("path", ["leaderboard/", "present/"])
def test_live_updating_pages_include_render_timestamp_attribute(client, board, path):
    assert re.search(r'data-rendered-at="[1-9]\d+"', client.get(f"/b/demo/{path}").text)
