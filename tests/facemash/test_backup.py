"""The backup and restore commands."""

import json
import shutil
import subprocess
import urllib.error
import zipfile

import psycopg
import pytest

from tests import servers
from tests.media.recordings import build_audio, build_pdf
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, VoterPool, create_board, get_stored_votes

HASH_ALL_TABLES_SCRIPT = """
import hashlib
from django.apps import apps
for model in apps.get_models(include_auto_created=True):
    rows = model.objects.order_by("pk").values_list()
    rows = [[bytes(cell) if isinstance(cell, memoryview) else cell for cell in row] for row in rows]
    print(model._meta.label, len(rows), hashlib.sha256(repr(rows).encode()).hexdigest())"""

# Debian builds SQLite with secure_delete on. This script starts from the default of other builds.
ERASE_VOTER_SCRIPT = """
from django.core.management import call_command
from django.db import connection
connection.close()
options = connection.settings_dict["OPTIONS"]
options["init_command"] = "PRAGMA secure_delete=OFF;" + options["init_command"]
Voter.objects.filter(name="leaver-id").update(attributes={"notes": "leaver-id " * 2000})
call_command("erase_voter", "mine", "leaver-id")"""


@pytest.fixture(scope="module")
def source_site(migrated_data_directory, tmp_path_factory):
    """A site with pictures, imported matches, votes and an admin, and a backup made while people voted."""
    directory = tmp_path_factory.mktemp("source")
    site = servers.Site(
        shutil.copytree(migrated_data_directory, directory / "data"), servers.NO_RATE_LIMITS_ENV
    )
    create_board(site, items=3)
    samples.create_admin_token(site)
    files = samples.write_pictures(directory / "pictures", 3)
    (files / "song.wav").write_bytes(build_audio())
    (files / "essay.pdf").write_bytes(build_pdf(1))
    site.run("import_items", BOARD_SLUG, files)
    site.run("import_matches", BOARD_SLUG, samples.write_matches(directory / "matches.csv", 10))
    with (
        site.create_server(workers=1) as server,
        VoterPool(server.port, voter_count=2, interval_seconds=0.02) as voter_pool,
    ):
        voter_pool.wait_for_votes(5)
        site.acknowledged_votes = list(voter_pool.acknowledged_votes)
        site.live_backup = directory / "live.zip"
        site.run("backup", site.live_backup)
        site.restore_error = site.run("restore", site.live_backup, "--force", check=False).stderr
    site.backup = directory / "backup.zip"
    site.run("backup", site.backup)
    site.state = samples.get_site_state(site)
    return site


def list_media_files(site):
    return {path.name for path in site.data.glob("media/**/*.*")}


def test_backup_taken_during_voting_restores_all_acknowledged_votes_and_has_file_mode_0600(source_site, site):
    site.run("restore", source_site.live_backup)
    site.run("verify")
    assert set(source_site.acknowledged_votes) <= set(get_stored_votes(site))
    assert source_site.live_backup.stat().st_mode & 0o777 == 0o600


def test_backup_omits_erased_voter(site, tmp_path):
    (votes := tmp_path / "votes.csv").write_text("winner,loser,voter\nA,B,stays\nB,A,leaver-id\n")
    site.run("create_board", "mine")
    site.run("import_matches", "mine", votes)
    site.run_python(ERASE_VOTER_SCRIPT)
    site.run("backup", tmp_path / "later.zip")
    with zipfile.ZipFile(tmp_path / "later.zip") as archive:
        archive_bytes = b"".join(map(archive.read, archive.namelist()))
    assert (b"stays" in archive_bytes, b"leaver-id" in archive_bytes) == (True, False)


def test_restore_fails_when_site_is_running(source_site):
    assert "Stop it on every node" in source_site.restore_error


def test_restore_replaces_existing_data_only_with_force(source_site, site, tmp_path):
    site.run("create_board", "mine")
    site.run("import_items", "mine", samples.write_pictures(tmp_path / "mine", 1))
    initial_state = samples.get_site_state(site)
    assert "--force" in site.run("restore", source_site.backup, check=False).stderr
    assert samples.get_site_state(site) == initial_state
    site.run("restore", source_site.backup, "--force")
    assert samples.get_site_state(site) == source_site.state
    assert list_media_files(site) == list_media_files(source_site)
    assert {name.rpartition(".")[2] for name in list_media_files(site)} >= {"jpg", "wav", "pdf"}


