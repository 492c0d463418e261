"""Quarantined votes are void in the log, so every view of the ratings excludes them."""

from datetime import timedelta
from unittest import mock

import pytest
from django.core.management import call_command
from django.db import OperationalError
from django.utils import timezone

from ratings import ledger
from ratings.exporting.board_data import EXPORTS
from ratings.infra import jobs
from ratings.infra.jobs.job_status import get_unfinished_rows
from ratings.ledger import batching, exclusions
from ratings.ledger.voters import clear_voters
from ratings.models import Board, ExclusionCheck, Match
from ratings.results import quarantine
from ratings.results.winner import determine_winner
from ratings.voting import cast_vote, next_ballot
from ratings.voting.last_vote import get_latest_vote
from tests.benchmarks.simulated_crowd import CLIENT_ADDRESS, simulate_crowd

HONEST_COUNT, STUFFED_COUNT = 60, 30


def get_ratings(board):
    return dict(board.items.values_list("pk", "rating"))


@pytest.fixture
def crowd(db):
    """A board with honest votes, and then one vote for its worst item from each of `crowd.stuffers`."""
    with simulate_crowd(seed=1, spread=1, items=20, quota=50) as crowd:
        crowd.cast_honest_votes(HONEST_COUNT, votes_per_voter=15)
        crowd.honest_ratings = get_ratings(crowd.board)
        crowd.stuffers = [crowd.cast_stuffed_vote(crowd.ranked_item_ids[-1]) for _ in range(STUFFED_COUNT)]
        yield crowd


def run_worker(*, seconds_later=0):
    """Return how many checks the worker starts at that time, after running all jobs."""
    with mock.patch(
        "django.utils.timezone.now", return_value=timezone.now() + timedelta(seconds=seconds_later)
    ):
        quarantine.schedule_exclusion_checks()
        job_count = get_unfinished_rows().count()
        jobs.run_unfinished_jobs(queue_type=None)
    return job_count


def assert_quarantined(crowd):
    assert get_ratings(crowd.board) == crowd.honest_ratings
    assert ledger.verify_ratings(crowd.board) == []


@pytest.mark.parametrize("max_transaction_rows", [batching.MAX_INLINE_ROWS, 5])
def test_worker_excludes_stuffed_votes_from_ratings_until_their_voters_are_marked_legitimate(
    client, crowd, monkeypatch, max_transaction_rows
):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", max_transaction_rows)
    board, stuffed_ratings = crowd.board, get_ratings(crowd.board)
    assert max(stuffed_ratings, key=stuffed_ratings.get) == crowd.ranked_item_ids[-1]
    run_worker()
    assert_quarantined(crowd)
    rows = client.get(f"/api/boards/{board.slug}/leaderboard").json()["items"]
    assert {row["id"]: row["rating"] for row in rows} == pytest.approx(crowd.honest_ratings)
    assert len("".join(EXPORTS["matches"](board, "csv")).splitlines()) == 1 + HONEST_COUNT

    run_worker(seconds_later=31)  # the detector reads quarantined votes, so it does not release them
    assert_quarantined(crowd)

    [group] = quarantine.get_quarantined_groups(board)
    assert (group.item_id, group.favours, group.vote_count) == (
        crowd.ranked_item_ids[-1],
        True,
        STUFFED_COUNT,
    )
    clear_voters(board, group.voter_ids)
    jobs.run_unfinished_jobs()
    assert get_ratings(board) == stuffed_ratings
    run_worker(seconds_later=62)
    assert (get_ratings(board), ledger.verify_ratings(board)) == (stuffed_ratings, [])


def test_new_vote_of_quarantined_voter_is_unrated_but_advances_progress_and_can_be_undone(crowd):
    run_worker()
    board, voter = Board.objects.get(), crowd.stuffers[0]
    token = next_ballot.get_next_ballot(board, voter).ballot["ballot"]
    result = cast_vote.cast_ballot(board, token, "left", address=CLIENT_ADDRESS)
    assert (result.change, result.next.progress["done"]) == (None, 2)
    assert_quarantined(crowd)
    assert cast_vote.cast_ballot(board, token, "left", address=CLIENT_ADDRESS).resent
    assert get_latest_vote(board, voter).rating_updates == []
    assert cast_vote.undo_ballot(board, token, address=CLIENT_ADDRESS).progress["done"] == 1
    clear_voters(board, [board.voters.get(key=voter).pk])
    voids = board.matches.filter(voter__key=voter).order_by("pk").values_list("void", flat=True)
    assert list(voids) == [Match.Void.NO, Match.Void.UNDONE]


