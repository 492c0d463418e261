"""A real server, while another process is stopped (SIGSTOP) and holds a lock."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests import servers
from tests.stress.voter_pool import BOARD_SLUG, Client, VoterPool, create_board

STOP = "import os, signal; os.kill(os.getpid(), signal.SIGSTOP)"
HOLD_BOARD_LOCK = f"""
from ratings.ledger.locking import lock_board
with lock_board(Board.objects.get()):
    {STOP}
"""
# On SQLite this holds the write lock but not the queue's file lock. On PostgreSQL it holds row locks.
HOLD_ROW_LOCKS = f"""
from django.db import models, transaction
with transaction.atomic():
    Item.objects.update(rating=models.F("rating"))
    {STOP}
"""
HOLD_RATE_LIMIT_LOCK = f"""
from django.conf import settings
from ratings.infra.disk import acquire_file_lock
with acquire_file_lock(settings.DATA_DIR / "limits"):
    {STOP}
"""
UPDATE_BOARD = "from ratings import ledger; ledger.update_board(Board.objects.get(), title='Renamed')"
READ_PATHS = ["/healthz", f"/b/{BOARD_SLUG}/leaderboard/", f"/api/boards/{BOARD_SLUG}/leaderboard"]


@contextmanager
def start_process(site, code):
    command = [*site.program, "shell", "-v", "0", "-c", code]
    with subprocess.Popen(command, env=site.env) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stop_process_holding_lock(site, code):
    with start_process(site, code) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == 0


def cast_vote(port):
    with Client(port) as client:
        ballot = json.loads(client.send(f"/api/boards/{BOARD_SLUG}/ballot")[1])["ballot"]
        return client.send(
            f"/api/boards/{BOARD_SLUG}/votes", json.dumps({"ballot": ballot, "choice": "left"})
        )


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_votes_return_503_and_reads_succeed_while_suspended_process_holds_database_lock(
    make_site, request, database
):
    site = make_site(**servers.NO_RATE_LIMITS_ENV)
    if database == "postgresql":
        site.env["FACEMASH_DATABASE_URL"] = request.getfixturevalue("postgres").create_database()
    create_board(site)
    with (
        site.create_server(workers=1) as server,
        Client(server.port) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        with VoterPool(server.port, voter_count=24, interval_seconds=0.2) as voter_pool:
            for code in HOLD_BOARD_LOCK, HOLD_ROW_LOCKS:
                voter_pool.wait_for_votes(5)
                with stop_process_holding_lock(site, code):
                    command = pool.submit(site.run_python, UPDATE_BOARD)
                    status, _body, headers = cast_vote(server.port)
                    assert (status, headers.get("Retry-After")) == (503, "2")
                    assert [reader.send(path)[0] for path in READ_PATHS] == [200] * len(READ_PATHS)
                    if code == HOLD_BOARD_LOCK:
                        assert not command.done()
                command.result()
            voter_pool.wait_for_votes(5)
        voter_pool.verify_stored_votes(site)
        assert b"Renamed" in reader.send(f"/b/{BOARD_SLUG}/leaderboard/")[1]


def test_votes_are_counted_and_rate_limited_while_the_rate_limit_lock_is_held(make_site):
    site = make_site(FACEMASH_ADDRESS_RATE="2")
    create_board(site)
    with site.create_server(workers=1) as server, stop_process_holding_lock(site, HOLD_RATE_LIMIT_LOCK):
        assert cast_vote(server.port)[0] == 200
        servers.wait_until(lambda: cast_vote(server.port)[0] == 429, "the rate limit to be reached")


def test_server_starts_and_serves_reads_while_the_write_lock_is_held(site):
    create_board(site)
    with (
        stop_process_holding_lock(site, HOLD_BOARD_LOCK),
        site.create_server(workers=1) as server,
        Client(server.port) as reader,
    ):
        assert [reader.send(path)[0] for path in READ_PATHS] == [200] * len(READ_PATHS)
