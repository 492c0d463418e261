"""Publishes breakdowns: results grouped by a voter or prompt attribute, identified by a key such as
"voter.team".

`Board.breakdowns` lists the keys in publication order. A withdrawn key that visitors could have seen stays
listed with WITHDRAWN_PREFIX, because a visitor could subtract that breakdown's saved figures from a later
breakdown's figures.
"""

from collections.abc import Sequence

from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.ledger.locking import lock_board
from ratings.models import Board

WITHDRAWN_PREFIX = "-"
DEFAULT_PROMPT_KEY = "prompt.category"  # the only key that a new board with prompts publishes


def get_published_keys(board: Board) -> list[str]:
    return [line for line in board.breakdowns.splitlines() if not line.startswith(WITHDRAWN_PREFIX)]


def get_ever_published_keys(board: Board) -> list[str]:
    return [line.removeprefix(WITHDRAWN_PREFIX) for line in board.breakdowns.splitlines()]


def publish_breakdowns(board: Board, keys: Sequence[str]) -> None:
    """Publish the result breakdowns in `keys`, withdraw all other breakdowns, and refresh `board`."""
    with lock_board(board) as current_board:
        previous_keys = get_published_keys(current_board)
        may_have_been_shown = current_board.get_state() == "closed" or current_board.shown_breakdowns.exists()
        retained_keys = [
            key
            for key in get_ever_published_keys(current_board)
            if may_have_been_shown or key in keys or key not in previous_keys
        ]
        lines = [
            key if key in keys else WITHDRAWN_PREFIX + key for key in dict.fromkeys([*retained_keys, *keys])
        ]
        Board.objects.filter(pk=current_board.pk).update(breakdowns="\n".join(lines))
        for verb, source_keys, excluded_keys in (
            ("Published", keys, previous_keys),
            ("Withdrew", previous_keys, keys),
        ):
            for owner_type, _dot, name in (
                key.partition(".") for key in source_keys if key not in excluded_keys
            ):
                audit_log.write_entry(current_board, f"{verb} the results by {owner_type}s’ “{name}”.")
    board.refresh_from_db()


def record_shown_breakdown(board: Board, *, question: int, key: str, digest: str) -> bool:
    """Store the `digest` of the results grouped by the attribute `key`, and return whether visitors may see
    those results.

    Return False if `board.revision` is outdated, or a different digest is stored for `question` and `key`.
    """
    unchanged_board_query = Board.objects.filter(pk=board.pk, revision=board.revision)
    if board.shown_breakdowns.filter(question=question, key=key, digest=digest).exists():
        return unchanged_board_query.exists()
    with write_transaction() as db:
        db.lock_board(board.pk, shared=True)
        if not unchanged_board_query.exists():
            return False
        shown_breakdown, _created = board.shown_breakdowns.get_or_create(
            question=question, key=key, defaults={"digest": digest}
        )
        return shown_breakdown.digest == digest


def reset_shown_breakdowns(board: Board) -> None:
    """Delete the board's ShownBreakdown rows, so that breakdowns whose data changed can be shown again."""
    with lock_board(board) as board:
        if board.shown_breakdowns.all().delete()[0]:
            audit_log.write_entry(board, "Published the changed results of the groups of voters.")
