"""A seeded crowd that votes through the product's voting code, on a simulated clock."""

import hashlib
import math
import os
import random
from collections import deque
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest import mock

import django

CLIENT_ADDRESS = "192.0.2.1"

_board_numbers = count()


def set_up_site():
    """Set up Django with an empty site in a temporary directory."""
    from django.core.management import call_command

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    call_command("migrate", verbosity=0)


@contextmanager
def simulate_crowd(*, seed, spread, items=100, votes_per_second=2, **settings):
    """Yield a crowd on a new board with `settings`. Each vote advances the caches' clock."""
    from ratings import ledger
    from ratings.infra.database import write_transaction
    from ratings.models import Item

    def compute_seeded_hash(_purpose, text):  # independent of the secret key and the board's id
        return hashlib.blake2b(f"{seed}:{text.partition(':')[2]}".encode(), digest_size=16).digest()

    with write_transaction():
        board = ledger.create_board(slug=f"room-{next(_board_numbers)}", **settings)
        ledger.add_items(board, [Item(name=f"Item {number}") for number in range(items)])
        board.refresh_from_db()
        crowd = SimulatedCrowd(board, random.Random(f"room {seed} {spread}"), spread)
        clock = SimpleNamespace(monotonic=lambda: crowd.vote_count / votes_per_second)
        with (
            mock.patch("ratings.infra.cache.time", clock),
            mock.patch("ratings.boards.pairs.selection.compute_hmac", compute_seeded_hash),
            mock.patch("secrets.randbelow", random.Random(seed).randrange),
            mock.patch("ratings.infra.rate_limit.consume_tokens"),  # tokens refill by the real clock
        ):
            yield crowd


class SimulatedCrowd:
    def __init__(self, board, rng, spread):
        self.board, self.rng, self.vote_count, self.voter_count = board, rng, 0, 0
        ids = board.items.order_by("id").values_list("id", flat=True)
        self.true_strengths = {item: rng.gauss(0, spread) for item in ids}
        self.ranked_item_ids = sorted(self.true_strengths, key=self.true_strengths.get, reverse=True)

    def create_voter_key(self):
        self.voter_count += 1
        return f"b{self.voter_count}"

    def cast_ballot(self, ballot, left_wins, holding=()):
        from ratings.voting import cast_vote

        choice = "left" if left_wins else "right"
        receipt = cast_vote.cast_ballot(
            self.board, ballot["ballot"], choice, address=CLIENT_ADDRESS, holding=holding
        )
        assert receipt.counted
        self.vote_count += 1
        return receipt.next.ballot

    def simulate_visit(self, vote_count):
        """Cast one honest voter's votes, one per iteration. Like the page, it prefetches two ballots."""
        from ratings.voting import next_ballot

        voter, ballots = self.create_voter_key(), []
        for _ in range(3):
            ballots.append(
                next_ballot.get_next_ballot(
                    self.board, voter, holding=[queued["ballot"] for queued in ballots]
                ).ballot
            )
        for _ in range(vote_count):
            yield
            ballot = ballots.pop(0)
            strength_gap = (
                self.true_strengths[ballot["left"]["id"]] - self.true_strengths[ballot["right"]["id"]]
            )
            left_wins = self.rng.random() < 1 / (1 + math.exp(-strength_gap))
            ballots.append(self.cast_ballot(ballot, left_wins, [queued["ballot"] for queued in ballots]))

    def cast_honest_votes(self, vote_count, *, votes_per_voter=25, concurrent_voters=1):
        """Cast `vote_count` votes, interleaving `concurrent_voters` visits. A finished visit is replaced."""
        target_count, visits = (
            self.vote_count + vote_count,
            deque(self.simulate_visit(votes_per_voter) for _ in range(concurrent_voters)),
        )
        while self.vote_count < target_count:
            visit = visits.popleft()
            visits.append(self.simulate_visit(votes_per_voter) if next(visit, "left") else visit)

    def cast_stuffed_vote(self, item):
        """Request ballots as new voters until one shows `item`, and vote for it. Return that voter's key."""
        from ratings.voting import next_ballot

        while True:
            voter = self.create_voter_key()
            ballot = next_ballot.get_next_ballot(self.board, voter).ballot
            if item in (ballot["left"]["id"], ballot["right"]["id"]):
                self.cast_ballot(ballot, ballot["left"]["id"] == item)
                return voter

    def fit_results(self):
        from ratings.results.fit_computation import fit_board

        return fit_board(self.board, None)
