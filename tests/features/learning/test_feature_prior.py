"""Tests of the Bradley-Terry fit with a feature prior, and of pair planning, on simulated votes."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import spearmanr

from ratings.maths.bradley_terry.content_features import ModelEmbeddings, build_features
from ratings.maths.bradley_terry.feature_prior import fit_with_feature_prior
from ratings.maths.bradley_terry.fit import Z_95
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes
from ratings.maths.pair_counts import aggregate_pairs
from ratings.maths.pairing import planning

ITEM_COUNT = 600
ALL_ITEM_INDEXES = np.arange(ITEM_COUNT)


def simulate_items(seed, explained_variance=0.7, item_count=ITEM_COUNT):
    """Return features, true strengths and the random generator. The strengths have standard deviation 1.5,
    and the features explain the fraction `explained_variance` of their variance.
    """
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((item_count, 8))
    content_score = vectors @ rng.standard_normal(8)
    true_strengths = 1.5 * (
        explained_variance**0.5 * content_score / content_score.std()
        + (1 - explained_variance) ** 0.5 * rng.standard_normal(item_count)
    )
    return (
        build_features(item_count, [ModelEmbeddings(np.arange(item_count), vectors)]),
        true_strengths - true_strengths.mean(),
        rng,
    )


def simulate_votes(true_strengths, vote_count, rng):
    left = rng.integers(len(true_strengths), size=vote_count)
    right = (left + rng.integers(1, len(true_strengths), size=vote_count)) % len(true_strengths)
    return Votes(
        np.full(vote_count, NO_GROUP),
        left,
        right,
        1.0 * (rng.random(vote_count) < expit(true_strengths[left] - true_strengths[right])),
    )


def fit_votes(votes, features):
    return fit_with_feature_prior(aggregate_pairs(len(features.values), *votes[1:]), features)


def test_feature_prior_ranks_unvoted_items_with_calibrated_confidence_intervals():
    covered, predicted = [], []
    for seed in range(8):
        features, true_strengths, rng = simulate_items(seed)
        votes = simulate_votes(true_strengths, ITEM_COUNT // 2, rng)
        table = build_results_table(votes, ITEM_COUNT, features=features)
        assert spearmanr(table.logit, true_strengths[table.item]).statistic > 0.75
        assert set(table.item[table.predicted]) == set(ALL_ITEM_INDEXES) - {*votes.left, *votes.right}
        assert table.unplayed_count == 0
        covered += list(abs(table.logit - true_strengths[table.item]) < Z_95 * table.se)
        predicted += list(table.predicted)
    assert 0.9 < np.mean(covered) < 0.98
    assert 0.9 < np.mean(np.array(covered)[predicted]) < 0.98


def test_uninformative_item_features_do_not_reduce_bradley_terry_fit_accuracy():
    features, true_strengths, rng = simulate_items(1, explained_variance=0)
    votes = simulate_votes(true_strengths, 3 * ITEM_COUNT, rng)
    feature_fit, plain_fit = fit_votes(votes, features), votes.fit_strengths(ITEM_COUNT)
    assert (
        np.corrcoef(feature_fit.strength, true_strengths)[0, 1]
        > np.corrcoef(plain_fit.strength, true_strengths)[0, 1] - 0.005
    )
    assert 0.9 < np.mean(abs(feature_fit.strength - true_strengths) < feature_fit.margin) < 0.98


def test_strongest_item_ranks_first_with_many_votes_although_its_features_predict_low_strength():
    features, true_strengths, rng = simulate_items(2, explained_variance=0.95, item_count=60)
    outlier_index = true_strengths.argmin()
    true_strengths[outlier_index] = true_strengths.max() + 1
    assert fit_votes(simulate_votes(true_strengths, 6000, rng), features).strength.argmax() == outlier_index


def test_item_without_features_or_votes_is_not_marked_predicted_and_has_larger_standard_error():
    features, true_strengths, rng = simulate_items(3)
    features.values[:50], features.has_features[:50] = 0, False
    votes = simulate_votes(true_strengths, ITEM_COUNT, rng)
    table = build_results_table(
        votes.select_rows((votes.left >= 100) & (votes.right >= 100)), ITEM_COUNT, features=features
    )
    without_features, without_votes = table.item < 50, (table.item >= 50) & (table.item < 100)
    assert not table.predicted[without_features].any()
    assert table.se[without_features].min() > 1.3 * table.se[without_votes].max()


def test_differing_voter_preferences_increase_prediction_variance():
    """No voter sees an item twice, so one voter's votes are correlated only through content preferences."""
    features, true_strengths, rng = simulate_items(4, item_count=3000)
    vote_columns = []
    for voter in range(4):
        voter_strengths = true_strengths + features.values @ rng.standard_normal(8) * 1.5
        left, right = rng.permutation(2000).reshape(2, -1)
        left_won = rng.random(1000) < expit(voter_strengths[left] - voter_strengths[right])
        vote_columns.append((np.full(1000, voter), left, right, 1.0 * left_won))
    votes = Votes(*map(np.concatenate, zip(*vote_columns, strict=True)))

    def compute_predicted_variance(voter):
        table = build_results_table(votes._replace(voter=voter), 3000, features=features)
        return np.mean(table.se[table.predicted] ** 2)

    ungrouped_variance = compute_predicted_variance(np.full(4000, NO_GROUP))
    assert compute_predicted_variance(votes.voter) > ungrouped_variance + 0.1
    assert compute_predicted_variance(rng.permutation(votes.voter)) < ungrouped_variance + 0.03


