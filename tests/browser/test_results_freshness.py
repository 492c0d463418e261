"""The Results page claims to be up to date only while it is."""

from playwright.sync_api import expect

from ratings import ledger
from tests.results.vote_factories import record_games

RESULTS_URL = "/b/demo/results/"
UP_TO_DATE_TEXT = "Up to date with the latest vote."


def test_results_page_updates_without_reload_on_new_votes_and_when_board_closes_or_reopens(page, make_board):
    board = make_board(items=3)
    record_games(board, ["A>B"])
    page.goto(RESULTS_URL)
    expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_visible()
    record_games(board, ["C>A", "C>B"] * 12)
    expect(page.get_by_role("heading", name="C is clearly in the lead.")).to_be_visible()
    ledger.update_board(board, status="closed")
    expect(page.get_by_text("These are the final results.")).to_be_visible()
    expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_hidden()
    ledger.update_board(board, status="open")
    expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_visible()


def test_up_to_date_text_is_hidden_when_poll_times_out(page, make_board):
    record_games(make_board(items=3, pairing="adaptive"), ["A>B"])
    page.clock.install()
    pending_routes = []
    page.route("**/results/rows/", lambda route: pending_routes.append(route))
    with page.expect_request("**/results/rows/"):
        page.goto(RESULTS_URL)
    page.clock.run_for(11_000)
    expect(page.locator("#live-status")).to_have_text("Reconnecting…")
    expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")
    page.clock.run_for(11_000)
    expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_visible()


def test_results_pages_show_reload_hint_instead_of_up_to_date_text_without_javascript(new_page, make_board):
    record_games(make_board(items=3, question_2="Clearer?"), ["A>B"])
    page = new_page(java_script_enabled=False)
    for url in RESULTS_URL, f"{RESULTS_URL}questions/":
        page.goto(url)
        expect(page.get_by_text(UP_TO_DATE_TEXT)).to_be_hidden()
        assert "Reload the page to update it." in page.locator("main").inner_text()
