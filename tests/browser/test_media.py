"""A contest of videos, from upload to podium."""

from playwright.sync_api import expect

from ratings.models import Board, Match
from tests.browser.admin_page import Organiser
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import get_pair_names, wait_until_ready, wait_until_sent
from tests.media.recordings import build_phone_video, build_video

HAS_PLAYED = "player => player.played.length > 0 && player.played.end(0) > 0"


def start_playback(page, side, key):
    page.keyboard.press(key)
    page.wait_for_function(HAS_PLAYED, arg=page.locator(f"#{side} video").element_handle())


def test_uploaded_videos_must_be_played_before_voting_and_winner_is_playable_on_podium(
    new_page, run_jobs, axe
):
    organiser = Organiser(new_page())
    organiser.create_board("Which clip is better?")
    organiser.upload_files(
        {
            "c.mov": build_phone_video(seconds=9),
            "b.mp4": build_video(seconds=9, rotation=-90),
            "a.mp4": build_video(seconds=9),
        }
    )
    organiser.assert_text("joins the voting when it is ready")
    run_jobs()
    board, page = Board.objects.get(), new_page(viewport=PHONE)
    page.goto(board.get_absolute_url())
    wait_until_ready(page)
    axe(page)

    for _ in range(3):
        pair = get_pair_names(page)
        page.click("#vote-left")
        expect(page.locator("#outcome")).to_have_text("Play both before you choose.")
        start_playback(page, "left", "1")
        page.click("#skip")
        start_playback(page, "right", "2")
        expect(page.locator("#left video")).to_have_js_property("paused", True)
        for side, name in zip(("left", "right"), pair, strict=True):
            expect(page.locator(f"#{side} video")).to_have_js_property(
                "videoWidth", 128 if name == "A" else 72
            )
        page.click("#left video")
        page.locator("#left video").press("ArrowLeft")  # seeks, and must not vote
        page.click("#right-play")
        assert get_pair_names(page) == pair
        page.click("#vote-left" if pair[0] > pair[1] else "#vote-right")
        wait_until_sent(page)
    assert sorted(Match.objects.values_list("skipped", flat=True)) == [False] * 3

    organiser.open_tab("Overview")
    organiser.click_control("Close voting")
    page.goto(f"{board.get_absolute_url()}results/")
    expect(page.locator(".podium .step-1 a")).to_have_text("C")
    winner = page.locator(".podium .step-1 video")
    winner.press("Space")
    page.wait_for_function(HAS_PLAYED, arg=winner.element_handle())
