"""Detection of ballot stuffing: voters who requested ballots until one item appeared, and all voted one way.

The server assigns the pairs, so an item appears in a known fraction of an honest voter's ballots. Each voter
contributes a likelihood ratio for stuffing, whose mean is at most 1 for an honest voter. A run of consecutive
voters whose product of ratios exceeds a threshold is reported as a group (Page's CUSUM, bounded by Ville's
inequality).
"""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from ratings.maths.bradley_terry.votes import Mask, Votes
from ratings.maths.pair_counts import Floats, Integers

FALSE_POSITIVE_RATE = 0.002  # the maximum share of honest boards on which random pairs produce a run
# Voters are grouped by vote count, so that long sessions cannot hide a run of short ones.
VOTE_COUNT_BANDS = (1, 3, 7)
ASSUMED_HONEST_FRACTION = 0.5  # the share of a run's voters who are taken to be honest
MIN_SAME_DIRECTION_FRACTION = 0.75  # minimum fraction of a run's votes on its item that go in one direction
MIN_CONTRADICTION_LOG_RATIO = (
    12  # minimum result of `_compute_contradiction` for a group under adaptive pairing
)


class StuffingGroup(NamedTuple):
    item: int
    favours: bool  # false if they voted the item down
    voters: Integers


def find_stuffing_groups(
    votes: Votes, *, active: Mask, copies: Integers, adaptive: bool
) -> list[StuffingGroup]:
    """Return disjoint groups of suspect voters. `votes` are those cast on ballots, oldest first.

    `active` marks the items that are still offered, and `copies` counts the items merged into each, including
    itself. `adaptive` pairing legitimately shows some items to nearly everyone, so under it a group must also
    contradict the other voters on its item.
    """
    if not len(votes.score):
        return []
    voter_sequence = _VoterSequence(votes, active, copies)
    strength, is_grouped, groups = None, np.zeros(len(voter_sequence.position), bool), []
    for target in voter_sequence.find_suspect_targets():
        item, favours = divmod(target, 2)
        item_votes = _ItemVotes.from_votes(votes, item, bool(favours))
        is_in_any_run, run_voters = np.zeros(len(item_votes.voter), bool), []
        for run in voter_sequence.find_runs(target):
            is_in_run = (run.first <= voter_sequence.position[item_votes.voter]) & (
                voter_sequence.position[item_votes.voter] <= run.last
            )
            if item_votes.score[is_in_run].mean() >= MIN_SAME_DIRECTION_FRACTION:
                is_in_any_run |= is_in_run
                run_voters.append(run.voters)
        if not run_voters:
            continue
        if adaptive:
            strength = votes.fit_strengths(len(active)).strength if strength is None else strength
            if (
                _compute_contradiction(item_votes, is_in_any_run, strength if favours else -strength)
                < MIN_CONTRADICTION_LOG_RATIO
            ):
                continue
        voters = np.concatenate(run_voters)
        if len(voters := np.sort(voters[~is_grouped[voters]])):
            is_grouped[voters] = True
            groups.append(StuffingGroup(item, bool(favours), voters))
    return groups


class _Run(NamedTuple):
    first: int  # positions in the voter sequence
    last: int
    voters: Integers  # the voters in the range whose own log-likelihood ratio is positive


