"""After an erasure on a running site, the person is in no table, new backup or file of the data directory."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import psycopg
import pytest

from tests import servers

SLUGS = ["browser", "account", "invited", "participant", "named"]
POPULATE_SCRIPT = "from tests.facemash import erasure_fixture; erasure_fixture.main()"
ERASE_AND_BACKUP_SCRIPT = """
from django.core.management import call_command
from ratings.infra import compaction
compaction.MAX_ONLINE_VACUUM_BYTES = {max_vacuum_bytes}
call_command("erase_voter", {slug!r}, {label!r})
call_command("backup", {backup!r})"""


def erase_and_create_backup(site, slug, label, backup, max_vacuum_bytes=10**9):
    """Return the command's messages and the backup's uncompressed content."""
    code = ERASE_AND_BACKUP_SCRIPT.format(
        slug=slug, label=label, backup=str(backup), max_vacuum_bytes=max_vacuum_bytes
    )
    messages = site.run("shell", "-v", "0", "-c", code).stderr
    with zipfile.ZipFile(backup) as archive:
        return messages, b"".join(map(archive.read, archive.namelist()))


def find_files(site, text):
    return [
        path.name for path in site.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


def dump_tables(site):
    if url := site.env.get("FACEMASH_DATABASE_URL"):
        with psycopg.connect(url) as database:
            names = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
            return str([database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names])
    with closing(sqlite3.connect(site.data / "facemash.sqlite3")) as database:
        return "\n".join(database.iterdump())


@pytest.fixture(scope="module")
def running_site(migrated_data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("erasure")
    site = servers.Site(
        shutil.copytree(migrated_data_directory, directory / "data"), {"FACEMASH_DATABASE_URL": ""}
    )
    with site.create_server(workers=1):
        site.voters = json.loads(site.run_python(POPULATE_SCRIPT))
        yield site


@pytest.mark.parametrize("slug", SLUGS)
def test_erased_voter_is_absent_from_tables_backup_and_files(running_site, tmp_path, slug):
    site, voter, secret = running_site, running_site.voters[slug], f"{slug}-secret"
    upgrade_copy = site.data / "before-upgrade-20260101-000000-40.sqlite3"
    upgrade_copy.write_text(secret)
    assert secret in dump_tables(site)

    messages, backup = erase_and_create_backup(site, slug, voter["label"], tmp_path / "backup.zip")

    assert "Erased." in messages
    assert "fragments" not in messages
    # An invitation's key is random and stays revoked, and an account's key is too short to search for.
    for text in [secret] if slug in ("invited", "account") else [secret, voter["key"]]:
        assert text not in dump_tables(site)
        assert text.encode() not in backup
        assert find_files(site, text) == []
    assert b"remaining-voter" in backup


def test_erased_voter_is_absent_from_tables_backup_and_files_on_postgresql(make_site, postgres, tmp_path):
    site = make_site(FACEMASH_DATABASE_URL=postgres.create_database())
    *others, (slug, voter) = json.loads(site.run_python(POPULATE_SCRIPT)).items()
    calls = (
        f"call_command('erase_voter', {other_slug!r}, {other_voter['label']!r})"
        for other_slug, other_voter in others
    )
    site.run_python("from django.core.management import call_command\n" + "\n".join(calls))
    messages, backup = erase_and_create_backup(site, slug, voter["label"], tmp_path / "backup.zip")
    assert "PostgreSQL keeps deleted rows" in messages
    assert "-secret" not in dump_tables(site)
    assert (b"remaining-voter" in backup, b"-secret" in backup) == (True, False)
    assert find_files(site, "-secret") == []


def test_erased_voter_in_large_database_is_absent_from_backup_and_vacuumed_at_next_server_start(
    make_site, tmp_path
):
    site = make_site(FACEMASH_DATABASE_URL="")
    site.run_python(
        """from ratings import ledger
from django.db import connection
board = ledger.create_board(slug="large")
board.voters.create(key="nleaver-id", name="leaver-id")
connection.cursor().execute("PRAGMA secure_delete = OFF")  # so that a copy stays in a free page
board.voters.create(key="ncopy", attributes={"copy": "leaver-id " * 20000}).delete()"""
    )
    messages, backup = erase_and_create_backup(
        site, "large", "leaver-id", tmp_path / "b.zip", max_vacuum_bytes=0
    )
    assert "until the server is next started" in messages
    assert b"leaver-id" not in backup
    assert find_files(site, "leaver-id") == ["facemash.sqlite3"]
    with site.create_server(workers=1):
        assert find_files(site, "leaver-id") == []
