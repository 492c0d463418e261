"""Board setup and actions on the voting page, for Playwright tests."""

from io import BytesIO

from PIL import Image
from playwright.sync_api import expect

from ratings.importing.items.importer import Upload, import_items
from ratings.models import Match


def add_pictures(board, count=5):
    """Add `count` solid-colour pictures, alternately portrait and landscape, and return `board`."""
    for number in range(count):
        file = BytesIO()
        Image.new("RGB", (300, 200) if number % 2 else (200, 300), (number * 40, 90, 160)).save(file, "PNG")
        file.seek(0)
        import_items(board, Upload(f"picture-{number}.png", file))
    return board


def get_match_log():
    """Return (left name, right name, outcome) for each effective match, oldest first."""
    return [
        (match.left.name, match.right.name, match.outcome)
        for match in Match.objects.effective().order_by("id")
    ]


def wait_until_ready(page):
    expect(page.locator("#pair[data-ready]")).to_be_visible()


def wait_until_sent(page):
    expect(page.locator("#pair")).to_have_attribute("data-unsent", "0")


def get_pair_names(page):
    wait_until_ready(page)
    return page.locator(".choose [data-name]").all_text_contents()


def click_choice(page, button="#vote-left"):
    """Click the selector `button`, and return the names of the pair that was displayed."""
    pair = get_pair_names(page)
    page.locator(button).click()
    return pair


def open_with_prefetched_ballots(page, path="/b/demo/"):
    """Open `path` and wait for the second prefetched ballot, whose request has two `holding` parameters."""
    with page.expect_response(lambda response: response.url.count("holding=") == 2) as response_info:
        page.goto(path)
    response_info.value.finished()
    wait_until_ready(page)
