"""Studies combined with audio, long arena outputs and a second window."""

from playwright.sync_api import expect

from ratings.models import Match
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import open_with_prefetched_ballots, wait_until_ready, wait_until_sent
from tests.features.arena.helpers import build_output_rows, build_zip, import_rows, make_arena
from tests.features.studies.helpers import configure_study
from tests.media.recordings import build_audio

LINK = "/b/demo/?PID=ann"


def test_study_practice_pair_blocks_choice_until_both_audio_clips_have_played(page):
    board = make_arena([])
    import_rows(
        board, build_zip({f"{model}/hello.wav": build_audio(seconds=5) for model in "xy"}), "clips.zip"
    )
    configure_study(board, practice=1)
    page.goto(LINK)
    expect(page.locator("#left-play")).to_be_visible()
    page.click("#vote-left")
    expect(page.locator("#outcome")).to_have_text("Play both before you choose.")
    for side, key in ("left", "1"), ("right", "2"):
        page.keyboard.press(key)
        expect(page.locator(f"#{side} .play.started")).to_be_visible()
    expect(page.locator("#left audio")).to_have_js_property("paused", True)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#practice-over")).to_be_visible()
    assert not Match.objects.exists()


def test_study_practice_pair_blocks_choice_before_minimum_viewing_time(make_board, page):
    configure_study(make_board(min_view_seconds=600), practice=1)
    page.goto(LINK)
    expect(page.locator("#pair")).to_have_attribute("data-early", "")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#outcome")).to_have_text("Take a little longer over this pair, then choose.")


def test_next_question_is_in_phone_viewport_when_outputs_are_long(new_page):
    rows = [row | {"output": row["output"] + "\n\nMore." * 40} for row in build_output_rows()]
    configure_study(make_arena(rows, question_2="Clearer?"), practice=1)
    page = new_page(viewport=PHONE)
    page.goto(LINK)
    for _ in range(2):
        with page.expect_navigation():
            page.click("#tie")
    wait_until_ready(page)
    page.click("#vote-right")
    expect(page.get_by_role("heading", name="Clearer?")).to_be_in_viewport()
    expect(page.locator("#practice-over")).to_be_visible()
    page.click("#tie")
    expect(page.locator("#outcome .rating-change")).to_contain_text(["A was", "B was"])
    expect(page.locator("#practice-over")).to_have_count(0)


def test_vote_in_stale_window_shows_completion_code_after_study_is_finished_in_another_window(
    make_board, new_page
):
    configure_study(make_board(items=6, quota=3))
    stale, other = new_page(), new_page()
    open_with_prefetched_ballots(stale, LINK)
    other.goto(LINK)
    for _ in range(3):
        wait_until_sent(other)
        wait_until_ready(other)
        other.keyboard.press("ArrowLeft")
    expect(other.locator("#code")).to_be_visible()
    stale.keyboard.press("ArrowLeft")
    expect(stale.locator("#code")).to_be_visible()
    assert Match.objects.effective().count() == 3
