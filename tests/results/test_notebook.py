import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from facemash.notebook import rank
from tests.benchmarks.intervals import draw_votes
from tests.commands import get_leaderboard
from tests.results.vote_factories import OUTCOMES, record_simulated_votes


@pytest.mark.parametrize("flat_prior", [False, True])
def test_notebook_rank_returns_same_rows_as_leaderboard_command(make_board, flat_prior):
    rng = np.random.default_rng(0)
    votes = draw_votes(rng.normal(0, 1, 8) + rng.normal(0, 1, (10, 8)), 30, rng)
    votes.score[::9] = 0.5
    record_simulated_votes(
        make_board(items=8), list(zip(*(column.tolist() for column in votes), strict=True))
    )
    names = np.array(list("ABCDEFGH"))
    winners = [OUTCOMES[score] for score in votes.score]
    ranking = rank(names[votes.left], names[votes.right], winners, votes.voter, flat_prior=flat_prior)
    site = get_leaderboard("demo", "--flat-prior") if flat_prior else get_leaderboard("demo", "--by", "fit")
    for row, expected in zip(ranking, site, strict=True):
        del expected["id"], expected["rating"]
        assert list(row) == list(expected)
        assert row == pytest.approx(expected, abs=1e-6)


def test_notebook_rank_does_not_import_django():
    code = "import sys; from facemash.notebook import *; rank([1], [2]); sys.exit('django' in sys.modules)"
    environment = {name: value for name, value in os.environ.items() if "DJANGO" not in name}
    assert subprocess.run([sys.executable, "-c", code], env=environment, check=False).returncode == 0


def test_notebook_rank_accepts_winner_as_item_name_or_side_and_accepts_blank_voters():
    expected = rank(["a", "c", "a"], ["b", "b", "c"])
    assert [(row["name"], row["wins"]) for row in expected] == [("a", 2), ("c", 1), ("b", 0)]
    frame = pd.DataFrame({"x": list("abc"), "y": list("bca"), "won": ["a", "c", " Right"]}, index=[7, 5, 3])
    for voter in None, [np.nan, np.nan, 1.0], pd.array([None] * 3, dtype="Int64"), ["", "", "me"]:
        actual = rank(frame.x, frame.y, frame.won, voter)
        pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected))
    assert 0 < expected.reliability < 0.9
    assert rank([], []) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], ["b", "c"]), "`right` has 2 values, but `left` has 1"),
        (("ab", "cd"), "one value for each match"),
        ((["a", "b"], ["b", "b"]), "position 1 has 'b' on both sides"),
        ((["a"], [None]), "lacks an item"),
        ((["a"], ["b"], [np.nan]), "has no winner"),
        ((["a"], ["b"], ["c"]), "has the winner 'c'"),
        ((["right"], ["b"], ["right"]), "both an item's name and another result"),
    ],
)
def test_notebook_rank_raises_value_error_for_invalid_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        rank(*arguments)
