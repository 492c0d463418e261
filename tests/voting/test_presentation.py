"""Minimum viewing time, captions and chained pairs."""

from itertools import pairwise

import pytest

from ratings.features.studies.configuration import update_study
from ratings.models import Item, Match
from ratings.voting import ballots
from ratings.voting.viewing_time import ViewingTimeNotElapsed
from tests.features.studies.helpers import submit_first_form
from tests.voting.test_casting import PAIRINGS, cast_ballot, request_ballot, undo_ballot


@pytest.fixture(autouse=True)
def _disable_rate_limits(settings):
    settings.VOTER_RATE = settings.ADDRESS_RATE = 10**6


@pytest.fixture
def advance_clock(monkeypatch):
    now = [ballots.get_now_ms()]
    monkeypatch.setattr(ballots, "get_now_ms", lambda: now[0])
    return lambda seconds: now.append(now.pop() + round(1000 * seconds))


def prefetch_ballots(size):
    queue = []
    for _ in range(size):
        queue.append(request_ballot(holding=[ballot["ballot"] for ballot in queue]).ballot)
    return queue


def test_vote_before_minimum_viewing_time_returns_429_and_counts_when_retried(
    make_board, client, advance_clock
):
    make_board(min_view_seconds=5)
    vote = {"ballot": request_ballot().ballot["ballot"], "choice": "left", "response_ms": 9000}
    advance_clock(1.5)
    early = client.post("/api/boards/demo/votes", vote, content_type="application/json")
    assert (early.status_code, early["Retry-After"], early.json()["code"]) == (429, "4", "too_soon")
    advance_clock(3.5)
    assert client.post("/api/boards/demo/votes", vote, content_type="application/json").json()["counted"]


@pytest.mark.parametrize("path", ["/b/demo/", "/b/demo/?walk=1"])
def test_practice_pair_enforces_minimum_viewing_time_only_for_first_question(
    make_board, admin_client, advance_clock, path
):
    board = make_board(is_study=True, access="public", min_view_seconds=5, question_2="Clearer?", blind=True)
    update_study(board, practice=1)
    page = admin_client.get(path)
    advance_clock(4)
    page = submit_first_form(admin_client, page, choice="left")
    assert (page.context["problem"], page.context["question"]) == (
        "Take a little longer over this pair, then choose.",
        "Demo",
    )
    advance_clock(1)
    page = submit_first_form(admin_client, page, choice="left")
    assert page.context["question"] == "Clearer?"
    assert "Practice 1 of 1" not in submit_first_form(admin_client, page, choice="left").text


def test_each_prefetched_ballot_requires_additional_minimum_viewing_time(make_board, advance_clock):
    make_board(items=5, min_view_seconds=5)
    first, *others = prefetch_ballots(3)
    advance_clock(5)
    assert cast_ballot(first).counted
    with pytest.raises(ViewingTimeNotElapsed):
        cast_ballot(others[0])
    advance_clock(10)
    assert all(cast_ballot(ballot).counted for ballot in others)


def test_form_vote_before_minimum_viewing_time_redisplays_same_ballot_and_note(
    make_board, client, advance_clock
):
    make_board(min_view_seconds=5, takes_notes=True)
    form = {"ballot": request_ballot().ballot["ballot"], "choice": "left", "note": "Typed"}
    advance_clock(4)
    page = client.post("/b/demo/", form).text
    assert all(part in page for part in (form["ballot"], "Typed</textarea>", "Take a little longer"))
    advance_clock(1)
    client.post("/b/demo/", form)
    assert Match.objects.get().note == "Typed"


def test_voting_page_hides_picture_names_descriptions_and_links_when_captions_are_off(make_board, client):
    make_board(items=["final_v2", "draft"], captions=False)
    Item.objects.update(picture="a" * 32 + ".jpg", description="By the boss", link="https://example.com/boss")
    before = client.get("/b/demo/")
    token = before.context["offer"].ballot["ballot"]
    after = client.post("/b/demo/", {"ballot": token, "choice": "left"}, follow=True)
    assert Match.objects.exists()
    for text in (before.text, after.text, str(request_ballot())):
        assert not any(word in text for word in ("final_v2", "draft<", "boss"))
    assert "final_v2" in client.get("/b/demo/leaderboard/").text


def test_ballot_shows_name_of_item_without_other_content_when_captions_are_off(make_board):
    make_board(items=2, captions=False)
    assert {request_ballot().ballot[side]["name"] for side in ("left", "right")} == {"A", "B"}


def get_side_ids(ballot):
    return ballot["left"]["id"], ballot["right"]["id"]


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_chained_pairing_shows_previous_pairs_right_item_as_next_left_item(make_board, pairing):
    make_board(items=20, walking=True, pairing=pairing, top=3)
    queue, shown_pairs = prefetch_ballots(3), []
    for _ in range(12):
        shown_pairs.append(ballot := queue.pop(0))
        queue.append(cast_ballot(ballot, holding=[queued["ballot"] for queued in queue]).next.ballot)
    cast_ballot(undo_ballot(shown_pairs[-1]).ballot)
    shown_pairs.append(request_ballot().ballot)  # as after a reload
    assert all(
        get_side_ids(previous)[1] == get_side_ids(current)[0] for previous, current in pairwise(shown_pairs)
    )


def test_chained_pairing_offers_every_pair_once_and_consecutive_pairs_share_item_when_possible(make_board):
    make_board(items=6, walking=True)
    shown_pairs, current = [], request_ballot()
    while current.ballot:
        shown_pairs.append(frozenset(get_side_ids(current.ballot)))
        current = cast_ballot(current.ballot).next
    assert len(shown_pairs) == len(set(shown_pairs)) == 15
    for index in range(1, 15):
        assert shown_pairs[index] & shown_pairs[index - 1] or not any(
            pair & shown_pairs[index - 1] for pair in shown_pairs[index:]
        )
