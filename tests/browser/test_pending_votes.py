"""Votes that stay in localStorage during a network outage, and the notices about them."""

import pytest
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Match
from tests.browser.relay import ALL_REQUESTS, API_REQUESTS
from tests.browser.voting_helpers import (
    click_choice,
    get_pair_names,
    open_with_prefetched_ballots,
    wait_until_sent,
)


@pytest.fixture
def phone(new_page, relay):
    return new_page(base_url=relay.url)


def cast_offline_votes(page, relay, vote_count):
    open_with_prefetched_ballots(page)
    relay.drop_pattern = ALL_REQUESTS
    pairs = [click_choice(page) for _ in range(vote_count)]
    expect(page.locator("#outcome")).to_contain_text("No connection")
    relay.drop_pattern = API_REQUESTS
    return pairs


def restore_connection(page, relay):
    relay.drop_pattern = None
    page.evaluate("dispatchEvent(new Event('online'))")


@pytest.mark.parametrize("hidden", [False, True], ids=["leaderboard", "refusal"])
def test_leaderboard_page_shows_offline_vote_count_and_sends_votes_on_reconnect(
    phone, relay, make_board, hidden
):
    make_board(items=8, hide_standings=hidden)
    pairs = cast_offline_votes(phone, relay, 3)
    phone.keyboard.press("z")
    phone.goto("/b/demo/leaderboard/")
    expect(phone.get_by_text("3 of your votes are waiting")).to_be_visible()
    assert not Match.objects.exists()
    restore_connection(phone, relay)
    expect(phone.locator("#pending-votes")).to_be_hidden()
    assert [
        [match.left.name, match.right.name] for match in Match.objects.effective().order_by("id")
    ] == pairs[:2]
    expect(phone.locator("#vote-errors")).to_be_hidden()


def test_pending_undo_is_sent_on_page_unload(phone, relay, board):
    phone.goto("/b/demo/")
    click_choice(phone)
    wait_until_sent(phone)
    with phone.expect_event("requestfailed"):
        relay.drop_pattern = ALL_REQUESTS
        phone.evaluate("void (window.setTimeout = () => {})")  # disables the retry timer
        phone.keyboard.press("z")
    relay.drop_pattern = None
    phone.goto("/healthz")
    for _ in range(1200):
        if not Match.objects.effective().exists():
            break
        phone.wait_for_timeout(50)
    assert Match.objects.get().void == Match.Void.UNDONE


def test_offline_votes_rejected_by_server_stay_listed_across_reloads_until_dismissed(phone, relay, board):
    pairs = cast_offline_votes(phone, relay, 3)
    ledger.set_item_status(board, board.items.filter(name="A"), "retired")
    restore_connection(phone, relay)
    expected_messages = [f"{a} or {b}? One of the two has been withdrawn." for a, b in pairs if "A" in (a, b)]
    for _ in range(2):
        expect(phone.get_by_role("heading", name="You have seen every pair")).to_be_visible()
        expect(phone.locator("#vote-errors p")).to_have_text("2 of your votes were not counted.")
        expect(phone.locator("#vote-errors li")).to_have_text(expected_messages)
        phone.reload()
    phone.locator("#vote-errors button").click()
    phone.reload()
    wait_until_sent(phone)
    expect(phone.locator("#vote-errors")).to_be_hidden()
    expect(phone.locator("[data-end=finished]").get_by_text("All your votes are in")).to_be_hidden()


def test_offline_vote_on_already_voted_pair_shows_error_unless_vote_was_undone(phone, relay, board):
    first, _second = cast_offline_votes(phone, relay, 2)
    phone.keyboard.press("z")
    phone.goto("/b/demo/leaderboard/")
    expect(phone.locator("#pending-votes")).to_be_visible()
    api = f"http://localhost:{relay.target[1]}/api/boards/demo"
    for _ in range(2):
        ballot = phone.request.get(f"{api}/ballot").json()["ballot"]
        phone.request.post(f"{api}/votes", data={"ballot": ballot, "choice": "right"})
    restore_connection(phone, relay)
    expect(phone.locator("#pending-votes")).to_be_hidden()
    expect(phone.locator("#vote-errors li")).to_contain_text(
        ["{} or {}? You had already voted".format(*first)]
    )
    expect(phone.locator("#vote-errors li")).to_have_count(1)


def test_undo_cancels_unsent_vote_after_reload_and_sent_vote_after_back_navigation(phone, relay, make_board):
    make_board(items=8)
    [pair] = cast_offline_votes(phone, relay, 1)
    phone.reload()
    phone.locator("#undo").click()
    restore_connection(phone, relay)
    assert click_choice(phone) == pair
    wait_until_sent(phone)
    phone.goto("/b/demo/leaderboard/")
    phone.go_back()
    phone.locator("#undo[aria-disabled=false]").click()
    expect(phone.locator("#outcome")).to_have_text("Your vote was undone.")
    assert (get_pair_names(phone), Match.objects.effective().count()) == (pair, 0)
