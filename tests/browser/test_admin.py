"""The admin's layout and scripts."""

import re
from datetime import date

from playwright.sync_api import expect

from ratings import ledger
from ratings.admin.match_forms import MAX_SUGGESTIONS
from ratings.models import Item, Report
from tests.admin.helpers import get_admin_url, record_win
from tests.browser.admin_page import Organiser
from tests.browser.chromium import PHONE
from tests.media.samples import build_picture

LONG_NAME = "Llanfairpwllgwyngyllgogerychwyrndrobwllllantysiliogogogoch"


def test_admin_pages_fit_phone_viewport_and_pass_axe_accessibility_checks(new_page, make_board, axe):
    page = new_page(viewport=PHONE)
    board = make_board(
        items=["A", LONG_NAME], title=LONG_NAME, organiser=Organiser(page).account, rule="fifa"
    )
    match = record_win(board, LONG_NAME, "A", voter=LONG_NAME)
    ledger.add_items(board, [Item(name=LONG_NAME, description=LONG_NAME, status="pending")])
    Report.objects.create(item=match.left, reason=LONG_NAME)
    screens = ["overview", "change", "add_items", "moderation", "result", "competitions"]
    for path in [
        "/admin/",
        "/admin/ratings/item/",
        "/admin/ratings/match/",
        f"/admin/ratings/item/{match.left_id}/change/",
        f"/admin/ratings/match/{match.pk}/change/",
        *(get_admin_url(name, board) for name in screens),
    ]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        axe(page)


def test_match_form_autocompletes_item_names_and_records_match_on_phone(new_page, make_board):
    organiser = Organiser(page := new_page(viewport=PHONE))
    names = [f"Team {n}" for n in range(MAX_SUGGESTIONS)]
    board = make_board(items=[*names, "Wanderers"], organiser=organiser.account, rule="football")
    page.goto(get_admin_url("overview", board))
    organiser.click_control("Enter a result")
    page.get_by_label("First", exact=True).fill("wand")
    expect(page.locator("datalist option")).to_have_count(1)
    page.get_by_label("First", exact=True).fill(page.locator("datalist option").get_attribute("value"))
    page.get_by_label("Second", exact=True).fill("Team 7")
    for field, score in zip(page.get_by_label("Score", exact=True).all(), "21", strict=True):
        field.fill(score)
    organiser.click_control("Record the result")
    organiser.assert_text("Recorded Wanderers 2–1 Team 7.")

    organiser.click_control("All games")
    page.locator(".action-select").check()
    page.get_by_label("Action:").select_option("void")
    page.get_by_role("button", name="Run", exact=True).click()
    organiser.assert_text("Voided 1 game")


def test_drag_and_drop_uploads_one_file_per_request_and_reports_failed_file(page, make_board):
    organiser = Organiser(page)
    board = make_board(organiser=organiser.account)
    page.goto(get_admin_url("add_items", board))
    requests = []

    def simulate_upload_failures(route):
        requests.append(route.request)
        if len(requests) == 1:
            route.fulfill(status=503, headers={"Retry-After": "0"})
        elif len(requests) == 3:
            route.abort()
        elif len(requests) == 5:
            route.fulfill(status=502)
        else:
            route.continue_()

    page.route("**/items/add/", simulate_upload_failures)
    files = page.evaluate_handle(
        """files => {
            const dropped = new DataTransfer();
            for (const [name, bytes] of files) dropped.items.add(new File([new Uint8Array(bytes)], name));
            return dropped;
        }""",
        [[f"{colour}.jpg", list(build_picture(colour))] for colour in ("red", "green", "blue")],
    )
    page.dispatch_event(".drop-zone", "drop", {"dataTransfer": files})
    organiser.assert_text("Added 2 items.")
    organiser.assert_text("blue.jpg: It did not arrive.")
    assert len(requests) == 5


def test_new_board_form_creates_board_when_hidden_field_has_invalid_value(page):
    organiser = Organiser(page)
    organiser.click_control("New board")
    page.get_by_label("Question").fill("Which logo?")
    page.get_by_role("radio", name="Find the best few").check()
    page.get_by_label("How many of the best?").fill("0")
    page.get_by_role("radio", name="Give every pair the same chance").check()
    organiser.click_control("Create the board")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()


def test_admin_forms_omit_voting_terminology_for_board_that_takes_no_votes(page):
    organiser, voting_terms = Organiser(page), re.compile(r"(?i)\b(items?|vot\w+|match\w*|pairs?|question)\b")
    organiser.click_control("New board")
    page.get_by_role("radio", name="I enter the results").check()
    page.get_by_role("textbox", name="Title").fill("Chess")
    field_texts = page.locator(".field:not(.field-kind):visible").all_inner_texts()
    assert not voting_terms.findall(" ".join(field_texts))
    organiser.click_control("Create the board")
    organiser.open_tab("Settings")
    field_texts = page.locator(".field:not(.field-takes_votes):visible").all_inner_texts()
    assert not voting_terms.findall(" ".join(field_texts))
    page.get_by_label("Visitors can vote").check()
    expect(page.get_by_label("Votes per person")).to_be_visible()


def test_double_click_on_create_token_button_creates_and_shows_one_api_token(page):
    organiser = Organiser(page)
    page.goto("/admin/ratings/token/")
    page.get_by_label("What is it for?").fill("script")
    organiser.find_control("Make a token").dblclick()
    organiser.assert_text("Your new token")
    page.reload()
    organiser.assert_text("That form was sent twice, and counts once.")
    assert organiser.account.tokens.count() == 1


def test_match_list_shows_date_on_phone(new_page, make_board):
    organiser = Organiser(page := new_page(viewport=PHONE))
    record_win(make_board(organiser=organiser.account), "A", "B", played_at=date(1966, 7, 30))
    page.goto("/admin/ratings/match/")
    expect(page.get_by_text("30 Jul 1966").locator("visible=true")).to_have_count(1)
