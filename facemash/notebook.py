"""The Bradley-Terry results table for in-memory votes. It needs no Django setup and no database."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes
from ratings.maths.elo.rules import FLAT_PRIOR_SD, RULES, SCORE_BY_OUTCOME

__all__ = ["Ranking", "rank"]

START_RATING = 1500
SCORES = SCORE_BY_OUTCOME | {"draw": 0.5}
STATISTIC_COLUMNS = ("rank_best", "rank_worst", "chance_best", "logit", "se", "infit", "outfit")


class Ranking(list[dict[str, Any]]):
    """A row for each item, best first, as `pandas.DataFrame` takes them."""

    reliability: float = 0.0
    votes_needed: int | None = None


def rank(
    left: Iterable[Hashable],
    right: Iterable[Hashable],
    winner: Iterable[Hashable] | None = None,
    voter: Iterable[Hashable] | None = None,
    *,
    flat_prior: bool = False,
) -> Ranking:
    """Rank the items named in `left` and `right`. Each argument holds one value for each match.

    A `winner` is "left", "right", "tie" or the winning item's name; without winners, the left items won.
    With a `voter`, the intervals allow for who voted; a match whose voter is blank stands alone.
    `flat_prior` gives the plain maximum-likelihood fit. Bad input raises ValueError.
    """
    left_items = _to_column("left", left)
    right_items = _to_column("right", right, len(left_items))
    winners = ["left"] * len(left_items) if winner is None else _to_column("winner", winner, len(left_items))
    voters = [None] * len(left_items) if voter is None else _to_column("voter", voter, len(left_items))
    if not left_items:
        return Ranking()

    item_indices: dict[Hashable, int] = {}
    voter_indices: dict[Hashable, int] = {}
    rows, scores = [], []
    for position, (left_item, right_item, match_winner, match_voter) in enumerate(
        zip(left_items, right_items, winners, voters, strict=True)
    ):
        try:
            scores.append(_parse_score(left_item, right_item, match_winner, by_name=winner is not None))
        except ValueError as error:
            raise ValueError(f"The match at position {position} {error}.") from None
        voter_index = (
            NO_GROUP if _is_blank(match_voter) else voter_indices.setdefault(match_voter, len(voter_indices))
        )
        rows.append(
            (
                voter_index,
                item_indices.setdefault(left_item, len(item_indices)),
                item_indices.setdefault(right_item, len(item_indices)),
            )
        )
    index_columns = np.array(rows).T
    return _build_ranking(
        Votes(index_columns[0], index_columns[1], index_columns[2], np.array(scores, float)),
        list(item_indices),
        flat_prior,
    )


def _to_column(name: str, values: Iterable[Hashable], length: int | None = None) -> list[Hashable]:
    if isinstance(values, str):
        raise ValueError(f"`{name}` must hold one value for each match, and not be a single text.")
    column = [value.item() if isinstance(value, np.generic) else value for value in values]
    if length not in (None, len(column)):
        raise ValueError(f"`{name}` has {len(column)} values, but `left` has {length}.")
    return column


def _is_blank(value: Hashable) -> bool:
    """Return whether `value` is blank text, None, or a NumPy or pandas missing value."""
    return not value.strip() if isinstance(value, str) else str(value) in ("None", "nan", "<NA>")


def _parse_score(left: Hashable, right: Hashable, winner: Hashable, *, by_name: bool) -> float:
    """Return the left item's score: 1, 0.5 or 0. If `by_name` is true, `winner` may be an item's name."""
    if _is_blank(left) or _is_blank(right):
        raise ValueError("lacks an item")
    if left == right:
        raise ValueError(f"has {left!r} on both sides")
    if _is_blank(winner):
        raise ValueError('has no winner; a draw is "tie"')
    keyword_score = SCORES.get(winner.strip().lower()) if isinstance(winner, str) else None
    name_score = {left: 1.0, right: 0.0}.get(winner) if by_name else None
    candidate_scores = {score for score in (keyword_score, name_score) if score is not None}
    if not candidate_scores:
        raise ValueError(f'has the winner {winner!r}, and not "left", "right", "tie", {left!r} or {right!r}')
    if len(candidate_scores) > 1:
        raise ValueError(f"has the winner {winner!r}, which is both an item's name and another result")
    return candidate_scores.pop()


def _build_ranking(votes: Votes, names: list[Hashable], flat_prior: bool) -> Ranking:
    table = build_results_table(votes, len(names), prior_sd=FLAT_PRIOR_SD if flat_prior else None)
    item_indices = np.concatenate([votes.left, votes.right])
    scores = np.concatenate([votes.score, 1 - votes.score])
    outcome_counts = (
        np.bincount(item_indices[scores == score], minlength=len(names))[table.item] for score in (1, 0.5, 0)
    )
    ratings = table.to_rating_scale(START_RATING, RULES["elo"].scale)
    arrays = {
        **dict(zip(("wins", "draws", "losses"), outcome_counts, strict=True)),
        **dict(zip(("fit", "fit_low", "fit_high"), ratings, strict=True)),
        **{name: getattr(table, name) for name in STATISTIC_COLUMNS},
    }
    columns = {"rank": table.rank.tolist(), "name": [names[item] for item in table.item]}
    columns |= {name: array.tolist() for name, array in arrays.items()}
    ranking = Ranking(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    ranking.reliability, ranking.votes_needed = table.reliability, table.votes_needed
    return ranking
