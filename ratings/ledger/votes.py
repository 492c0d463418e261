"""Records and undoes votes. Recording uses raw SQL, because building ORM queries would dominate a vote's CPU
time.
"""

from collections.abc import Callable
from copy import copy
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from ratings.board_types.vote_hooks import InsertStatement, VoteHooks
from ratings.errors import ApplicationError
from ratings.infra.database import Database, Row
from ratings.ledger.group_commit import run_in_group_commit
from ratings.ledger.locking import lock_board
from ratings.ledger.replay import match_log
from ratings.ledger.replay.background import UNDO_WINDOW
from ratings.ledger.replay.inline import edit_and_replay
from ratings.ledger.replay.rating_calculator import RatingCalculator
from ratings.ledger.replay.rows import (
    RATING_STATE_COLUMNS,
    LogPosition,
    MatchResult,
    RatingSnapshot,
    RatingState,
)
from ratings.models import Board, Item, Match

# An undone vote frees its pair and its quota slot. One that an organiser voided does not.
NOT_UNDONE_SQL = f"void <> {Match.Void.UNDONE.value}"
PAIR_SEEN_SQL = f"""(
    EXISTS (SELECT 1 FROM ratings_match WHERE voter_id = %s AND left_id = %s AND right_id = %s
        AND {NOT_UNDONE_SQL}) OR
    EXISTS (SELECT 1 FROM ratings_match WHERE voter_id = %s AND right_id = %s AND left_id = %s
        AND {NOT_UNDONE_SQL}))"""
_VOTER_COLUMNS = """v.id, v.revoked,
    (SELECT max(sequence) FROM ratings_match WHERE voter_id = v.id AND sequence IS NOT NULL)"""
_COUNTED_SQL = f"(NOT skipped OR (%s AND tie_reason <> '{Match.TieReason.CANT_JUDGE.value}'))"
# Whether item `i`, or a duplicate that was merged into it, is tied to the voter. See `ledger.exclusions`.
_IS_OWN_ENTRY_SQL = f"""i.entered_by_id = v.id OR i.entered_in = %s OR EXISTS (
    SELECT 1 FROM ratings_item d WHERE d.merged_into_id = i.id AND d.status = '{Item.Status.MERGED.value}'
    AND (d.entered_by_id = v.id OR d.entered_in = %s))"""

_SELECT_ITEMS = f"""
    SELECT i.id, i.status, b.revision, {_VOTER_COLUMNS}, v.quarantine_item, {_IS_OWN_ENTRY_SQL},
        {", ".join(f"i.{column}" for column in RATING_STATE_COLUMNS)}
    FROM ratings_item i
    JOIN ratings_board b ON b.id = i.board_id AND NOT b.deleted
    LEFT JOIN ratings_voter v ON v.board_id = b.id AND v.key = %s
    WHERE i.id IN (%s, %s) AND i.status <> '{Item.DELETED}' ORDER BY i.id """

_RESULT_COLUMNS = ("left_id", "right_id", "played_at", "outcome", "skipped", "tie_reason", "voter_id")
_VOTE_COLUMNS = ("sequence", "serial", "void", "response_ms")
_get_result_values, _get_vote_values = attrgetter(*_RESULT_COLUMNS), attrgetter(*_VOTE_COLUMNS)
INSERT_COLUMNS = ("board_id", *_RESULT_COLUMNS, *_VOTE_COLUMNS, *RatingSnapshot._fields)
_INSERT_MATCH_SQL = f"""
    INSERT INTO ratings_match ({", ".join(INSERT_COLUMNS)})
    SELECT {", ".join(["%s"] * len(INSERT_COLUMNS))} WHERE %s OR NOT {PAIR_SEEN_SQL}
    ON CONFLICT DO NOTHING RETURNING id"""