def test_quarantined_votes_are_released_when_no_longer_suspicious_except_during_replay(crowd):
    board = crowd.board
    run_worker()
    ledger.void_matches(board, board.matches.filter(voter__key__in=crowd.stuffers[2:]))
    Board.objects.update(replaying=True)
    quarantine.update_exclusions(Board.objects.get())
    assert quarantine.count_quarantined_votes(board) == 2
    assert ledger.verify_ratings(board) == []  # which completes the replay
    run_worker(seconds_later=31)
    assert board.matches.effective().count() == HONEST_COUNT + 2
    assert (exclusions.get_quarantine_causes(board), ledger.verify_ratings(board)) == ({}, [])


def test_voided_stuffing_votes_stay_void_and_are_quarantined_again_when_restored(crowd):
    board = crowd.board
    run_worker()
    [group] = quarantine.get_quarantined_groups(board)
    assert ledger.void_voters(board, group.voter_ids) == STUFFED_COUNT
    run_worker(seconds_later=31)
    assert_quarantined(crowd)
    assert quarantine.get_quarantined_groups(board) == []
    ledger.restore_voters(board, group.voter_ids)
    run_worker(seconds_later=62)
    assert_quarantined(crowd)
    assert quarantine.get_quarantined_groups(board) == [group]


def test_stuffing_check_job_uses_separate_queue_from_imports_and_results(crowd):
    quarantine.schedule_exclusion_checks()
    assert [lane for lane in jobs.QueueType if jobs.list_unfinished_jobs(crowd.board.pk, lane)] == [
        jobs.QueueType.CHECKS
    ]


def test_determine_winner_quarantines_stuffed_votes_on_closed_board_without_worker(crowd):
    ledger.update_board(crowd.board, status="closed")
    answer = determine_winner(crowd.board)
    assert (answer.final, answer.fit.vote_count, answer.fit.quarantined_vote_count) == (
        True,
        HONEST_COUNT,
        STUFFED_COUNT,
    )
    assert_quarantined(crowd)


def test_leaderboard_command_quarantines_stuffed_votes_without_worker(crowd):
    call_command("leaderboard", crowd.board.slug)
    assert_quarantined(crowd)


def test_results_are_returned_when_quarantine_write_fails_on_full_disk(crowd):
    with mock.patch.object(exclusions, "lock_board", side_effect=OperationalError("disk is full")):
        assert determine_winner(crowd.board).fit.vote_count == HONEST_COUNT + STUFFED_COUNT
    run_worker()
    assert_quarantined(crowd)


def test_interrupted_stuffing_check_is_completed_by_next_worker_run(crowd):
    board = crowd.board
    exclusions.set_quarantine_causes(board, quarantine.detect_stuffing(board))
    assert ledger.verify_ratings(board) == []
    run_worker()
    assert_quarantined(crowd)


def test_worker_runs_stuffing_check_only_on_changed_boards(make_board, django_assert_num_queries):
    board = make_board()

    def submit_vote(voter):
        cast_vote.cast_ballot(
            board, next_ballot.get_next_ballot(board, voter).ballot["ballot"], "left", address=CLIENT_ADDRESS
        )

    assert run_worker() == 0
    submit_vote("b1")
    assert [run_worker(seconds_later=seconds) for seconds in (60, 120)] == [1, 0]
    later = timezone.now() + timedelta(hours=1)
    with mock.patch("django.utils.timezone.now", return_value=later), django_assert_num_queries(1):
        quarantine.schedule_exclusion_checks()
    ledger.update_board(board, title="Changed")
    assert [run_worker(seconds_later=seconds) for seconds in (180, 240)] == [1, 0]

    assert run_worker() == 1  # the clock was set back
    ExclusionCheck.objects.update(next_check_at=timezone.now() + quarantine.MAX_CHECK_DELAY)
    submit_vote("b2")
    assert [run_worker(seconds_later=seconds) for seconds in (0, 60, 120)] == [0, 1, 0]
