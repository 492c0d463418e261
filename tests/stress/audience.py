"""Sustained load: 300 voters with pictures at a vote per 2 s, and 500 leaderboards polled each second."""

import resource
import threading
import time
from collections import Counter

from tests import servers
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, VoterPool, compute_percentile, create_board


def run_scenario(short):
    voter_count, poller_count, seconds = (60, 100, 10) if short else (300, 500, 300)
    # The short form shares its machine, and ends before the caches are full.
    limit_ms, max_memory_ratio, min_throughput_ratio = (1000, 1.5, 0.75) if short else (250, 1.1, 0.95)
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 8192), hard_limit))
    # The rate limits are the defaults, and everyone is behind one address.
    with servers.create_site() as site, servers.create_temp_directory() as directory:
        create_board(site, items=0)
        site.run(
            "import_items", BOARD_SLUG, samples.write_pictures(directory / "pictures", 20 if short else 100)
        )
        with site.create_server() as server:
            poll_statuses, stop_event = [], threading.Event()
            threads = [
                threading.Thread(
                    target=_poll_leaderboard,
                    args=[server.port, n / poller_count, poll_statuses, stop_event],
                    daemon=True,
                )
                for n in range(poller_count)
            ]
            try:
                with VoterPool(server.port, voter_count, interval_seconds=2) as voter_pool:
                    for thread in threads:
                        thread.start()
                    time.sleep(seconds * 0.2)
                    warm_memory_mb = sum(samples.measure_memory_mb(server))
                    time.sleep(seconds * 0.8)
                    final_memory_mb = sum(samples.measure_memory_mb(server))
            finally:
                stop_event.set()
            for thread in threads:
                thread.join()
        median, p99 = (compute_percentile(voter_pool.latencies, fraction) * 1000 for fraction in (0.5, 0.99))
        yield f"{voter_count} voters and {poller_count} leaderboards for {seconds} s"
        yield f"voters' answers {dict(Counter(voter_pool.statuses))}, polls {dict(Counter(poll_statuses))}"
        yield f"vote median {median:.0f} ms, p99 {p99:.0f} ms (limit {limit_ms})"
        yield (
            f"memory {warm_memory_mb:.0f} MB a fifth of the way in, "
            f"{final_memory_mb:.0f} MB at the end (limit {max_memory_ratio} times)"
        )
        yield voter_pool.verify_stored_votes(site)
        assert set(voter_pool.statuses) == {200}
        assert set(poll_statuses) <= {200, 304}
        assert len(voter_pool.acknowledged_votes) > min_throughput_ratio * voter_count * seconds / 2, (
            "the voters fell behind"
        )
        assert len(poll_statuses) > min_throughput_ratio * poller_count * seconds, (
            "the leaderboards fell behind"
        )
        assert p99 < limit_ms
        assert final_memory_mb < warm_memory_mb * max_memory_ratio


def _poll_leaderboard(port, delay, poll_statuses, stop_event):
    stop_event.wait(delay)
    headers = {"Accept-Encoding": "gzip"}
    with Client(port) as client:
        while not stop_event.is_set():
            next_poll_time = time.monotonic() + 1
            status, _, response_headers = client.send(f"/b/{BOARD_SLUG}/leaderboard/rows/", headers=headers)
            poll_statuses.append(status)
            if status == 200:
                headers["If-None-Match"] = response_headers["ETag"]
            stop_event.wait(next_poll_time - time.monotonic())
