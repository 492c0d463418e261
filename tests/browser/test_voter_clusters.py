"""The layout of voter clusters on the results page."""

from playwright.sync_api import expect

from tests.browser.chromium import PHONE
from tests.browser.test_results import is_within_viewport_width
from tests.results.test_voter_clusters import record_two_clusters


def test_voter_clusters_are_side_by_side_on_phone(new_page, axe, transactional_db, make_board):
    record_two_clusters(
        make_board(items=[f"A rather long name for entry number {number}" for number in range(6)])
    )
    page = new_page(viewport=PHONE)
    page.goto("/b/demo/results/")
    page.get_by_role("link", name="See the camps").click()
    first, second = (page.get_by_role("heading", name=f"Camp {number}") for number in (1, 2))
    expect(second).to_be_in_viewport()
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    axe(page)
    assert is_within_viewport_width(page)
