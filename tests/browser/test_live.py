"""Live updates of the leaderboard and the presenter view."""

from playwright.sync_api import expect

from ratings import ledger
from tests.browser.voting_helpers import click_choice

ROWS_URL_PATTERN = "**/leaderboard/rows/*"


def record_win(board, winner, loser):
    ids = dict(board.items.values_list("name", "id"))
    ledger.record_match(board, left_id=ids[winner], right_id=ids[loser], outcome="left")


def test_leaderboard_updates_when_another_visitor_votes(page, new_page, board):
    page.goto("/b/demo/leaderboard/")
    voter = new_page()
    voter.goto("/b/demo/")
    _left, right = click_choice(voter, "#vote-right")
    expect(page.locator("tbody .title").first).to_have_text(right)


def test_live_leaderboard_reordering_preserves_focus_and_scroll_position(page, make_board):
    board = make_board(items=40)
    page.goto("/b/demo/leaderboard/")
    link = page.locator("a.item-label", has_text="Item 30")
    link.focus()
    page.evaluate("document.addEventListener('focusout', () => { window.blurred = true })")
    scroll_y = page.evaluate("scrollY")
    record_win(board, "Item 30", "A")
    expect(page.locator("tbody .title")).to_have_text(
        list(board.items.order_by("-rating", "id").values_list("name", flat=True))
    )
    expect(link).to_be_focused()
    assert page.evaluate("[scrollY, window.blurred]") == [scroll_y, None]
    assert scroll_y > 0


def test_leaderboard_poll_returns_304_when_unchanged_and_pauses_while_tab_is_hidden(page, board):
    with page.expect_response(ROWS_URL_PATTERN) as poll:
        page.goto("/b/demo/leaderboard/")
    assert poll.value.status == 304
    set_hidden_script = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(set_hidden_script, True)
    record_win(board, "C", "A")
    page.wait_for_timeout(1200)
    assert page.locator("tbody .title").first.text_content() == "A"
    page.evaluate(set_hidden_script, False)
    expect(page.locator("tbody .title").first).to_have_text("C")


def test_leaderboard_search_box_filters_rows_while_typing(page, make_board):
    make_board(items=["Ash", "Birch", "Beech"])
    page.goto("/b/demo/leaderboard/")
    page.get_by_role("searchbox").fill("bee")
    expect(page.locator("tbody .title")).to_have_text(["Beech"])
    expect(page).to_have_url("/b/demo/leaderboard/?q=bee")


def test_leaderboard_shows_reconnecting_after_failed_poll_and_reloads_when_standings_become_hidden(
    page, board
):
    page.route(ROWS_URL_PATTERN, lambda route: route.abort(), times=1)
    page.goto("/b/demo/leaderboard/")
    expect(page.locator("#live-status")).to_have_text("Reconnecting…")
    ledger.update_board(board, hide_standings=True)
    expect(page.get_by_text("The standings are hidden until voting closes.")).to_be_visible()


def test_presenter_view_reveals_results_when_board_closes(page, make_board):
    board = make_board(hide_standings=True)
    record_win(board, "C", "A")
    page.goto("/b/demo/present/")
    expect(page.get_by_text("Scan to vote")).to_be_visible()
    ledger.update_board(board, status="closed")
    expect(page.locator(".leaders .title")).to_have_text(["C", "B", "A"])
    expect(page.get_by_text("Scan to vote")).to_be_hidden()
