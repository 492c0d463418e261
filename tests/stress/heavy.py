"""Request latency during one board's long jobs, under votes on two boards and reads of results."""

import fcntl
import os
import struct
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial

from tests.servers import run_nginx, wait_until
from tests.stress.large_board import JOBS, run_site_with_organiser
from tests.stress.voter_pool import BOARD_SLUG, Client, VoterPool, compute_percentile

LARGE_SLUG = "large"
VOTER_COUNT, READER_COUNT, INTERVAL_SECONDS = 40, 50, 2  # between each client's requests
LIMITS_MS = {False: (250, 1000), True: (1500, 3000)}  # the 99th percentile and the worst; short runs share CI


def run_scenario(database, short, jobs=JOBS):
    match_count = 30_000 if short else 1_000_000
    with run_site_with_organiser(database, match_count) as organiser:
        organiser.create_board(LARGE_SLUG)
        port, exceeded_limits = organiser.server.port, []
        yield f"{match_count:,} matches, {VOTER_COUNT} voters and {READER_COUNT} readers of results"
        yield "each figure is p99/worst in ms; the limit, except for results, is {}/{}".format(
            *LIMITS_MS[short]
        )
        if "import" not in jobs:
            _run_import(organiser, match_count)
        with (
            VoterPool(port, voter_count=4, interval_seconds=0.2) as other_voters,
            _ReaderPool(port) as reader_pool,
        ):

            def measure_latency(name, voter_pool, run_job):
                latencies = {
                    "votes": voter_pool.latencies,
                    "other votes": other_voters.latencies,
                    **reader_pool.latencies,
                }
                start_indices = {request_type: len(values) for request_type, values in latencies.items()}
                start_time = time.monotonic()
                note = run_job()
                duration_seconds = time.monotonic() - start_time
                time.sleep(INTERVAL_SECONDS)  # for the requests that are still waiting
                summaries = []
                for request_type, values in latencies.items():
                    job_latencies = values[start_indices[request_type] :]
                    assert job_latencies, f"no {request_type} were answered"
                    p99, worst = compute_percentile(job_latencies, 0.99) * 1000, max(job_latencies) * 1000
                    summaries.append(f"{request_type} {p99:.0f}/{worst:.0f}")
                    if request_type != "results" and (
                        p99 >= LIMITS_MS[short][0] or worst >= LIMITS_MS[short][1]
                    ):
                        exceeded_limits.append(f"{request_type} during the {name}")
                return (
                    f"{name} ({duration_seconds:.0f} s{f', {note}' if note else ''}): {', '.join(summaries)}"
                )

            with VoterPool(port, VOTER_COUNT, INTERVAL_SECONDS, board=LARGE_SLUG) as voter_pool:
                voter_pool.wait_for_votes(VOTER_COUNT)
                for name, run_job in {
                    "import": _run_import,
                    "replay": _run_replay,
                    "fit": _wait_for_fit,
                    "export": _run_stalled_exports,
                }.items():
                    if name in jobs:
                        yield measure_latency(name, voter_pool, partial(run_job, organiser, match_count))
            assert set(voter_pool.statuses) == {200}, Counter(voter_pool.statuses)
            voter_pools = [voter_pool]
            if "replay" in jobs:
                # Only a proxy can tell the site when a vote arrived that then had to wait for a thread.
                with (
                    run_nginx(port) as proxy,
                    VoterPool(
                        proxy.port, VOTER_COUNT, INTERVAL_SECONDS, board=LARGE_SLUG, stop_status=403
                    ) as voter_pool,
                ):
                    voter_pool.wait_for_votes(VOTER_COUNT)
                    yield measure_latency(
                        "close during a replay",
                        voter_pool,
                        partial(_close_during_replay, organiser, voter_pool, short),
                    )
                voter_pools.append(voter_pool)
            yield voter_pools[0].verify_stored_votes(organiser.site, *voter_pools[1:])
            if "delete" in jobs:
                organiser.update_board(status="open", closes_at=None)
                with VoterPool(
                    port, VOTER_COUNT, INTERVAL_SECONDS, board=LARGE_SLUG, stop_status=404
                ) as voter_pool:
                    voter_pool.wait_for_votes(VOTER_COUNT)
                    reader_pool.allowed_statuses.add(404)
                    yield measure_latency("delete", voter_pool, partial(_delete_board, organiser))
        assert set(other_voters.statuses) == {200}, Counter(other_voters.statuses)
        assert not reader_pool.errors, reader_pool.errors[:5]
        yield f"the other board: {other_voters.verify_stored_votes(organiser.site)}"
        assert "Traceback" not in organiser.server.log, organiser.server.log[-3000:]
        assert not exceeded_limits, f"too slow: {', '.join(exceeded_limits)}"


def _run_import(organiser, match_count):
    assert organiser.start_import().wait() == 0
    organiser.wait_for_jobs()
    assert organiser.count_imported_rows() == match_count


