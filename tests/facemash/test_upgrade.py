"""Upgrades from each released version. `found.json` holds what observe.py reported under that version."""

import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby
from zoneinfo import ZoneInfo

import psycopg
import pytest

from tests import servers
from tests.upgrade.fixture import get_fixture_directory, get_site_observations


def convert_dates_to_timestamps(match, zone):
    """Replace each date in `match` with midnight in `zone`, as UTC, which is how 0.1.0 exported dates."""
    return re.sub(
        r"\d{4}-\d\d-\d\d(?= )",
        lambda day: datetime.fromisoformat(day[0]).replace(tzinfo=zone).astimezone(UTC).isoformat(),
        match,
    )


def sort_tied_rows(observed):
    """Sort tied rows of blind boards, which are ordered by entry numbers that each upgrade randomizes."""
    for board in observed["boards"].values():
        if board["settings"]["blind"]:
            ties = groupby(board["leaderboard"], key=lambda row: row.split(" | ")[2])
            board["leaderboard"] = [sorted(tie) for _rating, tie in ties]
    return observed


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue("postgres").create_database() if request.param == "postgres" else ""


def load_old_site(data_directory, version, source_format, database_url):
    """Return a site with the fixture of `version`: its backup, or its data directory and database."""
    fixture_directory = get_fixture_directory(version)
    site = servers.Site(data_directory, {"FACEMASH_DATABASE_URL": database_url})
    if source_format == "backup":
        site.run("restore", fixture_directory / "backup.zip")
    else:
        shutil.unpack_archive(fixture_directory / "data.zip", site.data)
        if database_url:
            (site.data / "facemash.sqlite3").unlink()
            with psycopg.connect(database_url) as database:
                database.execute(gzip.decompress((fixture_directory / "postgres.sql.gz").read_bytes()))
    return site


def read_expected_observations(version, file_name="found.json"):
    return json.loads((get_fixture_directory(version) / file_name).read_text())


@pytest.mark.parametrize("source_format", ["data", "backup"])
def test_version_0_2_site_is_unchanged_after_upgrade(tmp_path, database_url, source_format):
    site = load_old_site(tmp_path / "data", "0_2", source_format, database_url)
    observed = get_site_observations(site, "0_2")
    expected = read_expected_observations(
        "0_2", "found_after_restore.json" if source_format == "backup" else "found.json"
    )
    for voter in expected["exports"]["export_voters study"]:
        voter["consented_to"] = ""  # a new column
    assert observed.keys() == expected.keys()
    for section in expected:
        assert observed[section] == expected[section], section


@pytest.mark.parametrize("source_format", ["data", "backup"])
def test_version_0_1_site_is_unchanged_after_upgrade(tmp_path, database_url, source_format):
    site = load_old_site(tmp_path / "data", "0_1", source_format, database_url)
    observed = sort_tied_rows(get_site_observations(site, "0_1"))
    expected = sort_tied_rows(read_expected_observations("0_1"))
    # The pre-upgrade copy holds the old database. Check it by upgrading it too.
    if database_url and source_format == "data":
        [copy] = site.data.glob("before-upgrade-*.sqlite3")
        with closing(sqlite3.connect(copy)) as old_database:
            applied_migrations = old_database.execute(
                "SELECT name FROM django_migrations WHERE app = 'ratings'"
            ).fetchall()
        assert applied_migrations == [("0001_initial",)]
        copy.rename(site.data / "facemash.sqlite3")
        assert (
            sort_tied_rows(
                get_site_observations(servers.Site(site.data, {"FACEMASH_DATABASE_URL": ""}), "0_1")
            )
            == observed
        )
    boards = observed.pop("boards")
    for slug, board in expected.pop("boards").items():
        zone = ZoneInfo(board["settings"]["time_zone"])
        boards[slug]["matches"] = [
            convert_dates_to_timestamps(match, zone) for match in boards[slug]["matches"]
        ]
        assert boards[slug] == board, slug
    assert observed == expected


def test_upgrade_converts_admin_log_to_audit_log_entries_and_keeps_entrant_names_hidden(tmp_path):
    site = load_old_site(tmp_path / "data", "0_1", "data", database_url="")
    with closing(sqlite3.connect(site.data / "facemash.sqlite3")) as database, database:
        database.execute("DELETE FROM django_admin_log")
        database.executemany(
            """INSERT INTO django_admin_log
                (action_time, user_id, content_type_id, object_id, object_repr, action_flag, change_message)
            SELECT '2026-01-01', (SELECT min(id) FROM auth_user), id, ?, 'It', 2, ?
            FROM django_content_type WHERE model = ?""",
            [
                ("1", "Retired “A”.", "board"),
                ("99", "Created, through the API.", "board"),
                ("1", "[]", "user"),
            ],
        )
    observed = site.run_python(
        "import json; from ratings.models import AuditLogEntry, Item;"
        "lines = AuditLogEntry.objects.order_by('pk').values_list('board', 'entry_point', 'redacted_text');"
        "hidden = Item.objects.filter(entrant_hidden=True, entrant='B').values_list('name', flat=True);"
        "print(json.dumps([list(lines), list(hidden)]))"
    )
    assert json.loads(observed) == [
        [[1, "admin", "Retired “A”."], [None, "api", "Created."], [None, "admin", "Changed the account It."]],
        ["Mine"],
    ]
