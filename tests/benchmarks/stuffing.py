"""Whose votes are held out as stuffing: python -m tests.benchmarks.stuffing [RUNS]

A script asks for ballots as a new voter until its item appears, and votes for it. It pushes the 18th of 20
items, after 600 honest votes, all through the real voting code. The honest crowds are simulated.
"""

import sys
from itertools import product
from statistics import mean
from typing import NamedTuple

import numpy as np

from ratings.maths.voter_quality.stuffing import find_stuffing_groups
from tests.benchmarks.simulated_crowd import set_up_site, simulate_crowd
from tests.benchmarks.simulation import Simulation

PAIRINGS = [("random", None), ("adaptive", None), ("top", 1), ("top", 5)]
VISIT_LENGTHS = (1, 2, 5, 10, 25, 50)  # votes


class StuffingOutcome(NamedTuple):
    rank_change: int
    honest_quarantined_share: float  # a share of the honest votes
    stuffed_quarantined_share: float


def simulate_stuffing(*, seed, pairing="random", top=None, honest=600, stuffed=200, meanwhile=0):
    """Cast `honest` votes, then `stuffed` ones mixed with `meanwhile` honest ones. Return the effect."""
    from ratings import ledger
    from ratings.infra import jobs
    from ratings.models import Match
    from ratings.results.quarantine import update_exclusions

    with simulate_crowd(seed=seed, spread=1, items=20, pairing=pairing, top=top or 10) as crowd:

        def simulate_visits(votes):
            target_count = crowd.vote_count + votes
            while crowd.vote_count < target_count:
                length = min(crowd.rng.choice(VISIT_LENGTHS), target_count - crowd.vote_count)
                crowd.cast_honest_votes(length, votes_per_voter=length)

        simulate_visits(honest)
        item, stuffer_keys = crowd.fit_results().columns.id[17], []
        for _ in range(10):
            stuffer_keys += [crowd.cast_stuffed_vote(item) for _ in range(stuffed // 10)]
            simulate_visits(meanwhile // 10)
            update_exclusions(crowd.board)  # as the worker does; adaptive pairing then ignores those votes
            jobs.run_unfinished_jobs(crowd.board.pk)
        stuffed_results, others = (
            crowd.fit_results(),
            crowd.board.matches.exclude(voter__key__in=stuffer_keys),
        )
        quarantined = others.filter(void=Match.Void.QUARANTINED)
        honest_quarantined_count = quarantined.count()
        quarantined.update(void=Match.Void.NO)  # only the fit is read from here on
        ledger.void_matches(crowd.board, crowd.board.matches.filter(voter__key__in=stuffer_keys))
        clean_results = crowd.fit_results()
        return StuffingOutcome(
            stuffed_results.get_rank(item) - clean_results.get_rank(item),
            honest_quarantined_count / (honest + meanwhile),
            (stuffed_results.quarantined_vote_count - honest_quarantined_count) / stuffed,
        )


def has_false_positive(*, seed, mode, top):
    """Return whether an honest crowd has a quarantined voter. `seed` selects its size, spread and visits."""
    designs = list(product((6, 20, 100), (0.5, 1, 3), (1, 3, 12)))
    items, spread, votes_per_voter = designs[seed % len(designs)]
    board = Simulation(
        seed=seed,
        spread=spread,
        mode=mode,
        top=top,
        items=items,
        votes_per_voter=votes_per_voter,
        prefetch_count=0,
    )
    votes = board.run(100 * (1 + seed % 7)).get_votes()
    item_arrays = {"active": np.ones(items, bool), "copies": np.ones(items, int)}
    return bool(find_stuffing_groups(votes, adaptive=mode != "random", **item_arrays))


def main(runs=12):
    set_up_site()
    for (pairing, top), meanwhile in product(PAIRINGS, (0, 600)):
        rank_changes, honest_shares, stuffed_shares = zip(
            *(
                simulate_stuffing(seed=seed, pairing=pairing, top=top, meanwhile=meanwhile)
                for seed in range(runs)
            ),
            strict=True,
        )
        print(
            f"{pairing:8} {top or '':1}, {meanwhile:3} honest votes meanwhile:"
            f" place kept in {rank_changes.count(0)} of {runs} runs, worst move"
            f" {max(map(abs, rank_changes))};"
            f" held {mean(stuffed_shares):.1%} of the stuffed votes and"
            f" {mean(honest_shares):.2%} of the honest (worst {max(honest_shares):.2%}, at most 2%)",
            flush=True,
        )
    for mode, top in PAIRINGS:
        alarms = sum(has_false_positive(seed=seed, mode=mode, top=top) for seed in range(25 * runs))
        print(f"{mode:8} {top or '':1}: someone held in {alarms} of {25 * runs} honest crowds (at most 1%)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
