"""A full disk, made by a limit on file size (RLIMIT_FSIZE): writes past it fail, and no root is needed."""

import resource
from functools import partial

from tests import servers
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, VoterPool, create_board

UNLIMITED = resource.RLIM_INFINITY


def run_scenario(short):
    with (
        servers.create_site(servers.NO_RATE_LIMITS_ENV) as site,
        servers.create_temp_directory() as directory,
    ):
        create_board(site)
        with site.create_server() as server, VoterPool(server.port) as voter_pool:
            voter_pool.wait_for_votes()
            _simulate_full_disk(server, voter_pool, 500_000)
        yield "while the disk was full, votes got 503 and the leaderboard was served; then voting resumed"
        yield voter_pool.verify_stored_votes(site)

        matches = samples.write_matches(directory / "matches.csv", 20_000)
        pictures = samples.write_pictures(directory / "pictures", 4)
        site.run("backup", directory / "good.zip")
        valid_backup = (directory / "good.zip").read_bytes()
        site.run("import_items", BOARD_SLUG, samples.write_pictures(directory / "earlier", 2))
        initial_state, initial_files = samples.get_site_state(site), set(site.data.rglob("*.*"))
        for max_file_bytes, *command in (
            (500_000, "import_matches", BOARD_SLUG, matches),
            (40_000, "import_items", BOARD_SLUG, pictures),
            (100_000, "backup", directory / "good.zip"),
            (100_000, "restore", directory / "good.zip", "--force"),
        ):
            set_limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
            result = site.run(*command, check=False, preexec_fn=set_limit)
            assert result.returncode == 1, result
            assert "Traceback" not in result.stderr, result.stderr
            assert command[0] != "import_items" or "Files cannot be stored" in result.stderr, result.stderr
            site.run("verify")  # also purges rows that the failed import could not
            assert samples.get_site_state(site) == initial_state
            assert (
                not {path for path in site.data.rglob("*.*") if "sqlite3-" not in path.name} - initial_files
            )
            yield f"{command[0]} changed nothing and said: {result.stderr.splitlines()[0]}"
        assert (directory / "good.zip").read_bytes() == valid_backup


def _simulate_full_disk(server, voter_pool, max_file_bytes):
    failure_count = voter_pool.statuses.count(503)
    _set_file_size_limit(server, max_file_bytes)
    servers.wait_until(
        lambda: voter_pool.statuses.count(503) > failure_count + 30 or voter_pool.errors, "the disk to fill"
    )
    with Client(server.port) as client:
        assert client.send(f"/api/boards/{BOARD_SLUG}/leaderboard")[0] == 200
    _set_file_size_limit(server, UNLIMITED)
    voter_pool.wait_for_votes()


def _set_file_size_limit(server, max_file_bytes):
    for pid in samples.list_process_ids(server):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (max_file_bytes, UNLIMITED))
