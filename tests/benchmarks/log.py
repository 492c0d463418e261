"""Importing, replaying and exporting a long log on SQLite.

python -m tests.benchmarks.log [--matches 1000000]

Each step runs in a process of its own, on a database in a temporary directory. Times leave out start-up.
"""

import argparse
import csv
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

ITEM_COUNT = 2_000
VOTER_COUNT = 5_000


def write_votes(path, count):
    rng, start = random.Random(1), datetime(2020, 1, 1, tzinfo=UTC)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["left", "right", "winner", "voter", "time"])
        for number in range(count):
            left, right = rng.sample(range(ITEM_COUNT), 2)
            winner = rng.choice(["left", "right", "left", "right", "tie"])
            played_at = (start + timedelta(seconds=7 * number)).isoformat()
            writer.writerow(
                [f"Item {left}", f"Item {right}", winner, f"v{rng.randrange(VOTER_COUNT)}", played_at]
            )


def insert_with_sqlite3(database, votes):
    """The baseline: names become numbers, but no row is checked, rated or given an import key."""
    ids = {}
    db = sqlite3.connect(database)
    db.execute("PRAGMA synchronous=FULL")
    with votes.open(newline="") as file, db:
        rows = csv.reader(file)
        next(rows)
        db.executemany(
            "INSERT INTO ratings_match (board_id, left_id, right_id, outcome, voter_id, played_at,"
            " left_before, right_before, left_after, right_after) VALUES (1, ?, ?, ?, ?, ?, 0, 0, 0, 0)",
            (
                (
                    ids.setdefault(left, len(ids)),
                    ids.setdefault(right, len(ids)),
                    winner,
                    ids.setdefault(voter, len(ids)),
                    played_at,
                )
                for left, right, winner, voter, played_at in rows
            ),
        )
    db.close()


def run_step(name, votes):
    """Run the step `name` in this child process, and print its seconds and peak megabytes as JSON."""
    import django

    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection

    from ratings import ledger
    from ratings.exporting.board_data import iter_match_rows
    from ratings.infra import jobs
    from ratings.models import Board

    if name == "create":
        call_command("migrate", verbosity=0)
        ledger.create_board(slug="log")
    board = Board.objects.get()
    values = list(iter_match_rows(board)) if name == "writer" else []
    connection.close()
    start = time.perf_counter()
    with Path(os.devnull).open("w") as null_output:
        if name == "plain":
            insert_with_sqlite3(settings.DATABASES["default"]["NAME"], votes)
        elif name in ("import", "again"):
            call_command("import_matches", "log", str(votes), stderr=null_output)
        elif name == "replay":
            ledger.update_board(board, k=24)  # so that every match is rewritten
            jobs.run_unfinished_jobs()  # or the next step would be timed doing it
        elif name == "writer":
            csv.writer(null_output).writerows(values)
        elif name in ("csv", "json"):
            call_command("export_matches", "log", format=name, stdout=null_output)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"seconds": seconds, "megabytes": peak, "matches": board.matches.count()}))


def measure_steps(count):
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        write_votes(directory / "votes.csv", count)

        def spawn_step(name, data_directory_name):
            environment = {key: value for key, value in os.environ.items() if not key.startswith("FACEMASH_")}
            environment |= {
                "FACEMASH_DATA": str(directory / data_directory_name),
                "DJANGO_SETTINGS_MODULE": "facemash.settings",
            }
            command = [
                sys.executable,
                "-m",
                "tests.benchmarks.log",
                "--step",
                name,
                str(directory / "votes.csv"),
            ]
            return json.loads(
                subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
            )

        spawn_step("create", "ours")
        shutil.copytree(directory / "ours", directory / "plain")
        measurements = {"plain": spawn_step("plain", "plain")}
        measurements |= {
            name: spawn_step(name, "ours") for name in ("import", "again", "replay", "writer", "csv", "json")
        }
    for name, measurement in measurements.items():
        assert measurement["matches"] == count, (name, measurement)
        print(
            f"{count:>10,} matches  {name:<7}{measurement['seconds']:8.2f} s"
            f" {measurement['megabytes']:7.0f} MB",
            flush=True,
        )
    return measurements


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=1_000_000)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        run_step(arguments.step[0], Path(arguments.step[1]))
        return 0
    small, large = measure_steps(arguments.matches // 10), measure_steps(arguments.matches)

    def compute_growth(name, unit="seconds"):
        return large[name][unit] / small[name][unit]

    ratios = [
        ("import / plain sqlite3", large["import"]["seconds"] / large["plain"]["seconds"], 2),
        ("import memory, MB", large["import"]["megabytes"], 400),
        ("the same import again, MB", large["again"]["megabytes"], 400),
        ("export / the csv module alone", large["csv"]["seconds"] / large["writer"]["seconds"], 2.5),
        ("full replay / import", large["replay"]["seconds"] / large["import"]["seconds"], 1),
        *(
            (f"{name} export memory, 10 times the rows", compute_growth(name, "megabytes"), 1.2)
            for name in ("csv", "json")
        ),
        *(
            (f"{name} time, 10 times the rows", compute_growth(name), 12)
            for name in ("import", "replay", "csv", "json")
        ),
    ]
    print()
    for label, ratio, limit in ratios:
        print(f"{label:<42}{ratio:6.2f}   target: at most {limit:<5}{'ok' if ratio <= limit else 'MISSED'}")
    print(f"{'plain sqlite3 time, 10 times the rows':<42}{compute_growth('plain'):6.2f}   for comparison")
    return int(any(ratio > limit for _, ratio, limit in ratios))


if __name__ == "__main__":
    sys.exit(main())
