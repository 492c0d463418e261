"""Generate load with wrk on loopback. A Python client would use enough CPU to distort every ratio."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests import servers

CONNECTIONS = 16
MILLISECONDS_PER_UNIT = {"us": 1e-3, "ms": 1, "s": 1e3}


class LoadResult(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


def _run_wrk(seconds, *arguments):
    command = [
        servers.find_program("wrk", "Debian's wrk"),
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "--latency",
    ]
    report = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"some requests failed:\n{report}")
    requests = int(re.search(r"(\d+) requests in", report)[1])
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])
    times = (re.search(rf"\n\s+{percentile}%\s+([\d.]+)(\w+)", report) for percentile in (50, 99))
    return (
        report,
        requests,
        LoadResult(rate, *(float(time[1]) * MILLISECONDS_PER_UNIT[time[2]] for time in times)),
    )


def measure_get_requests(url, seconds, etag=None):
    return _run_wrk(seconds, *(["-H", f"If-None-Match: {etag}"] if etag else []), url)[2]


def measure_votes(url, slug, seconds, invitations=()):
    """Return the vote throughput on the board `slug`. Raise if any vote was not counted."""
    script = Path(__file__).with_name("voters.lua")
    report, requests, rate = _run_wrk(seconds, "-s", script, url, "--", slug, *invitations)
    counted, uncounted = map(int, re.search(r"Counted (\d+), wasted (\d+)", report).groups())
    if uncounted:
        raise RuntimeError(f"{uncounted} votes were not counted:\n{report}")
    return rate._replace(per_second=rate.per_second * counted / requests)


def seed_board(site, *arguments):
    """Add a board made by tests.benchmarks.boards."""
    site.run("migrate")
    command = [sys.executable, "-m", "tests.benchmarks.boards", *map(str, arguments)]
    subprocess.run(command, env=site.env, cwd=servers.ROOT, check=True)


def create_baseline_server(log_directory, threads):
    port = servers.find_free_port()
    command = [sys.executable, "-m", "tests.benchmarks.empty", port, threads]
    return servers.Server(command, port, log_directory / f"empty-{port}.log", cwd=servers.ROOT)
