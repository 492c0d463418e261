"""The Elo, football and FIFA rating rules. In each, change = weight * margin * (result - expected)."""

from math import copysign, floor
from typing import NamedTuple

SCORE_BY_OUTCOME = {"left": 1.0, "tie": 0.5, "right": 0.0}
SHOOTOUT_WIN_SCORE = 0.75
FLAT_PRIOR_SD = 1000.0  # in log-odds; so wide that the fit is the maximum-likelihood estimate


class Rule(NamedTuple):
    scale: float = 400
    home_advantage: float = 0
    uses_goal_margin: bool = False
    rounds_changes: bool = False
    uses_shootouts: bool = False
    protects_knockout_losers: bool = False


RULES = {
    "elo": Rule(),
    "football": Rule(home_advantage=100, uses_goal_margin=True, rounds_changes=True),
    "fifa": Rule(scale=600, uses_shootouts=True, protects_knockout_losers=True),
}


class RatingChange(NamedTuple):
    """Both items' rating changes for one match, with their inputs.

    `expected` is the left item's expected score, and `margin` is the goal difference multiplier.
    """

    expected: float
    weight: float
    margin: float
    left_result: float
    right_result: float
    left_change: float
    right_change: float


def compute_expected_score(rating_gap: float, scale: float = 400) -> float:
    """Return the expected score of an item that is `rating_gap` points ahead."""
    odds_against: float = 10 ** min(-rating_gap / scale, 300)  # a float overflows at 1e308
    return 1 / (1 + odds_against)


def compute_margin_multiplier(goal_difference: int) -> float:
    if goal_difference < 2:
        return 1.0
    return 1.5 if goal_difference == 2 else (11 + goal_difference) / 8


def round_half_away_from_zero(value: float) -> float:
    """Return `value` rounded to an integer, with halves away from zero (`round` rounds them to even)."""
    return copysign(floor(abs(value) + 0.5), value)


def compute_rating_change(
    rule: Rule,
    *,
    left_rating: float,
    right_rating: float,
    outcome: str,
    weight: float,
    goal_difference: int = 0,
    neutral: bool = True,
    knockout: bool = False,
    shootout: str = "",
) -> RatingChange:
    """Return both items' rating changes for one match.

    If `neutral` is false, the left item gets `rule.home_advantage`.
    """
    expected_score = compute_expected_score(
        left_rating - right_rating + (0 if neutral else rule.home_advantage), rule.scale
    )
    margin_multiplier = compute_margin_multiplier(goal_difference) if rule.uses_goal_margin else 1.0
    left_result = SCORE_BY_OUTCOME[outcome]
    right_result = 1 - left_result
    if shootout and rule.uses_shootouts and outcome == "tie":
        left_result, right_result = (
            (SHOOTOUT_WIN_SCORE, 0.5) if shootout == "left" else (0.5, SHOOTOUT_WIN_SCORE)
        )

    k_factor = weight * margin_multiplier
    left_change = k_factor * (left_result - expected_score)
    # The right item expects 1 - expected. In this order, the two changes cancel to the last bit.
    right_change = k_factor * (expected_score - (1 - right_result))
    if rule.rounds_changes:
        left_change, right_change = (
            round_half_away_from_zero(left_change),
            round_half_away_from_zero(right_change),
        )
    if knockout and rule.protects_knockout_losers:
        left_change, right_change = max(left_change, 0.0), max(right_change, 0.0)
    return RatingChange(
        expected_score, weight, margin_multiplier, left_result, right_result, left_change, right_change
    )
