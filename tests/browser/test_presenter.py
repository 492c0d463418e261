"""The presenter view's layout, and the results page of an adaptive board."""

import pytest
from playwright.sync_api import expect

from ratings import ledger
from tests.results.vote_factories import record_games

QUESTION = "Which of these proposals would most improve everyday life in the neighbourhood next summer? "


def test_qr_code_stays_in_viewport_when_question_is_long(page, make_board):
    board = make_board(items=8, pairing="top", access="link")
    record_games(board, ["A>B", "C>D"])
    for title in QUESTION[:30], QUESTION[:90], (QUESTION * 3)[:200], "問" * 100:
        ledger.update_board(board, title=title)
        page.goto(f"/b/demo/present/?key={board.secret}")
        for width, height in (1920, 1080), (1280, 720), (1024, 768):
            page.set_viewport_size({"width": width, "height": height})
            qr_box = page.locator(".qr svg").bounding_box()
            assert qr_box["y"] + qr_box["height"] <= height
            assert qr_box["width"] == pytest.approx(qr_box["height"], abs=1)
            assert qr_box["height"] > height / 5
            assert page.evaluate("document.documentElement.scrollHeight") <= height + 1


def test_adaptive_results_update_live_and_show_podium_after_close(page, make_board):
    board = make_board(pairing="adaptive")
    page.goto("/b/demo/results/")
    expect(page.get_by_role("heading", name="No results yet")).to_be_visible()
    record_games(board, ["C>A", "C>B"] * 12)
    expect(page.get_by_role("heading", name="C is clearly in the lead.")).to_be_visible()
    ledger.update_board(board, status="closed")
    expect(page.get_by_role("list", name="The podium")).to_be_visible()
    expect(page.locator(".podium .text-only").first).not_to_have_css("color", "rgb(255, 255, 255)")
