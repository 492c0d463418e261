"""A pair that the voter judges in one tab or on one device disappears from the others."""

from playwright.sync_api import expect

from ratings.boards.invitations import create_invitations
from ratings.models import Match
from tests.browser.voting_helpers import (
    click_choice,
    get_pair_names,
    open_with_prefetched_ballots,
    wait_until_sent,
)

NOTICE = "You voted on the previous pair in another tab or on another device."


def test_second_tab_replaces_its_pair_after_voter_votes_on_that_pair_in_first_tab(page, make_board):
    make_board(items=200)
    other = page.context.new_page()
    for tab in page, other:
        open_with_prefetched_ballots(tab)
    judged_pair = click_choice(page)
    expect(other.locator("#outcome")).to_have_text(NOTICE)
    assert get_pair_names(other) != judged_pair
    other.wait_for_timeout(750)  # input is ignored for 700 ms after a replacement
    for tab in other, page, other, page:
        click_choice(tab)
        wait_until_sent(tab)
        expect(tab.locator("#vote-errors")).to_be_hidden()
    assert Match.objects.count() == 5


def test_second_device_removes_its_pair_after_voter_votes_on_that_pair_on_first_device(new_page, make_board):
    [guest] = create_invitations(make_board(items=2, access="invite"), ["Guest"])
    phone, laptop = new_page(), new_page()
    for device in phone, laptop:
        device.goto(f"/b/demo/?key={guest.invitation}")
        get_pair_names(device)
    click_choice(phone)
    expect(laptop.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    assert Match.objects.count() == 1
