"""The CPU time of a request with and without each in-process cache.

python -m tests.benchmarks.caches
"""

import io
import os
import time
from pkgutil import resolve_name
from unittest.mock import patch

import django

from tests import servers
from tests.benchmarks.log import write_votes
from tests.stress.samples import generate_picture

MATCH_COUNT = 20_000
MIN_SPEEDUP = 1.1  # a cache that saves less than a tenth is not worth having


def resolve_cache(name):
    """Return the cache at `ratings.{name}`. Of caches keyed by `is_main`, return the main result's."""
    cache = resolve_name(f"ratings.{name}")
    return cache[True] if isinstance(cache, dict) else cache


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from ratings.infra import jobs
    from ratings.models import Board, Item

    discarded_output = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command("migrate", verbosity=0)
    call_command("create_board", "log", **discarded_output)
    with servers.create_temp_directory() as directory:
        (directory / "one.jpg").write_bytes(generate_picture(0))
        call_command("import_items", "log", str(directory), **discarded_output)
        write_votes(directory / "votes.csv", MATCH_COUNT)
        call_command("import_matches", "log", str(directory / "votes.csv"), **discarded_output)
    visitor, admin = Client(SERVER_NAME="localhost"), Client(SERVER_NAME="localhost")
    admin.force_login(User.objects.create(username="admin", is_staff=True, is_superuser=True))
    requests = {
        "ledger.board_cache:_field_values_cache": (visitor, "/api/boards/log/ballot"),
        "boards.active_items:_active_items_cache": (visitor, "/api/boards/log/ballot"),
        "views.live:_fragment_cache": (visitor, "/b/log/leaderboard/rows/"),
        "api.results:_leaderboard_cache": (visitor, "/api/boards/log/leaderboard"),
        "views.files:_file_info_cache": (
            visitor,
            f"/b/log/pictures/240/{Item.objects.exclude(picture='').get().picture}",
        ),
        "templatetags.pages:_cover_cache": (visitor, "/b/log/leaderboard/"),
        "results.fit:fits.loaded_values": (visitor, "/api/boards/log/results"),
        "admin.activity:_item_counts_cache": (admin, f"/admin/ratings/board/{Board.objects.get().pk}/"),
    }

    def measure_microseconds(client, url):
        start = time.process_time()
        for _ in range(10):
            assert client.get(url).status_code == 200, url
        return (time.process_time() - start) * 1e5

    missed = False
    for name, (client, url) in requests.items():
        client.get(url)
        jobs.run_unfinished_jobs(queue_type=None)
        cached_times, uncached_times = [], []
        for _ in range(4):
            cached_times.append(measure_microseconds(client, url))
            with patch.object(resolve_cache(name), "get", lambda key, version, compute: compute()):
                uncached_times.append(measure_microseconds(client, url))
        ratio = min(uncached_times) / min(cached_times)
        missed |= ratio < MIN_SPEEDUP
        verdict = "ok" if ratio >= MIN_SPEEDUP else "MISSED"
        print(f"{name:<42}{min(cached_times):8.0f} µs, {ratio:5.2f} times that without   {verdict}")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
