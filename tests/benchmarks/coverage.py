"""Coverage of the 95% intervals: python -m tests.benchmarks.coverage [RUNS]"""

import sys
from itertools import product

import numpy as np

from ratings.maths.bradley_terry.clustered_errors import add_clustered_errors
from ratings.maths.bradley_terry.fit import Z_95
from ratings.maths.bradley_terry.ranks import estimate_ranks
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes
from tests.benchmarks.simulation import Simulation

COVERAGE_TARGETS = {"random": (0.91, 0.98), "adaptive": (0.88, 0.98)}


def measure_coverage(*, mode, spread, votes, runs, items=100):
    """Return the fractions of true strengths inside their intervals and of true ranks inside their ranges."""
    strengths, ranks = [], []
    for seed in range(runs):
        board = Simulation(seed=seed, spread=spread, mode=mode, items=items).run(votes)
        truth, simulated_votes = np.array(board.true_strengths), board.get_votes()
        fit = add_clustered_errors(
            simulated_votes.fit_strengths(items), simulated_votes, [simulated_votes.voter]
        )
        strengths.append(np.abs(truth - truth.mean() - fit.strength) <= fit.margin)
        best, worst, *_ = estimate_ranks(
            fit.strength, fit.variance, fit.covariance, np.random.default_rng(seed)
        )
        rank = (-truth).argsort().argsort() + 1
        ranks.append((best <= rank) & (rank <= worst))
    return np.mean(strengths), np.mean(ranks)


def simulate_club_games(*, size, away, items=1000, seed=0):
    """Return the true strengths of players in clubs of `size`, and 100 games for each.

    The fraction `away` of games is against any player; the rest are within the club.
    """
    rng, games = np.random.default_rng(seed), 50 * items
    truth, left = rng.normal(size=items), rng.integers(items, size=games)
    club_opponent = left - left % size + (left + rng.integers(1, size, games)) % size
    right = np.where(rng.random(games) < away, (left + rng.integers(1, items, games)) % items, club_opponent)
    left_won = rng.logistic(size=games) < truth[left] - truth[right]
    return truth - truth.mean(), Votes(np.full(games, NO_GROUP), left, right, 1.0 * left_won)


def measure_club_coverage(**design):
    truth, votes = simulate_club_games(**design)
    table = build_results_table(votes, len(truth))
    return np.mean(np.abs(truth[table.item] - table.logit) <= Z_95 * table.se)


def main(runs=100):
    for size, away in product((5, 10, 50), (0.002, 0.02)):
        coverage = np.mean([measure_club_coverage(size=size, away=away, seed=seed) for seed in range(10)])
        print(f" 1000 players in clubs of {size:2}, {away:.1%} of games away: {coverage:.1%}", flush=True)
    for items, repeats in (100, runs), (2000, max(1, runs // 30)):
        for mode, (low, high) in COVERAGE_TARGETS.items():
            for votes in items // 2, items, 5 * items, 25 * items:
                for spread in 0.5, 1, 2:
                    coverage, ranks = measure_coverage(
                        mode=mode, spread=spread, votes=votes, runs=repeats, items=items
                    )
                    print(
                        f"{items:5} items  {mode:8} {votes:6} votes  spread {spread:3}: {coverage:.1%}"
                        f" (target {low:.0%}-{high:.0%}, {'met' if low <= coverage <= high else 'MISSED'});"
                        f" rank ranges {ranks:.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
