"""Votes needed to reach an aim on 100 items: python -m tests.benchmarks.pairing [RUNS] [PAIRS_AHEAD]"""

import sys

import numpy as np
from scipy.stats import spearmanr

from tests.benchmarks.simulation import Simulation

# label, pairing, top, the required mean quality, and the maximum votes at spreads 1 and 2
QUALITY_GOALS = [
    ("Spearman 0.95", "adaptive", None, 0.95, (2650, 850)),
    ("8 of the top 10", "top", 10, 0.8, (1200, 450)),
    ("the winner in 80%", "top", 1, 0.8, (1400, 600)),
]
MAX_VOTES = 8000


def compute_quality(board, top):
    """Return Spearman's rho of the fit and the truth or, with `top`, the fraction of the true top found."""
    strength, truth = board.fit().strength, np.array(board.true_strengths)
    if top is None:
        return spearmanr(strength, truth).statistic
    return len(set(np.argsort(-strength)[:top]) & set(np.argsort(-truth)[:top])) / top


def find_votes_needed(*, mode, top, goal, spread, runs, step, prefetch_count):
    """Return the first of two consecutive checkpoints at which the mean quality reaches `goal`, or None."""
    boards = [
        Simulation(seed=seed, spread=spread, mode=mode, top=top, prefetch_count=prefetch_count)
        for seed in range(runs)
    ]
    was_met = False
    for votes in range(step, MAX_VOTES + 2 * step, step):
        is_met = np.mean([compute_quality(board.run(votes), top) for board in boards]) >= goal
        if was_met and is_met:
            return votes - step
        was_met = is_met
    return None


def main(runs=400, prefetch_count=2):
    for label, mode, top, goal, targets in QUALITY_GOALS:
        for spread, target in zip((1, 2), targets, strict=True):
            common = {
                "top": top,
                "goal": goal,
                "spread": spread,
                "runs": runs,
                "prefetch_count": prefetch_count,
            }
            mode_votes = find_votes_needed(mode=mode, step=50 // spread, **common)
            random_votes = find_votes_needed(
                mode="random", step=(500 if top == 1 else 200) // spread, **common
            )
            print(
                f"{label:18} spread {spread}: {mode_votes} votes under {mode} (at most {target},"
                f" {'met' if mode_votes and mode_votes <= target else 'MISSED'});"
                f" {random_votes or f'over {MAX_VOTES}'} under random",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
