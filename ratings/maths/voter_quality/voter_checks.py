"""Statistical tests for voters who choose at random, favour one side, or promote one item.

Disagreement with the other voters is not flagged by itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, expit, logit

from ratings.maths.belief import PROBIT_FACTOR
from ratings.maths.bradley_terry.votes import NO_GROUP, GroupItemIndex, Mask, Votes, compute_ratio
from ratings.maths.pair_counts import Floats, Integers
from ratings.maths.voter_quality import random_voters

RANDOM_FLAG_MIN_CHOICES = 10  # minimum before a voter can be flagged as random
RANDOM_PROBABILITY_THRESHOLD = 0.5
SIDE_BIAS_MIN_FRACTION = 0.85
PROMOTION_MIN_WIN_RATE, PROMOTION_MIN_EXCESS_WIN_RATE = (
    0.8,
    0.2,
)  # the item's win rate, and its excess over the expected rate
SIDE_BIAS_ALPHA, PROMOTION_ALPHA = 0.001, 0.01  # each test's false positive rate
REFIT_MIN_FLAGGED_FRACTION = 0.03  # flagged share of the votes below which a refit would change little


@dataclass(frozen=True)
class VoterChecks:
    """Per-voter statistics and flags, as arrays indexed by voter. An undefined statistic is NaN."""

    choices: Floats  # votes that were not draws
    left_share: Floats
    agreement: Floats  # fraction of choices that went to the item which other voters rank higher
    expected_agreement: Floats  # `agreement` of a typical voter who was shown the same pairs
    infit: Floats  # squared residuals under the other voters' estimates, relative to a typical voter's
    random: Mask
    one_sided: Mask
    pushed: Integers  # index of the item that the voter promotes, or -1
    pushed_wins: Integers
    pushed_games: Integers

    @property
    def flagged(self) -> Mask:
        return self.random | self.one_sided | (self.pushed >= 0)


class _LeaveOneOutEstimates(NamedTuple):
    """For each (voter, item) combination, the item's strength estimated from all other voters."""

    strength: Floats
    variance: Floats
    has_enough_data: Mask  # the other voters' information on the item outweighs this voter's


def check_voters(
    votes: Votes, *, voter_count: int, item_count: int, trusted: Mask | None = None
) -> VoterChecks:
    """Return each voter's statistics and flags for random voting, side bias and promoting an item.

    The reference is a Bradley-Terry fit to the other `trusted` voters and the matches that have no voter.
    Random voters add noise to that fit, so it is repeated without the flagged voters if they cast more than
    REFIT_MIN_FLAGGED_FRACTION of the votes.
    """
    trusted = np.ones(voter_count, dtype=bool) if trusted is None else trusted
    # Matches without a voter are those of one more voter, who is always trusted and never reported.
    votes = votes._replace(voter=np.where(votes.voter == NO_GROUP, voter_count, votes.voter))
    voter_items = GroupItemIndex.from_votes(votes.voter, votes, item_count)
    is_choice = (votes.voter < voter_count) & (votes.score != 0.5)
    choices, choice_voter_items = (
        votes.select_rows(is_choice),
        voter_items._replace(left=voter_items.left[is_choice], right=voter_items.right[is_choice]),
    )

    def check_against_reference(reference_voters: Mask) -> VoterChecks:
        return _check_choices(
            choices,
            choice_voter_items,
            _estimate_leave_one_out(votes, voter_items, np.append(reference_voters, True), item_count),
            voter_count,
        )

    first_pass_result = check_against_reference(trusted)
    if first_pass_result.choices[
        first_pass_result.flagged & trusted
    ].sum() <= REFIT_MIN_FLAGGED_FRACTION * len(votes.score):
        return first_pass_result
    return check_against_reference(trusted & ~first_pass_result.flagged)


def _estimate_leave_one_out(
    votes: Votes, voter_items: GroupItemIndex, trusted: Mask, item_count: int
) -> _LeaveOneOutEstimates:
    """Return the item strengths estimated without each voter's own votes.

    One Newton step from the Bradley-Terry fit to all `trusted` voters avoids a refit per voter.
    """
    is_trusted_vote = trusted[votes.voter]
    consensus_fit = votes.select_rows(is_trusted_vote).fit_strengths(item_count)
    residual, weight = (
        is_trusted_vote * column
        for column in consensus_fit.compute_residuals(votes.left, votes.right, votes.score)
    )
    own_weight = voter_items.sum_by_entry(weight, weight)
    others_weight = np.bincount(voter_items.item, own_weight, item_count)[voter_items.item] - own_weight
    variance = 1 / (others_weight + consensus_fit.prior_sd**-2)
    strength = consensus_fit.strength[voter_items.item] - variance * voter_items.sum_by_entry(
        residual, -residual
    )
    strength[others_weight < 1e-9] = 0  # nobody else has seen the item
    return _LeaveOneOutEstimates(strength, variance, others_weight > np.maximum(1, own_weight))


