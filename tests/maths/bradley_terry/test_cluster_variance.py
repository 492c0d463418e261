import numpy as np
import pytest

from ratings.maths.bradley_terry import fit as fitting
from ratings.maths.bradley_terry.cluster_variance import estimate_cluster_variance
from ratings.maths.pair_counts import aggregate_pairs
from tests.benchmarks.coverage import measure_club_coverage, simulate_club_games


def build_clustered_pairs(**design):
    truth, votes = simulate_club_games(**design)
    return aggregate_pairs(len(truth), votes.left, votes.right, votes.score)


@pytest.mark.parametrize("size", [5, 10, 50])
def test_confidence_intervals_contain_true_strengths_when_item_clusters_are_weakly_connected(size):
    assert 0.91 <= measure_club_coverage(size=size, away=0.002) <= 0.98


def test_sparse_variance_plus_cluster_variance_matches_dense_variance(monkeypatch):
    pairs = build_clustered_pairs(size=10, away=0.002, items=600)
    sparse_fit = fitting.fit_bradley_terry(pairs, prior_sd=1)
    monkeypatch.setattr(fitting, "MAX_DENSE_ITEMS", 600)
    exact = fitting.fit_bradley_terry(pairs, prior_sd=1).variance
    assert np.median(sparse_fit.variance / exact) < 0.5
    assert np.sqrt(sparse_fit.variance + estimate_cluster_variance(sparse_fit, pairs)) == pytest.approx(
        np.sqrt(exact), rel=0.25
    )


def test_cluster_variance_is_zero_when_pairing_is_uniform():
    pairs = build_clustered_pairs(size=10, away=1)
    assert not estimate_cluster_variance(fitting.fit_bradley_terry(pairs), pairs).any()
