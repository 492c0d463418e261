"""An arena's voting page shows both outputs, and both model names without clipping."""

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import DESKTOP, PHONE
from tests.browser.voting_helpers import wait_until_ready
from tests.features.arena.helpers import make_arena

MODEL_NAMES = [f"meta-llama/Meta-Llama-3.1-{size}B-Instruct-Turbo-2024-07-23" for size in (8, 70, 405)]
IS_CLIPPED = """element => {
  const range = new Range();
  range.selectNodeContents(element);
  const text = range.getBoundingClientRect();
  return [element, element.closest("#outcome")].map((box) => box.getBoundingClientRect()).some((box) =>
    text.right > box.right + 1 || text.bottom > box.bottom + 2 || text.top < box.top - 2);
}"""


@pytest.mark.parametrize(
    ("viewport", "has_script"),
    [(PHONE, True), (PHONE, False), ({"width": 640, "height": 360}, True), (DESKTOP, True)],
    ids=["phone", "phone_without_javascript", "landscape_phone", "desktop"],
)
def test_arena_page_shows_both_outputs_and_revealed_model_names_within_viewport(
    new_page, viewport, has_script
):
    prompt, output = "Explain this at length. " * 40, "It goes on. " * 300
    make_arena([{"model": name, "prompt": prompt, "output": output} for name in MODEL_NAMES])
    page = new_page(viewport=viewport, java_script_enabled=has_script)
    page.goto("/b/demo/")
    if has_script:
        wait_until_ready(page)
    page.click("#vote-right")
    names = page.locator("#outcome .rating-change > span")
    expect(names).to_have_count(2)
    assert [name.evaluate(IS_CLIPPED) for name in names.all()] == [False, False]

    for selector in (
        "#prompt",
        "#left .card-text",
        "#right .card-text",
        "#vote-left",
        "#vote-right",
        "#outcome",
    ):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    left, right = (page.locator(f"#{side} .card-text").bounding_box() for side in ("left", "right"))
    assert left["height"] == pytest.approx(right["height"], abs=1)
    assert right["height"] > viewport["height"] / 7
    assert right["y"] + right["height"] <= page.locator("#outcome").bounding_box()["y"]
