"""The Bradley-Terry fit: P(i beats j) = 1 / (1 + exp(strength[j] - strength[i])), under a normal prior.

The posterior is approximated by a normal distribution with Minka's expectation propagation: each game's
likelihood is evaluated against its cavity distribution, and Newton's method solves for the means. The prior
variance is estimated in the same loop. The posterior mode, or a variational bound, would underestimate it on
sparse data, and the intervals with it.
"""

from dataclasses import dataclass

import numpy as np

from ratings.maths.belief import PROBIT_FACTOR
from ratings.maths.bradley_terry.hessian import DenseHessian, SparseHessian
from ratings.maths.pair_counts import Floats, Integers, PairCounts, iter_chunks

MAX_DENSE_ITEMS = 500  # above this, only the covariance's diagonal is computed, approximately
Z_95 = 1.959964

# With few votes the estimated prior variance stays near this value. It is at the high end for real boards, so
# that intervals which depend on it are conservative.
DEFAULT_PRIOR_VARIANCE = 4.0
HYPERPRIOR_WEIGHT = 0.75  # weight of DEFAULT_PRIOR_VARIANCE, as a number of precisely estimated items
# Perfectly separable votes would drive the estimated standard deviation to infinity.
MAX_PRIOR_SD = 4.0

MAX_STEP_SIZE = 2.0  # in any pair's strength difference; Newton's method can diverge with larger steps
STEP_TOLERANCE = 0.02  # in standard errors, for the last step; the next would be several times smaller
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Fit:
    """A Bradley-Terry fit: item strengths in log-odds, centred on zero, and their posterior variances."""

    strength: Floats
    variance: Floats
    covariance: Floats | None  # None above MAX_DENSE_ITEMS items
    prior_sd: float  # the prior's standard deviation
    components: Integers
    is_marginalized: bool  # averaged over the posterior; if false, this is the posterior mode
    # With a feature prior, similar items have correlated errors, with the covariance `shared_loadings @
    # shared_loadings.T`.
    shared_loadings: Floats | None = None

    @property
    def margin(self) -> Floats:
        """Half the width of each item's 95% interval for strength."""
        return Z_95 * np.sqrt(self.variance)

    def compute_residuals(self, left: Integers, right: Integers, score: Floats) -> tuple[Floats, Floats]:
        """Return each match's residual (`score` minus the expected score) and its weight in the Hessian."""
        residual, weight = np.empty(len(score)), np.empty(len(score))
        for chunk in iter_chunks(len(score)):
            left_items, right_items = left[chunk], right[chunk]
            gap_variance = self.variance.take(left_items) + self.variance.take(right_items)
            if self.covariance is not None:
                gap_variance -= 2 * self.covariance.take(left_items * len(self.variance) + right_items)
            slope = 1 / np.sqrt(1 + PROBIT_FACTOR * gap_variance) if self.is_marginalized else 1.0
            expected_score = 0.5 + 0.5 * np.tanh(
                0.5 * slope * (self.strength.take(left_items) - self.strength.take(right_items))
            )
            residual[chunk], weight[chunk] = (
                score[chunk] - expected_score,
                slope * expected_score * (1 - expected_score),
            )
        return residual, weight


def fit_bradley_terry(pairs: PairCounts, *, prior_sd: float | None = None) -> Fit:
    """Return the Bradley-Terry strengths and variances for `pairs`, which must have at least one item.

    By default the prior variance is estimated from the data. With `prior_sd`, return the posterior mode under
    that fixed prior, which tends to the maximum-likelihood estimate as `prior_sd` grows.
    """
    components = pairs.find_components()
    component_sizes = np.bincount(components)
    hessian = (DenseHessian if pairs.item_count <= MAX_DENSE_ITEMS else SparseHessian)(pairs)
    likelihoods, variance_search = (
        PairLikelihoods(pairs),
        _PriorVarianceSearch(hessian.sum_by_item(pairs.games, pairs.games)),
    )
    prior_variance = DEFAULT_PRIOR_VARIANCE if prior_sd is None else prior_sd**2
    strength, step = np.zeros(pairs.item_count), np.zeros(pairs.item_count)
    hessian.update_weights(likelihoods.weights, prior_variance)

    for _ in range(MAX_ITERATIONS):
        for chunk in iter_chunks(len(pairs.games)):
            likelihoods.update_chunk(
                chunk, strength, hessian.compute_gap_variance(chunk) if prior_sd is None else 0.0
            )
        hessian.update_weights(likelihoods.weights, prior_variance)
        previous_step, step = (
            step,
            hessian.solve_system(
                hessian.sum_signed_by_item(likelihoods.gradients) - strength / prior_variance
            ),
        )
        # The likelihood does not depend on a component's mean, so the prior fixes it at exactly zero.
        step -= (np.bincount(components, step) / component_sizes)[components]
        # The first step cannot overshoot, as the Hessian is largest where all strengths are equal.
        strength += compute_damping_factor(pairs, step) * step if strength.any() else step

        if prior_sd is not None:
            if np.abs(step).max() < 1e-6:
                break
            continue
        variance = hessian.get_variance()
        next_variance, largest_step_index = (
            variance_search.estimate_variance(prior_variance, strength, variance),
            np.argmax(step**2 / variance),
        )
        if (
            variance_search.has_converged
            and step[largest_step_index] ** 2 / variance[largest_step_index] < STEP_TOLERANCE**2
        ):
            break
        # Around an unbeaten item, the weights and the variance can oscillate indefinitely.
        if (
            abs(step[largest_step_index] + previous_step[largest_step_index])
            < abs(step[largest_step_index] - previous_step[largest_step_index]) / 3
        ):
            likelihoods.learning_rate = max(likelihoods.learning_rate / 2, 1 / 4)
        prior_variance = next_variance

    variance, covariance = hessian.compute_centred_covariance()
    return Fit(
        strength, variance, covariance, prior_variance**0.5, components, is_marginalized=prior_sd is None
    )


