"""Clustering of voters by their preferences.

Another cluster is accepted only if it improves the cross-validated likelihood of held-out voters, and only if
the clusters' strengths are not highly correlated: voters who differ only in consistency share one ranking.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, logsumexp, stdtrit

from ratings.maths.bradley_terry.votes import NO_GROUP, Mask, Votes
from ratings.maths.pair_counts import Floats, Integers
from ratings.maths.voter_quality.voter_mixture import ChoiceCounts

MAX_CLUSTERS = 4
MIN_CLUSTER_SIZE, MIN_CLUSTER_FRACTION = 3, 0.05
MAX_CORRELATION = 0.6  # between two clusters' strengths
# significance levels of the tests for another cluster
SECOND_CLUSTER_ALPHA, FURTHER_CLUSTER_ALPHA = 0.025, 0.001
MIN_DIVISIVE_GAP = 1.0  # in log-odds
FOLD_COUNT = 5
MIN_LOG_LOSS_GAIN = 0.003  # per choice; with very many voters even a negligible gain is significant
STRENGTH_SCALES = (0.5, 1, 2)  # a held-out voter may follow a ranking at any of these scales

# Model selection uses a sample of the voters: this many choices per item, within these bounds.
SAMPLED_CHOICES_PER_ITEM, SAMPLED_CHOICE_BOUNDS, MIN_SAMPLED_VOTERS = 30, (40_000, 200_000), 50
MIN_CHOICES_PER_VOTER = 3  # for a voter to be sampled; fewer show no preference
MIN_CHOICES_PER_ITEM = 5  # below this, no clustering is attempted


class VoterClusters(NamedTuple):
    """Each voter's cluster and each cluster's item strengths, with the largest cluster first."""

    cluster: Integers  # each voter's most likely cluster, or NO_GROUP if they made no choice
    strength: Floats  # one row per cluster, fitted to that cluster's votes

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.cluster[self.cluster != NO_GROUP], minlength=len(self.strength))


class ClusterHighlights(NamedTuple):
    """The items that voter clusters favour, disagree on and agree on, as strength matrix column indexes."""

    rank: Integers  # by cluster and item
    favourites: list[Integers]  # each cluster's strongest items
    dividing: Integers  # above average in one cluster and below it in another, largest gap first
    shared: Integers  # above average in every cluster


def find_highlights(strength: Floats, size: int) -> ClusterHighlights:
    """Return each cluster's favourite items, the most divisive items, and the items that all clusters like.

    Each list has at most `size` items. `strength` has one row per voter cluster and one column per item.
    """
    strength = strength - strength.mean(axis=1, keepdims=True)
    rank = np.array([np.searchsorted(np.sort(keys), keys) + 1 for keys in -strength.round(7)])
    min_strength, max_strength = strength.min(axis=0), strength.max(axis=0)

    def select_largest(values: Floats, mask: Mask) -> Integers:
        order = np.argsort(-values, kind="stable")
        return order[mask[order]][:size]

    return ClusterHighlights(
        rank=rank,
        favourites=[select_largest(cluster_strength, cluster_strength > 0) for cluster_strength in strength],
        dividing=select_largest(
            max_strength - min_strength,
            (min_strength < 0) & (max_strength > 0) & (max_strength - min_strength >= MIN_DIVISIVE_GAP),
        ),
        shared=select_largest(min_strength, min_strength > 0),
    )


def find_voter_clusters(votes: Votes, *, voter_count: int, item_count: int) -> VoterClusters | None:
    """Return clusters of voters with different preferences. The result is deterministic.

    Return None if there are too few votes, or if a single ranking explains them as well.
    """
    rng = np.random.default_rng(0)
    decisive_votes = votes.select_rows((votes.voter != NO_GROUP) & (votes.score != 0.5))
    choice_counts = np.bincount(decisive_votes.voter, minlength=voter_count)
    shuffled_voters = rng.permutation(np.flatnonzero(choice_counts >= MIN_CHOICES_PER_VOTER))
    last_index = np.searchsorted(
        choice_counts[shuffled_voters].cumsum(),
        np.clip(SAMPLED_CHOICES_PER_ITEM * item_count, *SAMPLED_CHOICE_BOUNDS),
    )
    sampled_voters = shuffled_voters[: max(MIN_SAMPLED_VOTERS, last_index + 1)]
    if (
        item_count < 2
        or len(sampled_voters) < 2 * MIN_CLUSTER_SIZE
        or choice_counts[sampled_voters].sum() < MIN_CHOICES_PER_ITEM * item_count
    ):
        return None
    mixture = _select_mixture(
        ChoiceCounts(decisive_votes.select_rows(np.isin(decisive_votes.voter, sampled_voters)), item_count),
        rng,
    )
    if mixture is None:
        return None

    strength, mixing_weights = mixture
    signs = 2 * decisive_votes.score - 1
    log_joint = [
        np.log(mixing_weight)
        + np.bincount(
            decisive_votes.voter,
            log_expit(
                signs * (cluster_strength[decisive_votes.left] - cluster_strength[decisive_votes.right])
            ),
            voter_count,
        )
        for cluster_strength, mixing_weight in zip(strength, mixing_weights, strict=True)
    ]
    assigned_cluster = np.argmax(log_joint, axis=0)
    clusters_by_size = np.argsort(
        -np.bincount(assigned_cluster[choice_counts > 0], minlength=len(mixing_weights)), kind="stable"
    )
    cluster = np.where(choice_counts > 0, clusters_by_size.argsort()[assigned_cluster], NO_GROUP)
    vote_cluster = np.append(cluster, NO_GROUP)[votes.voter]
    return VoterClusters(
        cluster,
        np.array(
            [
                votes.select_rows(vote_cluster == index).fit_strengths(item_count).strength
                for index in range(len(mixing_weights))
            ]
        ),
    )


def _select_mixture(choices: ChoiceCounts, rng: np.random.Generator) -> tuple[Floats, Floats] | None:
    """Return the item strengths and mixing weights of the accepted mixture with the most clusters.

    Return None if cross-validation supports only one cluster.
    """
    training_mask = (rng.permutation(choices.voter_count) % FOLD_COUNT)[:, None] != np.arange(FOLD_COUNT)

    def compute_held_out_likelihood(cluster_count: int) -> Floats:
        mixtures = choices.fit_mixtures(cluster_count, training_mask, rng)
        return np.asarray(
            logsumexp(
                [choices.compute_log_joint(mixtures, scale)[~training_mask] for scale in STRENGTH_SCALES],
                axis=(0, 2),
            )
        )

    selected_mixture, previous_likelihood = None, compute_held_out_likelihood(1)
    for cluster_count in range(2, MAX_CLUSTERS + 1):
        likelihood = compute_held_out_likelihood(cluster_count)
        log_likelihood_gains, alpha = (
            likelihood - previous_likelihood,
            SECOND_CLUSTER_ALPHA if cluster_count == 2 else FURTHER_CLUSTER_ALPHA,
        )
        critical_gain = (
            -stdtrit(len(log_likelihood_gains) - 1, alpha)
            * log_likelihood_gains.std(ddof=1)
            * np.sqrt(len(log_likelihood_gains))
        )
        if log_likelihood_gains.sum() <= max(critical_gain, MIN_LOG_LOSS_GAIN * choices.counts.sum()):
            break
        mixtures = choices.fit_mixtures(cluster_count, np.ones_like(training_mask), rng)
        log_joint = choices.compute_log_joint(mixtures)
        best_restart = logsumexp(log_joint, axis=2).sum(axis=0).argmax()
        strength, member_counts = (
            mixtures.strength[:, best_restart].T,
            np.bincount(log_joint[:, best_restart].argmax(axis=1), minlength=cluster_count + 1),
        )
        is_large_enough = member_counts[1:].min() >= max(
            MIN_CLUSTER_SIZE, MIN_CLUSTER_FRACTION * choices.voter_count
        )
        if is_large_enough and np.triu(np.corrcoef(strength), 1).max() < MAX_CORRELATION:
            selected_mixture = strength, mixtures.shares[best_restart, 1:]
        previous_likelihood = likelihood
    return selected_mixture
