"""Row types for rating replays. Field names are database column names, in the order that raw SQL uses."""

from dataclasses import dataclass, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from ratings.infra.database import Row


class LogPosition(NamedTuple):
    """A position in a board's match log, which is ordered by `played_at` and then `id`."""

    played_at: datetime
    id: int


class MatchResult(NamedTuple):
    """The input columns of one match. Ratings depend only on the fields in RATING_INPUT_COLUMNS."""

    played_at: datetime
    left_id: int
    right_id: int
    outcome: str
    skipped: bool = False
    left_score: int | None = None
    right_score: int | None = None
    competition_id: int | None = None
    weight: float | None = None
    neutral: bool = True
    knockout: bool = False
    shootout: str = ""
    tie_reason: str = ""
    voter_id: int | None = None
    response_ms: int | None = None
    date_only: bool = False
    undated: bool = False
    row_digest: int | None = None
    prompt_id: int | None = None


RATING_INPUT_COLUMNS = MatchResult._fields[: MatchResult._fields.index("tie_reason") + 1]


class RatingSnapshot(NamedTuple):
    """Both items' ratings before and after a match, and the mean and variance of each item's skill estimate
    before the match (None under random pairing).
    """

    left_before: float
    right_before: float
    left_after: float
    right_after: float
    left_mean: float | None = None
    left_variance: float | None = None
    right_mean: float | None = None
    right_variance: float | None = None


class LoggedMatch(NamedTuple):
    id: int
    result: MatchResult
    snapshot: RatingSnapshot

    @property
    def position(self) -> LogPosition:
        return LogPosition(self.result.played_at, self.id)


@dataclass(slots=True)
class RatingState:
    """An item's rating, match counts, and posterior mean and variance at one position in the match log."""

    rating: float
    wins: int = 0
    draws: int = 0
    losses: int = 0
    mean: Any = None  # floats, or None under random pairing
    variance: Any = None
    last_played_at: datetime | None = None

    def to_row(self) -> Row:
        row: Row = _get_state_values(self)
        return row


RATING_STATE_COLUMNS = tuple(field.name for field in fields(RatingState))
_get_state_values = attrgetter(*RATING_STATE_COLUMNS)
