"""Applies one match to two items' ratings. Votes, replays and verification all use `apply_match`."""

from functools import cached_property

from ratings.ledger.replay.rows import MatchResult, RatingSnapshot, RatingState
from ratings.maths import belief
from ratings.maths.elo import rules
from ratings.maths.elo.competitions import DEFAULT_WEIGHT
from ratings.models import Board, Match


class RatingCalculator:
    """Computes rating changes under one board's settings."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.rule = rules.RULES[board.rule]
        self.tracks_beliefs = board.pairing != "random"

    @cached_property
    def weights(self) -> dict[int, float]:
        return dict(self.board.competitions.values_list("id", "weight"))

    def build_initial_state(self, start_rating: float | None) -> RatingState:
        state = RatingState(self.board.start_rating if start_rating is None else start_rating)
        if self.tracks_beliefs:
            state.mean, state.variance = belief.PRIOR_MEAN, belief.PRIOR_VARIANCE
        return state

    def get_match_weight(self, competition_id: int | None, match_weight: float | None) -> float:
        if self.board.rule == "elo":
            return self.board.k
        if match_weight is not None:
            return match_weight
        return DEFAULT_WEIGHT[self.board.rule] if competition_id is None else self.weights[competition_id]

    def is_counted(self, match: MatchResult | Match) -> bool:
        """Return whether `match` affects ratings. A skipped match affects ratings only if
        `Board.skip_is_draw` is set, and a "can't judge" vote never does.
        """
        return not match.skipped or (
            self.board.skip_is_draw and match.tie_reason != Match.TieReason.CANT_JUDGE
        )

    def compute_change(
        self, left_rating: float, right_rating: float, match: MatchResult | Match
    ) -> rules.RatingChange:
        return rules.compute_rating_change(
            self.rule,
            left_rating=left_rating,
            right_rating=right_rating,
            outcome=match.outcome,
            weight=self.get_match_weight(match.competition_id, match.weight),
            goal_difference=abs((match.left_score or 0) - (match.right_score or 0)),
            neutral=match.neutral,
            knockout=match.knockout,
            shootout=match.shootout,
        )

    def get_stored_change(self, match: Match) -> rules.RatingChange | None:
        """Return the rating change of a stored match, or None if it is void or not counted."""
        if match.void or not self.is_counted(match):
            return None
        return self.compute_change(match.left_before, match.right_before, match)

    def apply_match(self, left: RatingState, right: RatingState, result: MatchResult) -> RatingSnapshot:
        """Update `left` and `right` in place with `result`, and return the match's rating snapshot."""
        left_before, right_before = left.rating, right.rating
        prior_means_and_variances = (left.mean, left.variance, right.mean, right.variance)
        left.last_played_at = right.last_played_at = result.played_at
        if self.is_counted(result):
            change = self.compute_change(left_before, right_before, result)
            left.rating += change.left_change
            right.rating += change.right_change
            update_match_counts(left, right, result.outcome, 1)
            if self.tracks_beliefs:
                posterior = belief.update_beliefs(
                    *prior_means_and_variances, rules.SCORE_BY_OUTCOME[result.outcome]
                )
                left.mean, left.variance, right.mean, right.variance = posterior
        return RatingSnapshot(
            left_before, right_before, left.rating, right.rating, *prior_means_and_variances
        )


def update_match_counts(left: RatingState, right: RatingState, outcome: str, increment: int) -> None:
    if outcome == "left":
        left.wins += increment
        right.losses += increment
    elif outcome == "right":
        left.losses += increment
        right.wins += increment
    else:
        left.draws += increment
        right.draws += increment
