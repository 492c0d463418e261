"""`top` through the real voting code, at a crowd's speeds: python -m tests.benchmarks.speeds [RUNS]

100 items with spread 2, and 450 votes, 25 from each voter.
"""

import sys
from statistics import mean, stdev

from tests.benchmarks.simulated_crowd import set_up_site, simulate_crowd

TOP, VOTE_COUNT = 10, 450


def count_true_top_items(*, seed, speed, concurrent_voters=1):
    """Return how many of the true top items are in the fitted top, at `speed` votes per second."""
    with simulate_crowd(seed=seed, spread=2, votes_per_second=speed, pairing="top", top=TOP) as crowd:
        crowd.cast_honest_votes(VOTE_COUNT, concurrent_voters=concurrent_voters)
        return len(set(crowd.fit_results().columns.id[:TOP]) & set(crowd.ranked_item_ids[:TOP]))


def main(runs=100):
    set_up_site()
    for speed, concurrent_voters in (2, 1), (150, 1), (1000, 1), (150, 18), (150, 100):
        counts = [
            count_true_top_items(seed=seed, speed=speed, concurrent_voters=concurrent_voters)
            for seed in range(runs)
        ]
        verdict = f" (target 8, {'met' if mean(counts) >= 8 else 'MISSED'})" if concurrent_voters == 1 else ""
        print(
            f"{speed:5} votes a second, {concurrent_voters:3} voting at once: {mean(counts):.2f}"
            f" ± {stdev(counts) / runs**0.5:.2f} of the top {TOP}{verdict}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
