"""Delayed votes: queued in the server while the board closes, or stored in a browser for days."""

from datetime import timedelta

import pytest
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra.request_time import ARRIVAL_TIME_KEY
from ratings.models import Match
from ratings.voting import ballots, cast_vote
from tests.voting.test_casting import cast_ballot, request_ballot, undo_ballot

CLOSING_CHANGES = {
    "by hand": lambda: {"status": "closed"},
    "by the clock": lambda: {"closes_at": timezone.now()},
}


@pytest.mark.parametrize("close", CLOSING_CHANGES)
def test_vote_is_counted_only_if_request_arrived_before_board_closed(board, monkeypatch, close):
    def close_and_then_record(*arguments, **options):
        monkeypatch.undo()
        ledger.update_board(board, **CLOSING_CHANGES[close]())
        return cast_vote.record_vote(*arguments, **options)

    queued, late = request_ballot("bx").ballot, request_ballot("by").ballot
    monkeypatch.setattr(cast_vote, "record_vote", close_and_then_record)
    receipt = cast_ballot(queued)
    assert (receipt.counted, receipt.next.ballot, receipt.next.end) == (True, None, "closed")
    with pytest.raises(ApplicationError, match="has closed"):
        cast_ballot(late)
    assert Match.objects.count() == 1


def test_undo_succeeds_only_if_request_arrived_before_board_closed(board):
    cast_ballot(ballot := request_ballot().ballot)
    in_time = timezone.now()
    ledger.update_board(board, status="closed")
    with pytest.raises(ApplicationError, match="has closed"):
        undo_ballot(ballot)
    assert undo_ballot(ballot, arrived=in_time).end == "closed"
    assert not Match.objects.effective().exists()


@pytest.mark.parametrize("earlier", [*CLOSING_CHANGES, "draft"])
def test_vote_that_arrived_while_board_was_draft_or_closed_is_rejected_after_later_manual_close(
    board, earlier
):
    ballot = request_ballot().ballot
    ledger.update_board(board, **({"status": "draft"} if earlier == "draft" else CLOSING_CHANGES[earlier]()))
    arrived = timezone.now()
    ledger.update_board(board, status="closed")
    with pytest.raises(ApplicationError, match="has closed"):
        cast_ballot(ballot, arrived=arrived)


def test_expired_ballot_is_reported_as_resent_if_already_counted_and_rejected_otherwise(board, monkeypatch):
    counted = request_ballot().ballot
    unsent = cast_ballot(counted).next.ballot
    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(ballots, "get_now_ms", lambda: int(later.timestamp() * 1000))
    receipt = cast_ballot(counted)
    assert (receipt.resent, receipt.next.ballot, receipt.next.end) == (True, None, "expired")
    with pytest.raises(ApplicationError, match="expired"):
        cast_ballot(unsent)


def test_vote_request_computes_ballot_signature_only_once(client, board, monkeypatch):
    token, signed_bodies, compute_signature = (
        request_ballot().ballot["ballot"],
        [],
        ballots._compute_signature,
    )
    monkeypatch.setattr(
        ballots, "_compute_signature", lambda *args: signed_bodies.append(args[1]) or compute_signature(*args)
    )
    vote = {"ballot": token, "choice": "left"}
    assert client.post("/api/boards/demo/votes", vote, content_type="application/json").json()["counted"]
    assert signed_bodies.count(token.rpartition(".")[0]) == 1


@pytest.mark.parametrize("url", ["/api/boards/demo/votes", "/b/demo/"])
def test_api_and_form_votes_are_counted_when_proxy_arrival_time_precedes_board_close(client, board, url):
    vote, arrival_environ = (
        {"ballot": request_ballot().ballot["ballot"], "choice": "left"},
        {ARRIVAL_TIME_KEY: timezone.now()},
    )
    ledger.update_board(board, status="closed")
    as_json = {"content_type": "application/json"} if url.startswith("/api/") else {}
    assert client.post(url, vote, **as_json).status_code == 403
    client.post(url, vote, **as_json, **arrival_environ)
    assert Match.objects.count() == 1
