"""The plain install's size, and how long its commands take to start, against an empty Django project.

python -m tests.benchmarks.install [--rounds 7]

It installs this clone in a new environment, so it needs the package index. The commands take turns.
"""

import argparse
import statistics
import subprocess
import sys
import time
from importlib.metadata import distributions

from tests import servers

LISTED_DISTRIBUTION_COUNT = 8


def measure_distribution_sizes(venv):
    """Return the megabytes of each distribution in `venv`, with bytecode, except pip and setuptools."""
    return {
        distribution.name: sum(file.locate().stat().st_size for file in distribution.files) / 1e6
        for distribution in distributions(path=list(map(str, venv.glob("lib/*/site-packages"))))
        if distribution.name not in ("pip", "setuptools")
    }


def time_call(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_first_response(site):
    server = site.create_server("--demo")
    start = time.perf_counter()
    with server:
        servers.open_url(f"{server.url}/b/demo/").close()
        return time.perf_counter() - start


def main(rounds):
    with (
        servers.create_temp_directory() as directory,
        servers.create_site() as site,
        servers.create_site() as empty_project,
    ):
        bin_directory = directory / "venv/bin"
        subprocess.run([sys.executable, "-m", "venv", bin_directory.parent], check=True)
        pinned = ["--quiet", "--disable-pip-version-check", "--constraint", servers.ROOT / "constraints.txt"]
        subprocess.run([bin_directory / "pip", "install", *pinned, servers.ROOT], check=True)
        sizes = measure_distribution_sizes(bin_directory.parent)
        print(f"{sum(sizes.values()):.0f} MB in {len(sizes)} distributions")
        for name in sorted(
            {*sorted(sizes, key=sizes.get)[-LISTED_DISTRIBUTION_COUNT:], "facemash"}, key=sizes.get
        )[::-1]:
            print(f"{sizes[name]:6.0f} MB  {name}")

        subprocess.run([bin_directory / "django-admin", "startproject", "bare", directory], check=True)
        empty_project.program = [bin_directory / "python", directory / "manage.py"]
        site.program = [bin_directory / "facemash"]
        for target_site in (site, empty_project):
            target_site.env.pop("PYTHONPATH", None)
        print(
            "\nThe first `serve --demo`, which makes the database and posters:"
            f" {time_first_response(site):.1f} s"
        )
        cases = {
            "`check` on an empty Django project": lambda: time_call(empty_project.run, "check"),
            "--help": lambda: time_call(site.run, "--help"),
            "leaderboard demo": lambda: time_call(site.run, "leaderboard", "demo"),
            "serve --demo, to its first page": lambda: time_first_response(site),
        }
        times = [[case() for case in cases.values()] for _ in range(rounds)]
        medians = [statistics.median(column) for column in zip(*times, strict=True)]
        for name, seconds in zip(cases, medians, strict=True):
            print(f"{seconds:6.2f} s {seconds / medians[0]:5.1f} times  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    main(parser.parse_args().rounds)
