"""What the voting page shows to a participant who has no pair left and has not finished."""

from playwright.sync_api import expect

from tests.browser.voting_helpers import wait_until_ready
from tests.features.studies.helpers import configure_study
from tests.features.studies.test_completion import UNCONVERTED_MEDIA, set_media

LINK = "/b/demo/?PID=ann"


def click_when_ready(page, selector, click_count=1):
    for _ in range(click_count):
        wait_until_ready(page)
        page.click(selector)


def test_participant_gets_completion_code_after_waiting_for_media_conversion(make_board, page):
    board = configure_study(make_board(items=3, quota=3))
    set_media(board, ["C"], UNCONVERTED_MEDIA)
    page.goto(LINK)
    click_when_ready(page, "#vote-left")
    expect(page.get_by_text("More pairs are being prepared")).to_be_visible()
    expect(page.locator("#progress-text")).to_have_text("1 of 3")
    set_media(board, ["C"], "")
    page.get_by_role("link", name="Try again").click()
    click_when_ready(page, "#vote-left", 2)
    expect(page.locator("#code")).to_be_visible()


def test_study_completion_code_is_withheld_until_cant_judge_answer_is_replaced_by_a_vote(make_board, page):
    configure_study(make_board(items=2, quota=1, choices="equal"))
    page.goto(LINK)
    click_when_ready(page, "[value=cant_judge]")
    expect(page.get_by_text("voted on too few of them to finish")).to_be_visible()
    page.reload()
    expect(page.get_by_text("voted on too few of them to finish")).to_be_visible()
    page.click("#undo")
    click_when_ready(page, "#vote-left")
    expect(page.locator("#code")).to_be_visible()
