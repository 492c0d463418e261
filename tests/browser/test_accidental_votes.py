"""Input that must not vote, and input that must."""

import time

import pytest
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Item, Match
from tests.browser.chromium import PHONE
from tests.browser.test_study_integration import LINK, configure_study
from tests.browser.voting_helpers import open_with_prefetched_ballots, wait_until_ready, wait_until_sent

TOUCH_SCREEN = {"viewport": PHONE, "has_touch": True, "is_mobile": True}
SHORT_VIEWPORT = {"width": 360, "height": 520}
OVERFLOWING_TEXT = "Many wide words. " * 16
RECORD_SUBMITS = """() => {
  window.submitCount = 0;
  addEventListener("submit", (event) => { submitCount += !event.defaultPrevented; event.preventDefault(); });
}"""


def make_idea_board(make_board, description):
    board = make_board(items=0)
    ledger.add_items(board, [Item(name=name, description=description) for name in "ABCD"])
    return board


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tap_scroll_indicator(page):
    box = page.locator("#left .card-text").bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] - 10)


def send_click(page, selector, timestamp, click_count=1):
    """Deliver a click that the device registered at the Unix time `timestamp`."""
    x, y = get_center(page.locator(selector))
    session = page.context.new_cdp_session(page)
    event = {"x": x, "y": y, "button": "left", "clickCount": click_count, "timestamp": timestamp}
    for event_type in "mousePressed", "mouseReleased":
        session.send("Input.dispatchMouseEvent", event | {"type": event_type})


def send_left_arrow(page, timestamp):
    event = {"type": "keyDown", "key": "ArrowLeft", "timestamp": timestamp}
    page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", event)


@pytest.mark.parametrize("is_practice", [False, True])
def test_tap_on_scroll_indicator_scrolls_without_voting(new_page, make_board, is_practice):
    board = make_idea_board(make_board, OVERFLOWING_TEXT)
    if is_practice:
        configure_study(board, practice=1)
    page = new_page(**TOUCH_SCREEN | {"viewport": SHORT_VIEWPORT}, reduced_motion="reduce")
    page.goto(LINK if is_practice else "/b/demo/")
    expect(page.locator("#pair")).to_have_attribute("aria-busy", "false")
    page.evaluate(RECORD_SUBMITS)
    for _ in range(8):  # continues after the indicator has disappeared
        tap_scroll_indicator(page)
    assert page.locator("#left .card-text").evaluate("element => element.scrollTop") > 0
    assert page.evaluate("submitCount") == 0
    expect(page.locator("#outcome")).to_have_text("Choose one of the two.")
    assert not Match.objects.exists()


def test_tap_votes_on_text_but_not_on_scroll_indicator_without_javascript(new_page, make_board):
    make_idea_board(make_board, OVERFLOWING_TEXT)
    page = new_page(**TOUCH_SCREEN | {"viewport": SHORT_VIEWPORT}, java_script_enabled=False)
    page.goto("/b/demo/")
    tap_scroll_indicator(page)
    for selector in "#right .name", "#right .card-text":
        with page.expect_navigation():
            page.touchscreen.tap(*get_center(page.locator(selector)))
    assert [match.outcome for match in Match.objects.all()] == ["right", "right"]
    expect(page.locator("#vote-left")).to_have_accessible_name(
        f"Choose {page.locator('#left .name').inner_text()}"
    )


@pytest.mark.parametrize("input_type", ["double_click", "other_side", "key"])
def test_click_or_key_press_made_before_pair_was_rendered_does_not_cast_vote(page, make_board, input_type):
    make_board(items=8)
    open_with_prefetched_ballots(page)
    first_timestamp = time.time()
    send_click(page, "#vote-left", first_timestamp)
    wait_until_sent(page)
    wait_until_ready(page)
    page.wait_for_timeout(400)  # longer than the double-click interval
    if input_type == "key":
        send_left_arrow(page, first_timestamp)
    elif input_type == "other_side":
        send_click(page, "#right .name", first_timestamp)
    else:
        send_click(page, "#vote-left", first_timestamp, click_count=2)
    wait_until_sent(page)
    assert Match.objects.count() == 1
    page.keyboard.press("ArrowRight")
    wait_until_sent(page)
    assert Match.objects.count() == 2


def test_key_pressed_before_pair_was_painted_does_not_vote(page, make_board):
    make_board(items=8)
    open_with_prefetched_ballots(page)
    page.wait_for_load_state("networkidle")
    page.evaluate("""async () => {
      const createKeyEvent = () => new KeyboardEvent("keydown", { key: "ArrowLeft", bubbles: true });
      document.body.dispatchEvent(createKeyEvent());
      const queuedEvent = createKeyEvent();
      while (performance.now() < queuedEvent.timeStamp + 400);
      document.body.dispatchEvent(queuedEvent);
    }""")
    wait_until_sent(page)
    assert Match.objects.count() == 1


def test_practice_pair_page_ignores_clicks_and_key_presses_made_before_page_load(page, make_board):
    configure_study(make_board(items=4), practice=2)
    timestamp = time.time()
    page.goto(LINK)
    expect(page.locator("#pair")).to_have_attribute("aria-busy", "false")
    page.evaluate(RECORD_SUBMITS)
    send_click(page, "#vote-left", timestamp, click_count=2)
    send_left_arrow(page, timestamp)
    assert page.evaluate("submitCount") == 0
    page.keyboard.press("ArrowLeft")
    assert page.evaluate("submitCount") == 1
