"""Creating, configuring and deleting boards in the admin."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from ratings import ledger
from ratings.admin import activity
from ratings.models import Board, Match
from tests.admin.helpers import (
    get_admin_url,
    get_form_values,
    get_last_audit_entry,
    get_verified_ratings,
    record_win,
    submit_form,
)

ADD_BOARD_PATH = "/admin/ratings/board/add/"
HOUR = timedelta(hours=1)


def test_new_board_form_creates_open_board_with_default_settings_from_title_and_time_zone(
    staff_client, organiser
):
    page = submit_form(staff_client, ADD_BOARD_PATH, title="Which café is better?", time_zone="Europe/Lisbon")
    board = organiser.boards.get()
    assert (board.get_state(), board.pairing, board.time_zone) == ("open", "random", "Europe/Lisbon")
    assert "http://testserver/b/which-cafe-is-better/" in page.text
    assert get_last_audit_entry() == "organiser: Created the board."


def test_new_board_gets_unique_slug_when_title_is_non_latin_or_too_long(staff_client):
    for title in ("猫", "犬", "x" * 200, "x" * 199):
        submit_form(staff_client, ADD_BOARD_PATH, title=title, time_zone="../nowhere")
    assert sorted(board.slug for board in Board.objects.all()) == [
        "board",
        "board-2",
        "x" * 50,
        "x" * 50 + "-2",
    ]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("vote", {"rule": "elo", "pairing": "top", "takes_votes": True}),
        ("blind", {"blind": True, "hide_standings": True}),
        ("pictures", {"entries": "pictures", "status": "draft"}),
        ("ideas", {"entries": "ideas", "status": "open"}),
        ("results", {"rule": "fifa", "pairing": "random", "takes_votes": False}),
    ],
)
@pytest.mark.features
def test_new_board_form_applies_preset_settings_of_selected_board_kind(staff_client, kind, expected):
    submit_form(staff_client, ADD_BOARD_PATH, title="Q", kind=kind, rule="fifa", pairing="top")
    assert Board.objects.values(*expected).get() == expected


def test_changing_k_factor_recomputes_ratings_and_writes_audit_log_entry(staff_client, owned_board):
    record_win(owned_board, "A", "B")
    submit_form(staff_client, get_admin_url("change", owned_board), k=10)
    assert get_verified_ratings(owned_board) == {"A": 1505, "B": 1495, "C": 1500}
    assert get_last_audit_entry() == "organiser: Changed the settings (k: 10)."
    assert "k: 10" in staff_client.get(get_admin_url("history", owned_board)).text


def test_submitting_stale_settings_form_does_not_overwrite_concurrent_changes(staff_client, owned_board):
    ledger.update_board(owned_board, closes_at=timezone.now() + HOUR, description="Two\nlines")
    form = get_form_values(staff_client, get_admin_url("change", owned_board))
    ledger.update_board(owned_board, access="invite", blind=True, closes_at=None, description="")
    submit_form(staff_client, get_admin_url("change", owned_board), form, title="Renamed", skip_is_draw=None)
    owned_board.refresh_from_db()
    assert (owned_board.title, owned_board.skip_is_draw) == ("Renamed", False)
    assert (owned_board.access, owned_board.blind, owned_board.closes_at, owned_board.description) == (
        "invite",
        True,
        None,
        "",
    )


def test_closing_time_is_interpreted_in_time_zone_submitted_with_settings_form(staff_client, owned_board):
    submit_form(
        staff_client,
        get_admin_url("change", owned_board),
        closes_at="2090-07-01T18:00",
        time_zone="Asia/Tokyo",
    )
    owned_board.refresh_from_db()
    assert owned_board.closes_at == datetime(2090, 7, 1, 9, tzinfo=UTC)
    assert (
        "Closes on 1 July 2090 at 18:00 (Asia/Tokyo)"
        in staff_client.get(get_admin_url("overview", owned_board)).text
    )
    submit_form(staff_client, get_admin_url("change", owned_board), time_zone="Asia/Kolkata")
    owned_board.refresh_from_db()
    assert owned_board.closes_at == datetime(2090, 7, 1, 12, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("edits", "expected_error"),
    [
        ({"slug": "demo"}, "already exists"),
        ({"time_zone": "Atlantis"}, "is not a time zone"),
        ({"k": "nan"}, "Enter a number"),
        ({"opens_at": "0001-01-01T00:00"}, "Enter a date and time"),
        ({"opens_at": "2090-01-02T00:00", "closes_at": "2090-01-01T00:00"}, "must come after"),
    ],
)
def test_invalid_settings_show_error_and_keep_input(staff_client, owned_board, board, edits, expected_error):
    page = submit_form(staff_client, get_admin_url("change", owned_board), title="Typed", **edits).text
    assert expected_error in page
    assert 'value="Typed"' in page
    assert Board.objects.get(pk=owned_board.pk).title == "Own"


@pytest.mark.parametrize("state", ["draft", "open", "closed"])
@pytest.mark.parametrize(("opens", "closes"), [(1, 2), (-1, 1), (-2, -1)])
def test_admin_state_button_sets_board_state_despite_opens_at_and_closes_at(
    staff_client, owned_board, state, opens, closes
):
    now = timezone.now()
    ledger.update_board(owned_board, opens_at=now + opens * HOUR, closes_at=now + closes * HOUR)
    staff_client.post(get_admin_url("state", owned_board), {"state": state})
    owned_board.refresh_from_db()
    assert owned_board.get_state() == state
    assert closes < 0 or owned_board.closes_at == now + closes * HOUR


def test_draft_board_stays_hidden_from_visitors_after_its_closing_time(client, owned_board):
    ledger.update_board(owned_board, status="draft", closes_at=timezone.now() - HOUR)
    assert client.get("/b/own/leaderboard/").status_code == 403
    assert owned_board.title not in client.get("/").text


@pytest.mark.parametrize("status", ["draft", "open"])
@pytest.mark.parametrize(("opens", "state"), [(1, "draft"), (-1, "open")])
def test_clearing_opening_time_does_not_change_whether_board_is_draft_or_open(
    staff_client, owned_board, status, opens, state
):
    ledger.update_board(owned_board, status=status, opens_at=timezone.now() + opens * HOUR)
    submit_form(staff_client, get_admin_url("change", owned_board), opens_at="")
    owned_board.refresh_from_db()
    assert (owned_board.opens_at, owned_board.get_state()) == (None, state)


@pytest.mark.parametrize("path", ["ratings/board/?created_at__year=-1", "auth/user/?last_login__year=-1"])
def test_admin_changelist_returns_200_for_unsupported_filter_parameter(admin_client, path):
    assert admin_client.get(f"/admin/{path}").status_code == 200


def test_replacing_board_secret_makes_old_share_link_return_403(staff_client, client, owned_board):
    ledger.update_board(owned_board, access="link", allow_embed=True)
    old_path = owned_board.share_path
    assert client.get(old_path).status_code == 200
    page = staff_client.post(get_admin_url("secret", owned_board), follow=True).text
    owned_board.refresh_from_db()
    assert client.get(old_path).status_code == 403
    assert owned_board.share_path in page
    assert f"/b/own/embed/?key={owned_board.secret}" in page
    assert owned_board.secret not in get_last_audit_entry()
    assert staff_client.get(get_admin_url("qr", owned_board)).content.startswith(b"\x89PNG")


def test_blind_board_overview_warns_about_items_that_have_only_a_name(staff_client, owned_board):
    assert "nothing but a name" not in staff_client.get(get_admin_url("overview", owned_board)).text
    ledger.update_item(owned_board.items.first(), description="An essay")
    assert (
        "2 items have nothing but a name"
        in submit_form(staff_client, get_admin_url("change", owned_board), blind="on").text
    )


def test_board_deletion_lists_affected_data_then_deletes_it(staff_client, owned_board, run_jobs):
    record_win(owned_board, "A", "B", voter="v")
    page = staff_client.get(get_admin_url("delete", owned_board)).text
    assert all(loss in page for loss in ("3 items", "1 match<", "1 voter"))
    staff_client.post(get_admin_url("delete", owned_board))
    assert not Board.objects.exists()
    run_jobs()
    assert not Match.objects.exists()
    assert get_last_audit_entry() == "organiser: Deleted the board “Own”."


@pytest.mark.parametrize("gap", [timedelta(0), HOUR / 7, 5 * HOUR, timedelta(days=40), timedelta(days=9000)])
@pytest.mark.parametrize(
    "end", [datetime(2025, 3, 30, 3, tzinfo=UTC), datetime(2025, 10, 26, 1, 5, tzinfo=UTC)]
)
def test_activity_chart_includes_each_non_voided_match_once_across_dst_change(make_board, gap, end):
    board = make_board(time_zone="Europe/Madrid", quota=4)
    matches = [record_win(board, "A", "B", voter=f"v{n % 2}", played_at=end - n * gap) for n in range(7)]
    ledger.void_matches(board, board.matches.filter(pk=matches[3].pk))
    board_activity = activity.get_recent_activity(board)
    assert (board_activity.votes, board_activity.voided, board_activity.voters, board_activity.finished) == (
        6,
        1,
        2,
        1,
    )
    assert sum(bar.votes for bar in board_activity.bars) == 6
    assert 12 <= len(board_activity.bars) <= 50
