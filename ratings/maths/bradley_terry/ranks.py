"""Rank intervals, each item's probability of being best, and the reliability of a Bradley-Terry fit."""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ratings.maths.bradley_terry.fit import Z_95
from ratings.maths.pair_counts import Floats, Integers

SAMPLE_COUNT = 4000
INTEGRATION_BIN_COUNT = 64  # for the numerical integration of a large board's `chance_best`
TARGET_RELIABILITY = 0.9


class RankEstimates(NamedTuple):
    best_rank: Integers  # with `worst_rank`, a 95% range
    worst_rank: Integers
    chance_best: Floats
    chance_top: Floats  # probability of being among the `top` strongest items


def estimate_ranks(
    strength: Floats, variance: Floats, covariance: Floats | None, rng: np.random.Generator, *, top: int = 1
) -> RankEstimates:
    """Return each item's 95% rank interval and its probabilities of ranking first and in the best `top`.

    If `covariance` is None, the errors in `strength` are assumed independent.
    """
    if covariance is None:
        standard_error = np.sqrt(variance)
        rank_intervals, chance_best = (
            _estimate_rank_intervals(strength, standard_error, rng),
            _compute_chance_best(strength, standard_error),
        )
        return RankEstimates(
            *rank_intervals,
            chance_best,
            chance_best if top == 1 else _compute_chance_top(strength, standard_error, top),
        )
    # Use the symmetric square root: with any other, a rounding error in `covariance` can change every sample.
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    covariance_root = (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T
    samples = strength + rng.standard_normal((SAMPLE_COUNT, len(strength))) @ covariance_root
    ranks = np.empty(samples.shape, np.int64)
    np.put_along_axis(ranks, (-samples).argsort(axis=1), np.arange(1, len(strength) + 1), axis=1)
    best_rank, worst_rank = np.quantile(ranks, [0.025, 0.975], axis=0, method="nearest")
    return RankEstimates(best_rank, worst_rank, (ranks == 1).mean(axis=0), (ranks <= top).mean(axis=0))


def _estimate_rank_intervals(
    strength: Floats, standard_error: Floats, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Return each item's best and worst rank: its expected rank at each end of its 95% strength interval."""
    sample_count = 20
    samples = rng.normal(strength, standard_error, (sample_count, len(strength)))
    sorted_samples = np.sort(samples, axis=None)

    def compute_rank_at(z_score: float) -> Integers:
        interval_bound = strength + z_score * standard_error
        stronger_item_count = (
            len(sorted_samples)
            - np.searchsorted(sorted_samples, interval_bound)
            - (samples >= interval_bound).sum(axis=0)
        ) / sample_count
        return np.asarray(1 + stronger_item_count.round(), dtype=np.int64)

    return compute_rank_at(Z_95), compute_rank_at(-Z_95)


def _compute_chance_best(strength: Floats, standard_error: Floats) -> Floats:
    """Return each item's probability of being best, by integrating over bins of the maximum strength."""
    lower_bound, upper_bounds = np.max(strength - 4 * standard_error), strength + 4.5 * standard_error
    contenders = np.flatnonzero(upper_bounds >= lower_bound)
    contender_strength, contender_standard_error = strength[contenders], standard_error[contenders]
    # The bins widen upwards, as a low-variance item can be best only just above the lower bound.
    min_standard_error = contender_standard_error.min()
    bin_edges = (
        lower_bound
        - min_standard_error
        + np.geomspace(
            min_standard_error,
            min_standard_error + upper_bounds.max() - lower_bound,
            INTEGRATION_BIN_COUNT + 1,
        )
    )
    chance, log_cdf = (
        np.zeros(len(strength)),
        np.log(ndtr((lower_bound - contender_strength) / contender_standard_error)),
    )
    for threshold in bin_edges[1:]:
        previous_log_cdf, log_cdf = (
            log_cdf,
            np.log(ndtr((threshold - contender_strength) / contender_standard_error)),
        )
        increment = log_cdf - previous_log_cdf
        chance[contenders] += (
            (np.exp(log_cdf.sum()) - np.exp(previous_log_cdf.sum())) * increment / (increment.sum() or 1)
        )
    return np.asarray(chance / chance.sum())


def _compute_chance_top(strength: Floats, standard_error: Floats, top: int) -> Floats:
    """Return each item's approximate probability of being among the `top` strongest.

    That is its probability of exceeding the strength that `top` items are expected to exceed.
    """
    low, high = np.min(strength - 8 * standard_error), np.max(strength + 8 * standard_error)
    for _ in range(24):
        threshold = (low + high) / 2
        chances = ndtr((strength - threshold) / standard_error)
        low, high = (threshold, high) if chances.sum() > top else (low, threshold)
    return np.asarray(chances)


def compute_reliability(strength: Floats, variance: Floats, excess_variance: Floats | float = 0.0) -> float:
    """Return the scale separation reliability: true variance between items over total variance.

    `excess_variance` is the between-voter part of `variance`, which the Bradley-Terry fit attributed to
    differences between items.
    """
    true_variance = max(0.0, float(strength.var() - np.mean(excess_variance)))
    return true_variance / (true_variance + float(variance.mean())) if true_variance else 0.0


def estimate_votes_needed(reliability: float, vote_count: int) -> int | None:
    """Return the approximate number of additional votes needed to reach TARGET_RELIABILITY.

    Return None if `reliability` is below 0.1. By the Spearman-Brown formula, the odds of reliability grow in
    proportion to `vote_count`.
    """
    if reliability < 0.1:
        return None
    vote_multiplier = TARGET_RELIABILITY / (1 - TARGET_RELIABILITY) * (1 - reliability) / reliability
    return round_to_two_figures(vote_count * (vote_multiplier - 1))


def round_to_two_figures(count: float) -> int:
    """Return `count` rounded to two significant figures, and at least zero."""
    count_ceiling = ceil(count)
    return max(0, round(count_ceiling, 2 - len(str(count_ceiling))))
