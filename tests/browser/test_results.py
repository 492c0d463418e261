"""The results page, a voter's own ranking and the admin's voter list."""

import pytest
from playwright.sync_api import expect

from ratings import ledger
from ratings.boards.access import Visitor
from ratings.voting import cast_vote, next_ballot
from tests.browser.chromium import DESKTOP, PHONE
from tests.results.vote_factories import record_simulated_votes, simulate_voters_with_cheaters


@pytest.fixture
def board_with_votes(transactional_db, make_board):
    board = make_board(items=[f"A rather long name for entry number {number}" for number in range(16)])
    record_simulated_votes(board, simulate_voters_with_cheaters().log)
    return board


def is_within_viewport_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_podium_and_own_ranking_are_accessible_and_fit_viewport(
    new_page, axe, board_with_votes, rf, live_server, viewport
):
    page = new_page(viewport=viewport)
    page.context.add_cookies([{"name": "voter", "value": "me", "url": live_server.url}])
    voter = Visitor(rf.get("/", headers={"Cookie": "voter=me"}), board_with_votes).voter
    for _ in range(6):
        cast_vote.cast_ballot(
            board_with_votes,
            next_ballot.get_next_ballot(board_with_votes, voter).ballot["ballot"],
            "left",
            address="127.0.0.1",
        )
    ledger.update_board(board_with_votes, status="closed")

    page.goto("/b/demo/results/")
    expect(page.get_by_role("list", name="The podium").get_by_role("listitem")).to_have_count(3)
    expect(page.get_by_role("img", name="likely between")).to_have_count(16)
    axe(page)
    assert is_within_viewport_width(page)
    page.get_by_role("link", name="See your own ranking").click()
    expect(page.get_by_text("From your last 6 choices")).to_be_visible()
    axe(page)
    assert is_within_viewport_width(page)


def test_organiser_voids_and_restores_votes_of_one_voter(
    new_page, board_with_votes, admin_client, live_server
):
    page = new_page(viewport=PHONE)
    page.context.add_cookies(
        [
            {"name": name, "value": cookie.value, "url": live_server.url}
            for name, cookie in admin_client.cookies.items()
        ]
    )
    page.goto(f"/admin/ratings/board/{board_with_votes.pk}/voters/")
    assert is_within_viewport_width(page)
    page.get_by_label("Judge 1", exact=True).check()
    page.get_by_role("button", name="without those ticked").click()
    page.get_by_role("button", name="Void their votes").click()
    expect(page.get_by_text("Voided 80 votes by Judge 1.")).to_be_visible()
    page.get_by_role("button", name="Restore Judge 1").click()
    expect(page.get_by_text("Restored 80 votes by Judge 1.")).to_be_visible()
    assert board_with_votes.matches.effective().count() == 1600
