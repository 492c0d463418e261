"""The `facemash` command's startup: help, lazy imports and automatic migration."""

import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from importlib.metadata import packages_distributions

import psycopg
import pytest
from django.core.management import get_commands
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from facemash.database import upgrade
from tests import servers


def test_help_lists_every_command_and_creates_no_files(tmp_path):
    lines = servers.Site(tmp_path / "data").run("--help").stdout.splitlines()
    listed_commands = [line.split()[0] for line in lines if line.startswith("  ")]
    project_commands = {name for name, app in get_commands().items() if app in ("facemash", "ratings")}
    assert set(listed_commands[: len(project_commands)]) == project_commands
    assert set(listed_commands) <= set(get_commands())
    assert not list(tmp_path.iterdir())


def get_imported_modules(site, *arguments):
    """Run the command `arguments`, and return the names of the modules that it imported."""
    code = """
import sys
before = set(sys.modules)
from facemash.cli import main
main()
print(*sys.modules.keys() - before, file=sys.stderr)"""
    site.program = [sys.executable, "-c", code]
    return set(site.run(*arguments, cwd=servers.ROOT).stderr.split())


def filter_third_party_packages(modules):
    """Return the installed top-level packages of `modules`, other than Facemash's."""
    installed = packages_distributions().keys() - {"facemash", "ratings"}
    return installed & {name.partition(".")[0] for name in modules}


def test_help_imports_no_third_party_package(site):
    assert not filter_third_party_packages(get_imported_modules(site, "--help"))


def test_leaderboard_command_imports_only_core_dependencies_and_no_migrations_or_views(site, tmp_path):
    (names := tmp_path / "names.txt").write_text("One\nTwo\n")
    site.run("create_board", "demo")
    site.run("import_items", "demo", names)
    modules = get_imported_modules(site, "leaderboard", "demo")
    assert filter_third_party_packages(modules) <= {
        *("django", "asgiref", "sqlparse", "platformdirs"),
        *("django_tasks_db", "django_stubs_ext", "typing_extensions"),
    }
    assert "ratings.results.leaderboard" in modules
    assert not modules & {"ratings.migrations.0001_initial", "ratings.views", "ratings.admin", "ratings.api"}


def test_importing_recordings_imports_pillow_eagerly(site):
    """PyAV reads PIL.Image from `sys.modules`, without waiting for another thread to finish importing it."""
    site.run_python("import sys, ratings.media.recordings; assert 'PIL.Image' in sys.modules")


def test_get_available_migrations_equals_django_loader_migrations_and_applied_migrations(db):
    assert (
        upgrade.get_available_migrations()
        == set(MigrationLoader(connection).disk_migrations)
        == upgrade.get_applied_migrations()
    )


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_concurrent_commands_migrate_empty_database_once(tmp_path, request, engine):
    if engine == "sqlite":
        sites = [servers.Site(tmp_path / "data")] * 3
    else:
        env = {"FACEMASH_DATABASE_URL": request.getfixturevalue("postgres").create_database()}
        sites = [servers.Site(tmp_path / name, env) for name in "abc"]
    processes = [
        subprocess.Popen([*servers.FACEMASH_COMMAND, "create_board", slug], env=site.env)
        for slug, site in zip("abc", sites, strict=True)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    count_sql = "SELECT (SELECT count(*) FROM ratings_board), count(*) FROM django_migrations"
    output = sites[0].run_python(
        f"from ratings.infra.database import Database; print(*Database().execute_sql({count_sql!r})[0])"
    )
    assert output == f"3 {len(upgrade.get_available_migrations())}"
    assert not list(tmp_path.glob("*/before-upgrade-*"))


def test_serve_waits_for_setup_lock_before_creating_board(make_site, postgres, tmp_path):
    (names := tmp_path / "names.txt").write_text("One\nTwo\n")
    site = make_site(FACEMASH_DATABASE_URL=(url := postgres.create_database()))
    site.run("migrate")
    with psycopg.connect(url, autocommit=True) as other_node, ExitStack() as stack:

        def count_rows(from_clause):
            return other_node.execute(f"SELECT count(*) FROM {from_clause}").fetchone()[0]

        other_node.execute("SELECT pg_advisory_lock(%s, %s)", upgrade._SETUP_LOCK_KEY)
        node = site.create_server(names, workers=1)
        stack.callback(node.stop)
        node.start(wait=False)
        servers.wait_until(lambda: count_rows("pg_locks WHERE NOT granted"), "the node to wait its turn")
        assert count_rows("ratings_board") == 0
        other_node.execute("SELECT pg_advisory_unlock_all()")
        node.wait()
        assert count_rows("ratings_item") == 2


def test_sqlite_upgrade_saves_copy_of_database_before_applying_migrations(site):
    site.run("create_board", "kept")
    site.run("migrate", "sessions", "zero")
    (
        site.data / f"before-upgrade-20200101-000000-{len(upgrade.get_available_migrations()) - 1}.sqlite3"
    ).touch()  # left by a failed upgrade
    assert "Its old state is kept in" in site.run("verify").stderr
    [copy] = site.data.glob("before-upgrade-*.sqlite3")
    for path, sessions in ((copy, 0), (site.data / "facemash.sqlite3", 1)):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("SELECT slug FROM ratings_board").fetchall() == [("kept",)]
            assert (
                len(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchall())
                == sessions
            )


def test_database_connection_error_omits_password(make_site, postgres):
    url = postgres.url.replace("facemash@", "facemash:hunter2@") + "_absent"
    result = make_site(FACEMASH_DATABASE_URL=url).run("verify", check=False)
    assert result.returncode == 1
    assert "does not exist" in result.stderr
    assert "Check FACEMASH_DATABASE_URL" in result.stderr
    assert "hunter2" not in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the option is Linux's")
def test_postgresql_connection_has_tcp_user_timeout_and_session_cookie_with_nul_is_ignored(
    make_site, postgres
):
    code = r"""
import os, socket
from django.db import connection
from django.test import Client
client = Client(headers={"Host": "localhost", "Cookie": r'sessionid="abcdefgh\000"'})
print(client.get("/admin/login/").status_code)
connection.ensure_connection()
with socket.socket(fileno=os.dup(connection.connection.fileno())) as link:
    print(link.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT))"""
    assert make_site(FACEMASH_DATABASE_URL=postgres.create_database()).run_python(code).split() == [
        "200",
        "15000",
    ]
