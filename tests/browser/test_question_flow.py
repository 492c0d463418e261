"""Multiple questions, notes and the minimum viewing time on the voting page."""

from playwright.sync_api import expect

from ratings.models import Match
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import open_with_prefetched_ballots, wait_until_ready, wait_until_sent

BOARD_SETTINGS = {"title": "Better?", "question_2": "Clearer?", "choices": "both_bad", "takes_notes": True}


def get_vote_rows():
    return list(
        Match.objects.effective().order_by("id").values_list("outcome", "tie_reason", "answers", "note")
    )


def test_multi_question_answers_and_note_are_queued_offline_and_undone_as_one_vote(new_page, make_board, axe):
    make_board(items=6, **BOARD_SETTINGS)
    page = new_page(viewport=PHONE)
    open_with_prefetched_ballots(page)
    page.get_by_text("Add a note").click()
    axe(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.context.set_offline(True)
    page.locator("#note").press_sequentially("be zx")  # keys that would vote anywhere else
    page.locator("#vote-right").click()
    expect(page.locator("h1")).to_have_text("Clearer?")
    page.keyboard.press("z")
    expect(page.locator("#step")).to_have_text("Question 1 of 2")
    page.keyboard.press("b")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#note")).to_have_value("")
    page.context.set_offline(False)
    wait_until_sent(page)
    assert get_vote_rows() == [("tie", "both_bad", ["left"], "be zx")]

    page.keyboard.press("z")
    expect(page.locator("#note")).to_have_value("be zx")
    wait_until_ready(page)
    page.keyboard.press("x")
    page.keyboard.press("e")
    wait_until_sent(page)
    assert get_vote_rows() == [("tie", "cant_judge", ["tie"], "be zx")]


def test_choice_is_blocked_until_minimum_viewing_time_has_elapsed(page, make_board):
    make_board(items=6, min_view_seconds=1)
    page.clock.install(time=0)
    page.clock.pause_at(1)
    open_with_prefetched_ballots(page)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#outcome")).to_contain_text("Take a little longer")
    page.clock.resume()
    expect(page.locator("#pair")).not_to_have_attribute("data-early", "")
    page.keyboard.press("ArrowRight")
    wait_until_sent(page)
    assert get_vote_rows() == [("right", "", None, "")]
