"""The rate limit on ballot requests."""

from unittest import mock

import pytest

from ratings.errors import RateLimitExceeded
from ratings.voting import cast_vote, next_ballot

CLIENT_ADDRESS = "192.0.2.1"


@pytest.fixture(autouse=True)
def _freeze_clock():
    with mock.patch("ratings.infra.rate_limit.time") as clock:
        clock.time.return_value = 1e9
        yield


def count_requests_until_limited(send_request):
    for count in range(5000):
        try:
            send_request(count)
        except RateLimitExceeded:
            return count
    return None


def test_votes_are_still_accepted_after_ballot_requests_exhaust_ip_address_rate_limit(make_board):
    board = make_board(items=20)
    ballot = next_ballot.get_next_ballot(board, "bhonest", address=CLIENT_ADDRESS).ballot
    assert (
        count_requests_until_limited(
            lambda n: next_ballot.get_next_ballot(board, f"b{n}", address=CLIENT_ADDRESS)
        )
        == 999
    )
    assert cast_vote.cast_ballot(board, ballot["ballot"], "left", address=CLIENT_ADDRESS).next.ballot
    assert next_ballot.get_next_ballot(board, "belsewhere", address="192.0.2.2").ballot


def test_ballot_prefetch_requests_count_towards_address_rate_limit(make_board, settings):
    settings.ADDRESS_RATE, board = 5000, make_board(items=20)
    prefetched_tokens = [next_ballot.get_next_ballot(board, "bx").ballot["ballot"]]
    assert (
        count_requests_until_limited(
            lambda _: next_ballot.get_next_ballot(
                board, "bx", holding=prefetched_tokens, address=CLIENT_ADDRESS
            )
        )
        == 1000
    )


@pytest.mark.parametrize("url", ["/b/demo/", "/b/demo/embed/", "/api/boards/demo/ballot"])
def test_voting_page_embed_and_api_return_429_when_ballot_requests_exceed_rate_limit(
    client, make_board, settings, url
):
    settings.ADDRESS_RATE = 3
    make_board(allow_embed=True)
    responses = [client.get(url) for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert responses[-1]["Retry-After"] == "20"


def test_default_rate_limit_allows_300_voters_sharing_one_ip_address(make_board):
    board = make_board(items=20)
    for person in range(300):
        for _ in range(2):
            prefetched_tokens = []
            for _ in range(3):
                prefetched_tokens.append(
                    next_ballot.get_next_ballot(
                        board, f"b{person}", holding=prefetched_tokens, address=CLIENT_ADDRESS
                    ).ballot["ballot"]
                )
        assert cast_vote.cast_ballot(board, prefetched_tokens[0], "left", address=CLIENT_ADDRESS).counted
