"""Formulas and the source view of Markdown cards."""

import pytest
from playwright.sync_api import expect

from ratings.models import Match
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import add_pictures, wait_until_ready
from tests.features.arena.helpers import make_arena

LONG_SUM = " + ".join(f"a_{{{index}}} x^{{{index}}}" for index in range(12))
WIDE_MATRIX = rf"\begin{{pmatrix}} {' & '.join(['1000'] * 12)} \\ 2 \end{{pmatrix}}"
SOURCE = f"**Steps**:\n  Expand <b> &amp;\n$$\n{LONG_SUM}\n$$\n\\[{WIDE_MATRIX}\\]\nSo \\(\\{{2\\}}\\)."


@pytest.fixture
def arena(transactional_db):
    return make_arena([{"model": model, "prompt": "Solve $x^2$", "output": SOURCE} for model in "AB"])


@pytest.mark.parametrize("has_javascript", [True, False])
def test_expanding_markdown_source_does_not_cast_vote(new_page, arena, has_javascript):
    page = new_page(viewport=PHONE, java_script_enabled=has_javascript)
    page.goto("/b/demo/")
    source = page.locator("#left .markdown-source pre")
    expect(source).to_be_hidden()
    page.locator("#left summary").click()
    source.click()
    assert source.inner_text() == SOURCE
    page.locator("#prompt summary").press("Enter")
    expect(page.locator("#prompt pre")).to_have_text("Solve $x^2$")
    expect(source).to_be_visible()
    assert not Match.objects.exists()


def test_wide_formulas_wrap_or_scroll_on_a_phone(new_page, arena, axe):
    page = new_page(viewport=PHONE)
    page.goto("/b/demo/")
    wait_until_ready(page)
    overflows = "elements => elements.map(element => element.scrollWidth > element.clientWidth + 1)"
    assert page.locator("#left .formula").evaluate_all(overflows) == [False, True, False]
    assert page.locator("html, #left .card-text").evaluate_all(overflows) == [False, False]
    matrix = page.locator("#left .formula").nth(1)
    matrix.press("ArrowRight")
    expect(matrix).not_to_have_js_property("scrollLeft", 0)
    axe(page)
    page.locator("#left-read").click()
    page.locator("#reader summary").click()
    assert page.locator("#reader pre").inner_text() == SOURCE
    assert not Match.objects.exists()


def test_zoom_dialog_shows_formula_and_markdown_source_of_description(new_page, make_board):
    board = make_board(items=0, markdown=True)
    add_pictures(board, count=2)
    board.items.update(description="$x^2$")
    page = new_page(viewport=PHONE)
    page.goto("/b/demo/")
    wait_until_ready(page)
    page.locator("#left-zoom").click()
    expect(page.locator("#zoom msup")).to_be_visible()
    page.locator("#zoom summary").press("Enter")
    assert page.locator("#zoom pre").inner_text() == "$x^2$"