# Sets one column of both items. The ELSE is never reached; it tells PostgreSQL the type of a null.
_SET_BY_ID = "{0} = CASE id WHEN %s THEN %s WHEN %s THEN %s ELSE {0} END"
_UPDATE_ITEMS_SQL = (
    f"UPDATE ratings_item SET {', '.join(map(_SET_BY_ID.format, RATING_STATE_COLUMNS))} WHERE id IN (%s, %s)"
)


class StoredChoice(NamedTuple):
    """The Match column values that represent a voter's choice."""

    outcome: str
    skipped: bool = False
    tie_reason: str = ""


STORED_CHOICES = {
    "left": StoredChoice("left"),
    "right": StoredChoice("right"),
    "skip": StoredChoice("tie", skipped=True),
    "tie": StoredChoice("tie"),
    "both_bad": StoredChoice("tie", tie_reason=Match.TieReason.BOTH_BAD.value),
    "cant_judge": StoredChoice("tie", skipped=True, tie_reason=Match.TieReason.CANT_JUDGE.value),
}


class _ItemRow(NamedTuple):
    """A row of _SELECT_ITEMS: one item, with the board's revision and the voter's state."""

    id: int
    status: str
    revision: int
    voter_id: int | None
    revoked: bool | None
    last_sequence: int | None
    quarantine_item: int | None
    is_own_entry: bool | None
    state: RatingState

    @classmethod
    def from_row(cls, row: Row) -> _ItemRow:
        return cls._make(
            (*row[: -len(RATING_STATE_COLUMNS)], RatingState(*row[-len(RATING_STATE_COLUMNS) :]))
        )


class VoterProgress(NamedTuple):
    """A voter's last ballot sequence number and vote count. Votes are counted only if there is a quota."""

    voter_id: int | None = None
    last_sequence: int = 0
    vote_count: int = 0


class VoteResult(NamedTuple):
    board: Board
    progress: VoterProgress
    rejection_reason: str = ""  # "repeat", "withdrawn", "own_entry" or "quota" if the vote did not count
    snapshot: RatingSnapshot | None = None  # also None if the vote is void, or waits for a replay
    is_new_voter: bool = False
    is_resent: bool = False  # this same ballot was already recorded


class NewVote(NamedTuple):
    voter_key: str
    voter_name: str
    sequence: int
    serial: int
    left_id: int
    right_id: int
    choice: str
    response_ms: int
    answers: list[str | None] | None = None
    note: str = ""
    prompt_id: int = 0  # 0 unless the ballot shows a prompt
    void: int = 0  # one of Match.CHECKS for an attention check, which changes no rating


AccessCheck = Callable[[Board, bool], None]


def record_vote(board: Board, vote: NewVote, *, check_access: AccessCheck) -> VoteResult | None:
    """Store `vote` at most once and return a VoteResult, or None if either item has been deleted.

    `check_access(board, is_revoked)` is called while the board and both items are locked, and may raise
    ApplicationError.
    """
    return run_in_group_commit(partial(_write_vote, board, vote, check_access))


