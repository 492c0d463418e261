"""A board's Bradley-Terry fit, as plain values that can be stored and read without NumPy."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ratings.infra import jobs
from ratings.results.selection import DEFAULT_SELECTION, Selection
from ratings.results.voter_clusters import ClusterSummary

HEAD_TO_HEAD_ITEM_COUNT = 8  # number of leading items whose matches against each other are stored


class FitColumns(NamedTuple):
    """Bradley-Terry results for the active items, as parallel columns sorted best first.

    The field names are also API fields and export columns. `fit` is the strength on the rating scale, and
    `fit_low` and `fit_high` bound its 95% interval.
    """

    id: Sequence[int]
    rank: Sequence[int]
    fit: Sequence[float]
    fit_low: Sequence[float]
    fit_high: Sequence[float]
    rank_best: Sequence[int]
    rank_worst: Sequence[int]
    chance_best: Sequence[float]
    chance_top: Sequence[float]  # probability of being among the best `Board.top` items
    logit: Sequence[float]
    se: Sequence[float]
    infit: Sequence[float]  # `infit` and `outfit` are NaN for an item that has not played
    outfit: Sequence[float]
    predicted: Sequence[int]  # 1 if the item has no matches and is ranked by its features


class HeadToHead(NamedTuple):
    wins: float  # a draw is half a win
    games: int
    chance: float  # predicted probability of winning the next match


@dataclass(frozen=True)
class FitResult:
    columns: FitColumns
    indexes_by_id: Sequence[int]  # indexes into the columns, in order of id
    head_to_head: list[list[HeadToHead]]  # a square matrix over the leading items
    rival_index: int | None  # the most likely winner after the leader
    vote_count: int
    component_count: int  # connected components of the items that have played
    unplayed_count: int
    reliability: float
    votes_needed: int | None
    computed_at: datetime
    voter_count: int = 0
    has_single_voter: bool = False  # if true, the intervals describe only that voter's preferences
    voters_needed: int | None = None  # set only if more votes from the same voters cannot reach the target
    # with `top` pairing, the expected number of correct items in the top
    expected_top_correct: float | None = None
    quarantined_vote_count: int = 0  # quarantined as stuffing
    uses_features: bool = False  # the prior came from the items' content
    predicted_count: int = 0  # items ranked by features alone; not in `unplayed_count`
    prompt_count: int = 0  # the prompts that have votes
    # With length control, the probability that an output beats an equally strong one of half its length.
    double_length_win_chance: float | None = None
    clusters: ClusterSummary | None = None
    selection: Selection = DEFAULT_SELECTION
    # Extra columns that override the leaderboard entry fields which the selection changes.
    records: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    current: bool = True  # false if the board has changed since `computed_at`
    job: jobs.JobStatus | None = None  # the job that is refreshing the fit

    def __len__(self) -> int:
        return len(self.columns.id)

    def get_rank(self, item_id: int) -> int | None:
        rank: int | None = self.get_value(item_id, "rank")
        return rank

    def get_value(self, item_id: int, column: str) -> Any:
        """Return the item's value in `column`, or None if the item is not listed."""
        ids, indexes = self.columns.id, self.indexes_by_id
        position = bisect_left(indexes, item_id, key=ids.__getitem__)
        is_listed = position < len(indexes) and ids[indexes[position]] == item_id
        return getattr(self.columns, column)[indexes[position]] if is_listed else None
