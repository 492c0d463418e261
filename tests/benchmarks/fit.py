"""The fit's speed against evalica, and its memory: python -m tests.benchmarks.fit [SCALE]

Both are given the votes in memory, as arrays of item numbers. Ours includes summing the pairs, estimating
the prior and the variances.
"""

import resource
import sys
import time

import numpy as np

from ratings.maths.bradley_terry.fit import fit_bradley_terry
from ratings.maths.bradley_terry.ranks import estimate_ranks
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.pair_counts import aggregate_pairs
from ratings.maths.voter_quality.voter_checks import check_voters


def generate_votes(items, count):
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 1, items)
    left = rng.integers(items, size=count)
    right = (left + rng.integers(1, items, size=count)) % items
    return left, right, (rng.logistic(size=count) < truth[left] - truth[right]).astype(float)


def time_call(function, repeats=1):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def measure_largest_fit(items, count):
    left, right, score = generate_votes(items, count)
    seconds, result = time_call(lambda: fit_bradley_terry(aggregate_pairs(items, left, right, score)))
    rank_seconds, _ = time_call(
        lambda: estimate_ranks(result.strength, result.variance, None, np.random.default_rng(0))
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{items:,} items, {count:,} votes: fit {seconds:.1f} s, places {rank_seconds:.1f} s,"
        f" peak {peak:.2f} GB (under 2, {'met' if peak < 2 else 'MISSED'})"
    )
    count = count * 2 // 5
    votes = Votes(np.arange(count) // 40, left[:count], right[:count], score[:count])
    voters = int(votes.voter[-1]) + 1
    seconds, _ = time_call(lambda: check_voters(votes, voter_count=voters, item_count=items))
    print(f"checking {voters:,} voters of {count:,} votes: {seconds:.1f} s")


def compare_with_evalica(items, count):
    import evalica  # only now, so that pandas is no part of the peak memory above
    import pandas as pd

    left, right, score = generate_votes(items, count)
    winners = [evalica.Winner.X if won else evalica.Winner.Y for won in score]
    index = pd.Index(range(items))
    fit_seconds, result = time_call(lambda: fit_bradley_terry(aggregate_pairs(items, left, right, score)), 3)
    evalica_seconds, oracle = time_call(lambda: evalica.bradley_terry(left, right, winners, index=index), 3)
    votes = Votes(np.arange(count) // 40, left, right, score)
    table_seconds, _ = time_call(lambda: build_results_table(votes, items), 3)
    agreement = np.corrcoef(result.strength, np.log(oracle.scores.sort_index()))[0, 1]
    print(
        f"{items:,} items, {count:,} votes: {fit_seconds:.2f} s, evalica {evalica_seconds:.2f} s,"
        f" {evalica_seconds / fit_seconds:.1f} times"
        f" as fast (at least 2, {'met' if evalica_seconds >= 2 * fit_seconds else 'MISSED'}); r ="
        f" {agreement:.5f};"
        f" the whole table, with errors by voter, {table_seconds:.2f} s"
    )


def main(scale=1.0):
    measure_largest_fit(int(100_000 * scale), int(5_000_000 * scale))
    compare_with_evalica(130, int(1_700_000 * scale))
    compare_with_evalica(int(5000 * scale), int(1_000_000 * scale))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