def compute_damping_factor(pairs: PairCounts, step: Floats) -> float:
    """Return a multiplier for `step` so that no pair's strength gap changes by more than MAX_STEP_SIZE."""
    if np.ptp(step) <= MAX_STEP_SIZE:
        return 1.0
    return MAX_STEP_SIZE / float(np.abs(pairs.compute_gaps(step)).max(initial=MAX_STEP_SIZE))


class PairLikelihoods:
    """Each item pair's log-likelihood derivatives with respect to its strength difference.

    `gradients` holds the first derivatives, and `weights` the negated second derivatives.
    """

    def __init__(self, pairs: PairCounts) -> None:
        self.pairs = pairs
        self.gradients, self.weights = np.zeros(len(pairs.games)), pairs.games / 8
        self.learning_rate = 1.0  # the fraction of each weight update that is applied

    def update_chunk(self, chunk: slice, strength: Floats, variance: Floats | float) -> None:
        """Update the gradients and weights of the pairs in `chunk`.

        `variance` is the posterior variance of each of those pairs' strength difference.
        """
        games = self.pairs.games[chunk]
        gradient, weight = self.gradients[chunk] / games, self.weights[chunk] / games
        # The cavity distribution: the gap's variance and mean without one of the pair's games.
        cavity_variance = variance / np.maximum(1 - weight * variance, 1 / 3)
        gap = self.pairs.compute_gaps(strength, chunk) - cavity_variance * gradient
        slope = 0.5 / np.sqrt(1 + PROBIT_FACTOR * cavity_variance)
        expected_margin = np.tanh(slope * gap)  # P(win) - P(loss)
        information = slope**2 * (1 - expected_margin**2)
        # The cavity mean depends on the gradient itself, so this is also a Newton step.
        scale = games / (1 - cavity_variance * information)
        self.gradients[chunk] += scale * (
            slope * (2 * self.pairs.wins[chunk] / games - 1 - expected_margin) - gradient
        )
        self.weights[chunk] += self.learning_rate * (scale * information - self.weights[chunk])


class _PriorVarianceSearch:
    """Fisher scoring for the maximum-likelihood prior variance, on a log scale."""

    def __init__(self, game_counts: Floats) -> None:
        # A single game is equally likely under any prior variance.
        self.informativeness = 1 - 1 / np.maximum(game_counts, 1)
        self.iterations_since_update, self.log_step, self.step_multiplier, self.has_converged = (
            0,
            0.0,
            1.0,
            False,
        )

    def estimate_variance(self, prior_variance: float, strength: Floats, variance: Floats) -> float:
        """Return the next prior variance to try, and update `has_converged`.

        At the optimum, the strengths' sum of squares equals its expectation.
        """
        variance_reduction = 1 - variance / prior_variance
        observed_sum_of_squares, expected_sum_of_squares = (
            (strength @ strength + HYPERPRIOR_WEIGHT * DEFAULT_PRIOR_VARIANCE) / prior_variance,
            variance_reduction.sum() + HYPERPRIOR_WEIGHT,
        )
        # Approximate Fisher information for the log of the prior variance.
        information = self.informativeness @ (variance_reduction / (1 + 2 * PROBIT_FACTOR * variance)) ** 2
        information += HYPERPRIOR_WEIGHT * max(1, DEFAULT_PRIOR_VARIANCE / prior_variance)
        # Sparse votes magnify any error in the strengths, so let those converge under the last prior first.
        self.iterations_since_update += 1
        if self.iterations_since_update < np.log2(expected_sum_of_squares / information):
            return prior_variance
        log_step = (
            np.log(observed_sum_of_squares / expected_sum_of_squares) * expected_sum_of_squares / information
        )
        if (
            self.log_step and abs(step_ratio := log_step / self.log_step) > 0.5
        ):  # the last step fell short, or overshot
            self.step_multiplier *= 2 if step_ratio > 0 else 0.4
        self.iterations_since_update, self.log_step = 0, log_step
        next_variance = min(
            prior_variance * float(np.exp(np.clip(self.step_multiplier * log_step, -1, 1))), MAX_PRIOR_SD**2
        )
        self.has_converged = bool(
            abs(np.log(next_variance / prior_variance)) < max(0.01, 0.05 * (2 / information) ** 0.5)
        )
        return next_variance
