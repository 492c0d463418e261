"""Whether "about N of your 50 are right" is true: python -m tests.benchmarks.top_right [RUNS]"""

import sys

import numpy as np

from ratings.maths.bradley_terry.results_table import build_results_table
from tests.benchmarks.simulation import Simulation

TOP = 50


def iter_top_accuracy(*, seed, items, spread, checkpoints):
    """Yield the estimated and the true count of correct top items at each checkpoint (votes per item)."""
    board = Simulation(seed=seed, spread=spread, mode="top", top=TOP, items=items)
    best = np.argsort(board.true_strengths)[-TOP:]
    for votes_per_item in checkpoints:
        table = build_results_table(board.run(votes_per_item * items).get_votes(), items, top=TOP)
        yield round(table.chance_top[:TOP].sum()), int(np.isin(table.item[:TOP], best).sum())


def main(runs=10):
    checkpoints, errors = (1, 2, 5, 10), []
    for items in 300, 1000:
        for spread in 1, 2:
            common = {"items": items, "spread": spread, "checkpoints": checkpoints}
            claimed, true = np.array([list(iter_top_accuracy(seed=seed, **common)) for seed in range(runs)]).T
            errors.append(np.abs(claimed - true).mean())
            for votes_per_item, estimated_counts, true_counts in zip(checkpoints, claimed, true, strict=True):
                print(
                    f"{items:4} items, spread {spread}, {votes_per_item:2} votes an item: says"
                    f" {estimated_counts.mean():.1f},"
                    f" truly {true_counts.mean():.1f}, off by"
                    f" {np.abs(estimated_counts - true_counts).mean():.1f} on average",
                    flush=True,
                )
    print(f"Off by {np.mean(errors):.1f} over them all (at most 3)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
