"""Raw SQL queries for selecting an item pair. Building ORM queries would dominate a vote's CPU time."""

from collections.abc import Sequence
from typing import Literal

from ratings.board_types.pair_source import Pair
from ratings.boards.cards import CARD_COLUMNS
from ratings.infra.database import Database, Row
from ratings.ledger.votes import NOT_UNDONE_SQL, PAIR_SEEN_SQL
from ratings.models import Board
from ratings.models.content import UNCONVERTED

_SELECT_PAIR_ITEMS_SQL = f"""SELECT {", ".join(CARD_COLUMNS)}, {PAIR_SEEN_SQL} FROM ratings_item
    WHERE id IN (%s, %s) AND status = 'active' AND media NOT LIKE %s"""
_RECENT_PAIRS_SQL = """SELECT left_id, right_id FROM ratings_match
    WHERE voter_id = %s AND sequence IS NOT NULL ORDER BY sequence DESC LIMIT 3"""
JUDGED_PAIRS_SQL = f"SELECT left_id, right_id FROM ratings_match WHERE voter_id = %s AND {NOT_UNDONE_SQL}"
_POSTERIORS_SQL = "SELECT id, mean, variance FROM ratings_item WHERE "


def fetch_card_rows(
    db: Database, left: int, right: int, *, unless_seen_by: int | None = None
) -> tuple[Row, Row] | None:
    """Return the CARD_COLUMNS rows of the items `left` and `right`.

    Return None if either item is inactive or awaits file conversion, or if the voter with the id
    `unless_seen_by` has voted on the pair.
    """
    rows = db.execute_prepared(
        _SELECT_PAIR_ITEMS_SQL, (*(unless_seen_by, left, right) * 2, left, right, f"%{UNCONVERTED}")
    )
    if len(rows) < 2 or rows[0][-1]:
        return None
    first_row, second_row = rows[0][:-1], rows[1][:-1]
    return (first_row, second_row) if first_row[0] == left else (second_row, first_row)


def fetch_recent_pairs(db: Database, voter_id: int | None) -> list[Pair]:
    """Return the voter's last three pairs, oldest first."""
    return db.execute_prepared(_RECENT_PAIRS_SQL, [voter_id])[::-1]


def fetch_judged_pairs(db: Database, voter_id: int | None) -> set[Pair]:
    """Return the pairs that the voter has judged, each with its lower id first."""
    return {(min(pair), max(pair)) for pair in db.execute_prepared(JUDGED_PAIRS_SQL, [voter_id])}


def is_pair_judged(db: Database, pair: Pair, voter_id: int) -> bool:
    return bool(db.execute_prepared(f"SELECT {PAIR_SEEN_SQL}", (voter_id, *pair) * 2)[0][0])


def fetch_posteriors(db: Database, ids: Sequence[int]) -> list[Row]:
    """Return (id, posterior mean, posterior variance) for each item in `ids`.

    The list is empty if the board has just been switched to random pairing.
    """
    return db.execute_prepared(
        f"{_POSTERIORS_SQL} id IN ({', '.join(['%s'] * len(ids))}) AND mean IS NOT NULL", ids
    )


def fetch_top_posteriors(
    db: Database, board: Board, column: Literal["mean", "variance"], limit: int
) -> list[Row]:
    """Return (id, mean, variance) for the `limit` active items with the highest value of `column`."""
    # Otherwise a blind board's judge would see the items in insertion order.
    tie_breaker = ", number" if board.blind else ""
    # The status is tested as an expression, or SQLite would choose the leaderboard's index.
    sql = f"""{_POSTERIORS_SQL} board_id = %s AND status || '' = 'active'
        AND {column} IS NOT NULL ORDER BY {column} DESC{tie_breaker} LIMIT %s"""
    return db.execute_prepared(sql, [board.pk, limit])