@pytest.mark.parametrize("vectors", [np.ones((5, 4)), np.eye(2)])
def test_build_features_returns_none_for_identical_or_too_few_embeddings(vectors):
    assert build_features(5, [ModelEmbeddings(np.arange(len(vectors)), vectors)]) is None


def test_incremental_posterior_update_approximates_full_refit_with_new_votes():
    features, true_strengths, rng = simulate_items(5)
    votes = simulate_votes(true_strengths, 260, rng)
    old_fit, new_fit = fit_votes(votes.select_rows(slice(200)), features), fit_votes(votes, features)
    posterior = planning.update_posterior(
        planning.LowRankPosterior.from_fit(old_fit), votes.select_rows(slice(200, None))
    )
    assert np.corrcoef(posterior.mean - old_fit.strength, new_fit.strength - old_fit.strength)[0, 1] > 0.85
    assert (posterior.variance < old_fit.variance).all()


def test_pair_plan_starts_with_dissimilar_items_and_prefers_likely_winners_in_top_mode():
    features, true_strengths, rng = simulate_items(6)
    votes = simulate_votes(true_strengths, 200, rng)
    no_votes = votes.select_rows(slice(0))

    def plan_from_votes(past_votes, top):
        posterior = planning.LowRankPosterior.from_fit(fit_votes(past_votes, features))
        return np.array(
            planning.plan_pairs(posterior, no_votes, active=ALL_ITEM_INDEXES, top=top, count=100, rng=rng)
        )

    def compute_mean_distance(left, right):
        return np.linalg.norm(features.values[left] - features.values[right], axis=1).mean()

    assert compute_mean_distance(*plan_from_votes(no_votes, None).T) > 1.3 * compute_mean_distance(
        votes.left, votes.right
    )
    planned_items, predicted = plan_from_votes(votes, 30).ravel(), fit_votes(votes, features).strength
    without_votes = planned_items[~np.isin(planned_items, [votes.left, votes.right])]
    assert len(without_votes) > 20
    assert np.median(predicted[without_votes]) > np.quantile(predicted, 0.85)


@pytest.mark.parametrize("top", [None, 1, 1000])
@pytest.mark.parametrize("items", [3, 2500])
def test_pair_plan_contains_only_active_items(items, top):
    features, true_strengths, rng = simulate_items(7, item_count=items)
    posterior, active = (
        planning.LowRankPosterior.from_fit(fit_votes(simulate_votes(true_strengths, 20, rng), features)),
        np.arange(1, items),
    )
    pairs = planning.plan_pairs(
        posterior, simulate_votes(true_strengths, 300, rng), active=active, top=top, count=20, rng=rng
    )
    assert pairs
    assert all(left != right and min(left, right) > 0 for left, right in pairs)
