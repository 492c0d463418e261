import csv
import math

import evalica
import numpy as np
import pytest

from ratings.maths.bradley_terry import fit as fitting
from ratings.maths.bradley_terry.fit import fit_bradley_terry
from ratings.maths.pair_counts import aggregate_pairs
from tests.benchmarks.coverage import COVERAGE_TARGETS, measure_coverage
from tests.benchmarks.fit import generate_votes


@pytest.fixture(params=["dense", "sparse"])
def hessian_solver(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(fitting, "MAX_DENSE_ITEMS", 0)


def build_pairs(items, matches):
    table = np.array(matches, dtype=float).reshape(-1, 3)
    return aggregate_pairs(items, table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2])


def test_pair_counts_ignore_which_side_an_item_was_on():
    pairs = build_pairs(4, [(2, 0, 1), (0, 2, 1), (2, 0, 0), (3, 1, 0.5)])
    assert [column.tolist() for column in pairs[1:]] == [[0, 1], [2, 3], [3, 1], [2, 0.5], [0, 1]]
    wins, games = pairs.build_head_to_head_tables(np.array([2, 0]))
    assert wins.tolist() == [[0, 1], [2, 0]]
    assert games.tolist() == [[0, 3], [3, 0]]


def test_three_wins_and_one_loss_give_strength_difference_of_log_three(hessian_solver):
    result = fit_bradley_terry(build_pairs(2, [(0, 1, 1)] * 3 + [(0, 1, 0)]), prior_sd=1000)
    assert result.strength == pytest.approx([math.log(3) / 2, -math.log(3) / 2], abs=1e-5)


def test_strengths_with_flat_prior_equal_those_of_evalica_library(hessian_solver):
    left, right, score = generate_votes(40, 4000)
    winners = [evalica.Winner.X if won else evalica.Winner.Y for won in score]
    oracle = np.log(
        evalica.bradley_terry(left, right, winners, tolerance=1e-10, limit=5000).scores.sort_index()
    )
    actual = fit_bradley_terry(aggregate_pairs(40, left, right, score), prior_sd=1000).strength
    assert actual == pytest.approx((oracle - oracle.mean()).to_numpy(), abs=1e-4)


def test_strengths_with_flat_prior_match_published_llmfao_scores(shared_data, hessian_solver):
    def read_rows(name):
        return list(csv.DictReader((shared_data / "votes" / name).read_text().splitlines()))

    published = [row for row in read_rows("llmfao-published.csv") if row["algorithm"] == "bradley_terry"]
    index_by_name = {row["item"]: index for index, row in enumerate(published)}
    scores = {"left": 1, "tie": 0.5, "right": 0}
    matches = [
        (index_by_name[row["left"]], index_by_name[row["right"]], scores[row["winner"]])
        for row in read_rows("llmfao.csv")
    ]
    expected = np.log([float(row["score"]) for row in published])
    actual = fit_bradley_terry(build_pairs(len(index_by_name), matches), prior_sd=1000).strength
    assert np.abs(actual - (expected - expected.mean())).max() * 400 / math.log(10) < 0.1


def test_fit_is_independent_of_match_order_and_sides():
    left, right, score = generate_votes(20, 300)
    backwards = fit_bradley_terry(aggregate_pairs(20, right[::-1], left[::-1], 1 - score[::-1]))
    assert (
        fit_bradley_terry(aggregate_pairs(20, left, right, score)).strength.tolist()
        == backwards.strength.tolist()
    )


@pytest.mark.parametrize("spread", [None, 1000])
def test_strengths_are_ordered_with_finite_margins_when_stronger_item_always_wins(hessian_solver, spread):
    result = fit_bradley_terry(
        build_pairs(12, [(i, j, 1) for j in range(12) for i in range(j)] * 50), prior_sd=spread
    )
    assert np.all(np.diff(result.strength) < 0)
    assert np.all(np.isfinite(result.margin))


def test_disconnected_match_graph_components_get_distinct_labels_and_zero_mean_strength(hessian_solver):
    result = fit_bradley_terry(build_pairs(5, [(0, 1, 1), (0, 1, 1), (3, 2, 1)]))
    assert result.components.tolist() == [0, 0, 1, 1, 2]
    assert np.bincount(result.components, result.strength) == pytest.approx([0, 0, 0])
    assert result.margin.argmax() == 4


@pytest.mark.parametrize("items", [1, 2, 600])
def test_strengths_are_zero_without_votes(items):
    result = fit_bradley_terry(build_pairs(items, []))
    assert not result.strength.any()
    assert np.all(np.isfinite(result.margin))


def test_sparse_bradley_terry_solver_approximates_dense_solver_strengths_and_margins(monkeypatch):
    pairs = aggregate_pairs(300, *generate_votes(300, 3000))
    exact = fit_bradley_terry(pairs)
    monkeypatch.setattr(fitting, "MAX_DENSE_ITEMS", 0)
    approximate = fit_bradley_terry(pairs)
    assert approximate.covariance is None
    assert approximate.strength == pytest.approx(exact.strength, abs=0.01)
    assert approximate.margin == pytest.approx(exact.margin, rel=0.02)
    assert approximate.prior_sd == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("mode", COVERAGE_TARGETS)
@pytest.mark.parametrize("spread", [0.5, 2])
def test_confidence_intervals_contain_true_strengths_and_ranks(mode, spread):
    low, high = COVERAGE_TARGETS[mode]
    strengths, ranks = measure_coverage(mode=mode, spread=spread, votes=500, runs=12)
    assert low <= strengths <= high
    assert ranks >= 0.88


@pytest.mark.parametrize("mode", COVERAGE_TARGETS)
@pytest.mark.parametrize("votes", [50, 100])
def test_confidence_intervals_contain_true_strengths_with_up_to_one_vote_per_item(
    hessian_solver, mode, votes
):
    strengths, _ranks = measure_coverage(mode=mode, spread=2, votes=votes, runs=15)
    assert 0.91 <= strengths <= 0.98


@pytest.mark.parametrize("spread", [0.5, 1, 2])
def test_estimated_prior_sd_is_close_to_true_sd_with_one_vote_per_item_on_large_board(spread):
    rng = np.random.default_rng(0)
    truth = rng.normal(0, spread, 20_000)
    left = rng.integers(20_000, size=20_000)
    right = (left + rng.integers(1, 20_000, size=20_000)) % 20_000
    result = fit_bradley_terry(
        aggregate_pairs(20_000, left, right, 1.0 * (rng.logistic(size=20_000) < truth[left] - truth[right]))
    )
    assert result.prior_sd == pytest.approx(spread, rel=0.15)
    assert 0.91 <= np.mean(np.abs(truth - result.strength) <= result.margin) <= 0.98
