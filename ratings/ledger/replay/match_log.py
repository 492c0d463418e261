"""Reads a board's non-void, visible matches in log order. Uses raw SQL, as these reads dominate a replay."""

from collections.abc import Iterator
from datetime import datetime

from ratings.infra.database import Database
from ratings.ledger.replay.rows import (
    RATING_INPUT_COLUMNS,
    LoggedMatch,
    LogPosition,
    MatchResult,
    RatingSnapshot,
)
from ratings.models import Match

PAGE_SIZE = 10_000

_FROM_CLAUSE = f"FROM ratings_match WHERE board_id = %s AND {Match.EFFECTIVE_SQL}"
_SELECT_MATCHES_SQL = f"SELECT id, {', '.join(RATING_INPUT_COLUMNS + RatingSnapshot._fields)} {_FROM_CLAUSE}"
_SNAPSHOT_INDEX = 1 + len(RATING_INPUT_COLUMNS)


def read_matches(db: Database, board_id: int, since: LogPosition | None, limit: int) -> list[LoggedMatch]:
    """Return up to `limit` matches from the log position `since`, or from the first match if `since` is None.

    Datetimes are in UTC, and are naive on SQLite.
    """
    if since is None:
        rows = db.execute_sql(f"{_SELECT_MATCHES_SQL} ORDER BY played_at, id LIMIT %s", [board_id, limit])
    else:
        # Two seeks, since a million undated rows share one time and SQLite cannot seek on both columns.
        played_at = db.to_db_datetime(since.played_at)
        same_time_sql = f"{_SELECT_MATCHES_SQL} AND played_at = %s AND id >= %s ORDER BY id LIMIT %s"
        rows = db.execute_sql(same_time_sql, [board_id, played_at, since.id, limit])
        later_sql = f"{_SELECT_MATCHES_SQL} AND played_at > %s ORDER BY played_at, id LIMIT %s"
        rows += db.execute_sql(later_sql, [board_id, played_at, limit - len(rows)])
    return [
        LoggedMatch(row[0], MatchResult(*row[1:_SNAPSHOT_INDEX]), RatingSnapshot._make(row[_SNAPSHOT_INDEX:]))
        for row in rows
    ]


def iter_pages(db: Database, board_id: int, since: LogPosition | None) -> Iterator[list[LoggedMatch]]:
    """Yield all matches from `since` in pages of PAGE_SIZE, so that memory use is bounded."""
    while page := read_matches(db, board_id, since, PAGE_SIZE):
        yield page
        if len(page) < PAGE_SIZE:
            return
        since = get_next_position(page[-1].position)


def get_next_position(position: LogPosition) -> LogPosition:
    return LogPosition(position.played_at, position.id + 1)


def get_last_position(db: Database, board_id: int) -> LogPosition | None:
    """Return the (played_at, id) of the board's last match, even if void or hidden, or None if there are no
    matches.
    """
    sql = "SELECT played_at, id FROM ratings_match WHERE board_id = %s ORDER BY 1 DESC, 2 DESC LIMIT 1"
    return next(map(LogPosition._make, db.execute_prepared(sql, [board_id])), None)


def get_last_played_at(db: Database, item_id: int) -> datetime | None:
    sql = f"""SELECT played_at FROM ratings_match WHERE {{}}_id = %s AND {Match.EFFECTIVE_SQL}
        ORDER BY 1 DESC LIMIT 1"""
    return max(
        (played_at for side in Match.Side for (played_at,) in db.execute_sql(sql.format(side), [item_id])),
        default=None,
    )


def has_more_rows(db: Database, board_id: int, since: LogPosition | None, limit: int) -> bool:
    """Return whether the board has more than `limit` matches from the log position `since` on.

    Void and hidden matches are included, because a replay must scan those rows too.
    """
    sql = "SELECT 1 FROM ratings_match WHERE board_id = %s AND {} LIMIT 1 OFFSET %s"
    if since is None:
        return bool(db.execute_sql(sql.format("TRUE"), [board_id, limit]))
    played_at = db.to_db_datetime(since.played_at)
    return bool(
        db.execute_sql(sql.format("played_at > %s"), [board_id, played_at, limit])
        or db.execute_sql(sql.format("played_at = %s AND id >= %s"), [board_id, played_at, since.id, limit])
    )
