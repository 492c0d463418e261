"""Estimation of the probability that a voter chooses at random rather than by consistent preferences.

A voter's preferences are the consensus strengths times a scale, plus a normal offset for each item. Each of
VOTER_TYPES is scored by its sequential predictive likelihood, updating the offsets after every choice.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ratings.maths.belief import PROBIT_FACTOR
from ratings.maths.bradley_terry.votes import index_unique_values
from ratings.maths.pair_counts import Floats, Integers

Float32s = NDArray[np.floating]  # in single precision

# Each row is (scale of the consensus strengths, standard deviation of the item offsets in log-odds).
VOTER_TYPES = np.array(
    [
        *[(0.5, 0.3), (1, 0), (2, 0)],  # the consensus, weakly or strongly
        *[(1, 1), (1, 2), (3, 3)],  # the consensus, with individual offsets
        (0, 3),  # individual offsets only
        *[(-1, 1), (-2, 3)],  # opposed to the consensus
    ],
    dtype=np.float32,
)
TYPE_SCALES, TYPE_OFFSET_SDS = VOTER_TYPES.T

MAX_CHOICES_PER_VOTER = 400  # more would not change the classification
CHUNK_SIZE = 50_000  # choices processed at once
# If the data cannot separate random from consistent voters, their share is unidentified and needs a cap.
MAX_RANDOM_VOTER_SHARE = 0.2


def compute_log_likelihood_ratios(
    voter: Integers, chosen: Integers, rejected: Integers, mean: Floats, variance: Floats, voter_count: int
) -> Floats:
    """Return, for each voter and voter type, the log-likelihood ratio of their choices against random choice.

    `chosen` and `rejected` index `mean` and `variance`, which hold the other voters' estimate of an item's
    strength. `mean` and `variance` have one element for each (voter, item) combination, sorted by voter.
    """
    order = np.argsort(voter, kind="stable")
    choice_counts = np.bincount(voter, minlength=voter_count)
    choice_index = np.arange(len(order)) - np.repeat(choice_counts.cumsum() - choice_counts, choice_counts)
    # Subsample a long history evenly, so that its end counts as much as its start.
    choice_index, remainder = np.divmod(
        choice_index, np.repeat(choice_counts // MAX_CHOICES_PER_VOTER + 1, choice_counts)
    )
    order, choice_index = order[remainder == 0], choice_index[remainder == 0]

    log_ratios = np.zeros((voter_count, len(VOTER_TYPES)))
    voter_starts = np.flatnonzero(choice_index == 0)
    chunk_starts = voter_starts[np.flatnonzero(np.diff(voter_starts // CHUNK_SIZE, prepend=-1))]
    for start, end in zip(chunk_starts, [*chunk_starts[1:], len(order)], strict=False):
        chunk, choice_indexes = order[start:end], choice_index[start:end]
        voter_item_indexes = np.array([chosen[chunk], rejected[chunk]])
        consensus_strength, choice_variance = (
            mean[voter_item_indexes].astype(np.float32),
            variance[voter_item_indexes].astype(np.float32),
        )
        gap, gap_variances = (
            TYPE_SCALES[:, None] * (consensus_strength[0] - consensus_strength[1]),
            TYPE_SCALES[:, None] ** 2 * choice_variance.sum(axis=0),
        )
        probabilities, _slopes = _compute_choice_probability(
            gap, gap_variances + 2 * TYPE_OFFSET_SDS[:, None] ** 2
        )
        # `probabilities` is final unless the voter saw either item in another choice, which is rare on a
        # large board.
        voter_item_slice = slice(voter_item_indexes.min(), voter_item_indexes.max() + 1)
        voter_item_indexes -= voter_item_slice.start
        dependent_choices = np.flatnonzero(
            (np.bincount(voter_item_indexes.ravel())[voter_item_indexes] > 1).any(axis=0)
        )
        dependent_voter_items, index = index_unique_values(voter_item_indexes[:, dependent_choices].ravel())
        probabilities[:, dependent_choices] = _predict_choices(
            index.reshape(2, -1),
            choice_indexes[dependent_choices],
            mean[voter_item_slice][dependent_voter_items],
            variance[voter_item_slice][dependent_voter_items],
        ).T
        first_choice_indexes = np.flatnonzero(choice_indexes == 0)
        log_ratios[voter[chunk[first_choice_indexes]]] = np.add.reduceat(
            np.log(2 * probabilities), first_choice_indexes, axis=1
        ).T
    return log_ratios


def _compute_choice_probability(gap: Float32s, choice_variance: Float32s) -> tuple[Float32s, Float32s]:
    """Return the probability of a choice, and the logistic curve's slope after attenuation by uncertainty.

    `gap` and `choice_variance` are the mean and variance of the chosen item's strength minus the rejected
    item's.
    """
    slope = 1 / np.sqrt(1 + PROBIT_FACTOR * choice_variance)
    return 0.5 + 0.49 * np.tanh(0.5 * slope * gap), slope  # with a 1% lapse rate


def _predict_choices(
    voter_item_indexes: Integers,
    choice_indexes: Integers,
    consensus_strength: Floats,
    choice_variance: Floats,
) -> Float32s:
    """Return each choice's predictive probability under each voter type, by assumed-density filtering.

    All voters' first choices are processed at once, then all their second, and so on.
    """
    mean = consensus_strength.astype(np.float32)[:, None] * TYPE_SCALES
    variance = choice_variance.astype(np.float32)[:, None] * TYPE_SCALES**2 + TYPE_OFFSET_SDS**2
    probabilities = np.empty((len(choice_indexes), len(VOTER_TYPES)), dtype=np.float32)
    order, choice_counts = (
        np.argsort(choice_indexes.astype(np.int16), kind="stable"),
        np.bincount(choice_indexes),
    )
    for batch in np.split(order, choice_counts[choice_counts > 0].cumsum()[:-1]):
        chosen, rejected = voter_item_indexes[:, batch]
        chosen_mean, rejected_mean = mean.take(chosen, axis=0), mean.take(rejected, axis=0)
        chosen_variance, rejected_variance = variance.take(chosen, axis=0), variance.take(rejected, axis=0)
        probability, slope = _compute_choice_probability(
            chosen_mean - rejected_mean, chosen_variance + rejected_variance
        )
        probabilities[batch] = probability
        gradient = slope * (1 - probability)
        information = gradient * slope * probability
        mean[chosen], mean[rejected] = (
            chosen_mean + chosen_variance * gradient,
            rejected_mean - rejected_variance * gradient,
        )
        variance[chosen] = chosen_variance * (1 - chosen_variance * information)
        variance[rejected] = rejected_variance * (1 - rejected_variance * information)
    return probabilities


def classify_voters(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Return each voter's probability of voting at random, and of each of VOTER_TYPES if they do not.

    The fraction of the board's voters in each type is estimated by expectation-maximisation.
    """
    likelihood = softmax(np.column_stack([np.zeros(len(log_ratios)), log_ratios]), axis=1)
    type_fractions = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    # A Dirichlet prior, in voters, so that no type's share reaches zero, least of all the random type's.
    pseudo_counts = np.array([1.2, *[0.2] * len(VOTER_TYPES)])
    for _ in range(50):
        type_counts = type_fractions * (1 / (likelihood @ type_fractions) @ likelihood) + pseudo_counts
        random_fraction = min(type_counts[0] / type_counts.sum(), MAX_RANDOM_VOTER_SHARE)
        type_fractions = np.array(
            [random_fraction, *(1 - random_fraction) * type_counts[1:] / type_counts[1:].sum()]
        )
    return likelihood[:, 0] * type_fractions[0] / (likelihood @ type_fractions), softmax(
        log_ratios + np.log(type_fractions[1:]), axis=1
    )
