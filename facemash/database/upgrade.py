"""Automatic migration of the database before a command uses it."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files import locks
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
lazy from django.contrib.sessions.models import Session

from facemash.config import data_directory
from facemash.database import node_lock, table_copy, temp_files
from ratings.infra.disk import acquire_file_lock, sync_to_disk

MigrationKey = tuple[str, str]
MAX_UPGRADE_COPIES = 3
IN_USE_LOCK_FILE, STAGING_DIRECTORY = "in-use.lock", "restoring"
_SETUP_LOCK_KEY = (0x6661_6365, 0)  # two-part keys cannot collide with the boards' one-part keys


def prepare_database() -> None:
    """Take the locks that block a restore, clean up after an interrupted backup or restore, and migrate."""
    acquire_in_use_lock()
    if connection.vendor == "postgresql":
        node_lock.acquire_shared_lock()
    temp_files.remove_abandoned_directory()
    with acquire_file_lock(settings.DATA_DIR / "setup.lock"):
        shutil.rmtree(settings.DATA_DIR / STAGING_DIRECTORY, ignore_errors=True)
        migrate_if_needed()
        apply_pending_key()


def acquire_in_use_lock() -> None:
    """Wait for any running restore, and block new ones until this process exits."""
    locks.lock(os.open(settings.DATA_DIR / IN_USE_LOCK_FILE, os.O_CREAT | os.O_RDWR, 0o600), locks.LOCK_SH)


def migrate_if_needed() -> None:
    """Apply pending migrations. If there are none, this costs two small queries."""
    if get_available_migrations() - get_applied_migrations():
        with acquire_setup_lock():
            _copy_and_migrate()


def apply_pending_key() -> None:
    """Install or discard each secret key file that a restore staged, and update `settings.SECRET_KEY`.

    The file's suffix is the key of a marker session in the restored database. The key is installed only if
    that row exists, which shows that the database was replaced.
    """
    key_path = settings.DATA_DIR / data_directory.KEY_FILE
    for pending_key_path in settings.DATA_DIR.glob(f"{data_directory.KEY_FILE}.{'[0-9a-f]' * 32}"):
        marker = Session.objects.filter(session_key=pending_key_path.suffix[1:])
        if marker.exists():
            pending_key_path.replace(key_path)
            sync_to_disk(settings.DATA_DIR)
            marker.delete()
        else:
            pending_key_path.unlink()
    settings.SECRET_KEY = settings.GIVEN_KEY or key_path.read_text().strip()


def get_available_migrations() -> set[MigrationKey]:
    """Return (app label, name) for each migration file on disk, without the cost of importing it."""
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def get_applied_migrations(alias: str = DEFAULT_DB_ALIAS) -> set[MigrationKey]:
    with connections[alias].cursor() as cursor:
        if "django_migrations" not in connections[alias].introspection.table_names(cursor):
            return set()
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def _copy_and_migrate() -> None:
    applied_migrations = get_applied_migrations()
    if not get_available_migrations() - applied_migrations:
        return
    if applied_migrations:
        print(
            f"Upgrading the database. Its old state is kept in {_save_upgrade_copy(applied_migrations)}",
            file=sys.stderr,
        )
    call_command("migrate", verbosity=0, skip_checks=True)


def _save_upgrade_copy(applied_migrations: set[MigrationKey]) -> Path:
    """Save the database as an SQLite file that the previous version can run on, and return its path."""
    path: Path = (
        settings.DATA_DIR
        / f"before-upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S}-{len(applied_migrations)}.sqlite3"
    )
    for partial_copy in path.parent.glob(".before-upgrade-*"):
        partial_copy.unlink()
    with data_directory.write_atomically(path) as temp_path:
        table_copy.save_snapshot(temp_path, applied_migrations=applied_migrations)
    # An upgrade that fails at every restart must not evict the copy made before its first attempt.
    for duplicate_copy in set(path.parent.glob(f"before-upgrade-*-*-{len(applied_migrations)}.sqlite3")) - {
        path
    }:
        duplicate_copy.unlink()
    for old_copy in sorted(path.parent.glob("before-upgrade-*.sqlite3"))[:-MAX_UPGRADE_COPIES]:
        old_copy.unlink()
    return path


@contextmanager
def acquire_setup_lock() -> Iterator[None]:
    """Hold a cluster-wide advisory lock in the block on PostgreSQL. Close the connection afterwards."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s, %s)", _SETUP_LOCK_KEY)
    try:
        yield
    finally:
        connection.close()  # releases the advisory lock
