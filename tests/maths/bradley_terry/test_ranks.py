import numpy as np
import pytest

from ratings.maths.bradley_terry.ranks import compute_reliability, estimate_ranks, estimate_votes_needed
from tests.benchmarks.simulation import Simulation


@pytest.mark.parametrize("covariance", [np.diag([0.5, 0.5, 0.5]), None])
def test_lead_of_one_standard_error_gives_84_percent_probability_of_being_best(covariance):
    estimates = estimate_ranks(np.array([1.0, 0, -20]), np.full(3, 0.5), covariance, np.random.default_rng(1))
    assert estimates.chance_best == pytest.approx([0.841, 0.159, 0], abs=0.02)
    assert estimates.best_rank.tolist() == [1, 1, 3]
    assert estimates.worst_rank.tolist() == [2, 2, 3]


def test_integrated_probability_of_being_best_matches_monte_carlo_estimate():
    rng = np.random.default_rng(0)
    strength, error = np.array([1, 0.98, 0.9, 0, -1, -3]), np.array([0.01, 0.03, 0.3, 1, 2, 2])
    sampled = np.bincount(rng.normal(strength, error, (200_000, 6)).argmax(axis=1)) / 200_000
    assert estimate_ranks(strength, error**2, None, rng).chance_best == pytest.approx(sampled, abs=0.005)


def test_correlated_strength_errors_do_not_reduce_probability_of_being_best():
    covariance = np.array([[1, 0.999], [0.999, 1]])
    assert (
        estimate_ranks(np.array([0.3, 0]), np.ones(2), covariance, np.random.default_rng(1)).chance_best[0]
        == 1
    )


@pytest.mark.parametrize(
    ("reliability", "votes", "expected"), [(0.5, 100, 800), (0.75, 617, 1200), (0.95, 100, 0), (0.0, 0, None)]
)
def test_estimate_votes_needed_follows_spearman_brown_formula(reliability, votes, expected):
    assert estimate_votes_needed(reliability, votes) == expected


def test_reliability_estimates_squared_correlation_with_truth_and_reaches_target_after_advised_votes():
    estimated, actual, final = [], [], []
    for seed in range(10):
        board = Simulation(seed=seed, spread=1, mode="random").run(600)
        fit = board.fit()
        estimated.append(compute_reliability(fit.strength, fit.variance))
        actual.append(np.corrcoef(fit.strength, board.true_strengths)[0, 1] ** 2)
        fit = board.run(600 + estimate_votes_needed(estimated[-1], 600)).fit()
        final.append(compute_reliability(fit.strength, fit.variance))
    assert np.mean(estimated) == pytest.approx(np.mean(actual), abs=0.04)
    assert np.mean(final) == pytest.approx(0.9, abs=0.02)
