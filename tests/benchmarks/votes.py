"""Votes and leaderboard polls over HTTP, as ratios within one run: 2 workers, 16 voters, full durability.

Every case is run once in each round, and the median round is kept, so that drift hits all cases alike.
"""

import argparse
from contextlib import ExitStack
from functools import partial

from tests import servers
from tests.benchmarks import load

INVITE_SCRIPT = """
from ratings import ledger
from ratings.models import Board
from ratings.boards.invitations import create_invitations
board = Board.objects.get(slug="invite")
ledger.update_board(board, access="invite")
print(*(voter.invitation for voter in create_invitations(board, map(str, range(2000)))))
"""
SET_PAIRING_SCRIPT = """
from ratings import ledger
from ratings.models import Board
for slug in ("adaptive", "top"):
    ledger.update_board(Board.objects.get(slug=slug), pairing=slug)
"""


def measure_polling(url, seconds):
    with servers.open_url(url) as response:
        return load.measure_get_requests(url, seconds, response.headers["ETag"])


def build_cases(stack, quick):
    """Return the cases by name, each a function of the duration in seconds, and the sites that they use."""

    def start_server(*boards, **env):
        site = stack.enter_context(servers.create_site(servers.NO_RATE_LIMITS_ENV | env))
        for board in boards:
            load.seed_board(site, *board)
        return stack.enter_context(site.create_server())

    small = start_server(*((slug, 100, 1000, 40) for slug in ("random", "adaptive", "top", "invite")))
    small.site.run_python(SET_PAIRING_SCRIPT)
    keys = iter(small.site.run_python(INVITE_SCRIPT).split())
    large = start_server(("random", *((10_000, 50_000, 2000) if quick else (100_000, 1_000_000, 40_000))))
    database = stack.enter_context(servers.run_postgres())
    postgres = start_server(("random", 100, 1000, 40), FACEMASH_DATABASE_URL=database.url)

    default_threads = small.site.run_python("from django.conf import settings; print(settings.THREADS)")
    log_directory = stack.enter_context(servers.create_temp_directory())
    cases = {
        f"empty view, threads: {threads}": partial(
            load.measure_get_requests,
            stack.enter_context(load.create_baseline_server(log_directory, threads)).url,
        )
        for threads in ("1", default_threads)
    }
    for name, server in ("small", small), ("large", large):
        cases[f"vote, {name}"] = partial(load.measure_votes, server.url, "random")
        cases[f"first page, {name}"] = partial(
            load.measure_get_requests, f"{server.url}/b/random/leaderboard/"
        )
        cases[f"first page by API, {name}"] = partial(
            load.measure_get_requests, f"{server.url}/api/boards/random/leaderboard"
        )
    cases["poll, page"] = partial(measure_polling, f"{small.url}/b/top/leaderboard/rows/")
    cases["poll, API"] = partial(measure_polling, f"{small.url}/api/boards/top/leaderboard")
    cases["vote, adaptive"] = partial(load.measure_votes, small.url, "adaptive")
    cases["vote, top"] = partial(load.measure_votes, small.url, "top")
    cases["vote, invite"] = lambda s: load.measure_votes(
        small.url, "invite", s, [next(keys) for _ in range(100)]
    )
    cases["vote, PostgreSQL"] = partial(load.measure_votes, postgres.url, "random")
    return cases, [small.site, large.site, postgres.site]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short round and a smaller large board")
    quick = parser.parse_args().quick
    with ExitStack() as stack:
        cases, sites = build_cases(stack, quick)
        for run in cases.values():
            run(1)
        rounds = [{name: run(3) for name, run in cases.items()} for _ in range(1 if quick else 3)]
        for site in sites:
            site.run("verify")
    rates = {name: sorted(results[name] for results in rounds)[len(rounds) // 2] for name in cases}

    print(f"{'':28}{'requests/s':>11}{'median ms':>11}{'p99 ms':>9}")
    for name, rate in rates.items():
        print(f"{name:28}{rate.per_second:11,.0f}{rate.median_ms:11.1f}{rate.p99_ms:9.1f}")
    # The empty view is faster with one thread than with the default count. The faster is the baseline.
    rates["baseline"] = max(rate for name, rate in rates.items() if name.startswith("empty"))
    print()
    for name, reference, target in [
        ("vote, small", "baseline", 0.25),
        ("vote, large", "vote, small", 0.8),
        ("first page, large", "first page, small", 0.8),
        ("first page by API, large", "first page by API, small", 0.8),
        ("poll, page", "baseline", 0.5),
        ("poll, API", "baseline", 0.5),
        ("vote, adaptive", "vote, small", 0.7),
        ("vote, top", "vote, small", 0.7),
        ("vote, invite", "vote, small", 0.8),
        ("vote, PostgreSQL", "vote, small", 0.6),
    ]:
        ratio = rates[name].per_second / rates[reference].per_second
        verdict = "met" if ratio >= target else "MISSED"
        print(f"{f'{name} / {reference}':56}{ratio:6.0%}  target {target:.0%}  {verdict}")
    tail = rates["vote, small"].p99_ms / rates["vote, small"].median_ms
    print(f"{'vote, p99 / median':56}{tail:6.1f}  target under 5  {'met' if tail < 5 else 'MISSED'}")


if __name__ == "__main__":
    main()
