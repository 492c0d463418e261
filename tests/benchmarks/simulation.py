"""A simulated board that calls the product's pairing and belief updates as a real vote does."""

import math
import random

import numpy as np

from ratings.maths import belief
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.pairing import adaptive

RECENT_ITEM_COUNT = 6  # items of a voter's last pairs


class Simulation:
    """`spread` is the standard deviation of the true strengths, and `mode` is the pairing mode."""

    def __init__(self, *, seed, spread, mode, top=None, items=100, votes_per_voter=25, prefetch_count=2):
        self.rng = random.Random(f"{seed} {spread} {mode} {top}")
        self.true_strengths = [self.rng.gauss(0, spread) for _ in range(items)]
        self.mode, self.top, self.votes_per_voter, self.prefetch_count = (
            mode,
            top,
            votes_per_voter,
            prefetch_count,
        )
        self.item_ids = range(items)
        self.beliefs = [(item, belief.PRIOR_MEAN, belief.PRIOR_VARIANCE) for item in self.item_ids]
        self.log = []

    def simulate_honest_vote(self, voter, left, right):
        return float(
            self.rng.random() < 1 / (1 + math.exp(self.true_strengths[right] - self.true_strengths[left]))
        )

    def run(self, vote_count, cast_vote=None):
        """Vote until the log has `vote_count` votes, and return self.

        `cast_vote(voter, left, right)` returns the left item's score. By default it is an honest vote.
        """
        cast_vote = cast_vote or self.simulate_honest_vote
        while (cast_count := len(self.log)) < vote_count:
            voter, voter_vote_index = divmod(cast_count, self.votes_per_voter)
            if voter_vote_index == 0:
                self.seen_pairs, self.recent_items, self.prefetched_pairs = set(), [], []
            if cast_count % adaptive.get_shortlist_lifetime(self.top) == 0 and self.mode != "random":
                self.refresh_shortlist()
            while len(self.prefetched_pairs) <= self.prefetch_count:
                self.prefetched_pairs.append(self.choose_pair())
            left, right = self.prefetched_pairs.pop(0)
            score = cast_vote(voter, left, right)
            updated = belief.update_beliefs(*self.beliefs[left][1:], *self.beliefs[right][1:], score)
            self.beliefs[left], self.beliefs[right] = (left, *updated[:2]), (right, *updated[2:])
            self.log.append((voter, left, right, score))
        return self

    def refresh_shortlist(self):
        by_mean = sorted(self.beliefs, key=lambda row: -row[1])
        by_variance = sorted(self.beliefs, key=lambda row: -row[2])
        self.shortlist = adaptive.build_shortlist(
            by_mean[: adaptive.get_leader_count(self.top)] if self.top else [],
            [row[0] for row in by_variance[: adaptive.UNCERTAIN_ITEM_COUNT]],
            self.top,
        )

    def iter_candidate_pairs(self):
        if self.mode != "random":
            candidates = [
                self.beliefs[item]
                for item in adaptive.sample_candidates(self.item_ids, self.shortlist, self.rng)
            ]
            cut = self.shortlist.cutoff if self.top else None
            yield from adaptive.choose_pairs(
                candidates, cutoff=cut, recent_ids=self.recent_items[-RECENT_ITEM_COUNT:], rng=self.rng
            )
        while True:
            yield self.rng.sample(self.item_ids, 2)

    def choose_pair(self):
        pair = next(pair for pair in self.iter_candidate_pairs() if frozenset(pair) not in self.seen_pairs)
        self.seen_pairs.add(frozenset(pair))
        self.recent_items += pair
        return pair if self.rng.random() < 0.5 else pair[::-1]

    def get_votes(self):
        table = np.array(self.log)
        return Votes(*table[:, :3].astype(np.int64).T, table[:, 3])

    def fit(self):
        return self.get_votes().fit_strengths(len(self.item_ids))