def _run_replay(organiser, match_count):
    organiser.start_replay()
    assert organiser.query_jobs("count(*)"), "the replay was not left to a job"
    organiser.wait_for_jobs()


def _wait_for_fit(organiser, match_count):
    """Wait until the results include a vote that was cast after this call began."""
    initial_count = organiser.query_value(
        f"SELECT count(*) FROM ratings_match WHERE board_id = {organiser.pk}"
    )
    wait_until(lambda: organiser.count_fitted_votes() > initial_count, "the fit", 600, interval_seconds=0.2)


def _run_stalled_exports(organiser, match_count):
    """Stall more downloads than the server has threads, and check that the excess ones are redirected."""
    with ExitStack() as stack:
        readers = [stack.enter_context(organiser.open_download()) for _ in range(20)]
        status_counts = Counter(reader.recv(12)[-3:].decode() for reader in readers)
        assert status_counts.keys() == {"200", "302"}, status_counts
        time.sleep(3)
        assert not _is_snapshot_held(organiser)
    wait_until(
        lambda: _can_start_download(organiser), "a download slot to be released", 600, interval_seconds=1
    )
    return f"{status_counts['200']} of {len(readers)} stalled clients let in"


def _can_start_download(organiser):
    with organiser.open_download() as reader:
        return reader.recv(12).endswith(b"200")


def _is_snapshot_held(organiser):
    """Return whether a read snapshot stays open for longer than a fit would need."""
    if "FACEMASH_DATABASE_URL" in organiser.site.env:
        now = organiser.query_value("SELECT now()::text")
        readers = f"backend_type = 'client backend' AND xact_start < '{now}'"
        has_readers = partial(organiser.query_value, f"SELECT count(*) FROM pg_stat_activity WHERE {readers}")
    else:
        has_readers = partial(_has_wal_readers, organiser.site.data / "facemash.sqlite3-shm")
    with suppress(TimeoutError):
        wait_until(lambda: not has_readers(), "the readers", 20, interval_seconds=0.1)
        return False
    return True


def _has_wal_readers(wal_index_path):
    """Return whether SQLite's WAL has a reader. Each locks one of bytes 123 to 127 of the WAL index."""
    with wal_index_path.open("r+b") as file:
        lock_query = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, 123, 5, 0)
        return struct.unpack("hhqqi", fcntl.fcntl(file, fcntl.F_GETLK, lock_query))[0] != fcntl.F_UNLCK


def _close_during_replay(organiser, voter_pool, short):
    organiser.start_replay()
    closes_at = time.time() + INTERVAL_SECONDS
    organiser.update_board(closes_at=datetime.fromtimestamp(closes_at, UTC).isoformat())
    wait_until(
        lambda: len(voter_pool.rejection_times) == VOTER_COUNT or voter_pool.errors,
        "every voter to be rejected",
    )
    organiser.wait_for_jobs()
    # A vote takes a moment to travel from this process to the proxy.
    early_rejections = [
        sent_at for sent_at in voter_pool.rejection_times if sent_at < closes_at - (0.3 if short else 0.02)
    ]
    assert not early_rejections, f"{len(early_rejections)} votes were sent before the close and refused"
    assert not voter_pool.errors, voter_pool.errors[:3]
    return "no earlier vote refused"


def _delete_board(organiser):
    organiser.start_deletion()
    organiser.wait_for_jobs()
    assert not organiser.count_remaining_rows()


class _ReaderPool:
    """Threads that poll the large board's results, both boards' leaderboards, and the health check."""

    def __init__(self, port):
        self.port, self.stop_event = port, threading.Event()
        self.errors, self.allowed_statuses = [], {200, 202}
        poll_targets = [
            ("results", f"/b/{LARGE_SLUG}/results/", INTERVAL_SECONDS, n / READER_COUNT)
            for n in range(READER_COUNT)
        ]
        poll_targets += [
            ("leaderboards", f"/b/{slug}/leaderboard/", 0.2, 0) for slug in (LARGE_SLUG, BOARD_SLUG)
        ]
        poll_targets += [("health", "/healthz", 0.1, 0)]
        self.latencies = {request_type: [] for request_type, *_ in poll_targets}
        self.threads = [
            threading.Thread(target=self._poll_path, args=poll_target, daemon=True)
            for poll_target in poll_targets
        ]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.stop_event.set()
        for thread in self.threads:
            thread.join()

    def _poll_path(self, request_type, path, interval_seconds, delay):
        self.stop_event.wait(delay * interval_seconds)
        with Client(self.port) as client:
            while not self.stop_event.is_set():
                start_time = time.monotonic()
                status, _, _ = client.send(path)
                self.latencies[request_type].append(time.monotonic() - start_time)
                if status not in (self.allowed_statuses if LARGE_SLUG in path else {200}):
                    self.errors.append((path, status))
                self.stop_event.wait(start_time + interval_seconds - time.monotonic())
