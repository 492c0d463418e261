"""A board whose voters have teams and whose items have tracks."""

import random
from datetime import UTC, datetime, timedelta

from ratings import ledger
from ratings.models import Item, Voter
from tests.match_log import record_matches

START = datetime(2024, 3, 1, 23, 30, tzinfo=UTC)
TEAMS = ["Sales"] * 6 + ["Design"] * 6 + ["Legal"] * 5


def add_team_voters(board, teams, *, votes=24):
    """Add one voter per entry of `teams`. Voter n votes on day n.

    Everyone prefers earlier items, except that the Design team prefers the last item to all.
    """
    rng, ids = random.Random(1), list(board.items.order_by("pk").values_list("pk", flat=True))
    existing_count, results = board.voters.count(), []
    for number, team in enumerate(teams, start=existing_count):
        attributes = {"team": team, "2024": "true" if number % 2 else "1"}
        voter = Voter.objects.create(board=board, key=f"n{number}", attributes=attributes)
        for vote in range(votes):
            pair = rng.sample(ids, 2)
            best = ids[-1] if team == "Design" and ids[-1] in pair else min(pair)
            winner = best if rng.random() < 0.85 else rng.choice(pair)
            outcome = "tie" if vote == 0 else "left" if winner == pair[0] else "right"
            played_at = START + timedelta(days=number, seconds=vote)
            results.append(ledger.MatchResult(played_at, *pair, outcome, voter_id=voter.pk))
    record_matches(board, results)
    board.refresh_from_db()


def create_office_board():
    board = ledger.create_board(slug="office", time_zone="Europe/Berlin")
    tracks = zip("ABCDEF", ["Web", "Games"] * 3, strict=True)
    ledger.add_items(board, [Item(name=name, attributes={"track": track}) for name, track in tracks])
    add_team_voters(board, TEAMS)
    return board
