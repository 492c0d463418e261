"""The voting page's script: input, retries, undo and ballot prefetching."""

import time

import pytest
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Match, Voter
from tests.browser.chromium import DESKTOP, PHONE
from tests.browser.voting_helpers import (
    add_pictures,
    click_choice,
    get_match_log,
    get_pair_names,
    open_with_prefetched_ballots,
    wait_until_ready,
    wait_until_sent,
)

VOTES_URL_PATTERN = "**/api/boards/demo/votes*"


def test_arrow_keys_vote_on_every_pair_and_z_key_undoes_last_vote(page, board):
    page.goto("/b/demo/")
    expected = []
    for key, outcome in (("ArrowLeft", "left"), ("ArrowRight", "right"), ("ArrowDown", "tie")):
        expected.append((*get_pair_names(page), outcome))
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    assert get_match_log() == expected
    assert len({frozenset(row[:2]) for row in expected}) == 3

    page.keyboard.press("z")
    assert get_pair_names(page) == list(expected[2][:2])
    assert get_match_log() == expected[:2]
    click_choice(page)
    expect(page.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    assert get_match_log()[2] == (*expected[2][:2], "left")


def test_rating_change_is_shown_and_focus_is_kept_after_vote(page, board):
    page.goto("/b/demo/")
    left, right = click_choice(page, "#vote-right")
    expect(page.locator("#outcome")).to_have_text(f"{left} 1485 −15 {right} 1515 +15")
    expect(page.locator("#vote-right")).to_be_focused()
    expect(page.locator("#announcer")).to_have_text("{} or {}?".format(*get_pair_names(page)))


def test_holding_key_or_double_clicking_casts_only_one_vote(page, make_board):
    make_board(items=8)
    open_with_prefetched_ballots(page)
    page.locator("#vote-left").dblclick()
    for key in ("ArrowLeft", "Enter"):
        wait_until_sent(page)
        wait_until_ready(page)
        for _ in range(4):
            page.keyboard.down(key)
        page.keyboard.up(key)
    wait_until_sent(page)
    assert Match.objects.count() == 3


def test_offline_votes_persist_across_reload_and_are_each_recorded_once(page, make_board):
    make_board(items=8)
    open_with_prefetched_ballots(page)
    page.context.route(VOTES_URL_PATTERN, lambda route: route.abort())
    expected = [(*click_choice(page), "left") for _ in range(3)]
    expect(page.locator("#outcome")).to_contain_text("No connection")
    page.reload()
    expect(page.locator("#pair")).to_have_attribute("data-unsent", "3")
    page.context.unroute(VOTES_URL_PATTERN)
    expected.append((*click_choice(page), "left"))
    wait_until_sent(page)
    assert sorted(get_match_log()) == sorted(expected)
    assert page.evaluate("localStorage.length") == 0
    expect(page.locator("#vote-errors")).to_be_hidden()


def test_vote_retried_after_lost_response_is_recorded_once_and_shows_no_error(page, board):
    page.goto("/b/demo/")
    page.route(VOTES_URL_PATTERN, lambda route: (route.fetch(), route.abort()), times=1)
    click_choice(page)
    wait_until_sent(page)
    assert Match.objects.count() == 1
    expect(page.locator("#vote-errors")).to_be_hidden()


def test_retry_error_does_not_claim_vote_was_uncounted_when_board_became_private_after_lost_response(
    page, board
):
    def lock_before_the_retry(route):
        route.fetch()
        ledger.update_board(board, access="link")
        route.abort()

    open_with_prefetched_ballots(page)
    page.route(VOTES_URL_PATTERN, lock_before_the_retry, times=1)
    click_choice(page)
    expect(page.locator("#vote-errors")).to_contain_text("That ballot is not valid")
    expect(page.locator("#vote-errors")).not_to_contain_text("not counted")
    assert Match.objects.count() == 1


@pytest.mark.parametrize("status", [429, 503])
def test_vote_retry_after_429_or_503_waits_for_retry_after_delay(page, board, status):
    page.goto("/b/demo/")
    page.route(
        VOTES_URL_PATTERN, lambda route: route.fulfill(status=status, headers={"Retry-After": "1"}), times=1
    )
    wait_until_ready(page)
    start = time.time()
    click_choice(page)
    wait_until_sent(page)
    assert Match.objects.get().played_at.timestamp() - start >= 1


def test_vote_cast_after_board_closes_shows_not_counted_error(page, board):
    open_with_prefetched_ballots(page)
    ledger.update_board(board, status="closed")
    left, right = click_choice(page)
    expected_messages = ["Your vote was not counted.", f"{left} or {right}? Voting has closed."]
    expect(page.get_by_role("alert").locator("p, li")).to_have_text(expected_messages)
    expect(page.get_by_role("link", name="See who won")).to_be_visible()


def test_vote_on_invalidated_ballot_shows_error_and_next_vote_is_recorded(page, board):
    open_with_prefetched_ballots(page)
    ledger.update_board(board, secret="another")
    click_choice(page)
    expect(page.get_by_role("alert")).to_contain_text("Your vote was not counted.")
    click_choice(page)
    wait_until_sent(page)
    assert Match.objects.count() == 1


def test_duplicate_vote_on_same_pair_in_second_tab_shows_error(page, board):
    page.context.route("**/judged", lambda route: route.abort())  # or the second tab would replace its pair
    other = page.context.new_page()
    for tab in (page, other):
        open_with_prefetched_ballots(tab)
    for tab in (page, other):
        click_choice(tab)
        wait_until_sent(tab)
    expect(other.get_by_role("alert")).to_contain_text("only your first vote counts")


def test_voting_page_shows_progress_towards_vote_quota_and_thank_you_message_when_reached(page, make_board):
    make_board(items=8, quota=4, hide_standings=True)
    page.goto("/b/demo/")
    for vote_index in range(4):
        expect(page.locator("#progress-text")).to_have_text(f"{vote_index} of 4")
        left, _right = click_choice(page)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    expect(page.locator("#outcome")).to_have_text(f"You chose {left}.")
    assert Match.objects.count() == 4


def test_input_does_not_vote_while_pictures_load_or_zoom_is_open(page, make_board):
    add_pictures(make_board(items=0))
    blocked_routes = []
    page.route("**/pictures/**", lambda route: blocked_routes.append(route))
    page.goto("/b/demo/", wait_until="domcontentloaded")
    expect(page.locator("#pair")).to_have_attribute("aria-busy", "true")
    page.keyboard.press("ArrowLeft")
    page.locator("#vote-left").click()
    page.unroute("**/pictures/**")  # releases the blocked requests
    wait_until_ready(page)
    page.locator("#left [data-zoom]").click()
    expect(page.locator("#zoom img")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Escape")
    box = page.locator("#right .card-media").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    wait_until_sent(page)
    assert blocked_routes
    assert [row[2] for row in get_match_log()] == ["right"]


def test_pair_is_replaced_without_vote_when_its_picture_returns_404(page, make_board):
    board = add_pictures(make_board(items=0), 3)
    pair = page.request.get("/api/boards/demo/ballot").json()
    page.route(
        f"**/{board.items.get(pk=pair['left']['id']).picture}", lambda route: route.fulfill(status=404)
    )
    page.goto("/b/demo/")
    expect(page.locator("#outcome")).to_contain_text("A picture did not load")
    assert pair["left"]["name"] not in get_pair_names(page)
    assert not Match.objects.exists()


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_voting_page_layout_fits_viewport_and_does_not_shift_between_pairs(new_page, make_board, viewport):
    add_pictures(make_board(items=["A name that goes on and on " * 10]), 2)
    page = new_page(viewport=viewport)
    page.goto("/b/demo/")
    layouts = []
    for _ in range(3):
        wait_until_ready(page)
        layouts.append([page.locator(selector).bounding_box() for selector in ("#left", "#right", "#skip")])
        size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert size == list(viewport.values())
        click_choice(page)
    assert layouts[0] == layouts[1] == layouts[2]
    left, right, _skip = layouts[0]
    assert (left["width"], left["height"]) == pytest.approx((right["width"], right["height"]), abs=0.1)


def test_vote_undo_and_skip_buttons_update_match_log_without_javascript(new_page, board):
    page = new_page(java_script_enabled=False)
    page.goto("/b/demo/")
    page.locator("#vote-left").click()
    expect(page.locator("#outcome")).to_contain_text("1515 +15")
    page.locator("#undo").click()
    page.locator("#skip").click()
    expect(page.locator("#outcome")).to_contain_text("1500 ±0")
    assert [row[2] for row in get_match_log()] == ["tie"]


def test_cross_site_embed_keeps_voter_identity_using_only_a_partitioned_cookie(
    page, make_board, live_server, other_site
):
    board = add_pictures(make_board(items=0, access="link", allow_embed=True), 3)
    host = other_site(f'<iframe width=700 height=500 src="{live_server}/b/demo/embed/?key={board.secret}">')
    frame = page.frame_locator("iframe")
    for votes in (1, 2):
        page.goto(host)
        for _ in range(votes):
            click_choice(frame)
        wait_until_sent(frame)
    expect(frame.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    assert (Voter.objects.count(), Match.objects.count()) == (1, 3)
    assert [(cookie["name"], bool(cookie["partitionKey"])) for cookie in page.context.cookies()] == [
        ("resume", True)
    ]


def test_pair_on_screen_before_undo_is_shown_again_with_pictures_after_next_vote(page, make_board):
    add_pictures(make_board(items=0), 3)
    page.goto("/b/demo/")
    first, second = click_choice(page), get_pair_names(page)
    page.keyboard.press("z")
    assert (click_choice(page), get_pair_names(page)) == (first, second)
    expect(page.locator(".card-media img")).to_have_count(2)


def test_repeated_undos_keep_prefetched_ballot_queue_at_three_ballots(page, make_board):
    make_board(items=20)
    open_with_prefetched_ballots(page)
    holding_counts = []
    page.on(
        "request",
        lambda request: (
            request.method == "POST" and holding_counts.append(len(request.post_data_json["holding"]))
        ),
    )
    for key in ["ArrowLeft", "ArrowLeft", "z"] * 8:
        wait_until_ready(page)
        page.keyboard.press(key)
        wait_until_sent(page)
    assert (len(get_match_log()), max(holding_counts)) == (8, 3)


def test_back_navigation_does_not_show_pair_already_voted_on(page, make_board):
    make_board(items=20)
    open_with_prefetched_ballots(page)
    first = click_choice(page)
    page.get_by_role("link", name="Leaderboard").click()
    page.wait_for_url("**/leaderboard/")
    page.go_back()
    assert click_choice(page) != first
    wait_until_sent(page)
    assert len(get_match_log()) == 2


def test_error_is_shown_when_pictures_never_load(page, make_board):
    add_pictures(make_board(items=0), 3)
    page.route("**/pictures/**", lambda route: route.fulfill(status=404))
    page.goto("/b/demo/")
    expect(page.get_by_text("The pictures are not loading")).to_be_visible()


def test_error_notice_is_hidden_after_next_successful_vote(page, make_board):
    board = make_board(items=30)
    open_with_prefetched_ballots(page)
    withdrawn = board.items.filter(name=get_pair_names(page)[0])
    ledger.set_item_status(board, withdrawn, "retired")
    click_choice(page)
    expect(page.locator("#vote-errors")).to_contain_text("withdrawn")
    ledger.set_item_status(board, withdrawn, "active")
    page.clock.set_system_time(time.time() + 5)
    click_choice(page)
    expect(page.locator("#vote-errors")).to_be_hidden()
