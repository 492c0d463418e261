"""Time the entry points named on stdin, on the site in FACEMASH_DATA, and print a JSON line for each.

Requests go through the whole Django stack in this process, so that their queries can be counted.
"""

import json
import os
import sys
import traceback
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from statistics import median
from time import perf_counter

import django

from tests import servers
from tests.benchmarks import entry_point_catalog
from tests.benchmarks.entry_point_types import EntryPoint

MAX_RUNS = 7
TIME_BUDGET_SECONDS = 0.6  # after which an entry point is not run again


def iter_entry_points():
    """Yield all entry points, read-only ones first because a write makes stored results stale.

    Django must be set up.
    """
    yield from entry_point_catalog.iter_read_only_entry_points()
    for module in "entry_point_calls", "entry_point_forms", "entry_point_jobs":
        namespace = vars(import_module(f"tests.benchmarks.{module}"))
        yield from (entry_point for entry_point in namespace.values() if isinstance(entry_point, EntryPoint))


def bypass_short_lived_caches():
    """Disable caches with a TTL of up to one second, and let prepared statements be counted as queries."""
    from ratings.infra.cache import VersionedCache
    from ratings.infra.database import Database

    original_get, original_execute_prepared = VersionedCache.get, Database.execute_prepared
    VersionedCache.get = lambda cache, *args: (
        original_get(cache, *args) if cache.ttl_seconds > 1 else args[-1]()
    )
    Database.execute_prepared = lambda db, *args: (
        Database.execute_sql if db.connection.force_debug_cursor else original_execute_prepared
    )(db, *args)


def prepare_action(entry_point, fixture):
    """Run the untimed preparation of `entry_point`, and return the callable to time."""
    prepared = entry_point.prepare(fixture)
    if callable(prepared):
        return prepared
    if entry_point.template.startswith("facemash"):
        return partial(fixture.run_command, *entry_point.template.split()[1:], *prepared or ())
    return partial(
        fixture.send_request, entry_point.template, prepared, as_organiser=entry_point.is_organiser_request
    )


def run_with_jobs(action, fixture):
    for _ in range(5):  # a page may need one job's result to start the next
        response = action()
        fixture.finish_jobs()
        if getattr(response, "status_code", None) != 202:
            break
    return response


def check_response(entry_point, response):
    is_form = entry_point.template.startswith("POST") and "api" not in entry_point.template
    success_codes = [302] if is_form else [200, 201, 204, 206]
    if hasattr(response, "status_code") and response.status_code not in (
        [entry_point.expected_status] if entry_point.expected_status else success_codes
    ):
        raise RuntimeError(f"{response.request['PATH_INFO']} returned status {response.status_code}")


def measure_entry_point(entry_point, fixture, size):
    """Return the median time in milliseconds and, for a single request, its query count."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone
    from django_tasks_db.models import DBTaskResult

    def time_single_run(query_capture=nullcontext(), wait_for_jobs=entry_point.is_long_running):  # noqa: B008 - it is stateless
        fixture.board.refresh_from_db()
        with fixture.cleanups:
            action, started_at = prepare_action(entry_point, fixture), timezone.now()
            with query_capture:
                start = perf_counter()
                response = run_with_jobs(action, fixture) if wait_for_jobs else action()
                elapsed_seconds = perf_counter() - start
            check_response(entry_point, response)
            finished_jobs = DBTaskResult.objects.successful().filter(finished_at__gte=started_at)
            if (
                entry_point.expected_job
                and size == "large"
                and not finished_jobs.filter(args_kwargs__args__0=entry_point.expected_job).exists()
            ):
                raise RuntimeError(f"the job {entry_point.expected_job} did not run")
            query_count = len(query_capture) if isinstance(query_capture, CaptureQueriesContext) else None
        fixture.finish_jobs()
        return elapsed_seconds * 1000, query_count

    if entry_point.template.startswith("GET") and not entry_point.is_long_running:
        time_single_run(wait_for_jobs=True)  # computes the stored results that the page shows
    query_count = (
        None if entry_point.is_long_running else time_single_run(CaptureQueriesContext(connection))[1]
    )
    min_runs, max_runs = (
        (1, 1 if entry_point.is_single_run else MAX_RUNS) if entry_point.is_long_running else (3, MAX_RUNS)
    )
    times, started_at = [], perf_counter()
    while len(times) < min_runs or (
        len(times) < max_runs and perf_counter() < started_at + TIME_BUDGET_SECONDS
    ):
        times.append(time_single_run()[0])
    return {"ms": median(times), "queries": query_count}


def main(size):
    from tests.benchmarks.entry_point_fixture import BoardFixture

    bypass_short_lived_caches()
    for module in "facemash.urls", "ratings.results.fit_computation", "ratings.results.voter_analysis":
        import_module(module)  # keeps import time out of the first timing
    fixtures, by_name = {}, {entry_point.name: entry_point for entry_point in iter_entry_points()}
    with servers.create_temp_directory() as temp_directory:
        for entry_point in (by_name[line.strip()] for line in sys.stdin):
            try:
                if entry_point.board_type not in fixtures:
                    fixtures[entry_point.board_type] = BoardFixture(entry_point.board_type, temp_directory)
                print(
                    json.dumps(measure_entry_point(entry_point, fixtures[entry_point.board_type], size)),
                    flush=True,
                )
            except Exception:
                print(
                    f"{entry_point.name} failed on the {size} board: {traceback.format_exc(-2)}",
                    file=sys.stderr,
                )
                print("null", flush=True)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "facemash.settings"
    django.setup()
    main(sys.argv[1])
