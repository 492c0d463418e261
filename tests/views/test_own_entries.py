"""People are not asked to vote on their own entries, and organisers can tell whose each is."""

import csv

import pytest
from django.test import Client

from ratings import ledger
from ratings.boards.invitations import create_invitations
from ratings.exporting.board_data import EXPORTS
from tests.admin.helpers import get_admin_url, get_form_values, record_win, submit_form

ENTRY_PATH = "/b/demo/enter/"


@pytest.fixture
def board(make_board):
    return make_board(items=2, entries="ideas", access="invite")


@pytest.fixture
def invitees(board):
    return create_invitations(board, ["Ann <ann@example.org>", "Bo"])


def submit_and_approve_entry(client, board, form=None, **fields):
    page = submit_form(client, ENTRY_PATH, form, **{"name": "Mine", "consent": "on"} | fields)
    assert ledger.set_item_status(board, board.items.filter(status="pending"), "active") == 1
    return page.text


def get_offered_names(client, invitee=None):
    """Return the item names in every ballot that `client` can get, using the key of `invitee` if given."""
    names, prefetched_ballots = set(), []
    query = {"key": invitee.invitation if invitee else "", "holding": prefetched_ballots}
    while (response := client.get("/api/boards/demo/ballot", query)).status_code == 200:
        prefetched_ballots.append(response.json()["ballot"])
        names |= {response.json()[side]["name"] for side in ("left", "right")}
    assert response.status_code == 409
    return names


def test_entry_submitted_by_organiser_is_excluded_from_ballots_of_invitation_they_open_later(
    admin_client, board, invitees
):
    page = submit_and_approve_entry(admin_client, board)
    assert "not tied to an invited person" in page
    assert "will not be asked" not in page
    assert get_offered_names(admin_client, invitees[0]) == {"A", "B"}
    assert get_offered_names(Client(), invitees[0]) == {"A", "B"}
    assert get_offered_names(admin_client, invitees[1]) == {"A", "B", "Mine"}


def test_item_assigned_to_invitee_by_organiser_is_excluded_from_that_invitees_ballots(
    admin_client, board, invitees
):
    item = board.items.get(name="A")
    ledger.update_item(item, entrant="Bo")
    assert "1 entry is</a> not tied" in admin_client.get(get_admin_url("invitations", board)).text
    assert admin_client.get("/admin/ratings/item/?untied=1").context["cl"].result_count == 1
    submit_form(admin_client, f"/admin/ratings/item/{item.pk}/change/", entered_by=invitees[1].pk)
    assert "not tied" not in admin_client.get(get_admin_url("invitations", board)).text
    assert (get_offered_names(Client(), invitees[0]), get_offered_names(Client(), invitees[1])) == (
        {"A", "B"},
        set(),
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [("public", "invite"), ("login", "invite"), ("invite", "public"), ("public", "login")],
)
def test_own_entry_stays_excluded_from_ballots_after_board_access_mode_changes(
    admin_client, board, invitees, before, after
):
    ledger.update_board(board, access=before)
    admin_client.get(ENTRY_PATH, {"key": invitees[0].invitation})
    assert ("while you use this browser" in submit_and_approve_entry(admin_client, board)) == (
        before == "public"
    )
    ledger.update_board(board, access=after)
    assert get_offered_names(admin_client, invitees[0]) == {"A", "B"}


def test_entries_from_shared_browser_are_assigned_to_invitee_only_when_entrant_name_matches(
    client, board, invitees
):
    ledger.update_board(board, access="public")
    submit_and_approve_entry(client, board, name="Hers", entrant="Annie")
    submit_and_approve_entry(client, board, name="His", entrant="bo")
    ledger.update_board(board, access="invite")
    assert get_offered_names(client, invitees[1]) == {"A", "B", "Hers"}
    assert board.items.get(name="Hers").entered_by.invitation is None


def test_entry_is_attributed_to_invitee_who_loaded_form_even_after_another_invitation_is_opened(
    client, board, invitees
):
    assert "invitation of <strong>Ann &lt;" in client.get(ENTRY_PATH, {"key": invitees[0].invitation}).text
    form = get_form_values(client, ENTRY_PATH)
    assert "<bdi>Bo</bdi>" in client.get("/b/demo/", {"key": invitees[1].invitation}).text
    assert "Your entry is in" in submit_and_approve_entry(client, board, form)
    assert board.items.get(name="Mine").entered_by == invitees[0]
    assert get_offered_names(client, invitees[1]) == {"A", "B", "Mine"}


def test_entrant_names_appear_in_admin_item_list_and_csv_exports(admin_client, board, invitees):
    ledger.update_item(board.items.get(name="A"), entered_by=invitees[1])
    ledger.update_item(board.items.get(name="B"), entered_by=invitees[0], entrant="Annie")
    record_win(board, "A", "B")
    page = admin_client.get("/admin/ratings/item/").text
    assert ">From Bo<" in page
    assert ">From Annie<" in page
    for name in ("items", "leaderboard"):
        rows = csv.DictReader("".join(EXPORTS[name](board, "csv")).splitlines())
        assert [row["entrant"] for row in rows] == ["Bo", "Annie"]


@pytest.mark.parametrize(
    ("blind", "is_entrant_hidden", "expected_entrant"),
    [(False, False, "Ann"), (True, False, ""), (False, True, "")],
)
def test_podium_shows_entrant_name_without_email_address(
    client, board, invitees, blind, is_entrant_hidden, expected_entrant
):
    ledger.update_item(board.items.get(name="A"), entered_by=invitees[0])
    board.items.update(entrant_hidden=is_entrant_hidden)
    record_win(board, "A", "B")
    ledger.update_board(board, status="closed", blind=blind)
    page = client.get("/b/demo/results/", {"key": invitees[1].invitation})
    assert page.context["podium"][0]["entrant"] == expected_entrant
    assert "ann@" not in page.text
