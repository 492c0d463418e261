"""Real server processes, voting on the same few items at once."""

import json
import os
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.error import HTTPError

import pytest

from tests import servers

SETUP_SCRIPT = """
from ratings import ledger
from ratings.models import Item
for slug, settings in {"demo": {"allow_repeats": True}, "quota": {"quota": 3}}.items():
    board = ledger.create_board(slug=slug, **settings)
    ledger.add_items(board, [Item(name=str(n)) for n in range(5 if slug == "demo" else 60)])
"""
REPLAY_SCRIPT = """
from ratings import ledger
from ratings.models import Board
for k in [10, 20, 30] * 5:
    ledger.update_board(Board.objects.get(slug="demo"), k=k)
"""
TOTALS_SCRIPT = """
from ratings.models import Item, Match
items = Item.objects.filter(board__slug="demo")
print(Match.objects.filter(board__slug="demo").effective().count(), sum(item.rating for item in items))
"""


@pytest.fixture(scope="module")
def server():
    with ExitStack() as stack:
        env = dict(servers.NO_RATE_LIMITS_ENV)
        if os.environ.get("TEST_DATABASE_URL"):
            env["FACEMASH_DATABASE_URL"] = stack.enter_context(servers.run_postgres(durable=False)).url
        site = stack.enter_context(servers.create_site(env))
        site.run_python(SETUP_SCRIPT)
        yield stack.enter_context(site.create_server(workers=3))


def call_api(server, path, **body):
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(
        f"{server.url}/api/boards/{path}", data, {"Content-Type": "application/json"}
    )
    for _ in range(100):
        try:
            with servers.open_url(request, timeout=60) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                if error.code != 503:  # on a busy machine, a lock wait can time out
                    raise
        time.sleep(0.2)
    raise TimeoutError(f"{path} was answered with 503 on 100 attempts")


def test_ballot_submitted_twice_concurrently_is_counted_once_during_undos_and_rating_replays(server):
    def run_voter(number):
        counted_votes, ballot = 0, call_api(server, "demo/ballot")["ballot"]
        with ThreadPoolExecutor(2) as vote_pool:
            for n in range(60):
                choice = ("left", "right", "skip")[(n + number) % 3]
                futures = [
                    vote_pool.submit(call_api, server, "demo/votes", ballot=ballot, choice=choice)
                    for _ in range(2)
                ]
                responses = [future.result() for future in futures]
                assert sorted(response["counted"] for response in responses) == [False, True]
                if n % 20 == 7:
                    responses = [call_api(server, "demo/undo", ballot=ballot)]
                else:
                    counted_votes += 1
                ballot = responses[0]["next"]["ballot"]
        return counted_votes

    with ThreadPoolExecutor(9) as pool:
        replays = pool.submit(server.site.run_python, REPLAY_SCRIPT)
        acknowledged = sum(pool.map(run_voter, range(8)))
        replays.result()

    stored, total = server.site.run_python(TOTALS_SCRIPT).split()
    assert int(stored) == acknowledged == 8 * 57
    assert float(total) == pytest.approx(5 * 1500, abs=1e-6)
    assert server.site.run("verify").returncode == 0


def test_concurrent_votes_cannot_exceed_quota(server):
    for _ in range(5):
        ballots = [call_api(server, "quota/ballot")["ballot"]]
        for _ in range(9):
            ballots.append(call_api(server, f"quota/ballot?holding={ballots[-1]}")["ballot"])
        with ThreadPoolExecutor(10) as pool:
            responses = pool.map(
                lambda ballot: call_api(server, "quota/votes", ballot=ballot, choice="left"), ballots
            )
            assert sum(response["counted"] for response in responses) == 3


def test_concurrent_invitations_create_one_voter_per_name(server):
    script = """
from concurrent.futures import ThreadPoolExecutor
from ratings import ledger
from ratings.boards.invitations import create_invitations
board = ledger.create_board(slug="invite", access="invite")
list(ThreadPoolExecutor(4).map(create_invitations, [board] * 4, [[str(n) for n in range(2000)]] * 4))
print(board.voters.count())
"""
    assert server.site.run_python(script) == "2000"
