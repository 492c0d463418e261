"""The public entry and report forms."""

import pytest
from playwright.sync_api import expect

from ratings.media.picture_limits import VISITOR_PICTURE_LIMITS
from tests.browser.chromium import PHONE
from tests.media.samples import build_picture


def select_picture(page, data):
    page.get_by_label("Picture").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": data})


@pytest.mark.parametrize("has_javascript", [True, False])
def test_picture_entry_form_accepts_valid_picture_after_rejecting_invalid_file(
    new_page, make_board, axe, has_javascript
):
    board = make_board(entries="pictures", status="draft")
    page = new_page(viewport=PHONE, java_script_enabled=has_javascript)
    assert_accessible = axe if has_javascript else lambda page: None
    page.goto("/b/demo/enter/")
    select_picture(page, b"not a picture")
    page.get_by_label("Title").fill("Heron")
    page.get_by_label("I have the right").check()
    page.get_by_role("button", name="Send entry").click()
    expect(page.get_by_text("not a picture that we can show")).to_be_visible()
    assert_accessible(page)

    select_picture(page, build_picture())
    expect(page.locator("canvas")).to_have_count(int(has_javascript))
    page.get_by_role("button", name="Send entry").click()
    expect(page.get_by_role("listitem")).to_have_text("Heron Waiting for approval")
    assert_accessible(page)
    assert board.items.get(status="pending").picture


def test_entry_form_keeps_input_while_offline_and_creates_one_item_on_double_click(page, make_board):
    board = make_board(items=0, entries="pictures")
    page.goto("/b/demo/enter/")
    select_picture(page, build_picture())
    page.get_by_label("Title").fill("Heron")
    page.get_by_label("I have the right").check()
    page.context.set_offline(True)
    page.get_by_role("button", name="Send entry").click()
    expect(page.get_by_text("No connection, so your entry was not sent.")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Send entry").dblclick()
    expect(page.get_by_role("heading", name="Your entry is in")).to_be_visible()
    assert board.items.get().name == "Heron"


def test_oversized_file_is_rejected_before_upload(page, make_board, tmp_path):
    make_board(entries="both")
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(VISITOR_PICTURE_LIMITS.max_bytes + 1)
    page.goto("/b/demo/enter/")
    field = page.get_by_label("Picture")
    field.set_input_files(tmp_path / "huge.jpg")
    expect(field).to_have_js_property("validationMessage", "That file is too large. The limit is 40 MB.")


def test_abuse_report_form_saves_entered_reason(page, board, axe):
    item = board.items.first()
    page.goto(f"/b/demo/items/{item.pk}/report/")
    axe(page)
    page.get_by_label("What is wrong").fill("Not theirs")
    page.get_by_role("button", name="Send report").click()
    expect(page.get_by_role("heading")).to_have_text("Thank you for telling us")
    axe(page)
    assert item.reports.get().reason == "Not theirs"
