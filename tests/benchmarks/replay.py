"""What pairing gains on real people's votes: python -m tests.benchmarks.replay [RUNS]

Each pair is answered with one of its real votes in a study of ../shared/data/studies. A pair that nobody
judged is not offered. The truth is the fit of the whole study.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from ratings.maths.bradley_terry.fit import fit_bradley_terry
from ratings.maths.pair_counts import aggregate_pairs
from tests.benchmarks.pairing import compute_quality
from tests.benchmarks.simulation import Simulation

STUDIES_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "studies"
# Those with 15 items or more, in which three pairs in four were judged.
DENSE_STUDIES = ["Clark2018_Study1", "Holmes2017", "Bisson2016_calculus", "Sangwin2021_study2-rigour"]


class RecordedStudy:
    def __init__(self, path):
        with path.open(newline="") as file:
            names = [(row["candidate_chosen"], row["candidate_not_chosen"]) for row in csv.DictReader(file)]
        items, choices = np.unique(names, return_inverse=True)
        choices = choices[choices[:, 0] != choices[:, 1]]
        self.true_strengths = fit_bradley_terry(
            aggregate_pairs(len(items), *choices.T, np.ones(len(choices)))
        ).strength.tolist()
        self.winners = defaultdict(list)
        for winner, loser in choices.tolist():
            self.winners[frozenset((winner, loser))].append(winner)


class ReplaySimulation(Simulation):
    def __init__(self, study, **settings):
        super().__init__(spread=1, items=len(study.true_strengths), **settings)
        self.true_strengths, self.winners = study.true_strengths, study.winners

    def iter_candidate_pairs(self):
        return (pair for pair in super().iter_candidate_pairs() if frozenset(pair) in self.winners)

    def simulate_honest_vote(self, voter, left, right):
        return float(self.rng.choice(self.winners[frozenset((left, right))]) == left)


def compute_mean_quality(study, *, mode, top, votes, runs):
    boards = (ReplaySimulation(study, seed=seed, mode=mode, top=top) for seed in range(runs))
    return np.mean([compute_quality(board.run(votes), top) for board in boards])


def find_random_vote_multiple(study, goal, *, top, votes, runs):
    """Return the multiple of `votes` that random pairing needs to reach `goal`, or None if it exceeds 6."""
    boards = [ReplaySimulation(study, seed=seed, mode="random", top=top) for seed in range(runs)]
    for multiple in (0.8, 0.9, 1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6):
        if np.mean([compute_quality(board.run(round(multiple * votes)), top) for board in boards]) >= goal:
            return multiple
    return None


def main(runs=100):
    for name in DENSE_STUDIES:
        study = RecordedStudy(STUDIES_DIRECTORY / f"{name}.csv")
        items = len(study.true_strengths)
        for mode, top in ("adaptive", None), ("top", max(3, round(items / 10))):
            common = {"top": top, "votes": 5 * items, "runs": runs}
            mode_quality, random_quality = (
                compute_mean_quality(study, mode=pairing_mode, **common) for pairing_mode in (mode, "random")
            )
            multiple = find_random_vote_multiple(study, mode_quality, **common)
            metric_label = f"share of the top {top}" if top else "rho"
            print(
                f"{name:26} {items:2} items, {5 * items} votes, {metric_label}: {mode_quality:.2f} under"
                f" {mode},"
                f" {random_quality:.2f} under random, which needs {multiple or 'over 6'} times the votes",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
