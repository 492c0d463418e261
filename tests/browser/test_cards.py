"""The voting page on small screens, in old browsers, in iframes and in other locales."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Item, Match, Voter
from tests.browser.voting_helpers import (
    add_pictures,
    click_choice,
    get_pair_names,
    wait_until_ready,
    wait_until_sent,
)

TOUCH_PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_zoom_dialog_scales_picture_and_double_tap_does_not_vote(new_page, make_board):
    add_pictures(make_board(items=0), 2)
    page = new_page(**TOUCH_PHONE)
    page.goto("/b/demo/")
    wait_until_ready(page)
    page.clock.install()
    page.clock.pause_at(datetime(2100, 1, 1, tzinfo=UTC))  # so that two taps are a double one on any machine
    page.locator("#left [data-zoom]").tap()
    picture = page.locator("#zoom img.has-ratio")
    fitted_width = picture.bounding_box()["width"]
    x, y = get_center(picture)

    def send_double_tap(*point):
        page.clock.run_for(1000)
        for _ in range(2):
            page.touchscreen.tap(*point)

    send_double_tap(x, y)
    assert picture.bounding_box()["width"] == pytest.approx(2.5 * fitted_width, abs=2)
    send_double_tap(x, y)
    cdp_session = page.context.new_cdp_session(page)
    for event_type, offset_px in ("touchStart", 30), ("touchMove", 60), ("touchMove", 120), ("touchEnd", 0):
        touch_points = [{"x": x + side * offset_px, "y": y} for side in (-1, 1) if offset_px]
        cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
    assert picture.bounding_box()["width"] == pytest.approx(4 * fitted_width, abs=2)
    assert get_center(picture) == pytest.approx((x, y), abs=3)

    send_double_tap(4, 200)  # beside the dialog, which closes it
    expect(page.locator("#zoom")).to_be_hidden()
    page.touchscreen.tap(x, 200)
    wait_until_sent(page)
    assert not Match.objects.exists()


@pytest.mark.parametrize("has_javascript", [True, False])
def test_overflowing_item_text_can_be_scrolled_to_its_end_without_casting_vote(
    new_page, make_board, has_javascript
):
    page = new_page(java_script_enabled=has_javascript)
    texts = {"poem": ("A line of verse\n" * 14, 390, 720), "prose": ("Many wide words. " * 15, 360, 480)}
    for slug, (text, width, height) in texts.items():
        ledger.add_items(make_board(slug, items=0), [Item(name=name, description=text) for name in "AB"])
        page.set_viewport_size({"width": width, "height": height})
        page.goto(f"/b/{slug}/")
        if has_javascript:
            wait_until_ready(page)
        text_box = page.locator("#left .card-text")

        def measure_overflow(text_box=text_box):
            text, frame = text_box.locator(".prose").bounding_box(), text_box.bounding_box()
            return text["y"] + text["height"] - frame["y"] - frame["height"]

        assert measure_overflow() > 0
        page.mouse.move(*get_center(text_box))
        for _ in range(100):
            page.mouse.wheel(0, 500)
            if measure_overflow() <= 0:
                break
        assert measure_overflow() <= 0
    assert not Match.objects.exists()


def test_double_click_on_item_name_casts_one_vote_for_that_item(page, board):
    page.goto("/b/demo/")
    wait_until_ready(page)
    page.mouse.dblclick(*get_center(page.locator("#right .name")))
    wait_until_sent(page)
    assert Match.objects.get().outcome == "right"


def test_voting_falls_back_to_html_form_when_browser_lacks_abort_signal_timeout(page, board):
    page.add_init_script("delete AbortSignal.timeout")
    page.goto("/b/demo/")
    page.locator("#vote-left").click()
    expect(page.locator("#outcome")).to_contain_text("1515 +15")
    assert page.url.endswith("?cast=1")


def test_tab_opened_from_embed_continues_as_same_voter(page, make_board, live_server, other_site):
    make_board(items=8, quota=3, allow_embed=True)
    page.goto(other_site(f'<iframe width=700 height=500 src="{live_server}/b/demo/embed/"></iframe>'))
    frame = page.frame_locator("iframe")
    click_choice(frame)
    wait_until_sent(frame)
    with page.context.expect_page() as opened:
        frame.get_by_role("link", name="Open in a new tab").click()
    tab = opened.value
    click_choice(tab)
    wait_until_sent(tab)
    tab.reload()
    expect(tab.locator("#progress-text")).to_have_text("2 of 3")
    assert (tab.url, Voter.objects.count()) == (f"{live_server}/b/demo/", 1)


def test_closing_time_is_shown_in_browser_time_zone_and_leaderboard_status_updates_to_closed(
    new_page, make_board
):
    board = make_board(closes_at=datetime(2099, 6, 1, 17, tzinfo=UTC), time_zone="Europe/Lisbon")
    page = new_page(timezone_id="Asia/Tokyo")
    assert "18:00 (Europe/Lisbon)" in page.request.get("/b/demo/").text()
    page.goto("/b/demo/")
    expect(page.locator("#closing")).to_have_text(re.compile(r"Voting closes: 2 June 2099\D+0?2:00 GMT\+9"))
    page.goto("/b/demo/leaderboard/")
    expect(page.locator("#live-status")).to_have_text("Live")
    ledger.update_board(board, status="closed")
    expect(page.locator("#live-status")).to_have_text("Closed")


def test_portuguese_navigation_tabs_fit_320_px_viewport_and_do_not_overlap_error_notice(new_page, make_board):
    board = make_board(items=8, entries="ideas")
    page = new_page(viewport={"width": 320, "height": 560}, locale="pt-BR")
    page.goto("/b/demo/")
    ledger.set_item_status(board, board.items.filter(name=get_pair_names(page)[0]), "retired")
    click_choice(page)
    expect(page.locator("#vote-errors")).to_be_visible()
    for tab in page.locator(".tabs a").all():
        expect(tab).to_be_in_viewport(ratio=0.99)
        box = tab.bounding_box()
        assert box["y"] + box["height"] <= page.locator("#vote-errors").bounding_box()["y"]
