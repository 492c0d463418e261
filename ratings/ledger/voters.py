"""Releases voters from ballot-stuffing quarantine, and creates voters that are identified by name."""

from collections.abc import Sequence

from ratings.ledger import audit_log, batching
from ratings.ledger.exclusions import reclassify_votes
from ratings.ledger.locking import lock_board
from ratings.models import Board, Voter, VoterKey, VoterType
from ratings.plurals import format_count


def clear_voters(board: Board, voter_ids: Sequence[int]) -> None:
    """Release `voter_ids` from quarantine, and exempt them from future ballot-stuffing detection."""
    with lock_board(board) as board:
        cleared_voter_count = sum(
            board.voters.filter(pk__in=id_chunk, cleared=False).update(cleared=True, quarantine_item=None)
            for id_chunk in batching.split_ids(voter_ids)
        )
        if cleared_voter_count:
            audit_log.write_entry(
                board, f"Let the held votes of {format_count(cleared_voter_count, 'voter')} count."
            )
            reclassify_votes(board, voter_ids)


def get_or_create_named_voter(board: Board, name: str) -> Voter:
    """Get or create the `VoterType.NAMED` voter called `name`. The caller must hold the board's lock."""
    key = VoterKey.build(VoterType.NAMED, name)
    return Voter.objects.get_or_create(board=board, key=key, defaults={"name": name})[0]
