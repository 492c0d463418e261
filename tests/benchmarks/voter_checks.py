"""Whom the voter checks flag: python -m tests.benchmarks.voter_checks [RUNS]

100 voters cast 50 votes each on 30 items with spread 1.5.
"""

import sys

import numpy as np

from ratings.maths.voter_quality.voter_checks import check_voters
from tests.benchmarks.simulation import Simulation

VOTER_COUNT, ITEM_COUNT = 100, 30


def check_simulated_crowd(behaviour, *, cheater_count, mode, seed, votes_per_voter=50, pushed_rank=1):
    """Return the voter checks, a mask of the voters given `behaviour`, and the pushed item."""
    board = Simulation(seed=seed, spread=1.5, mode=mode, items=ITEM_COUNT, votes_per_voter=votes_per_voter)
    cheaters = set(board.rng.sample(range(VOTER_COUNT), cheater_count))
    pushed_item = int(np.argsort(board.true_strengths)[-pushed_rank])

    def cast_vote(voter, left, right):
        if voter in cheaters and behaviour == "random":
            return float(board.rng.random() < 0.5)
        if voter in cheaters and behaviour == "side":
            return float(voter % 2)
        if voter in cheaters and pushed_item in (left, right):
            return float(left == pushed_item)
        return board.simulate_honest_vote(voter, left, right)

    votes = board.run(VOTER_COUNT * votes_per_voter, cast_vote).get_votes()
    return (
        check_voters(votes, voter_count=VOTER_COUNT, item_count=ITEM_COUNT),
        np.isin(range(VOTER_COUNT), list(cheaters)),
        pushed_item,
    )


def measure_flag_rates(behaviour, *, mode, runs, first_seed=0):
    """Return the fractions flagged, for any reason, of 15 cheaters and of 85 honest voters."""
    crowds = [
        check_simulated_crowd(behaviour, cheater_count=15, mode=mode, seed=first_seed + run)
        for run in range(runs)
    ]
    detection_rate = np.mean([checks.flagged[cheaters] for checks, cheaters, _ in crowds])
    return detection_rate, np.mean([checks.flagged[~cheaters] for checks, cheaters, _ in crowds])


def measure_pusher_detection(*, mode, votes_per_voter, pushed_rank, runs):
    """Return the fraction of 3 otherwise honest voters who are flagged for the item that they always pick."""
    crowds = [
        check_simulated_crowd(
            "push",
            cheater_count=3,
            mode=mode,
            seed=seed,
            votes_per_voter=votes_per_voter,
            pushed_rank=pushed_rank,
        )
        for seed in range(runs)
    ]
    return np.mean([checks.pushed[cheaters] == pushed_item for checks, cheaters, pushed_item in crowds])


def main(runs=100):
    for behaviour, mode, target in [
        ("random", "random", 0.95),
        ("random", "adaptive", 0.7),
        ("side", "random", 1),
        ("side", "adaptive", 1),
    ]:
        detection_rate, false_positive_rate = measure_flag_rates(behaviour, mode=mode, runs=runs)
        print(
            f"habit {behaviour:6} pairing {mode:8}: {detection_rate:.1%} flagged (target {target:.0%}),"
            f" {false_positive_rate:.1%} of the honest (at most 3%):"
            f" {'met' if detection_rate >= target and false_positive_rate <= 0.03 else 'MISSED'}",
            flush=True,
        )
    for mode in "random", "adaptive":
        for rank in 5, 15, 25:
            rates = {
                vote_count: measure_pusher_detection(
                    mode=mode, votes_per_voter=vote_count, pushed_rank=rank, runs=max(1, runs // 5)
                )
                for vote_count in (50, 100, 200)
            }
            formatted_rates = ", ".join(
                f"{rate:.0%} at {vote_count} votes" for vote_count, rate in rates.items()
            )
            print(f"pushing the item ranked {rank:2}, pairing {mode:8}: {formatted_rates}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
