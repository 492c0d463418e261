"""Two nodes behind nginx, on PostgreSQL, Redis and S3, while each part fails in turn."""

import json
import secrets
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests import servers
from tests.stress.voter_pool import NO_RESPONSE, Client, VoterPool, create_board


def run_scenario(short):
    outage_seconds = 1.5 if short else 5
    with ExitStack() as stack:
        postgres, redis, s3 = map(
            stack.enter_context, (servers.run_postgres(), servers.run_redis(), servers.run_seaweedfs())
        )
        env = {
            "FACEMASH_DATABASE_URL": postgres.url,
            "FACEMASH_CACHE_URL": redis.url,
            "FACEMASH_SECRET_KEY": secrets.token_hex(32),
            "FACEMASH_PROXY": "127.0.0.1",
        }
        sites = [
            stack.enter_context(servers.create_site(env | s3.env | servers.NO_RATE_LIMITS_ENV))
            for _ in range(2)
        ]
        first_node, second_node = nodes = [site.create_server("--demo", workers=1) for site in sites]
        for node in nodes:
            stack.callback(node.stop)
            node.start(wait=False)
        for node in nodes:
            node.wait()
        assert sites[0].run_python("print(Board.objects.count(), Item.objects.count())").split()[0] == "1"
        yield "two nodes started together on an empty database"

        create_board(sites[0])
        proxy = stack.enter_context(servers.run_nginx(first_node.port, second_node.port))
        with VoterPool(proxy.port, voter_count=12) as voter_pool:
            voter_pool.wait_for_votes()
            _check_pictures(first_node.port, second_node.port, proxy.port)

            first_node.kill()
            voter_pool.wait_for_votes(100)
            _check_pictures(proxy.port)
            first_node.start()
            yield "one node killed: voting and pictures went on"

            yield _simulate_s3_hang(s3, second_node.port, voter_pool, 3 if short else 30)

            postgres.stop()
            time.sleep(outage_seconds)
            with Client(proxy.port) as client:
                assert client.send("/healthz")[0] == 503
            postgres.start()
            yield f"PostgreSQL restarted: voting resumed {voter_pool.wait_for_votes():.1f} s after it"
            voter_pool.wait_for_votes(300)  # by now every thread has replaced its dead connection

            redis.stop()
            failure_count = voter_pool.statuses.count(503)
            time.sleep(outage_seconds)
            voter_pool.wait_for_votes(100)
            assert voter_pool.statuses.count(503) == failure_count, "votes failed without Redis"
            redis.start()
            servers.wait_until(lambda: "works again" in second_node.log, "Redis to be used again")
            voter_pool.wait_for_votes()
            yield "Redis restarted: no vote failed, and the nodes went back to it"
        assert NO_RESPONSE not in voter_pool.statuses
        yield f"answers by status: {dict(Counter(voter_pool.statuses))}"
        yield voter_pool.verify_stored_votes(sites[1])


def _simulate_s3_hang(s3, port, voter_pool, seconds):
    """Suspend `s3` for `seconds`, while more clients than the node has threads request a picture from it."""
    with Client(port) as client:
        path = json.loads(client.send("/api/boards/demo/ballot")[1])["left"]["picture"]
    statuses, deadline, start_index = set(), time.monotonic() + seconds, len(voter_pool.latencies)

    def poll_picture():
        with Client(port) as client:
            while time.monotonic() < deadline:
                statuses.add(client.send(path)[0])
                time.sleep(0.2)

    with ThreadPoolExecutor(20) as browsers:
        s3.process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(20):
                browsers.submit(poll_picture)
            time.sleep(seconds)
            outage_statuses = set(statuses)
        finally:
            s3.process.send_signal(signal.SIGCONT)
    voter_pool.wait_for_votes()
    _check_pictures(port)
    assert outage_statuses == {503}
    max_latency = max(voter_pool.latencies[start_index:])
    assert max_latency < 3, max_latency
    return f"S3 hung for {seconds} s: pictures got 503, and the slowest vote took {max_latency:.1f} s"


def _check_pictures(*ports):
    for port in ports:
        with Client(port) as client:
            ballot = json.loads(client.send("/api/boards/demo/ballot")[1])
            status, picture, headers = client.send(ballot["left"]["picture"])
            assert (status, headers["Content-Type"][:6]) == (200, "image/")
            assert len(picture) > 1000
