"""Estimation of the variance shared by a weakly connected cluster of items on a large board.

The sparse Bradley-Terry fit derives each item's variance from its own matches, so it misses the error in a
whole cluster's mean strength. Posterior samples include that error.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import chdtri

from ratings.maths.bradley_terry.fit import Fit
from ratings.maths.bradley_terry.hessian import SparseHessian
from ratings.maths.pair_counts import Floats, PairCounts

SAMPLE_COUNT = 64
# Limits the pair count times the sample count in the screening pass. Sampling stops after that pass if it
# shows no cluster variance.
SCREENING_BUDGET = 2_000_000
FALSE_POSITIVE_RATE = 0.01


def estimate_cluster_variance(fit: Fit, pairs: PairCounts) -> Floats:
    """Return, for each item, the variance to add to `fit.variance` for the error in its cluster's mean.

    The result is zero if the items are paired uniformly.
    """
    hessian = SparseHessian(pairs)
    _, weight = fit.compute_residuals(pairs.first, pairs.second, pairs.wins)
    hessian.set_weights(pairs.games * weight, fit.prior_sd**2)
    # If its opponents' strengths were known, an item's variance would be 1 / hessian.diagonal.
    included_variance = np.maximum(fit.variance - 1 / hessian.diagonal, 0)
    error_samples, screening_sample_count = (
        _sample_opponent_errors(hessian, fit.prior_sd),
        np.clip(SCREENING_BUDGET // len(weight), 2, SAMPLE_COUNT // 4),
    )
    sum_of_squares = sum(
        map(np.square, islice(error_samples, screening_sample_count)), np.zeros(pairs.item_count)
    )
    if np.all(
        sum_of_squares
        < chdtri(screening_sample_count, FALSE_POSITIVE_RATE / pairs.item_count)
        * np.maximum(included_variance, fit.variance / 20)
    ):
        return np.zeros(pairs.item_count)
    sum_of_squares = sum(
        map(np.square, islice(error_samples, SAMPLE_COUNT - screening_sample_count)), sum_of_squares
    )
    return np.maximum(sum_of_squares / SAMPLE_COUNT - included_variance, 0)


def _sample_opponent_errors(hessian: SparseHessian, prior_sd: float) -> Iterator[Floats]:
    """Yield, for each posterior sample, the error in each item's strength that is due to its opponents."""
    rng, sqrt_weights = np.random.default_rng(0), np.sqrt(hessian.weights)
    while True:
        prior_noise = rng.standard_normal(len(hessian.diagonal))
        noise = (
            hessian.sum_signed_by_item(sqrt_weights * rng.standard_normal(len(sqrt_weights)))
            + (prior_noise - prior_noise.mean()) / prior_sd
        )
        yield hessian.solve_system(noise, tolerance=0.003) - noise / hessian.diagonal