class _VoterSequence:
    """The voters sorted by vote count band, then arrival, with log-likelihood ratios for ballot stuffing.

    A target is an item and a direction: twice the item's index, plus 1 for voting it up. The parallel arrays
    have one element per (target, voter) combination with a vote, sorted by target and then by voter position.
    """

    def __init__(self, votes: Votes, active: Mask, copies: Integers) -> None:
        vote_counts = np.bincount(votes.voter)
        first_vote_index = np.full(len(vote_counts), len(votes.voter))
        np.minimum.at(first_vote_index, votes.voter, np.arange(len(votes.voter)))
        band = np.searchsorted(VOTE_COUNT_BANDS, vote_counts)
        order = np.lexsort((first_vote_index, band))
        self.position = np.argsort(order)
        self.threshold = log(2 * len(active) * len(vote_counts) / FALSE_POSITIVE_RATE)

        exposure_rates = np.bincount(votes.voter, 2 / _count_available_items(votes, active)) / np.maximum(
            vote_counts, 1
        )
        # One vote for a target in a long session is no evidence, and on a large board most targets have no
        # more.
        is_single_vote_evidence = (
            _compute_log_likelihood_ratio(
                np.ones_like(vote_counts), np.maximum(vote_counts, 1), exposure_rates.clip(1e-12, 0.999)
            )
            > 0
        )

        decisive_votes = votes.select_rows(votes.score != 0.5)
        left_won = decisive_votes.score == 1
        targets = np.stack([decisive_votes.left, decisive_votes.right])
        targets *= 2
        targets += np.stack([left_won, ~left_won])
        target_voter_keys = targets * len(vote_counts)
        target_voter_keys += self.position[decisive_votes.voter]
        sorted_keys = np.sort(target_voter_keys, axis=None)
        is_candidate = np.zeros(2 * len(active), bool)
        is_candidate[sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]] // len(vote_counts)] = True
        is_candidate[targets[:, is_single_vote_evidence[decisive_votes.voter]]] = True
        target_voter_keys, target_counts = np.unique(
            target_voter_keys[is_candidate[targets]], return_counts=True
        )
        # Annotated, as mypy takes minutes to infer these through NumPy's overloads.
        self.target: Integers = target_voter_keys // len(vote_counts)
        self.entry_position: Integers = target_voter_keys % len(vote_counts)
        self.voter: Integers = order[self.entry_position]
        self.band: Integers = band[self.voter]
        copy_counts: Integers = copies[self.target // 2]
        exposure_rate: Floats = exposure_rates[self.voter] * copy_counts
        exposure_rate = np.minimum(exposure_rate, 0.999)
        self.evidence: Floats = _compute_log_likelihood_ratio(
            target_counts, vote_counts[self.voter], exposure_rate
        )

    def find_suspect_targets(self) -> list[int]:
        """Return the targets (item and direction) whose CUSUM reaches `threshold`, highest CUSUM first.

        This screening pass can give false positives, which `find_runs` eliminates.
        """
        # The factor of 2 leaves a long gap in positions between two targets, which resets the CUSUM.
        entry_position = self.target * 2 * len(self.position) + self.entry_position
        cusum = _compute_cusum(self.evidence, entry_position)[0]
        indexes_above_threshold = np.flatnonzero(cusum >= self.threshold)
        return list(
            dict.fromkeys(
                self.target[indexes_above_threshold[np.argsort(-cusum[indexes_above_threshold])]].tolist()
            )
        )

    def find_runs(self, target: int) -> Iterator[_Run]:
        """Yield the runs of consecutive voters whose stuffing evidence for `target` reaches `threshold`.

        In each vote count band the strongest run comes first, then recursively the runs before and after it.
        """
        target_indexes = np.arange(*np.searchsorted(self.target, [target, target + 1]))
        segments = [
            target_indexes[self.band[target_indexes] == band] for band in range(len(VOTE_COUNT_BANDS) + 1)
        ]
        while segments:
            segment = segments.pop()
            cusum, prefix_sums = _compute_cusum(self.evidence[segment], self.entry_position[segment])
            if cusum.max(initial=0) >= self.threshold:
                end = int(cusum.argmax()) + 1
                start = int(prefix_sums[:end].argmin())
                run: Integers = segment[start:end]
                suspect_indexes: Integers = run[self.evidence[run] > 0]
                first, last = self.entry_position[run[[0, -1]]].tolist()
                yield _Run(first, last, self.voter[suspect_indexes])
                segments += segment[:start], segment[end:]


def _count_available_items(votes: Votes, active: Mask) -> Integers:
    """Return, for each vote, how many items were certainly available for pairing when it was cast.

    An item counts from its first vote until its last vote, or indefinitely if it is still `active`.
    """
    vote_count = len(votes.score)
    first_vote_index, last_vote_index = np.full(len(active), vote_count), np.where(active, vote_count, -1)
    vote_indexes = np.arange(vote_count)
    for side in votes.left, votes.right:
        np.minimum.at(first_vote_index, side, vote_indexes)
        np.maximum.at(last_vote_index, side, vote_indexes)
    has_votes = first_vote_index < vote_count
    item_count_changes = np.bincount(first_vote_index[has_votes], minlength=vote_count + 2) - np.bincount(
        last_vote_index[has_votes] + 1, minlength=vote_count + 2
    )
    return item_count_changes.cumsum()[:vote_count]


def _compute_log_likelihood_ratio(
    target_counts: Integers, vote_counts: Integers, exposure_rate: Floats
) -> Floats:
    """Return each voter's log-likelihood ratio of ballot stuffing against honest voting.

    `target_counts` of the voter's `vote_counts` votes were for the target, whose item appears in a fraction
    `exposure_rate` of honest ballots. A stuffing voter votes for the target in most ballots or, in a short
    session, in one.
    """
    targeted_rate = exposure_rate + 0.75 * (1 - exposure_rate)
    log_ratio_repeated = target_counts * np.log(targeted_rate / exposure_rate) + (
        vote_counts - target_counts
    ) * log(0.25)
    log_ratio_single = np.log(target_counts / (vote_counts * exposure_rate))
    log_ratio = np.where(
        vote_counts <= VOTE_COUNT_BANDS[-1],
        np.logaddexp(log(0.4) + log_ratio_repeated, log(0.6) + log_ratio_single),
        log_ratio_repeated,
    )
    return np.asarray(
        np.logaddexp(log(ASSUMED_HONEST_FRACTION), log(1 - ASSUMED_HONEST_FRACTION) + log_ratio)
    )


def _compute_cusum(evidence: Floats, entry_position: Integers) -> tuple[Floats, Floats]:
    """Return the CUSUM of `evidence` at each element, and the cumulative sum just before each element.

    The CUSUM is the largest total of any run that ends at the element. Gaps in `entry_position` are voters
    who never voted for the target, and each lowers the total.
    """
    skipped_count = np.diff(entry_position, prepend=entry_position[:1] - 1) - 1
    totals = np.cumsum(evidence + log(ASSUMED_HONEST_FRACTION) * skipped_count)
    prefix_sums = totals - evidence
    return totals - np.minimum.accumulate(prefix_sums), prefix_sums


class _ItemVotes(NamedTuple):
    """The votes on one item. `score` is 1 where the vote went in the suspected stuffing direction."""

    voter: Integers
    opponent: Integers
    score: Floats

    @classmethod
    def from_votes(cls, votes: Votes, item: int, favours: bool) -> _ItemVotes:
        item_votes = votes.select_rows((votes.left == item) | (votes.right == item))
        is_left_item = item_votes.left == item
        score = np.where(is_left_item == favours, item_votes.score, 1 - item_votes.score)
        return cls(item_votes.voter, np.where(is_left_item, item_votes.right, item_votes.left), score)


def _compute_contradiction(item_votes: _ItemVotes, is_in_any_run: Mask, strength: Floats) -> float:
    """Return a log-likelihood ratio for how much the suspect votes contradict the item's other votes.

    `is_in_any_run` marks the suspect votes. The ratio compares a separate item strength for each set of votes
    with one shared strength. It is 0 unless the suspect votes imply the higher strength.
    """
    strength_grid = np.linspace(-12, 12, 97)[:, None]

    def compute_log_likelihoods(mask: Mask) -> Floats:
        opponents, index = np.unique(item_votes.opponent[mask], return_inverse=True)
        wins, match_counts = np.bincount(index, item_votes.score[mask]), np.bincount(index)
        gaps = strength_grid - strength[opponents]
        return np.asarray(log_expit(gaps) @ wins + log_expit(-gaps) @ (match_counts - wins))

    run_log_likelihoods, other_log_likelihoods = (
        compute_log_likelihoods(is_in_any_run),
        compute_log_likelihoods(~is_in_any_run),
    )
    if run_log_likelihoods.argmax() <= other_log_likelihoods.argmax():
        return 0.0
    return float(
        run_log_likelihoods.max()
        + other_log_likelihoods.max()
        - (run_log_likelihoods + other_log_likelihoods).max()
    )