def _write_vote(board: Board, vote: NewVote, check_access: AccessCheck, db: Database) -> VoteResult | None:
    left_id, right_id, hooks = vote.left_id, vote.right_id, board.type.get_vote_hooks()
    db.lock_board(board.pk, shared=True)
    rows = db.execute_prepared(
        _SELECT_ITEMS + db.for_update_clause, [*[vote.voter_key] * 3, left_id, right_id]
    )
    if len(rows) != 2:
        return None
    first_row, second_row = map(_ItemRow.from_row, rows)
    left, right = (first_row, second_row) if first_row.id == left_id else (second_row, first_row)
    voter_id, last_sequence = left.voter_id, left.last_sequence
    if left.revision != board.revision:
        board = Board.objects.get(pk=board.pk)
    check_access(board, bool(left.revoked))
    hooks.require_enrolled(voter_id)
    is_votable = left.status == right.status == Item.Status.ACTIVE
    is_votable = is_votable or (bool(vote.void) and left.status in Item.SHOWN and right.status in Item.SHOWN)
    if not (is_votable and hooks.is_votable(db, vote)):
        return _build_rejection(
            board, vote, get_voter_progress(db, board, voter_id, last_sequence), "withdrawn"
        )
    if (left.is_own_entry or right.is_own_entry) and not board.type.has_prompts:
        return VoteResult(board, get_voter_progress(db, board, voter_id, last_sequence), "own_entry")
    if left.quarantine_item is not None and not vote.void:
        vote = vote._replace(void=Match.Void.QUARANTINED.value)

    is_new_voter = voter_id is None
    if is_new_voter or board.quota:
        voter_id = _upsert_voter(db, board, vote.voter_key, vote.voter_name)
    progress = get_voter_progress(db, board, voter_id, max(last_sequence or 0, vote.sequence))
    if board.quota and progress.vote_count >= board.quota:
        return _build_rejection(board, vote, progress, "quota")

    (outcome, skipped, tie_reason), calculator = STORED_CHOICES[vote.choice], RatingCalculator(board)
    played_at = _compute_played_at(db, board, left.state, right.state)
    result = MatchResult(
        played_at, left_id, right_id, outcome, skipped, tie_reason=tie_reason, voter_id=voter_id
    )
    is_rated = not (board.replaying or vote.void)  # a running replay rates it later
    if is_rated:
        snapshot = calculator.apply_match(left.state, right.state, result)
    else:
        snapshot = RatingSnapshot(*(left.state.rating, right.state.rating) * 2)
    if not _insert_match(db, board, hooks, vote, result, snapshot):
        return _build_rejection(board, vote, progress, "repeat")
    if is_rated:
        columns = zip(left.state.to_row(), right.state.to_row(), strict=True)
        values = (
            value
            for left_value, right_value in columns
            for value in (left_id, left_value, right_id, right_value)
        )
        db.execute_prepared(_UPDATE_ITEMS_SQL, [*values, left_id, right_id])
    progress = progress._replace(vote_count=progress.vote_count + calculator.is_counted(result))
    if progress.vote_count == board.quota:
        db.execute_prepared(
            "UPDATE ratings_voter SET finished_quota = %s WHERE id = %s", [board.quota, voter_id]
        )
    return VoteResult(board, progress, "", snapshot if is_rated else None, is_new_voter)


def _insert_match(
    db: Database, board: Board, hooks: VoteHooks, vote: NewVote, result: MatchResult, snapshot: RatingSnapshot
) -> bool:
    """Insert the Match row for `vote`, and return whether a row was inserted.

    Return False if the ballot was already cast, or if the voter has already voted on the pair and repeats are
    disabled.
    """
    repeat_params = (board.allow_repeats, *(result.voter_id, vote.left_id, vote.right_id) * 2)
    sql, extra_params = hooks.build_insert(
        vote, result.voter_id, InsertStatement(_INSERT_MATCH_SQL, repeat_params)
    )
    row = (board.pk, *_get_result_values(result), *_get_vote_values(vote), *snapshot)
    inserted_rows = db.execute_prepared(sql, (*row, *extra_params))
    if inserted_rows and (vote.answers or vote.note):
        match = Match.all_objects.filter(pk=inserted_rows[0][0])
        match.update(note=vote.note, **({"answers": vote.answers} if vote.answers else {}))
    return bool(inserted_rows)


def _compute_played_at(db: Database, board: Board, left: RatingState, right: RatingState) -> datetime:
    """Return the latest of now and both items' `last_played_at`, so that match log order equals update order.

    The caller must hold both items' row locks. During a replay `last_played_at` is stale, so the time of the
    board's last match is included too.
    """
    now = db.to_db_datetime(datetime.now(UTC))
    last_position = match_log.get_last_position(db, board.pk) if board.replaying else None
    return max(
        now,
        left.last_played_at or now,
        right.last_played_at or now,
        last_position.played_at if last_position else now,
    )


