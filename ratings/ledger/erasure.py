"""Erases a voter on request: deletes the voter's votes and every stored copy of the voter's name."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log, batching, erasure_cleanup
from ratings.ledger.bulk.deletion import delete_matches
from ratings.ledger.locking import lock_board
from ratings.ledger.match_updates import require_no_bulk_write
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.inline import edit_matches
from ratings.models import Board, Item, Match, Mention, Participant, Report, Voter, VoterKey, VoterType
from ratings.plurals import format_count


def erase_voter(board: Board, voter_id: int) -> None:
    """Permanently delete a voter's personal data and votes, and start the `erase_votes` job.

    Ratings are recomputed without the votes. If the voter has more than MAX_INLINE_ROWS votes, the job
    deletes the votes.
    """
    with lock_board(board, items_changed=True) as board:
        require_no_bulk_write(board)
        # A queued upload could add the person again.
        if any("token" in job.arguments for job in jobs.list_unfinished_jobs(board.pk)):
            raise ApplicationError(
                "A file is being read for this board. Try again when that is done.", status=409
            )
        voter = board.voters.filter(pk=voter_id).first()
        if voter is None:
            raise ApplicationError("That person has been erased already.", code="not_found", status=404)
        _anonymize_voter(board, voter)
        matches = _get_voter_matches(voter_id)
        vote_count_text = format_count(matches.count(), "vote")
        if not batching.is_over_inline_limit(matches):
            _delete_remaining_rows(board, voter_id)
        erase_votes.start(board.pk, voter_id=voter_id, requested_at=time.time(), actor=audit_log.get_actor())
        audit_log.write_entry(board, f"Began to erase a voter and their {vote_count_text}.")


@jobs.job("erase_votes")
def erase_votes(
    board_id: int,
    *,
    voter_id: int,
    requested_at: float = 0,
    actor: Sequence[Any] = (audit_log.EntryPoint.SCRIPT,),
    has_deleted_copies: bool = False,
) -> None:
    """Delete the voter's remaining votes, then the uploads, caches and backups that may hold the voter's
    data.

    A retry with `has_deleted_copies=True` only compacts the database, so that results cached since the first
    attempt are kept.
    """
    if not has_deleted_copies:
        board = Board.objects.filter(pk=board_id).first()
        if board and board.voters.filter(pk=voter_id).exists():
            delete_matches(batching.BatchSizer(), board, _get_voter_matches(voter_id), "Erasing")
            with lock_board(board) as board:
                _delete_remaining_rows(board, voter_id)
        replay_ratings(board_id)
        jobs.report_progress(0, None, "Erasing")
        erasure_cleanup.delete_erased_data_copies(board_id, requested_at=requested_at or time.time())
        with write_transaction():
            erase_votes.save_checkpoint(board_id, has_deleted_copies=True)
    erasure_cleanup.compact_database()
    if board := Board.objects.filter(pk=board_id).first():
        with audit_log.use_actor(audit_log.Actor(*actor)):
            audit_log.write_entry(
                board, f"Erased a voter. {erasure_cleanup.describe_residual_data()}".strip()
            )


def get_reports_by_voter(board: Board, voter_key: str) -> QuerySet[Report]:
    return Report.objects.filter(item__board=board, reporter=voter_key)


def _get_voter_matches(voter_id: int) -> QuerySet[Match]:
    return Match.all_objects.filter(voter=voter_id)


def _delete_remaining_rows(board: Board, voter_id: int) -> None:
    with edit_matches(board, matches := _get_voter_matches(voter_id)):
        matches.delete()
    # An invitation's key is random, and stays revoked so that its outstanding ballots are rejected.
    Voter.objects.filter(pk=voter_id).exclude(key__startswith=VoterType.INVITED).delete()
    board.stored_results.all().delete()


def _anonymize_voter(board: Board, voter: Voter) -> None:
    """Delete all data that identifies `voter`, and revoke the voter key. The voter's matches are kept."""
    get_reports_by_voter(board, voter.key).delete()
    submitted_items = Item.all_objects.filter(Q(entered_by=voter) | Q(entered_in=voter.key), board=board)
    # A merge moves the entrant from the duplicate, which earlier audit log entries refer to, to the kept
    # item.
    Mention.objects.filter(
        Q(voter=voter) | Q(item__in=submitted_items) | Q(item__merged_into__in=submitted_items)
    ).delete()
    submitted_items.update(entered_by=None, entered_in="", entrant="")
    Participant.objects.filter(voter=voter).delete()
    if voter.type is not VoterType.INVITED:
        voter.key = VoterKey.build(VoterType.PLACEHOLDER, secrets.token_hex(12))
    voter.name, voter.attributes, voter.invitation, voter.revoked = "", {}, None, True
    voter.finished_quota = None
    voter.save()
