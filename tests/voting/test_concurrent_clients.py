"""Two tabs or devices of one voter draw independent pairs, and a reload draws nothing new."""

import random
import re

import pytest

from ratings.voting import cast_vote, next_ballot
from tests.features.arena.helpers import MODELS, build_output_rows, make_arena

VOTER = "bx"
PREFETCH_COUNT = 3


@pytest.fixture(autouse=True)
def _seed_ballot_numbers(monkeypatch):
    """Independent draws can coincide. A fixed seed keeps the sequence numbers themselves apart."""
    monkeypatch.setattr("secrets.randbelow", random.Random(1).randrange)


@pytest.fixture(
    params=[
        "plain",
        *(pytest.param(kind, marks=pytest.mark.features) for kind in ("study", "arena", "two_model_arena")),
    ]
)
def large_board(request, db, make_board):
    if request.param.endswith("arena"):
        return make_arena(
            build_output_rows(MODELS[: 2 if request.param == "two_model_arena" else 3], prompt_count=300)
        )
    return make_board(items=60, is_study=request.param == "study")


def get_tokens(queue):
    return [ballot["ballot"] for ballot in queue]


def get_contents(ballot):
    return [(ballot[side].get("id"), ballot[side]["description"]) for side in ("left", "right")]


def fill_queue(board, length):
    queue = []
    for _ in range(length):
        queue.append(next_ballot.get_next_ballot(board, VOTER, holding=get_tokens(queue)).ballot)
    return queue


def cast_first_ballot(board, queue):
    token = queue.pop(0)["ballot"]
    result = cast_vote.cast_ballot(board, token, "left", address="127.0.0.1", holding=get_tokens(queue))
    queue.append(result.next.ballot)
    return result.counted


@pytest.mark.parametrize("queue_length", [1, PREFETCH_COUNT])
def test_two_clients_of_one_voter_rarely_get_same_pair_after_first_ballot(large_board, queue_length):
    queues = [fill_queue(large_board, queue_length) for _ in range(2)]
    counted = [cast_first_ballot(large_board, queue) for _ in range(7) for queue in queues]
    assert counted[2:].count(False) <= 2  # by coincidence; clients in lockstep lose 6


def test_reload_returns_same_pair_as_first_ballot_in_prefetch_queue(large_board):
    queue = fill_queue(large_board, PREFETCH_COUNT)
    for _ in range(5):
        assert cast_first_ballot(large_board, queue)
        assert get_contents(next_ballot.get_next_ballot(large_board, VOTER).ballot) == get_contents(queue[0])


def test_two_tabs_without_javascript_rarely_get_same_pair_after_first_ballot(client, make_board):
    make_board(items=200)

    def get_token(response):
        return re.search(r'name="ballot" value="(.+?)"', response.text)[1]

    tokens = [get_token(client.get("/b/demo/")) for _ in range(2)]
    refusal_count = 0
    for turn in range(20):
        response = client.post("/b/demo/", {"ballot": tokens[turn % 2], "choice": "left"}, follow=True)
        refusal_count += not response.redirect_chain
        tokens[turn % 2] = get_token(response)
    assert refusal_count <= 2


def post_judged(client, queue, slug="demo"):
    return client.post(f"/api/boards/{slug}/judged", {"holding": get_tokens(queue)}, "application/json")


def test_judged_endpoint_returns_prefetched_ballots_whose_pair_was_voted_on_from_another_device(
    client, large_board
):
    phone, laptop = fill_queue(large_board, 2), fill_queue(large_board, 1)
    assert post_judged(client, phone).json()["judged"] == []
    assert not large_board.voters.exists()
    cast_first_ballot(large_board, laptop)
    assert post_judged(client, phone).json()["judged"] == get_tokens(phone[:1])


def test_judged_endpoint_omits_undone_votes_and_is_empty_with_allow_repeats(client, make_board):
    board = make_board(items=2)
    phone, laptop = fill_queue(board, 1), fill_queue(board, 1)
    [token] = get_tokens(laptop)
    cast_first_ballot(board, laptop)
    cast_vote.undo_ballot(board, token, address="127.0.0.1")
    assert post_judged(client, phone).json()["judged"] == []

    kiosk = make_board("kiosk", items=2, allow_repeats=True)
    phone, laptop = fill_queue(kiosk, 1), fill_queue(kiosk, 1)
    cast_first_ballot(kiosk, laptop)
    assert post_judged(client, phone, "kiosk").json()["judged"] == []


def test_judged_endpoint_rejects_empty_malformed_or_mixed_voter_ballots(client, board):
    own_ballots, other_voters_ballots = (
        fill_queue(board, 1),
        [next_ballot.get_next_ballot(board, "by").ballot],
    )
    assert post_judged(client, []).status_code in (400, 422)
    for queue in [{"ballot": "nonsense"}], own_ballots + other_voters_ballots:
        assert post_judged(client, queue).json()["code"] == "bad_ballot"


def test_judged_endpoint_reports_quota_reached_by_another_client(client, make_board):
    board = make_board(items=9, quota=1)
    phone, laptop = fill_queue(board, 1), fill_queue(board, 1)
    assert not post_judged(client, phone).json()["quota_reached"]
    cast_first_ballot(board, laptop)
    assert post_judged(client, phone).json()["quota_reached"]


@pytest.mark.features
def test_arena_voter_gets_every_prompt_once_despite_reloads(db):
    board = make_arena(build_output_rows(prompt_count=24))
    for _ in range(8):
        queue = fill_queue(board, PREFETCH_COUNT)
        assert all(cast_first_ballot(board, queue) for _ in range(3))
    assert board.matches.values("prompt").distinct().count() == 24
