"""Sites for the entry points benchmark: one per database and size, each with a board of every type."""

import subprocess
import sys
from contextlib import contextmanager, nullcontext

from tests import servers
from tests.benchmarks import load

DATABASES = ("SQLite", "PostgreSQL")
SIZES = ("small", "middle", "large")
# Cached boards may predate a migration. `facemash migrate` would back them up first.
MIGRATE_COMMAND = [
    sys.executable,
    "-m",
    "django",
    "migrate",
    "--settings",
    "facemash.settings",
    "--verbosity",
    "0",
]
# Item, match and voter counts, by board type and size. Large has 20 times the matches of middle.
BOARD_ARGUMENTS = {
    "plain": [
        [12, 50, 5],
        [2000, 100_000, 2500, "--pictures"],
        [100_000, 2_000_000, 50_000, "--heavy", 20_000],
    ],
    "ladder": [[12, 50, 0], [2000, 15_000, 0], [100_000, 300_000, 0]],
    "study": [[12, 200, 12], [250, 12_000, 300], [5000, 240_000, 6000]],
    "arena": [[4, 50, 5], [30, 12_000, 300], [100, 240_000, 6000]],
    "sorting": [[12, 50, 1, "--pictures"], [50, 250, 1, "--pictures"], [1000, 5000, 1, "--pictures"]],
    "learning": [[12, 50, 5], [500, 2500, 60], [10_000, 50_000, 1200]],
}


@contextmanager
def open_site_copies(directory, database, sizes):
    """Yield a Site per size. They are copies, so that the cached boards in `directory` never change."""
    database_directory = directory / database
    _build_missing_boards(database_directory, sizes)
    with servers.create_temp_directory() as temp_directory:
        temp_directory.chmod(0o755)  # under root, PostgreSQL runs as another user
        excluded_sizes = tuple(set(SIZES) - set(sizes))
        source_paths = [
            path for path in database_directory.iterdir() if not path.name.startswith(excluded_sizes)
        ]
        (copy_directory := temp_directory / database).mkdir()
        subprocess.run(["cp", "-a", *source_paths, copy_directory], check=True)
        with _open_sites(copy_directory, sizes) as sites:
            for site in sites.values():
                subprocess.run(MIGRATE_COMMAND, env=site.env, cwd=servers.ROOT, check=True)
            yield sites


def _build_missing_boards(database_directory, sizes):
    """Build the boards that have no marker file, so that an interrupted run can resume."""
    marker_paths = {
        (size, board_type): database_directory / f"{size}-{board_type}.built"
        for size in sizes
        for board_type in BOARD_ARGUMENTS
    }
    if missing := [board for board, marker_path in marker_paths.items() if not marker_path.exists()]:
        database_directory.mkdir(parents=True, exist_ok=True)
        database_directory.parent.chmod(0o755)
        with _open_sites(database_directory, sizes) as sites:
            for size, board_type in missing:
                print(
                    f"Building the {size} {board_type} board on {database_directory.name}",
                    file=sys.stderr,
                    flush=True,
                )
                load.seed_board(
                    sites[size],
                    board_type,
                    *BOARD_ARGUMENTS[board_type][SIZES.index(size)],
                    "--kind",
                    board_type,
                )
                marker_paths[size, board_type].touch()


@contextmanager
def _open_sites(database_directory, sizes):
    """Yield a Site per size. Its EMPTY_DATABASE variable is the target for restoring a backup."""
    with (
        servers.run_postgres(persistent_directory=database_directory)
        if database_directory.name == "PostgreSQL"
        else nullcontext() as cluster
    ):

        def create_site(size):
            database_url, empty_database_url = (
                cluster.create_database(name) if cluster else "" for name in (size, f"{size}_empty")
            )
            env = {"FACEMASH_DATABASE_URL": database_url, "EMPTY_DATABASE": empty_database_url}
            return servers.Site(database_directory / size, servers.NO_RATE_LIMITS_ENV | env)

        yield {size: create_site(size) for size in sizes}
