"""The main voting tests, repeated in Firefox."""

import io

import pytest
from marionette_driver.keys import Keys

from ratings.importing.items.importer import Upload, import_items
from ratings.models import Match
from tests.browser import firefox
from tests.browser.conftest import TIMEOUT_MS
from tests.browser.relay import ALL_REQUESTS, API_REQUESTS
from tests.browser.voting_helpers import add_pictures, get_match_log
from tests.media.recordings import build_phone_video, build_video


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not firefox.find_executable():
        pytest.skip("Firefox is not on PATH")
    driver = firefox.launch_browser(tmp_path_factory.mktemp("firefox"))
    yield driver
    driver.cleanup()


@pytest.fixture
def voter(driver, relay, transactional_db):
    voter = firefox.FirefoxVoter(driver, relay.url, TIMEOUT_MS / 1000)
    yield voter
    driver.delete_all_cookies()
    driver.navigate("about:blank")
    assert not voter.get_script_errors()


def open_with_prefetched_ballots(voter):
    voter.open_path()
    voter.wait_until(
        "performance.getEntriesByType('resource').some((r) => /holding=.*holding=/.test(r.name))"
    )
    return voter.get_pair_names()


def test_firefox_records_click_and_key_votes_and_undo_across_reload_and_back_navigation(voter, make_board):
    add_pictures(make_board(items=0))
    expected = [(*open_with_prefetched_ballots(voter), "left")]
    assert voter.evaluate_script("document.documentElement.scrollHeight === innerHeight")
    voter.click_element("#vote-left", click_count=2)
    voter.wait_for_text("+15")
    second = voter.get_pair_names()
    voter.press_key(Keys.ARROW_RIGHT)
    voter.wait_until_sent()
    assert get_match_log() == [*expected, (*second, "right")]

    voter.driver.refresh()
    voter.get_pair_names()
    voter.press_key("z")
    voter.wait_for_text("Your vote was undone.")
    assert (voter.get_pair_names(), get_match_log()) == (second, expected)

    voter.press_key(Keys.ARROW_DOWN)
    voter.open_path("/b/demo/leaderboard/")
    voter.driver.go_back()
    third = voter.get_pair_names()
    voter.click_element("#vote-right")
    voter.wait_until_sent()
    assert get_match_log() == [*expected, (*second, "tie"), (*third, "right")]


def test_second_tab_removes_its_pair_after_voter_votes_on_that_pair_in_first_tab(voter, make_board):
    make_board(items=2)
    tabs = [voter.driver.current_window_handle, voter.driver.open("tab")["handle"]]
    for tab in tabs:
        voter.driver.switch_to_window(tab)
        voter.open_path()
    voter.driver.switch_to_window(tabs[0])
    voter.get_pair_names()
    voter.click_element("#vote-left")
    voter.wait_until_sent()
    voter.driver.switch_to_window(tabs[1])
    voter.wait_for_text("You have seen every pair")
    voter.driver.close()
    voter.driver.switch_to_window(tabs[0])
    assert Match.objects.count() == 1


def test_offline_votes_are_stored_and_counted_once(voter, relay, make_board):
    make_board(items=8)
    open_with_prefetched_ballots(voter)
    relay.drop_pattern = ALL_REQUESTS
    expected = []
    for _ in range(2):
        expected.append((*voter.get_pair_names(), "left"))
        voter.press_key(Keys.ARROW_LEFT)
    voter.wait_for_text("No connection")
    relay.drop_pattern = API_REQUESTS
    voter.driver.refresh()
    voter.wait_until("$('#pair[data-unsent=\"2\"]')")
    assert not get_match_log()
    relay.drop_pattern = None
    voter.evaluate_script("window.dispatchEvent(new Event('online'))")
    voter.wait_until_sent()
    assert get_match_log() == expected


def test_vote_is_blocked_until_both_videos_have_played_and_video_rotation_is_applied(
    voter, make_board, run_jobs
):
    board = make_board(items=0)
    for name, data in {
        "upright.mov": build_phone_video(seconds=4),
        "wide.mp4": build_video(seconds=4),
    }.items():
        import_items(board, Upload(name, io.BytesIO(data)))
    run_jobs()
    voter.open_path()
    pair = voter.get_pair_names()
    voter.click_element("#vote-left")
    voter.wait_for_text("Play both before you choose.")
    for side, name in zip(("left", "right"), pair, strict=True):
        voter.click_element(f"#{side}-play")
        voter.wait_until(f"$('#{side} video').currentTime > 0")
        assert voter.evaluate_script(f"$('#{side} video').videoWidth") == {"Upright": 72, "Wide": 128}[name]
    assert voter.evaluate_script("$('#left video').paused")
    voter.press_key(Keys.ARROW_LEFT)
    voter.wait_for_text("You have seen every pair")
    assert get_match_log() == [(*pair, "left")]
