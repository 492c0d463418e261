"""Properties of every admin page: access control, query counts and escaping."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.admin.base import CappedPaginator
from ratings.admin.screens import BOARD_URL_PATTERNS
from ratings.boards.invitations import create_invitations
from ratings.models import Board, Item, Prompt, Report
from tests.admin.helpers import get_admin_url, record_win, run_admin_action


@pytest.fixture
def other_board(make_board):
    board = make_board("other", items=["Secret one", "Secret two"], title="Secret board", rule="fifa")
    record_win(board, "Secret one", "Secret two", voter="Secret voter")
    create_invitations(board, ["Secret guest"])
    return board


def list_admin_paths(board):
    ids = {
        "pk": board.pk,
        "competition_id": board.competitions.values_list("pk", flat=True).first() or 1,
        "voter_id": board.voters.exclude(invitation=None).order_by("pk").values_list("pk", flat=True).first()
        or 1,
        "match_id": board.matches.first().pk,
        "item_id": board.items.first().pk,
        "user_id": 1,
        "prompt_id": 1,
    }
    routes = [
        re.sub(r"<int:(\w+)>", lambda name: str(ids[name[1]]), str(url_pattern.pattern))
        for url_pattern in BOARD_URL_PATTERNS
    ]
    routes = [route.replace("<slug:what>", "items").replace("<slug:kind>", "csv") for route in routes]
    return [
        *(f"/admin/ratings/board/{route}" for route in routes),
        f"/admin/ratings/item/?board={board.pk}",
        f"/admin/ratings/match/?board={board.pk}",
        f"/admin/ratings/item/{board.items.first().pk}/change/",
        f"/admin/ratings/match/{board.matches.first().pk}/change/",
    ]


def test_admin_pages_of_another_organisers_board_return_404(staff_client, owned_board, other_board):
    for path in list_admin_paths(other_board):
        assert (staff_client.get(path).status_code, staff_client.post(path).status_code) == (404, 404), path


def test_admin_redirects_voters_and_anonymous_users_to_login(client, other_board):
    for account in (None, User.objects.create_user("voter")):
        if account:
            other_board.organisers.add(account)
            client.force_login(account)
        for path in [
            *list_admin_paths(other_board),
            "/admin/",
            "/admin/ratings/token/",
            "/admin/ratings/board/add/",
        ]:
            assert client.get(path).url.startswith("/admin/login/"), path


def test_superuser_get_requests_to_all_admin_pages_leave_board_revision_unchanged(admin_client, other_board):
    Board.objects.filter(pk=other_board.pk).update(arena=True)  # arenas have the most pages
    Prompt.objects.create(pk=1, board=other_board, description="Secret prompt")
    other_board.refresh_from_db()
    revision = other_board.revision
    for path in list_admin_paths(other_board):
        assert admin_client.get(path, follow=True).status_code in (200, 405), path
    other_board.refresh_from_db()
    assert other_board.revision == revision


def test_admin_lists_and_filters_omit_data_of_other_organisers_boards(staff_client, owned_board, other_board):
    paths = [
        "/admin/",
        "/admin/ratings/board/?q=secret+board",
        get_admin_url("names", owned_board) + "?q=secret",
    ]
    for model in ("item", "match"):
        paths += [f"/admin/ratings/{model}/{query}" for query in ("", "?q=secret", "?board__slug=other")]
    for path in paths:
        response = staff_client.get(path)
        assert response.status_code == 200
        assert "Secret" not in response.text, path
    for name, row in (("item", other_board.items.first()), ("voter", other_board.voters.first())):
        assert (
            staff_client.get(f"/admin/ratings/match/?board={owned_board.pk}&{name}={row.pk}").status_code
            == 404
        )
    query_params = {"app_label": "ratings", "model_name": "match", "field_name": "left"}
    assert [
        row["text"] for row in staff_client.get("/admin/autocomplete/", query_params).json()["results"]
    ] == list("ABC")
    query_params |= {"model_name": "board", "field_name": "organisers"}
    assert staff_client.get("/admin/autocomplete/", query_params).status_code == 403


def test_admin_actions_do_not_modify_rows_of_another_organisers_board(staff_client, owned_board, other_board):
    item, match, invitee = (
        other_board.items.first(),
        other_board.matches.get(),
        other_board.voters.get(name="Secret guest"),
    )
    run_admin_action(staff_client, owned_board, "item", "retire", [item])
    run_admin_action(staff_client, owned_board, "match", "void", [match])
    run_admin_action(staff_client, owned_board, "match", "void_voters", [match])
    staff_client.post(get_admin_url("move", owned_board), {"item": item.pk, "how": "take_down"})
    staff_client.post(get_admin_url("delete_items", owned_board), {"items": item.pk})
    staff_client.post(
        get_admin_url("merge", owned_board),
        {"item": [item.pk, owned_board.items.first().pk], "keep": item.pk},
    )
    staff_client.post(get_admin_url("mark", owned_board, match.pk))
    staff_client.post(get_admin_url("invitation", owned_board, invitee.pk), {"revoke": ""})
    staff_client.post(get_admin_url("delete_competition", owned_board, other_board.competitions.first().pk))
    assert other_board.items.filter(status="active").count() == 2
    assert owned_board.items.filter(status="active").count() == 3
    assert other_board.matches.effective().count() == 1
    assert not other_board.voters.filter(revoked=True)
    assert other_board.competitions.count() > 7


@pytest.mark.parametrize(
    "query", ["board=x", "voter=%00", "item=99999999999999999999", "q=%00", "p=9", "o=9"]
)
def test_malformed_changelist_query_causes_no_server_error(staff_client, owned_board, query):
    for model in ("item", "match"):
        assert staff_client.get(f"/admin/ratings/{model}/?{query}", follow=True).status_code in (200, 404)


def test_admin_page_query_counts_do_not_grow_with_row_count(staff_client, make_board, organiser):
    board = make_board(
        "own", organiser=organiser, access="invite", rule="football", takes_votes=False, quota=5
    )

    def add_rows(names):
        for name in names:
            _, pending, removed = ledger.add_items(
                board, [Item(name=name), Item(name="?", status="pending"), Item(name="!", status="removed")]
            )
            Report.objects.create(item=pending)
            record_win(board, name, "A", voter=name, competition=board.competitions.first())
            staff_client.post(get_admin_url("invitations", board), {"people": name})
            make_board(f"board-{removed.pk}", organiser=organiser)

    def count_queries():
        counts = {}
        for path in ["/admin/", "/admin/ratings/board/", *list_admin_paths(board)]:
            staff_client.get(path)
            with CaptureQueriesContext(connection) as captured_queries:
                staff_client.get(path)
            counts[path] = len(captured_queries)
        return counts

    add_rows("DE")
    before = count_queries()
    add_rows("FGHI")
    assert count_queries() == before


def test_admin_changelist_row_count_is_capped_at_paginator_max_count(staff_client, owned_board, monkeypatch):
    monkeypatch.setattr(CappedPaginator, "MAX_COUNT", 2)
    assert "The first 2." in staff_client.get("/admin/ratings/item/").text


def test_admin_pages_escape_user_text(staff_client, make_board, organiser):
    script_payload = '"><script>x</script>'
    board = make_board(
        "own",
        [script_payload, "B"],
        title=script_payload,
        organiser=organiser,
        access="link",
        allow_embed=True,
    )
    record_win(board, script_payload, "B", voter=script_payload)
    staff_client.post(get_admin_url("invitations", board), {"people": script_payload})
    staff_client.post(get_admin_url("competitions", board), {"name": script_payload, "weight": 1})
    Report.objects.create(item=board.items.get(name=script_payload), reason=script_payload)
    for path in ["/admin/", "/admin/ratings/board/", *list_admin_paths(board)]:
        response = staff_client.get(path, follow=True)
        if response["Content-Type"].startswith("text/html"):
            assert "<script>" not in response.text, path
