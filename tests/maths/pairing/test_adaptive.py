import random
from collections import Counter

import numpy as np
import pytest

from ratings.maths.belief import PRIOR_MEAN, PRIOR_VARIANCE
from ratings.maths.pairing import adaptive
from tests.benchmarks.pairing import compute_quality
from tests.benchmarks.simulation import Simulation

MODES = [("adaptive", None), ("top", 1), ("top", 10)]


def test_shortlist_cutoff_is_midpoint_between_last_top_item_and_next_item():
    rows = [(7, 3.0, 0.1), (8, 2.0, 0.1), (9, 1.0, 0.1)]
    assert adaptive.build_shortlist(rows, [], 1).cutoff == 2.5
    assert adaptive.build_shortlist(rows, [], 2).cutoff == 1.5
    assert adaptive.build_shortlist(rows, [], 10).cutoff == 1.5


def test_sample_candidates_returns_17_to_32_distinct_ids_for_very_large_item_count():
    ids = adaptive.sample_candidates(
        range(10**15), adaptive.Shortlist(range(500), [1, 2, 3], 0), random.Random(1)
    )
    assert 16 < len(ids) == len(set(ids)) <= 32


@pytest.mark.parametrize("cutoff", [None, 0.0, 900.0])
@pytest.mark.parametrize("size", [2, 3, 5, 6, 12, 32])
def test_choose_pairs_never_pairs_an_item_with_itself(size, cutoff):
    rng = random.Random(size)
    for _ in range(50):
        rows = [(item, rng.gauss(0, 30), rng.choice([1e-7, 1, PRIOR_VARIANCE])) for item in range(size)]
        pairs = adaptive.choose_pairs(rows, cutoff=cutoff, recent_ids=[0, 1, 2, 3], rng=rng)
        assert pairs
        assert all(one != other for one, other in pairs)


def test_choose_pairs_returns_nothing_for_one_item():
    assert adaptive.choose_pairs([(1, 0, 1)], cutoff=None, recent_ids=[], rng=random.Random(1)) == []


@pytest.mark.parametrize(("mode", "top"), MODES)
def test_pairing_shows_same_item_to_one_voter_in_no_more_than_9_of_25_pairs(mode, top):
    log = Simulation(seed=1, spread=2, mode=mode, top=top).run(1000).log
    for voter in range(40):
        shown = Counter(item for voter_index, *pair, _ in log if voter_index == voter for item in pair)
        assert max(shown.values()) <= 9  # of 25 pairs


@pytest.mark.parametrize(("mode", "top"), MODES)
def test_new_item_is_shown_within_20_votes(mode, top):
    board = Simulation(seed=2, spread=2, mode=mode, top=top).run(2000)
    board.item_ids = range(101)
    board.true_strengths.append(0)
    board.beliefs.append((100, PRIOR_MEAN, PRIOR_VARIANCE))
    assert any(100 in vote[1:3] for vote in board.run(2020).log[2000:])


def test_adaptive_pairing_sometimes_chooses_item_with_very_low_strength():
    rng = random.Random(3)
    rows = [(item, 0.0, 1.0) for item in range(19)] + [(19, -50.0, 0.001)]
    assert any(19 in adaptive.choose_pairs(rows, cutoff=0, recent_ids=[], rng=rng)[0] for _ in range(2000))


@pytest.mark.parametrize(
    ("mode", "top", "votes", "goal"),
    [("adaptive", None, 850, 0.95), ("top", 10, 450, 0.8), ("top", 1, 600, 0.8)],
)
def test_adaptive_pairing_reaches_ranking_quality_goal_with_fewer_votes_than_random(mode, top, votes, goal):
    def compute_mean_quality(mode):
        boards = (Simulation(seed=seed, spread=2, mode=mode, top=top) for seed in range(40))
        return np.mean([compute_quality(board.run(votes), top) for board in boards])

    assert compute_mean_quality("random") < goal <= compute_mean_quality(mode)