def _build_rejection(
    board: Board, vote: NewVote, progress: VoterProgress, rejection_reason: str
) -> VoteResult:
    is_resent = is_ballot_cast(board, vote)
    return VoteResult(board, progress, "repeat" if is_resent else rejection_reason, is_resent=is_resent)


def is_ballot_cast(board: Board, vote: NewVote) -> bool:
    votes = Match.objects.filter(voter__board=board, voter__key=vote.voter_key)
    return votes.filter(sequence=vote.sequence, serial=vote.serial).exists()


def get_voter_status(board: Board, voter_key: str) -> tuple[VoterProgress, bool]:
    """Return (VoterProgress, whether the voter is revoked) for the voter with `voter_key`."""
    db = Database()
    sql = f"SELECT {_VOTER_COLUMNS} FROM ratings_voter v WHERE board_id = %s AND key = %s"
    for voter_id, revoked, last_sequence in db.execute_prepared(sql, [board.pk, voter_key]):
        return get_voter_progress(db, board, voter_id, last_sequence), bool(revoked)
    return VoterProgress(), False


def get_voter_progress(
    db: Database, board: Board, voter_id: int | None, last_sequence: int | None
) -> VoterProgress:
    vote_count = 0
    if board.quota and voter_id:
        sql = (
            f"SELECT count(*) FROM ratings_match WHERE voter_id = %s AND {NOT_UNDONE_SQL} AND {_COUNTED_SQL}"
        )
        [(vote_count,)] = db.execute_prepared(sql, [voter_id, board.skip_is_draw])
    return VoterProgress(voter_id, last_sequence or 0, vote_count)


def _upsert_voter(db: Database, board: Board, key: str, name: str) -> int:
    """Create or lock the voter's row and return its id, so that concurrent votes cannot exceed a quota."""
    sql = """INSERT INTO ratings_voter (board_id, key, name, revoked, created_at) VALUES (%s, %s, %s, %s, %s)
        ON CONFLICT (board_id, key) DO UPDATE SET name = ratings_voter.name RETURNING id"""
    voter_id: int = db.execute_prepared(
        sql, [board.pk, key, name, False, db.to_db_datetime(datetime.now(UTC))]
    )[0][0]
    return voter_id


def undo_vote(board: Board, *, voter_key: str, sequence: int, serial: int, check_access: AccessCheck) -> None:
    """Mark the vote with `sequence` and `serial` as undone, and recompute ratings. Idempotent.

    Raise ApplicationError unless the vote is the voter's latest and is no older than UNDO_WINDOW.
    """
    with lock_board(copy(board)) as board:
        votes = Match.objects.filter(voter__board=board, voter__key=voter_key)
        match = votes.filter(sequence=sequence, serial=serial).select_related("voter").first()
        if match is None or match.voter is None or match.void == Match.Void.OWN_ENTRY:
            raise ApplicationError(
                _("That vote was not counted, so there is nothing to undo."), code="no_undo", status=409
            )
        check_access(board, match.voter.revoked)
        if board.type.reveals_names:
            raise ApplicationError(
                _("You have seen the names, so that vote stands."), code="no_undo", status=409
            )
        if match.void == Match.Void.UNDONE:
            return
        is_expired = timezone.now() - match.played_at > UNDO_WINDOW
        is_voided = match.void not in (*Match.RATEABLE, *Match.CHECKS)
        if is_expired or is_voided or votes.filter(pk__gt=match.pk).exclude(void=Match.Void.UNDONE).exists():
            raise ApplicationError(
                _("Only your last vote can be undone, and only for a minute."), code="no_undo", status=409
            )
        with edit_and_replay(board, LogPosition(match.played_at, match.pk)):
            Match.objects.filter(pk=match.pk).update(void=Match.Void.UNDONE)
        board.voters.filter(key=voter_key, finished_quota__isnull=False).update(finished_quota=None)
