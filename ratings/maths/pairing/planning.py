"""Pair selection under a feature prior, where a vote is also evidence about every similar item.

A `LowRankPosterior` summarises the latest Bradley-Terry fit. `plan_pairs` updates that posterior with the
later votes and lists informative pairs for the next few ballots, so that pairing never waits for a refit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ratings.maths.belief import PROBIT_FACTOR
from ratings.maths.bradley_terry.fit import Fit
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.pair_counts import Floats, Integers
from ratings.maths.pairing.adaptive import TOP_EXPLORATION_RATE

Float32s = NDArray[np.float32]

SHARED_FACTOR_COUNT = 48  # the remaining factors are added to each item's residual variance
CANDIDATE_GROUP_SIZE = 24  # each pair is the best among this many items
MAX_POOL_SIZE = 2000  # a plan for a larger board considers this many items
EXPLORATION_RATE = 0.1  # the fraction of pairs drawn uniformly, as in `adaptive`


class LowRankPosterior(NamedTuple):
    """A normal posterior over item strengths, with a low-rank plus diagonal covariance.

    strength = mean + loadings @ (standard normal factors) + an independent error with `residual_variance`.
    """

    mean: Float32s
    residual_variance: Float32s
    loadings: Float32s

    @classmethod
    def from_fit(cls, fit: Fit) -> LowRankPosterior:
        assert fit.shared_loadings is not None
        loadings = (
            fit.shared_loadings
            @ np.linalg.eigh(fit.shared_loadings.T @ fit.shared_loadings)[1][:, -SHARED_FACTOR_COUNT:]
        )
        residual_variance = np.maximum(fit.variance - np.sum(loadings**2, axis=1), 1e-6)
        return cls(*(column.astype(np.float32) for column in (fit.strength, residual_variance, loadings)))

    def select_items(self, items: Integers) -> LowRankPosterior:
        return LowRankPosterior(*(column[items].astype(np.float32, copy=False) for column in self))

    @property
    def variance(self) -> Float32s:
        return np.asarray(self.residual_variance + np.einsum("ij,ij->i", self.loadings, self.loadings))


def plan_pairs(
    posterior: LowRankPosterior,
    new_votes: Votes,
    *,
    active: Integers,
    top: int | None,
    count: int,
    rng: np.random.Generator,
) -> list[tuple[int, int]]:
    """Return up to `count` informative pairs of the `active` item indexes, for the next ballots.

    `new_votes` are the votes cast since `posterior` was fitted. `top` is the number of winners, or None to
    rank all items.
    """
    pool, winner_count = _select_pool(posterior, active, top, rng)
    involved_items = np.concatenate([pool, new_votes.left, new_votes.right])
    items, indexes = np.unique(involved_items, return_inverse=True)
    pool_indexes, left, right = np.split(indexes, [len(pool), len(pool) + len(new_votes.left)])
    updated_posterior = update_posterior(
        posterior.select_items(items), new_votes._replace(left=left, right=right)
    ).select_items(pool_indexes)
    variance = updated_posterior.variance
    error_costs = _compute_error_costs(updated_posterior.mean, variance, winner_count)
    # An item's priority is the total weighted variance that knowing its strength would remove.
    weighted_loadings = updated_posterior.loadings @ (
        (updated_posterior.loadings.T * error_costs) @ updated_posterior.loadings
    )
    priority = np.einsum(
        "ij,ij->i", weighted_loadings, updated_posterior.loadings
    ) + error_costs * updated_posterior.residual_variance * (
        2 * variance - updated_posterior.residual_variance
    )

    group_size = min(CANDIDATE_GROUP_SIZE, max(3, len(pool) // 4))
    # A weak item can be informative about the coefficients, but a search for winners should show contenders.
    sampling_weights = (priority * np.sqrt(error_costs) if top else priority).astype(np.float64) + 1e-30
    candidate_groups = rng.choice(len(pool), (count, group_size), p=sampling_weights / sampling_weights.sum())
    loadings = updated_posterior.loadings[candidate_groups]
    transposed_loadings = loadings.transpose(0, 2, 1)
    cross_terms = (error_costs * updated_posterior.residual_variance)[candidate_groups][:, :, None] * (
        covariance := loadings @ transposed_loadings
    )
    variance_reduction = _compute_gap_quadratic_form(
        priority[candidate_groups],
        weighted_loadings[candidate_groups] @ transposed_loadings
        + cross_terms
        + cross_terms.transpose(0, 2, 1),
    )
    gaps = (
        updated_posterior.mean[candidate_groups][:, :, None]
        - updated_posterior.mean[candidate_groups][:, None, :]
    )
    gain = (
        variance_reduction
        * _compute_vote_information(
            gaps, _compute_gap_quadratic_form(variance[candidate_groups], covariance).clip(0)
        )[1]
    )
    gain[candidate_groups[:, :, None] == candidate_groups[:, None, :]] = -1
    best_pair_positions = np.stack(np.divmod(gain.reshape(count, -1).argmax(axis=1), group_size), axis=1)
    pairs = np.take_along_axis(candidate_groups, best_pair_positions, axis=1)
    is_random = rng.random(count) < (EXPLORATION_RATE if top is None else TOP_EXPLORATION_RATE)
    pairs[is_random] = rng.integers(len(pool), size=(is_random.sum(), 2))
    return [(left, right) for left, right in pool[pairs].tolist() if left != right]


def update_posterior(posterior: LowRankPosterior, votes: Votes) -> LowRankPosterior:
    """Return `posterior` updated with `votes`, each a noisy observation of a strength difference."""
    if not len(votes.score):
        return posterior
    item_count, vote_count, (mean, residual_variance, loadings) = (
        len(posterior.mean),
        len(votes.score),
        posterior,
    )
    left, right, item_indexes = votes.left, votes.right, np.concatenate([votes.left, votes.right])
    gap_loadings = loadings[left] - loadings[right]
    gap_variance = (
        residual_variance[left] + residual_variance[right] + np.einsum("ij,ij->i", gap_loadings, gap_loadings)
    )
    expected_score, information = _compute_vote_information(mean[left] - mean[right], gap_variance)
    residual = (votes.score - expected_score) / np.sqrt(1 + PROBIT_FACTOR * gap_variance) / information
    # An item's votes all share its residual error. Counting that once for each vote is conservative.
    repeated_residual_variance = residual_variance * np.bincount(item_indexes, minlength=item_count)
    weight = (
        1
        / (
            1 / information
            - gap_variance
            + repeated_residual_variance[left]
            + repeated_residual_variance[right]
        )
    ).astype(np.float32)
    weighted_gap_loadings = gap_loadings * weight[:, None]
    covariance_root = np.linalg.inv(
        np.linalg.cholesky(np.eye(gap_loadings.shape[1]) + gap_loadings.T @ weighted_gap_loadings)
    ).T
    factor_mean = (covariance_root @ (covariance_root.T @ (residual @ weighted_gap_loadings))).astype(
        np.float32
    )
    signed_variances = np.concatenate([residual_variance[left], -residual_variance[right]])
    vote_to_item_matrix = csr_array(
        (signed_variances, (item_indexes, np.tile(np.arange(vote_count), 2))), shape=(item_count, vote_count)
    )
    return LowRankPosterior(
        mean
        + loadings @ factor_mean
        + vote_to_item_matrix @ (weight * (residual - gap_loadings @ factor_mean)).astype(np.float32),
        residual_variance * (1 - abs(vote_to_item_matrix) @ weight),
        (loadings - vote_to_item_matrix @ weighted_gap_loadings) @ covariance_root.astype(np.float32),
    )


def _select_pool(
    posterior: LowRankPosterior, active: Integers, top: int | None, rng: np.random.Generator
) -> tuple[Integers, int | None]:
    """Return up to MAX_POOL_SIZE of the `active` items to pair, and `top` capped at `len(active) - 1`."""
    top = top and min(top, len(active) - 1)
    if len(active) <= MAX_POOL_SIZE:
        return active, top
    if top is None:
        return rng.choice(active, MAX_POOL_SIZE, replace=False), None
    optimistic_strength = (
        posterior.mean[active]
        + 2 * np.sqrt(posterior.residual_variance[active])
        + 0.5 * rng.standard_normal(len(active))
    )
    return active[np.argpartition(-optimistic_strength, MAX_POOL_SIZE)[:MAX_POOL_SIZE]], top


def _compute_error_costs(mean: Float32s, variance: Float32s, top: int | None) -> Float32s:
    """Return each item's relative cost of an error in its strength.

    The cost is highest where strengths are dense or, with `top`, near the cutoff for the best `top` items.
    """
    if top is None:
        return np.asarray(np.exp(-0.5 * (mean - mean.mean()) ** 2 / (mean.var() + 2 * variance.mean())))
    standard_error = np.sqrt(variance)
    # The threshold that `top` items are expected to exceed, from four quantiles of each item's posterior.
    strength_quantiles = np.concatenate([mean + z * standard_error for z in (-1.15, -0.32, 0.32, 1.15)])
    cutoff = np.partition(strength_quantiles, -4 * top)[-4 * top]
    return np.asarray(np.exp(-0.5 * (mean - cutoff) ** 2 / variance) / standard_error)


def _compute_vote_information(
    gap: Floats | Float32s, gap_variance: Floats | Float32s
) -> tuple[Float32s, Float32s]:
    """Return a vote's expected score and its information, from the mean and variance of the strength gap.

    The vote reduces a variance by the information times the squared covariance with the gap.
    """
    attenuation = 1 / (1 + PROBIT_FACTOR * gap_variance)
    expected_margin = np.tanh(0.5 * gap * np.sqrt(attenuation)).clip(-0.999, 0.999)
    return np.asarray(0.5 + 0.5 * expected_margin), np.asarray(
        0.25 * attenuation * (1 - expected_margin * expected_margin)
    )


def _compute_gap_quadratic_form(diagonal: Float32s, products: Float32s) -> Float32s:
    """Return diagonal[i] + diagonal[j] - 2 * products[i, j] for each pair (i, j) in each candidate group."""
    return np.asarray(diagonal[:, :, None] + diagonal[:, None, :] - 2 * products)