def _check_choices(
    votes: Votes, voter_items: GroupItemIndex, leave_one_out: _LeaveOneOutEstimates, voter_count: int
) -> VoterChecks:
    """Return each voter's statistics and flags. Each of `votes` must have a voter and must not be a draw."""
    chose_left = votes.score == 1
    chosen_indexes = np.where(chose_left, voter_items.left, voter_items.right)
    rejected_indexes = np.where(chose_left, voter_items.right, voter_items.left)
    gap = leave_one_out.strength[chosen_indexes] - leave_one_out.strength[rejected_indexes]
    probability = expit(
        gap
        / np.sqrt(
            1
            + PROBIT_FACTOR
            * (leave_one_out.variance[chosen_indexes] + leave_one_out.variance[rejected_indexes])
        )
    )

    def sum_by_voter(values: Floats | Mask | None = None) -> Floats:
        return np.asarray(np.bincount(votes.voter, values, voter_count), float)

    choice_counts, left_counts, comparable_counts = (
        sum_by_voter(),
        sum_by_voter(chose_left),
        sum_by_voter(gap != 0),
    )
    has_side_bias = _has_side_bias(left_counts, choice_counts) | _has_side_bias(
        choice_counts - left_counts, choice_counts
    )

    log_ratios = random_voters.compute_log_likelihood_ratios(
        votes.voter,
        chosen_indexes,
        rejected_indexes,
        leave_one_out.strength,
        leave_one_out.variance,
        voter_count,
    )
    random_probability, type_probabilities = random_voters.classify_voters(log_ratios)
    offset_variances = type_probabilities @ random_voters.TYPE_OFFSET_SDS**2
    promoted_items, wins, games = _find_promoted_items(
        voter_items._replace(left=chosen_indexes, right=rejected_indexes),
        leave_one_out,
        probability,
        offset_variances,
    )
    return VoterChecks(
        choices=choice_counts,
        left_share=compute_ratio(left_counts, choice_counts),
        agreement=compute_ratio(sum_by_voter(gap > 0), comparable_counts),
        expected_agreement=compute_ratio(
            sum_by_voter(np.maximum(probability, 1 - probability) * (gap != 0)), comparable_counts
        ),
        infit=compute_ratio(
            sum_by_voter((1 - probability) ** 2),
            sum_by_voter(probability * (1 - probability)) * (comparable_counts > 0),
        ),
        random=(random_probability > RANDOM_PROBABILITY_THRESHOLD)
        & (comparable_counts >= RANDOM_FLAG_MIN_CHOICES)
        & ~has_side_bias,
        one_sided=has_side_bias,
        pushed=np.where(has_side_bias, -1, promoted_items),
        pushed_wins=wins,
        pushed_games=games,
    )


def _compute_binomial_tail(wins: Floats | Integers, games: Floats | Integers, probability: Floats) -> Floats:
    """Return the probability of at least `wins` successes in `games` trials."""
    return np.asarray(bdtrc(wins - 1, games.astype(np.int64), probability))


def _has_side_bias(side_counts: Floats, choice_counts: Floats) -> Mask:
    # An imported file of winners and losers has every winner on the left, so the baseline is the other
    # voters' rate for this side.
    baseline_rate = np.maximum(
        0.5, (side_counts.sum() - side_counts + 1) / (choice_counts.sum() - choice_counts + 2)
    )
    return (side_counts >= SIDE_BIAS_MIN_FRACTION * choice_counts) & (
        _compute_binomial_tail(side_counts, choice_counts, baseline_rate) < SIDE_BIAS_ALPHA
    )


def _find_promoted_items(
    voter_items: GroupItemIndex,
    leave_one_out: _LeaveOneOutEstimates,
    probability: Floats,
    offset_variances: Floats,
) -> tuple[Integers, Integers, Integers]:
    """Return, per voter, the item with the most significant excess of wins (or -1), its wins and its matches.

    `voter_items.left` indexes the chosen item, and `probability` is the other voters' prediction of that
    choice. The test allows for individual preferences, using the larger of the board's median variance and
    this voter's variance on other items.
    """
    voter_count, voter_item_count = len(offset_variances), len(voter_items.item)
    wins = np.bincount(voter_items.left, minlength=voter_item_count)
    games = wins + np.bincount(voter_items.right, minlength=voter_item_count)
    testable_indexes = np.flatnonzero(leave_one_out.has_enough_data & (games >= 3))
    expected_wins = voter_items.sum_by_entry(probability, 1 - probability)[testable_indexes]
    weight = voter_items.sum_by_entry(*[probability * (1 - probability)] * 2)[testable_indexes]
    voter, item, wins, games = (
        voter_items.group[testable_indexes],
        voter_items.item[testable_indexes],
        wins[testable_indexes],
        games[testable_indexes],
    )

    def sum_over_other_items(values: Floats) -> Floats:
        return np.asarray(np.bincount(voter, values, voter_count)[voter] - values)

    voter_variance = sum_over_other_items((wins - expected_wins) ** 2 - weight) / (
        sum_over_other_items(weight**2) + 1
    )
    candidates = np.flatnonzero(
        (wins >= PROMOTION_MIN_WIN_RATE * games)
        & (wins - expected_wins >= PROMOTION_MIN_EXCESS_WIN_RATE * games)
    )
    median_variance = np.median(offset_variances) if voter_count else 0
    quadrature_nodes, quadrature_weights = np.polynomial.hermite_e.hermegauss(15)
    item_offsets = (
        np.sqrt(np.maximum(median_variance, voter_variance[candidates]))[:, None] * quadrature_nodes
    )
    probabilities = expit(logit(expected_wins[candidates] / games[candidates])[:, None] + item_offsets)
    p_values = _compute_binomial_tail(wins[candidates, None], games[candidates, None], probabilities) @ (
        quadrature_weights / quadrature_weights.sum()
    )

    test_counts = np.bincount(voter, minlength=voter_count)  # for the Bonferroni correction
    is_significant = p_values * test_counts[voter[candidates]] < PROMOTION_ALPHA
    candidates = candidates[is_significant][np.argsort(p_values[is_significant])]
    promoting_voters, min_p_value_indexes = np.unique(voter[candidates], return_index=True)

    columns = np.zeros((3, voter_count), dtype=np.int64)
    columns[0] = -1
    columns[:, promoting_voters] = (
        item[candidates[min_p_value_indexes]],
        wins[candidates[min_p_value_indexes]],
        games[candidates[min_p_value_indexes]],
    )
    return columns[0], columns[1], columns[2]
