import numpy as np
import pytest

from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.voter_quality.voter_checks import check_voters
from tests.benchmarks.simulation import Simulation
from tests.benchmarks.voter_checks import measure_flag_rates, measure_pusher_detection


@pytest.mark.parametrize(
    ("habit", "mode", "target"),
    [("random", "random", 0.95), ("random", "adaptive", 0.7), ("side", "random", 1), ("side", "adaptive", 1)],
)
def test_voter_checks_flag_simulated_cheaters_at_target_rate_with_few_false_positives(habit, mode, target):
    true_positive_rate, false_positive_rate = measure_flag_rates(
        habit, mode=mode, runs=24 if (habit, mode) == ("random", "random") else 6
    )
    assert true_positive_rate >= target
    assert false_positive_rate <= 0.03


def test_voter_who_always_picks_one_weak_item_is_flagged_with_that_item():
    assert measure_pusher_detection(mode="random", votes_per_voter=200, pushed_rank=25, runs=3) >= 0.85


def test_no_voter_is_flagged_for_side_bias_when_all_votes_list_winner_on_the_left():
    voter, left, right, score = Simulation(seed=1, spread=1.5, mode="random", items=30).run(1000).get_votes()
    votes = Votes(voter, np.where(score, left, right), np.where(score, right, left), np.ones(1000))
    assert not check_voters(votes, voter_count=40, item_count=30).one_sided.any()


def test_voter_agreement_is_nan_when_board_has_one_voter():
    votes = Simulation(seed=1, spread=2, mode="random", items=30, votes_per_voter=200).run(200).get_votes()
    checks = check_voters(votes, voter_count=1, item_count=30)
    assert np.isnan(checks.agreement[0])
    assert not checks.flagged[0]


def test_voter_agreement_approximates_value_from_refit_without_that_voter():
    votes = Simulation(seed=4, spread=1, mode="random", items=30, votes_per_voter=60).run(600).get_votes()
    exact = []
    for voter in range(10):
        strength, voter_votes = (
            votes.select_rows(votes.voter != voter).fit_strengths(30).strength,
            votes.select_rows(votes.voter == voter),
        )
        exact.append(np.mean((strength[voter_votes.left] > strength[voter_votes.right]) == voter_votes.score))
    assert check_voters(votes, voter_count=10, item_count=30).agreement == pytest.approx(exact, abs=0.04)


def test_voter_choice_count_and_left_share_exclude_draws():
    votes = Votes(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([1, 2, 2]), np.array([1, 0.5, 0.5]))
    checks = check_voters(votes, voter_count=3, item_count=3)
    assert checks.choices.tolist() == [1, 0, 0]
    assert checks.left_share == pytest.approx([1, np.nan, np.nan], nan_ok=True)
    assert not checks.flagged.any()


def test_no_voter_is_flagged_without_votes():
    empty = np.array([], dtype=np.int64)
    assert not check_voters(
        Votes(empty, empty, empty, np.array([])), voter_count=1, item_count=2
    ).flagged.any()
