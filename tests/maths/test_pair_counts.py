import numpy as np
import pytest

from ratings.maths.pair_counts import aggregate_pairs


@pytest.mark.parametrize("repeats", [1, 10], ids=["fewer matches than pairs", "more"])
def test_aggregate_pairs_returns_game_win_and_draw_totals_for_each_item_pair(repeats):
    matches = [(3, 1, 1.0), (1, 3, 0.5), (0, 2, 0.0), (1, 3, 1.0), (1, 0, 0.0)] * repeats
    pairs = aggregate_pairs(5, *map(np.array, zip(*matches, strict=True)))
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 0, 1], [1, 2, 3])
    assert (pairs.games / repeats).tolist() == [1, 1, 3]
    assert (pairs.wins / repeats).tolist() == [1, 0, 1.5]
    assert (pairs.draws / repeats).tolist() == [0, 0, 1]
