"""Filtering and comparing results by a published breakdown."""

from playwright.sync_api import expect

from ratings import ledger
from ratings.ledger.breakdowns import publish_breakdowns
from tests.browser import chromium
from tests.results.groups.office import create_office_board


def test_visitor_can_filter_results_by_voter_group_and_compare_two_groups(new_page, axe):
    board = create_office_board()
    publish_breakdowns(board, ["voter.team"])
    ledger.update_board(board, status="closed")
    page = new_page(viewport=chromium.PHONE, reduced_motion="reduce")
    page.goto("/b/office/results/")
    page.locator("summary", has_text="Filter the results").click()
    page.get_by_label("Filter the results").select_option(label="Design")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("h1")).to_contain_text("F ")
    page.get_by_role("link", name="Compare two groups").click()
    expect(page.locator(".differs", has_text="Rated higher by Design")).to_have_count(1)
    axe(page)
