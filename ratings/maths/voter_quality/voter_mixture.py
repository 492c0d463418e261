"""A mixture model, fitted by EM, in which each voter follows one of a few rankings or votes at random."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from ratings.maths.bradley_terry.votes import Mask, Votes, index_unique_values
from ratings.maths.pair_counts import Floats

EM_ITERATIONS = 40
PRIOR_VARIANCE = 2.0  # of a cluster's strengths


class Mixtures(NamedTuple):
    """The parameters of several random restarts of the voter mixture model, fitted in parallel."""

    strength: Floats  # by item, restart and cluster
    shares: Floats  # by restart and cluster, with the random voters' component first


class ChoiceCounts:
    """A sparse matrix of how often each voter chose the winner of each (winner, loser) pair of items."""

    def __init__(self, votes: Votes, item_count: int) -> None:
        left_won = votes.score == 1
        pair_keys, pair_indexes = index_unique_values(
            np.where(left_won, votes.left * item_count + votes.right, votes.right * item_count + votes.left)
        )
        self.counts = csr_array(
            (np.ones(len(pair_indexes), np.float32), (index_unique_values(votes.voter)[1], pair_indexes))
        )
        matrix_coordinates = (
            np.tile(np.arange(len(pair_keys)), 2),
            np.concatenate(np.divmod(pair_keys, item_count)),
        )
        self.gap_matrix = csr_array(
            (np.repeat(np.array([1, -1], np.float32), len(pair_keys)), matrix_coordinates),
            shape=(len(pair_keys), item_count),
        )
        self.item_count, self.voter_count = item_count, self.counts.shape[0]

    def _compute_probabilities(self, strength: Floats) -> Floats:
        """Return each pair's outcome probability for each restart and cluster, with a 1% lapse rate."""
        return np.asarray(
            0.5 + 0.49 * np.tanh(0.5 * (self.gap_matrix @ strength.reshape(self.item_count, -1)))
        )

    def _compute_log_joint(self, probabilities: Floats, mixing_weights: Floats) -> Floats:
        """Return log(cluster share * likelihood ratio against chance), by voter, restart and cluster."""
        log_joint = np.zeros((self.voter_count, *mixing_weights.shape))
        log_joint[..., 1:] = (self.counts @ np.log(2 * probabilities)).reshape(
            self.voter_count, len(mixing_weights), -1
        )
        return log_joint + np.log(mixing_weights)

    def compute_log_joint(self, mixtures: Mixtures, scale: float = 1) -> Floats:
        return self._compute_log_joint(
            self._compute_probabilities(scale * mixtures.strength), mixtures.shares
        )

    def fit_mixtures(self, cluster_count: int, training_mask: Mask, rng: np.random.Generator) -> Mixtures:
        """Return mixtures of `cluster_count` clusters fitted by EM, one per column of `training_mask`.

        Each mixture starts from random strengths, and is fitted to the voters that its column marks.
        """
        strength: NDArray[Any] = rng.normal(
            0, 0.5, (self.item_count, training_mask.shape[1], cluster_count)
        ).astype(np.float32)
        # Clusters that start opposed seldom converge to the same ranking.
        strength -= strength.mean(axis=2, keepdims=True)
        mixing_weights = np.full((training_mask.shape[1], cluster_count + 1), 1 / (cluster_count + 1))
        counts_by_pair, signed_incidence, incidence = self.counts.T, self.gap_matrix.T, abs(self.gap_matrix.T)
        for _ in range(EM_ITERATIONS if cluster_count > 1 else EM_ITERATIONS // 2):
            probabilities = self._compute_probabilities(strength)
            responsibilities = (
                softmax(self._compute_log_joint(probabilities, mixing_weights), axis=2)
                * training_mask[..., None]
            )
            member_counts = responsibilities.sum(axis=0) + 0.5
            mixing_weights = member_counts / member_counts.sum(axis=1, keepdims=True)
            # A damped Newton step for each item by itself.
            residuals = (
                counts_by_pair @ responsibilities[..., 1:].reshape(self.voter_count, -1).astype(np.float32)
            ) * (1 - probabilities)
            gradient = (signed_incidence @ residuals).reshape(strength.shape) - strength / PRIOR_VARIANCE
            hessian_diagonal = (incidence @ (residuals * probabilities)).reshape(
                strength.shape
            ) + 1 / PRIOR_VARIANCE
            strength += 0.7 * (gradient / hessian_diagonal).clip(-1, 1)
        return Mixtures(strength, mixing_weights)
