"""A Bradley-Terry fit adjusted for a covariate: P(left wins) = expit(strength gap + effect * advantage).

To control for output length, `advantage` is the log ratio of the two outputs' lengths. The effect is
identifiable because one model's outputs vary in length, and the adjusted strengths are those at equal length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ratings.maths.bradley_terry.clustered_errors import add_clustered_errors
from ratings.maths.bradley_terry.fit import MAX_ITERATIONS, MAX_STEP_SIZE, Fit
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes
from ratings.maths.pair_counts import Floats, Integers

EFFECT_PRIOR_SD = 2.0  # standard deviation of the normal prior on the covariate's effect
MAX_LENGTH_RATIO = 20  # so that one extremely long output cannot dominate the effect


class CovariateEffect(NamedTuple):
    size: float  # in log-odds, for one unit of advantage
    se: float


class AdjustedFit(NamedTuple):
    independent: Fit
    clustered: Fit
    effect: CovariateEffect


@dataclass(frozen=True, kw_only=True)
class _OffsetFit(Fit):
    """A Bradley-Terry fit with a fixed log-odds `offset` per match. Valid only for the fitted matches."""

    offset: Floats

    def compute_residuals(self, left: Integers, right: Integers, score: Floats) -> tuple[Floats, Floats]:
        expected_score = expit(self.strength[left] - self.strength[right] + self.offset)
        return score - expected_score, expected_score * (1 - expected_score)


def compute_log_length_ratio(left_length: Integers, right_length: Integers) -> Floats:
    """Return the clipped log of `left_length / right_length`, or 0 where either length is 0 (unknown)."""
    has_lengths = (left_length > 0) & (right_length > 0)
    ratio = np.where(has_lengths, left_length / np.maximum(right_length, 1), 1)
    return np.asarray(np.log(ratio.clip(1 / MAX_LENGTH_RATIO, MAX_LENGTH_RATIO)))


def fit_with_covariate(
    unadjusted_fit: Fit, votes: Votes, advantage: Floats, groupings: Sequence[Integers]
) -> AdjustedFit:
    """Refit the strengths jointly with the effect of `advantage`, the left item's covariate in each vote.

    Return the posterior mode under the prior of `unadjusted_fit`. The strengths' variances include the
    uncertainty of the effect. `AdjustedFit.clustered` also has cluster-robust variances for `groupings`.
    """
    item_count, prior_variance = len(unadjusted_fit.strength), unadjusted_fit.prior_sd**2
    strength, effect, pair_keys = unadjusted_fit.strength.copy(), 0.0, votes.left * item_count + votes.right

    def sum_signed_by_item(values: Floats) -> Floats:
        return np.asarray(
            np.bincount(votes.left, values, item_count) - np.bincount(votes.right, values, item_count)
        )

    for _ in range(MAX_ITERATIONS):
        expected_score = expit(strength[votes.left] - strength[votes.right] + effect * advantage)
        residual, weight = votes.score - expected_score, expected_score * (1 - expected_score)
        pair_weights = np.bincount(pair_keys, weight, item_count**2).reshape(item_count, item_count)
        inverse_hessian = np.linalg.inv(
            np.diag(votes.sum_by_item(weight, item_count) + 1 / prior_variance)
            - pair_weights
            - pair_weights.T
        )
        # A unit increase in the effect lowers each strength by `sensitivity`. Only the advantage that the
        # strengths do not explain identifies the effect.
        sensitivity = inverse_hessian @ sum_signed_by_item(weight * advantage)
        residual_advantage = advantage - (sensitivity[votes.left] - sensitivity[votes.right])
        information = float(weight @ (advantage * residual_advantage)) + EFFECT_PRIOR_SD**-2
        gradient = sum_signed_by_item(residual) - strength / prior_variance
        effect_step = (
            float(residual @ advantage - effect / EFFECT_PRIOR_SD**2 - sensitivity @ gradient) / information
        )
        step = inverse_hessian @ gradient - sensitivity * effect_step
        step_size = float(np.abs(step).max()) + abs(effect_step)
        damping = MAX_STEP_SIZE / max(2 * step_size, MAX_STEP_SIZE)
        strength, effect = strength + damping * step, effect + damping * effect_step
        if step_size < 1e-6:
            break

    covariance = inverse_hessian - inverse_hessian.mean(axis=0)
    covariance -= covariance.mean(axis=1, keepdims=True)
    conditional_fit = _OffsetFit(
        strength,
        covariance.diagonal().clip(0),
        covariance,
        unadjusted_fit.prior_sd,
        unadjusted_fit.components,
        is_marginalized=False,
        offset=effect * advantage,
    )
    excess_score_variance = sum(
        _compute_excess_score_variance(residual * residual_advantage, group) for group in groupings
    )
    effect_variance = (information + excess_score_variance) / information**2
    return AdjustedFit(
        _add_effect_variance(conditional_fit, sensitivity, 1 / information),
        _add_effect_variance(
            add_clustered_errors(conditional_fit, votes, groupings), sensitivity, effect_variance
        ),
        CovariateEffect(effect, effect_variance**0.5),
    )


def _compute_excess_score_variance(scores: Floats, group: Integers) -> float:
    """Return the variance of the per-group sums of `scores` beyond that of independent matches."""
    scores, group = scores[group != NO_GROUP], group[group != NO_GROUP]
    group_count = np.count_nonzero(np.bincount(group))
    if group_count < 2:
        return 0.0
    group_scores = np.bincount(group, scores)
    return max(0.0, float(group_scores @ group_scores * group_count / (group_count - 1) - scores @ scores))


def _add_effect_variance(fit: Fit, sensitivity: Floats, effect_variance: float) -> Fit:
    covariance = (
        None
        if fit.covariance is None
        else fit.covariance + effect_variance * np.outer(sensitivity, sensitivity)
    )
    return replace(fit, variance=fit.variance + effect_variance * sensitivity**2, covariance=covariance)
