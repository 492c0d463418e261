"""The voting and standings pages pass axe-core in both colour schemes, and fit a phone's viewport."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Item
from tests.browser.chromium import DESKTOP, PHONE
from tests.browser.voting_helpers import add_pictures, click_choice, wait_until_ready, wait_until_sent


@pytest.fixture
def check_page(page, axe):
    def assert_accessible_and_fits_phone(path=None):
        if path:
            page.goto(path)
        axe(page)
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], page.url
        page.set_viewport_size(DESKTOP)

    return assert_accessible_and_fits_phone


def test_picture_voting_page_is_accessible(page, make_board, check_page, axe):
    board = add_pictures(make_board(items=0, quota=2, allow_embed=True, description="Some words. " * 20), 3)
    check_page("/b/demo/embed/")
    page.goto("/b/demo/")
    click_choice(page)
    wait_until_sent(page)
    check_page()
    page.set_viewport_size(PHONE)
    axe(page)
    page.locator("#left [data-zoom]").click()
    check_page()
    page.keyboard.press("Escape")
    ledger.update_board(board, status="closed")
    click_choice(page)
    expect(page.get_by_role("alert")).to_be_visible()
    check_page()


def test_text_voting_page_is_accessible(page, make_board, check_page):
    board = make_board(items=["Short"])
    check_page("/b/demo/")
    ledger.add_items(
        board, [Item(name="Long", description="A sentence. " * 400, link="https://example.org/")]
    )
    page.reload()
    wait_until_ready(page)
    check_page()
    click_choice(page)
    expect(page.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    check_page()


@pytest.mark.parametrize("rule", ["elo", "football"])
def test_standings_pages_are_accessible(page, make_board, check_page, rule):
    board = make_board(items=["Unbroken" * 30], rule=rule)
    add_pictures(board, 2)
    a, b, c = board.items.order_by("id").values_list("id", flat=True)
    for days, opponent_id, score in ((200, b, 2), (9, c, 1), (1, b, 0)):
        played_at = timezone.now() - timedelta(days)
        ledger.record_match(
            board, played_at=played_at, left_id=a, right_id=opponent_id, left_score=score, right_score=1
        )
    check_page("/b/demo/leaderboard/")
    check_page(f"/b/demo/versus/?a={a}&b={b}")
    page.goto(f"/b/demo/items/{b}/")
    page.locator("summary").first.click()
    check_page()
    check_page("/b/demo/present/" if rule == "elo" else "/b/demo/leaderboard/?q=nobody")


def test_home_account_and_error_pages_are_accessible(make_board, check_page):
    check_page("/")
    make_board("one")
    add_pictures(make_board("two", hide_standings=True), 2)
    make_board("soon", opens_at=timezone.now() + timedelta(1), entries="both")
    for path in (
        "/",
        "/b/soon/",
        "/b/two/leaderboard/",
        "/accounts/login/",
        "/accounts/logout/",
        "/nowhere/",
    ):
        check_page(path)
