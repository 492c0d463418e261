"""The Bradley-Terry results table for a set of votes, shared by the site and `facemash.notebook`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ratings.maths.bradley_terry import ranks
from ratings.maths.bradley_terry.cluster_variance import estimate_cluster_variance
from ratings.maths.bradley_terry.clustered_errors import add_clustered_errors
from ratings.maths.bradley_terry.content_features import Features
from ratings.maths.bradley_terry.covariate import CovariateEffect, fit_with_covariate
from ratings.maths.bradley_terry.feature_prior import fit_with_feature_prior
from ratings.maths.bradley_terry.fit import Z_95, Fit, fit_bradley_terry
from ratings.maths.bradley_terry.votes import NO_GROUP, Mask, Votes, compute_ratio
from ratings.maths.pair_counts import Floats, Integers, PairCounts, aggregate_pairs, iter_chunks


@dataclass(frozen=True)
class FittedTable:
    """Columns for the ranked items, best first, and summary statistics. An undefined statistic is NaN."""

    item: Integers
    rank: Integers
    logit: Floats
    se: Floats
    rank_best: Integers
    rank_worst: Integers
    chance_best: Floats
    chance_top: Floats  # probability of being among the `top` strongest items
    infit: Floats
    outfit: Floats
    predicted: Mask  # true for an item with no matches, whose strength is predicted from its features

    pairs: PairCounts
    vote_count: int
    voter_count: int
    has_single_voter: bool  # if true, the standard errors describe only that voter's preferences
    component_count: int  # connected components of the items that have played
    unplayed_count: int  # excludes predicted items
    reliability: float
    votes_needed: int | None
    voters_needed: int | None  # set only if more votes from the same voters cannot reach the target
    effect: CovariateEffect | None  # the effect of `advantage`, or None if no covariate was given

    def to_rating_scale(self, centre: float, scale: float) -> tuple[Floats, Floats, Floats]:
        """Return the strengths as ratings around `centre`, then the lower and upper 95% bounds."""
        points_per_logit = scale / np.log(10)
        rating, margin = centre + points_per_logit * self.logit, points_per_logit * Z_95 * self.se
        return rating, rating - margin, rating + margin


def build_results_table(
    votes: Votes,
    item_count: int,
    *,
    ranked_items: Integers | None = None,
    prior_sd: float | None = None,
    extra_groupings: Sequence[Integers] = (),
    advantage: Floats | None = None,
    features: Features | None = None,
    top: int = 1,
) -> FittedTable:
    """Fit Bradley-Terry strengths for `item_count` items, and return their ranks and statistics.

    The table lists all items, or those in `ranked_items`, which must not be empty. Standard errors are
    clustered by voter and by each of `extra_groupings`. `prior_sd` fixes the prior's standard deviation.
    `advantage` is the left item's covariate in each vote, whose effect is removed from the strengths. With
    `features`, the prior is learnt from the items' content.
    """
    ranked_items = np.arange(item_count) if ranked_items is None else ranked_items
    pairs = aggregate_pairs(item_count, votes.left, votes.right, votes.score)
    independent_fit = (
        fit_bradley_terry(pairs, prior_sd=prior_sd)
        if features is None
        else fit_with_feature_prior(pairs, features)
    )
    groupings, effect = [votes.voter, *extra_groupings], None
    if advantage is None:
        fit = add_clustered_errors(independent_fit, votes, groupings)
    else:
        independent_fit, fit, effect = fit_with_covariate(independent_fit, votes, advantage, groupings)
    if fit.covariance is None and features is None and len(pairs.games):
        cluster_variance = estimate_cluster_variance(independent_fit, pairs)
        independent_fit, fit = (
            replace(estimate, variance=estimate.variance + cluster_variance)
            for estimate in (independent_fit, fit)
        )

    order, rank = rank_strengths(fit.strength[ranked_items])
    listed_items = ranked_items[order]
    strength, variance = fit.strength[listed_items], fit.variance[listed_items]
    covariance = None if fit.covariance is None else fit.covariance[np.ix_(listed_items, listed_items)]
    rank_estimates = ranks.estimate_ranks(strength, variance, covariance, np.random.default_rng(0), top=top)
    infit, outfit = _compute_infit_and_outfit(pairs, fit.strength)

    excess_variance = variance - independent_fit.variance[listed_items]
    reliability = ranks.compute_reliability(strength, variance, excess_variance)
    voter_count = int(np.count_nonzero(np.bincount(votes.voter - NO_GROUP)[1:]))
    needs_more_voters = excess_variance.mean() > (1 - ranks.TARGET_RELIABILITY) * strength.var()
    has_played = np.bincount(fit.components)[fit.components[listed_items]] > 1
    is_predicted = ~has_played & (features is not None and features.has_features[listed_items])
    votes_needed = ranks.estimate_votes_needed(reliability, len(votes.score))
    if features is not None and votes_needed:
        votes_needed = max(votes_needed, _estimate_votes_needed_with_features(fit, votes, listed_items))
    return FittedTable(
        item=listed_items,
        rank=rank,
        logit=strength,
        se=np.sqrt(variance),
        rank_best=np.minimum(rank_estimates.best_rank, rank),
        rank_worst=np.maximum(rank_estimates.worst_rank, rank),
        chance_best=rank_estimates.chance_best,
        chance_top=rank_estimates.chance_top,
        infit=infit[listed_items],
        outfit=outfit[listed_items],
        predicted=is_predicted,
        pairs=pairs,
        vote_count=len(votes.score),
        voter_count=voter_count,
        has_single_voter=voter_count == 1 and NO_GROUP not in votes.voter,
        component_count=len(np.unique(fit.components[listed_items[has_played]])),
        unplayed_count=int((~has_played & ~is_predicted).sum()),
        reliability=reliability,
        votes_needed=votes_needed,
        voters_needed=ranks.estimate_votes_needed(reliability, voter_count) if needs_more_voters else None,
        effect=effect,
    )


def _estimate_votes_needed_with_features(fit: Fit, votes: Votes, listed_items: Integers) -> int:
    """Return the additional votes needed to reach the target reliability under a feature prior.

    Assumes that only an item's own votes reduce its remaining variance, because the information from the
    features does not grow in proportion to the votes.
    """
    variance = fit.variance[listed_items].mean()
    target_variance = (1 - ranks.TARGET_RELIABILITY) * (fit.strength[listed_items].var() + variance)
    information_per_vote = 2 * fit.compute_residuals(votes.left, votes.right, votes.score)[1].mean()
    return ranks.round_to_two_figures(
        len(listed_items) * (1 / target_variance - 1 / variance) / information_per_vote
    )


def rank_strengths(strength: Floats) -> tuple[Integers, Integers]:
    """Return the indexes that sort `strength` in descending order, and the rank at each sorted position.

    Strengths that are equal to 7 decimal places share a rank.
    """
    sort_keys = -strength.round(7)
    order = np.argsort(sort_keys, kind="stable")
    return order, np.searchsorted(sort_keys[order], sort_keys[order]) + 1


def _compute_infit_and_outfit(pairs: PairCounts, strength: Floats) -> tuple[Floats, Floats]:
    """Return each item's Rasch infit and outfit: its weighted and unweighted mean square residuals."""
    sums = np.zeros((4, len(strength)))
    for chunk in iter_chunks(len(pairs.games)):
        games, wins = pairs.games[chunk], pairs.wins[chunk]
        expected_score = 0.5 + 0.5 * np.tanh(0.5 * pairs.compute_gaps(strength, chunk))
        squared_residuals = (
            wins * (1 - expected_score) ** 2 + (games - wins) * expected_score**2 - pairs.draws[chunk] / 4
        )
        expected_variance = np.maximum(expected_score * (1 - expected_score), 1e-12)
        for total, values in zip(
            sums,
            (squared_residuals, games * expected_variance, squared_residuals / expected_variance, games),
            strict=True,
        ):
            np.add.at(total, pairs.first[chunk], values)
            np.add.at(total, pairs.second[chunk], values)
    return compute_ratio(sums[0], sums[1]), compute_ratio(sums[2], sums[3])
