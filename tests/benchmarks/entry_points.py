"""Every page, API call, admin screen, command and job, on three sizes of board and both databases."""

import argparse
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter

import django

from tests import servers
from tests.benchmarks import entry_point_report, entry_point_timing
from tests.benchmarks.entry_point_sites import DATABASES, SIZES, open_site_copies

NAME_KEY = "door"  # the entry point's name, as spelled in the timings that --keep has already stored


def select_entry_points(pattern, group):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # enough to list them, without a site
    django.setup()
    long_running_values = {"all": (True, False), "requests": (False,), "long": (True,)}[group]
    return [
        entry_point
        for entry_point in entry_point_timing.iter_entry_points()
        if entry_point.is_long_running in long_running_values and re.search(pattern, entry_point.name)
    ]


def time_entry_points(sites, entry_points):
    """Yield a timing row per entry point and size. The row of a failure has no figures.

    The sizes are interleaved, so that a slow period on the machine does not skew the ratios.
    """
    command = [sys.executable, "-m", "tests.benchmarks.entry_point_timing"]
    options = {"cwd": servers.ROOT, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        timers = {
            size: stack.enter_context(subprocess.Popen([*command, size], env=site.env, **options))
            for size, site in sites.items()
        }
        for entry_point, (size, timer) in product(entry_points, timers.items()):
            print(entry_point.name, file=timer.stdin, flush=True)
            yield {NAME_KEY: entry_point.name, "size": size, **(json.loads(timer.stdout.readline()) or {})}


def time_empty_project_check():
    """Return the median milliseconds of `django-admin check` on a new `startproject` project."""
    django_admin, runs = Path(sys.executable).with_name("django-admin"), []
    with servers.create_site() as site, servers.create_temp_directory() as directory:
        subprocess.run([django_admin, "startproject", "bare", directory], env=site.env, check=True)
        for _ in range(3):
            start = perf_counter()
            check = [django_admin, "check", "--pythonpath", directory, "--settings", "bare.settings"]
            subprocess.run(check, env=site.env, check=True, stdout=subprocess.DEVNULL)
            runs.append((perf_counter() - start) * 1000)
    return median(runs)


def iter_startup_lines(times, database, entry_points):
    names = {entry_point.name for entry_point in entry_points} & {"`--help`", "`leaderboard plain`"}
    if startup_timings := [
        times[key] for name in sorted(names) if (key := (database, name, "small")) in times
    ]:
        baseline_ms = time_empty_project_check()
        for timing in startup_timings:
            ratio = timing["ms"] / baseline_ms
            yield f"{timing[NAME_KEY]}: {ratio:.2f} times a bare check of {baseline_ms:.0f} ms (target 2)"


def load_latest_times(directory, databases):
    """Return the latest timing of each entry point, omitting those whose latest run failed."""
    rows = {
        (database, row[NAME_KEY], row["size"]): row
        for database in databases
        for row in map(json.loads, (directory / f"{database}.jsonl").read_text().splitlines())
    }
    return {key: row for key, row in rows.items() if "ms" in row}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression, matched in entry point names"
    )
    parser.add_argument("--group", choices=["all", "requests", "long"], default="all")
    parser.add_argument("--database", choices=DATABASES, action="append")
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument(
        "--keep", type=Path, metavar="DIRECTORY", help="for the boards and times, to use again"
    )
    parser.add_argument("--report", action="store_true", help="sum up the latest kept times, and take none")
    parser.add_argument("--every", action="store_true", help="with --report, list every entry point too")
    arguments = parser.parse_args()
    entry_points, databases, has_failures = (
        select_entry_points(arguments.pattern, arguments.group),
        arguments.database or DATABASES,
        False,
    )
    with (
        nullcontext(arguments.keep.resolve())
        if arguments.keep
        else servers.create_temp_directory() as directory
    ):
        for database in () if arguments.report else databases:
            with (
                open_site_copies(directory, database, arguments.size or SIZES) as sites,
                (directory / f"{database}.jsonl").open("a") as file,
            ):
                for row in time_entry_points(sites, entry_points):
                    print(json.dumps(row), file=file, flush=True)
                    has_failures |= "ms" not in row
        times = load_latest_times(directory, databases)
    for database in databases if arguments.every or not arguments.report else ():
        print(entry_point_report.format_full_table(times, database, entry_points), end="\n\n")
    print(*entry_point_report.iter_summary_blocks(times, databases, entry_points), sep="\n\n")
    if not arguments.report:
        print("", *iter_startup_lines(times, databases[0], entry_points), sep="\n")
    sys.exit("Some entry points failed." if has_failures else 0)


if __name__ == "__main__":
    main()