def test_restore_replaces_corrupt_database(source_site, site):
    (site.data / "facemash.sqlite3").write_bytes(b"ruined" * 1000)
    assert "is damaged. Use `facemash restore" in site.run("verify", check=False).stderr
    site.run("restore", source_site.backup, "--force")
    assert samples.get_site_state(site) == source_site.state


def test_restore_changes_nothing_when_backup_is_corrupt(source_site, site, tmp_path):
    site.run("create_board", "mine")
    initial_state, valid_bytes = samples.get_site_state(site), source_site.backup.read_bytes()
    with zipfile.ZipFile(source_site.backup) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    picture = next(name for name in files if name.startswith("pictures/"))

    def build_modified_backup(name, data):
        with zipfile.ZipFile(tmp_path / "changed", "w") as archive:
            for member_name, content in (files | {name: data}).items():
                if content is not None:
                    archive.writestr(member_name, content)
        return (tmp_path / "changed").read_bytes()

    for corrupt_bytes, message in (
        (valid_bytes[: len(valid_bytes) // 2], "is damaged"),
        (valid_bytes.replace(files[picture][200:220], bytes(20)), "fails its checksum"),
        (build_modified_backup(picture, None), "less than its manifest"),
        (build_modified_backup("database.sqlite3", files["database.sqlite3"][:50_000]), "is damaged"),
        (build_modified_backup("facemash.json", json.dumps({"format": 2})), "newer Facemash"),
    ):
        (tmp_path / "damaged.zip").write_bytes(corrupt_bytes)
        [line] = site.run("restore", tmp_path / "damaged.zip", "--force", check=False).stderr.splitlines()
        assert message in line
    assert samples.get_site_state(site) == initial_state
    assert not list_media_files(site)


@pytest.mark.parametrize(
    ("step", "restored"), [("_replace_database", False), ("upgrade.apply_pending_key", True)]
)
def test_secret_key_and_database_are_both_old_or_both_restored_when_restore_is_killed(
    source_site, site, step, restored
):
    initial_state = samples.get_site_state(site)
    code = f"""
import os, pathlib
from facemash.config import data_directory
from facemash.backup import restore
from django.core.files import locks
locks.lock = lambda *_: True  # this shell counts as a running command
store, exit_process = restore._store_pictures, lambda *_: os._exit(9)
def store_then_patch(*arguments):
    store(*arguments)
    restore.{step} = exit_process
restore._store_pictures = store_then_patch
restore.restore_backup(pathlib.Path({str(source_site.backup)!r}), force=True)"""
    assert site.run("shell", "-c", code, check=False).returncode == 9
    site.run_python("from ratings.media import store; store.remove_orphaned_files()")
    assert samples.get_site_state(site) == (source_site.state if restored else initial_state)
    assert list_media_files(site) == (list_media_files(source_site) if restored else set())


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM"])
def test_temporary_database_copy_of_killed_backup_is_deleted_on_exit_or_by_next_command(
    site, tmp_path, signal_name
):
    code = f"""
import os, signal
from django.core.management import call_command
from facemash.backup import archive
archive.build_manifest = lambda _: os.kill(os.getpid(), signal.{signal_name})
call_command("backup", {str(tmp_path / "site.zip")!r})"""
    assert site.run("shell", "-c", code, check=False).returncode in (-9, 143)
    if signal_name == "SIGKILL":
        assert list(tmp_path.glob("*/database.sqlite3"))
        site.run("verify")
    assert not list(tmp_path.iterdir())


def test_restore_is_refused_while_idle_node_runs_even_after_postgresql_restart(
    source_site, make_site, postgres
):
    url = postgres.create_database()
    node, other_site = (make_site(FACEMASH_DATABASE_URL=url) for _ in range(2))
    other_site.run("restore", source_site.backup)
    idle_script = "from django.db import connection; connection.close(); print(flush=True); input()"
    command = [*node.program, "shell", "-v", "0", "-c", idle_script]
    with subprocess.Popen(
        command, env=node.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as node_process:
        node_process.stdout.readline()
        postgres.stop()
        postgres.start()
        with psycopg.connect(url, autocommit=True) as database:
            lock_query = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"
            servers.wait_until(lambda: database.execute(lock_query).fetchall(), "the node to reconnect")
        assert (
            "Stop it on every node"
            in other_site.run("restore", source_site.backup, "--force", check=False).stderr
        )
        node_process.communicate(b"\n")
    other_site.run("restore", source_site.backup, "--force")


def test_snapshot_save_and_load_preserve_rows_of_newly_defined_model_on_postgresql(
    make_site, postgres, tmp_path
):
    code = f"""
import datetime, decimal, pathlib, uuid
from django.db import connection, connections, models
from facemash.database import table_copy
class SampleModel(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    parent = models.ForeignKey("self", models.CASCADE, null=True)
    order = models.IntegerField(default=1)
    twice = models.GeneratedField(
        expression=models.F("order") * 2, output_field=models.IntegerField(), db_persist=True)
    json_value = models.JSONField(default=lambda: {{"a": [1, "é\\t"]}})
    null_json = models.JSONField(null=True)
    blob = models.BinaryField(default=bytes(range(256)))
    day = models.DateField(default=datetime.date(2020, 1, 2))
    duration = models.DurationField(default=datetime.timedelta(seconds=1.5))
    price = models.DecimalField(max_digits=5, decimal_places=2, default=decimal.Decimal("1.25"))
    __module__ = "ratings.models"
class Alias(SampleModel):
    __module__ = "ratings.models"
    class Meta:
        proxy = True
def create(alias):
    with connections[alias].schema_editor() as editor:
        editor.create_model(SampleModel)
create("default")
SampleModel.objects.create(parent=SampleModel.objects.create())
rows = lambda: list(SampleModel.objects.order_by("pk").values())
before, migrate, file = rows(), table_copy.migrate_file, pathlib.Path({str(tmp_path / "file")!r})
table_copy.migrate_file = lambda: (migrate(), create(table_copy.FILE_ALIAS))
table_copy.save_snapshot(file)
SampleModel.objects.all().delete()
with table_copy.open_sqlite_file(file):
    table_copy.load_from_file()
print(len(before), rows() == before)"""
    assert make_site(FACEMASH_DATABASE_URL=postgres.create_database()).run_python(code) == "2 True"


def test_backup_does_not_overwrite_unrelated_file(site, tmp_path):
    (tmp_path / "thesis.zip").write_text("years of work")
    assert "left alone" in site.run("backup", tmp_path / "thesis.zip", check=False).stderr
    assert (tmp_path / "thesis.zip").read_text() == "years of work"


def test_site_data_is_identical_after_restore_to_postgresql_with_s3_and_back_to_sqlite(
    source_site, make_site, postgres, s3, tmp_path
):
    postgres_site = make_site(FACEMASH_DATABASE_URL=postgres.create_database(), **s3.env)
    postgres_site.run("restore", source_site.backup)
    assert samples.get_site_state(postgres_site) == source_site.state
    assert not list_media_files(postgres_site)
    postgres_site.run("backup", tmp_path / "large.zip")
    sqlite_site = make_site()
    sqlite_site.run("restore", tmp_path / "large.zip")
    assert samples.get_site_state(sqlite_site) == source_site.state
    assert (
        source_site.run_python(HASH_ALL_TABLES_SCRIPT)
        == postgres_site.run_python(HASH_ALL_TABLES_SCRIPT)
        == sqlite_site.run_python(HASH_ALL_TABLES_SCRIPT)
    )

    with postgres_site.create_server(workers=1) as server, Client(server.port) as client:
        # ID sequences continue after the restored rows
        with VoterPool(server.port, voter_count=1) as voter_pool:
            voter_pool.wait_for_votes(3)
        name = postgres_site.run_python("print(Item.objects.exclude(picture='').first().picture)")
        assert client.send(f"/b/{BOARD_SLUG}/pictures/240/{name}")[0] == 200
        postgres_site.run_python(
            "from ratings import ledger; ledger.update_board(Board.objects.get(), access='link')"
        )
        assert client.send(f"/b/{BOARD_SLUG}/pictures/240/{name}")[0] == 403
    object_key = s3.client.list_objects_v2(Bucket="pictures")["Contents"][0]["Key"]
    with pytest.raises(urllib.error.HTTPError, match="403"):
        servers.open_url(f"{s3.url}/pictures/{object_key}")


def test_serve_fails_when_bucket_is_missing(make_site, s3):
    site = make_site(**s3.env | {"FACEMASH_S3_BUCKET": "absent"})
    assert "Create the bucket" in site.run("serve", "--port", servers.find_free_port(), check=False).stderr
