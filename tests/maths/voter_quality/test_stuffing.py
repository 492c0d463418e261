import random

import numpy as np
import pytest

from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.voter_quality.stuffing import find_stuffing_groups
from tests.benchmarks.stuffing import PAIRINGS, has_false_positive

ITEM_COUNT = 20


class VoteLogBuilder:
    """Random pairs among items of which the lower number wins three times in four."""

    def __init__(self):
        self.rng, self.rows, self.voters = random.Random(1), [], 0

    def add_voters(self, voters, *, honest=0, targeted=0, item=17, wins=True, item_pool=range(ITEM_COUNT)):
        voter_indexes = list(range(self.voters, self.voters + voters))
        self.voters += voters
        for voter in voter_indexes:
            for _ in range(targeted):
                self.rows.append((voter, item, self.rng.choice([i for i in item_pool if i != item]), wins))
            for _ in range(honest):
                left, right = self.rng.sample(item_pool, 2)
                self.rows.append((voter, left, right, (left < right) == (self.rng.random() < 0.75)))
        return voter_indexes

    def find_groups(self, *, adaptive=False, active=range(ITEM_COUNT), copies=(1,) * ITEM_COUNT):
        voter, left, right, score = np.array(self.rows).T
        votes, is_active = Votes(voter, left, right, score.astype(float)), np.isin(range(ITEM_COUNT), active)
        groups = find_stuffing_groups(votes, active=is_active, copies=np.array(copies), adaptive=adaptive)
        return [(item, favours, voters.tolist()) for item, favours, voters in groups]


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(
    ("voters", "pattern"),
    [
        (30, {"targeted": 1}),
        (100, {"targeted": 1, "honest": 2}),
        (6, {"targeted": 15}),
        (60, {"targeted": 1, "item": 1, "wins": False}),
    ],
)
def test_stuffing_detection_returns_target_item_and_stuffing_voters_for_each_voting_pattern(
    adaptive, voters, pattern
):
    log = VoteLogBuilder()
    log.add_voters(30, honest=20)
    stuffers = log.add_voters(voters, **pattern)
    log.add_voters(10, honest=20)
    assert log.find_groups(adaptive=adaptive) == [
        (pattern.get("item", 17), pattern.get("wins", True), stuffers)
    ]


def test_two_stuffing_bursts_form_one_group_that_excludes_honest_voters_between_them():
    log = VoteLogBuilder()
    stuffers = log.add_voters(60, targeted=1)
    log.add_voters(400, honest=1)
    stuffers += log.add_voters(30, targeted=1)
    [(item, _, flagged)] = log.find_groups()
    assert item == 17
    assert set(stuffers) <= set(flagged)
    assert (
        len(flagged) <= len(stuffers) + 2
    )  # one who chose the item right after a burst looks like part of it


def test_stuffing_detection_finds_no_group_when_items_are_added_or_retired():
    grown, shrunk = VoteLogBuilder(), VoteLogBuilder()
    grown.add_voters(300, honest=1, item_pool=range(3))
    grown.add_voters(300, honest=1)
    shrunk.add_voters(300, honest=1)
    shrunk.add_voters(300, honest=1, item_pool=range(3))
    assert grown.find_groups() == shrunk.find_groups(active=range(3)) == []


def test_stuffing_detection_does_not_flag_merged_item_for_appearing_in_more_matches():
    log = VoteLogBuilder()
    for _ in range(300):
        log.add_voters(1, targeted=1, item=0)
        log.add_voters(1, honest=1, item_pool=range(1, ITEM_COUNT))
    assert log.find_groups()
    assert not log.find_groups(copies=[6] + [1] * (ITEM_COUNT - 1))


def test_stuffing_detection_does_not_flag_new_item_that_adaptive_pairing_shows_to_all_voters():
    log = VoteLogBuilder()
    log.add_voters(30, honest=20, item_pool=range(1, ITEM_COUNT))
    log.add_voters(300, targeted=1, item=0)
    assert log.find_groups(adaptive=True) == []


@pytest.mark.parametrize(("mode", "top"), PAIRINGS)
def test_stuffing_detection_does_not_flag_honest_voters(mode, top):
    assert not any(has_false_positive(seed=seed, mode=mode, top=top) for seed in range(0, 27, 3))
