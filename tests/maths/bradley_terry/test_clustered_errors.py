import numpy as np
import pytest

from ratings.maths.bradley_terry import clustered_errors
from ratings.maths.bradley_terry import fit as fitting
from ratings.maths.bradley_terry.clustered_errors import add_clustered_errors
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes
from tests.benchmarks.intervals import (
    compare_with_published,
    draw_votes,
    measure_split_half_disagreement,
    measure_voter_coverage,
)
from tests.benchmarks.studies import load_all_studies


@pytest.fixture(params=["dense", "sparse"])
def hessian_solver(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(fitting, "MAX_DENSE_ITEMS", 0)


def sample_heterogeneous_votes(voters, votes_per_voter, *, items=20, seed=0):
    rng = np.random.default_rng(seed)
    return draw_votes(rng.normal(0, 1, items) + rng.normal(0, 1.5, (voters, items)), votes_per_voter, rng)


def test_random_halves_of_real_studies_differ_significantly_for_about_five_percent_of_items(shared_data):
    # A study of a few items needs more splits for a steady figure, and its splits cost less.
    shares = [
        measure_split_half_disagreement(study, splits=40 if study.items < 20 else 4)
        for study in load_all_studies(shared_data)
    ]
    assert 0.03 <= np.mean(shares) <= 0.07
    assert max(shares) <= 0.12


@pytest.mark.parametrize(("voters", "taste"), [(5, 1), (30, 1), (30, 0)])
def test_voter_clustered_intervals_contain_population_strengths_at_nominal_rate(
    hessian_solver, voters, taste
):
    assert (
        0.91
        <= measure_voter_coverage(items=30, voters=voters, votes_per_voter=150, voter_sd=taste, runs=12)
        <= 0.98
    )


@pytest.mark.parametrize("voter", [np.full(600, NO_GROUP), np.zeros(600, int), np.arange(600)])
def test_clustering_by_voter_keeps_variance_unless_several_voters_have_repeat_votes(hessian_solver, voter):
    votes = sample_heterogeneous_votes(6, 100)._replace(voter=voter)
    table = build_results_table(votes, 20)
    assert table.se**2 == pytest.approx(votes.fit_strengths(20).variance[table.item])
    assert table.has_single_voter == (not voter.any())


def test_clustered_variance_sums_excess_variance_of_two_groupings(hessian_solver):
    votes = sample_heterogeneous_votes(10, 200)
    independent_fit = votes.fit_strengths(20)
    clustered_variance = add_clustered_errors(independent_fit, votes, [votes.voter]).variance
    assert np.mean(clustered_variance / independent_fit.variance) > 2
    table = build_results_table(
        votes._replace(voter=np.full(2000, NO_GROUP)), 20, extra_groupings=[votes.voter, 9 - votes.voter]
    )
    assert table.se**2 == pytest.approx((2 * clustered_variance - independent_fit.variance)[table.item])


def test_clustered_variance_is_independent_of_chunk_size_and_vote_order(hessian_solver, monkeypatch):
    votes = sample_heterogeneous_votes(100, 6)  # some meet an item twice, and some never do
    votes = votes._replace(voter=np.where(np.arange(600) % 7, votes.voter, NO_GROUP))
    independent_fit = votes.fit_strengths(20)
    expected_variance = add_clustered_errors(independent_fit, votes, [votes.voter]).variance
    assert expected_variance.mean() > 1.05 * independent_fit.variance.mean()
    monkeypatch.setattr(clustered_errors, "CHUNK_SIZE", 25)
    monkeypatch.setattr(clustered_errors, "_find_repeat_voter_votes", lambda votes, items: True)
    votes = votes.select_rows(np.random.default_rng(0).permutation(600))
    assert add_clustered_errors(independent_fit, votes, [votes.voter]).variance == pytest.approx(
        expected_variance
    )


def test_draw_between_equal_items_has_zero_residual():
    votes = Votes(np.arange(4), np.zeros(4, int), np.ones(4, int), np.array([1, 0, 0.5, 0.5]))
    table = build_results_table(votes, 2)
    assert [*table.infit, *table.outfit] == pytest.approx([0.5] * 4)


def test_probability_of_being_best_stays_uncertain_when_three_voters_split_two_to_one():
    voter = np.repeat([0, 1, 2], 200)
    votes = Votes(voter, np.zeros(600, int), np.ones(600, int), (voter < 2).astype(float))
    assert build_results_table(votes._replace(voter=np.arange(600)), 2).chance_best[0] > 0.99
    table = build_results_table(votes, 2)
    assert 0.5 < table.chance_best[0] < 0.85
    assert table.rank_worst.tolist() == [2, 2]


def test_ranking_reliability_is_higher_with_more_voters_for_same_vote_count():
    few, many = (
        build_results_table(sample_heterogeneous_votes(4, 1000), 20),
        build_results_table(sample_heterogeneous_votes(200, 20), 20),
    )
    assert few.reliability < 0.7 < 0.9 < many.reliability
    assert few.voters_needed > 10
    assert many.voters_needed is None


def test_sum_of_top_k_probabilities_predicts_number_of_true_top_k_items(hessian_solver):
    predicted, actual = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = rng.normal(0, 1, 60)
        table = build_results_table(draw_votes(np.tile(truth, (20, 1)), 20, rng), 60, top=15)
        predicted.append(table.chance_top[:15].sum())
        actual.append(np.isin(table.item[:15], np.argsort(-truth)[:15]).sum())
    assert np.mean(predicted) == pytest.approx(np.mean(actual), abs=0.7)


def test_strengths_with_flat_prior_match_published_study_results(shared_data):
    for actual, published in compare_with_published(shared_data).values():
        assert np.corrcoef(actual, published)[0, 1] >= 0.95
        assert np.median(np.abs(actual - published)) < 0.1
