"""kill -9 on the whole server while people vote."""

import random
import signal
import time

from tests import servers
from tests.stress.voter_pool import NO_RESPONSE, VoterPool, create_board


def run_on_sqlite(short):
    yield from _run_crash_rounds(3 if short else 50, {})


def run_on_postgres(short):
    with servers.run_postgres() as postgres:
        postgres.stop_signal = signal.SIGQUIT  # no checkpoint: it has to recover from its log
        yield from _run_crash_rounds(3 if short else 50, {"FACEMASH_DATABASE_URL": postgres.url}, postgres)


def _run_crash_rounds(round_count, env, postgres=None):
    rng = random.Random(0)
    with servers.create_site(servers.NO_RATE_LIMITS_ENV | env) as site:
        create_board(site, items=12)
        with site.create_server() as server, VoterPool(server.port, voter_count=16) as voter_pool:
            for round_index in range(round_count):
                voter_pool.wait_for_votes()
                time.sleep(rng.random() * 0.3)
                server.kill()
                if postgres and round_index % 10 == 0:
                    postgres.stop()
                    postgres.start()
                server.start()
            voter_pool.wait_for_votes()
        assert NO_RESPONSE in voter_pool.statuses
        yield f"{round_count} kills under 16 voters" + (
            ", every tenth with a PostgreSQL crash" if postgres else ""
        )
        yield voter_pool.verify_stored_votes(site)
