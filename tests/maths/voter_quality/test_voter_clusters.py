import numpy as np
import pytest

from ratings.maths.bradley_terry.votes import NO_GROUP
from ratings.maths.voter_quality.voter_clusters import find_highlights, find_voter_clusters
from tests.benchmarks.camps import (
    EXPECTS_CLUSTERS,
    find_clusters_in_uniform_crowd,
    find_study_clusters,
    measure_cluster_recovery,
)
from tests.benchmarks.intervals import draw_votes
from tests.benchmarks.studies import load_study


@pytest.mark.parametrize(("name", "divided"), EXPECTS_CLUSTERS.items())
def test_voter_clusters_are_found_only_in_real_studies_with_divided_opinions(shared_data, name, divided):
    assert (find_study_clusters(load_study(name, shared_data)) is not None) == divided


def test_homogeneous_voters_rarely_form_clusters():
    assert sum(find_clusters_in_uniform_crowd(seed) is not None for seed in range(40)) <= 2


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.2), (0.4, 0.35, 0.25)])
def test_voter_clustering_assigns_95_percent_of_simulated_voters_to_true_cluster(shares):
    assert measure_cluster_recovery(shares, seed=1) >= 0.95


def test_voter_clustering_assigns_95_percent_of_voters_to_true_cluster_with_600_items():
    assert measure_cluster_recovery((0.6, 0.4), seed=1, items=600, voters=200, votes_per_voter=60) >= 0.95


def test_voter_clusters_are_sorted_by_size_and_voter_with_only_draws_is_unassigned():
    strengths = np.outer([1] * 10 + [-1] * 21, np.linspace(-2, 2, 10))
    votes = draw_votes(strengths, 30, np.random.default_rng(0))
    votes.score[votes.voter == 30] = 0.5
    result = find_voter_clusters(votes, voter_count=31, item_count=10)
    assert result.cluster.tolist() == [1] * 10 + [0] * 20 + [NO_GROUP]
    assert result.sizes.tolist() == [20, 10]
    assert result.strength[0, 0] > 1 > -1 > result.strength[1, 0]


def test_find_highlights_returns_top_items_per_voter_cluster_and_disputed_and_commonly_liked_items():
    result = find_highlights(np.array([[2, 1, 0.2, -1.2, -2], [-2, 1.5, -0.2, 2, -1.3]]), 2)
    assert [items.tolist() for items in result.favourites] == [[0, 1], [3, 1]]
    assert result.dividing.tolist() == [0, 3]
    assert result.shared.tolist() == [1]
    assert result.rank.tolist() == [[1, 2, 3, 4, 5], [5, 2, 3, 1, 4]]
