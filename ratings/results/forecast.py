"""The rating changes that a match between two items would cause, for each possible outcome."""

from typing import NamedTuple

from ratings.ledger import RatingCalculator
from ratings.models import Board, Competition, Item, Match


class ForecastOutcome(NamedTuple):
    winner: int | None  # 0 for the first item, 1 for the second, None for a draw
    goals: int  # the winning margin, where the rule counts it
    shootout: bool
    changes: tuple[float, float]


class MatchForecast(NamedTuple):
    expected: tuple[float, float]
    weight: float
    outcomes: list[ForecastOutcome]  # from the first item's best to its worst


def compute_match_forecast(
    board: Board, first: Item, second: Item, *, competition: Competition | None, host: str, knockout: bool
) -> MatchForecast:
    """Return the rating changes for each outcome. `host` is "a" or "b" if `first` or `second` is at home."""
    calculator = RatingCalculator(board)
    win_scenarios = [(goals, False) for goals in ((3, 2, 1) if calculator.rule.uses_goal_margin else (0,))]
    win_scenarios += [(0, True)] if calculator.rule.uses_shootouts else []
    scenarios = [
        *((0, *win) for win in win_scenarios),
        (None, 0, False),
        *((1, *win) for win in reversed(win_scenarios)),
    ]
    side_order_step = -1 if host == "b" else 1  # the host plays on the left
    left_rating, right_rating = (first.rating, second.rating)[::side_order_step]
    outcomes = []
    for winner, goals, shootout in scenarios:
        winning_side = "tie" if winner is None else ("left", "right")[::side_order_step][winner]
        match = Match(outcome="tie" if shootout else winning_side, left_score=goals, right_score=0)
        match.competition, match.neutral = competition, host not in ("a", "b")
        match.knockout, match.shootout = knockout, winning_side * shootout
        change = calculator.compute_change(left_rating, right_rating, match)
        first_change, second_change = (change.left_change, change.right_change)[::side_order_step]
        outcomes.append(ForecastOutcome(winner, goals, shootout, (first_change, second_change)))
    first_expected_score = change.expected if side_order_step == 1 else 1 - change.expected
    return MatchForecast((first_expected_score, 1 - first_expected_score), change.weight, outcomes)
