"""Helpers that record matches and votes, for the tests of results and voter checks."""

from datetime import timedelta

from django.utils import timezone

from ratings import ledger
from ratings.models import Voter
from tests.benchmarks.simulation import Simulation
from tests.match_log import record_matches

OUTCOMES = {1: "left", 0.5: "tie", 0: "right"}


def record_games(board, games, **fields):
    """Record games such as "A>B" and "A=B" between items with one-letter names."""
    ids = dict(board.items.values_list("name", "id"))
    played_at = timezone.now()
    results = [
        ledger.MatchResult(
            played_at=played_at,
            left_id=ids[left],
            right_id=ids[right],
            outcome={">": "left", "=": "tie", "<": "right"}[sign],
            **fields,
        )
        for left, sign, right in games
    ]
    record_matches(board, results)


def record_simulated_votes(board, log):
    """Record a simulation's `log` as votes, and return the voters in index order."""
    ids = list(board.items.order_by("id").values_list("id", flat=True))
    voters = Voter.objects.bulk_create(
        Voter(board=board, key=f"nJudge {number}", name=f"Judge {number}") for number in range(log[-1][0] + 1)
    )
    start = timezone.now() - timedelta(days=1)
    results = [
        ledger.MatchResult(
            played_at=start + timedelta(seconds=index),
            left_id=ids[left],
            right_id=ids[right],
            outcome=OUTCOMES[score],
            voter_id=voters[voter].pk,
            response_ms=1000 + 37 * voter + index % 7 * 300,
        )
        for index, (voter, left, right, score) in enumerate(log)
    ]
    record_matches(board, results)
    return voters


def simulate_voters_with_cheaters():
    """Simulate 20 voters on 16 items, best first. Voter 0 is random, 1 always picks left, and 2 pushes item
    15.
    """
    board = Simulation(seed=1, spread=1, mode="random", items=16, votes_per_voter=80)
    board.true_strengths = [2.5 - item / 3 for item in range(16)]

    def choose_score(voter, left, right):
        if voter < 2:
            return float(voter == 1 or board.rng.random() < 0.5)
        return (
            float(left == 15)
            if voter == 2 and 15 in (left, right)
            else board.simulate_honest_vote(voter, left, right)
        )

    return board.run(1600, choose_score)
