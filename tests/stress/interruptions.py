"""SIGKILL during an import or a restore, which must be atomic."""

import subprocess
import time
from collections import Counter
from contextlib import suppress

from tests import servers
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, create_board


def run_scenario(short):
    kill_fractions = (0.7,) if short else (0.55, 0.75, 0.9)  # of an uninterrupted run's duration
    with servers.create_temp_directory() as directory, servers.run_postgres() as postgres:
        matches = samples.write_matches(directory / "matches.csv", 20_000)
        pictures = samples.write_pictures(directory / "pictures", 20)
        with servers.create_site() as other_site:
            other_site.run("create_board", "other")
            other_site.run("import_matches", "other", matches)
            other_site.run("import_items", "other", pictures)
            other_site.run("backup", directory / "other.zip")
        commands = [
            ("import_matches", BOARD_SLUG, matches),
            ("import_items", BOARD_SLUG, pictures),
            ("restore", directory / "other.zip", "--force"),
        ]
        for name, env in (("SQLite", {}), ("PostgreSQL", {"FACEMASH_DATABASE_URL": postgres.url})):
            with servers.create_site(env) as site:
                create_board(site)
                site.run("import_items", BOARD_SLUG, samples.write_pictures(directory / name, 2))
                site.run("backup", directory / "start.zip")
                for arguments in commands[::2] if short and env else commands:
                    outcomes = _kill_command_repeatedly(
                        site, arguments, kill_fractions, directory / "start.zip"
                    )
                    yield f"{arguments[0]} on {name}, killed {len(kill_fractions)} times: {dict(outcomes)}"


def _kill_command_repeatedly(site, arguments, kill_fractions, initial_backup):
    def to_comparable_state(state):  # imports vary in timestamps and file names; a restore is exact
        return state if arguments[0] == "restore" else state.split()[:3]

    initial_state, start_time = samples.get_site_state(site), time.monotonic()
    site.run(*arguments)
    duration_seconds = time.monotonic() - start_time
    final_state = samples.get_site_state(site)
    outcomes = Counter()
    assert to_comparable_state(final_state) != to_comparable_state(initial_state)
    site.run("restore", initial_backup, "--force")
    for fraction in kill_fractions:
        command = [*servers.FACEMASH_COMMAND, *map(str, arguments)]
        with suppress(subprocess.TimeoutExpired):  # the timeout sends SIGKILL
            subprocess.run(command, env=site.env, capture_output=True, timeout=duration_seconds * fraction)
        current_state = samples.get_site_state(site)
        assert current_state == initial_state or to_comparable_state(current_state) == to_comparable_state(
            final_state
        ), f"half done: {initial_state} < {current_state} < {final_state}"
        outcomes["nothing changed" if current_state == initial_state else "all done"] += 1
        if current_state != initial_state:
            site.run("verify")
            site.run("restore", initial_backup, "--force")
    site.run(*arguments)  # succeeds despite anything that the killed runs left
    assert to_comparable_state(samples.get_site_state(site)) == to_comparable_state(final_state)
    site.run("verify")
    site.run("restore", initial_backup, "--force")
    return outcomes
