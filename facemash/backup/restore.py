"""Atomic restore of a backup: after any interruption, the site has either the old state or the new.

Pictures are written first, under names that the old site either lacks or has with the same content. Then the
database is replaced atomically, and then the secret key (see `upgrade.apply_pending_key`).
"""

import json
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, connections
from django.utils import timezone

from facemash.backup import archive
from facemash.backup.archive import BackupCounts
from facemash.config import data_directory
from facemash.database import node_lock, table_copy, upgrade
from facemash.database.outages import is_outage
from ratings.errors import ApplicationError
from ratings.infra import storage
from ratings.infra.disk import acquire_file_lock
from ratings.media import store
from ratings.models import Board

_CORRUPTION_ERRORS = (
    BadZipFile,
    DatabaseError,
    EOFError,
    KeyError,
    NotImplementedError,
    TypeError,
    ValueError,
    zlib.error,
)


def restore_backup(path: Path, *, force: bool) -> tuple[BackupCounts, str]:
    """Restore the backup at `path`, and return its counts and secret key. `force` replaces existing data."""
    with _lock_site_exclusively() as staging_directory:
        old_pictures = _prepare_target_site(force)
        staged_database, marker_name = staging_directory / archive.DATABASE_NAME, secrets.token_hex(16)
        with _translate_corruption_errors(path):
            counts, key = _validate_and_extract_backup(path, staged_database)
        with table_copy.open_sqlite_file(staged_database):
            Session.objects.using(table_copy.FILE_ALIAS).create(
                session_key=marker_name, expire_date=timezone.now()
            )
            new_pictures = storage.get_live_file_names(table_copy.FILE_ALIAS)
        try:
            _store_pictures(path, new_pictures)
            for picture in old_pictures - new_pictures:
                _mark_for_sweep(picture)
            data_directory.write_secret(settings.DATA_DIR / f"{data_directory.KEY_FILE}.{marker_name}", key)
            _replace_database(staged_database)
            upgrade.apply_pending_key()
        finally:
            with suppress(DatabaseError):  # a later sweep does the same work
                store.remove_orphaned_files()
    return counts, key


@contextmanager
def _lock_site_exclusively() -> Iterator[Path]:
    """Lock out other Facemash processes, and yield an empty staging directory. Raise if any is running."""
    in_use_error = ApplicationError(
        "The site is running, or another command is. Stop it on every node, then restore."
    )
    with (
        acquire_file_lock(settings.DATA_DIR / upgrade.IN_USE_LOCK_FILE, wait=False) as has_file_lock,
        node_lock.try_exclusive_lock()
        if connection.vendor == "postgresql"
        else nullcontext(True) as has_database_lock,
    ):
        if not (has_file_lock and has_database_lock):
            raise in_use_error
        staging_directory = settings.DATA_DIR / upgrade.STAGING_DIRECTORY
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir(0o700)
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory)


def _prepare_target_site(force: bool) -> set[str]:
    """Migrate the current database, and return its stored file names. Raise if it has data, unless `force`.

    A corrupt SQLite file, the usual reason to restore, counts as having data.
    """
    try:
        upgrade.migrate_if_needed()
        upgrade.apply_pending_key()
        has_data, pictures = Board.objects.exists() or User.objects.exists(), storage.get_live_file_names()
    except DatabaseError as error:
        if connection.vendor != "sqlite" or is_outage(error):
            raise
        has_data, pictures = True, set()
    if has_data and not force:
        raise ApplicationError(
            "This site already has data. Add --force to replace all of it with the backup's."
        )
    return pictures


@contextmanager
def _translate_corruption_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _CORRUPTION_ERRORS as error:
        if is_outage(error):
            raise
        raise ApplicationError(
            f"{path} is damaged, or is not a Facemash backup ({error}). Nothing changed."
        ) from None


def _validate_and_extract_backup(path: Path, staged_database: Path) -> tuple[BackupCounts, str]:
    """Verify the backup at `path`, and extract and migrate its database at `staged_database`.

    Return the backup's counts and secret key.
    """
    version_error = ApplicationError(f"{path} was made by a newer Facemash. Upgrade, then restore.")
    with ZipFile(path) as zip_file:
        if (
            zip_file.getinfo(archive.MANIFEST_NAME).file_size + zip_file.getinfo(archive.KEY_NAME).file_size
            > 10_000
        ):
            raise ValueError("its manifest is too large")
        manifest = dict(json.loads(zip_file.read(archive.MANIFEST_NAME)))
        if manifest.pop("format") != archive.FORMAT_VERSION:
            raise version_error
        names = set(zip_file.namelist())
        if zip_file.getinfo(archive.DATABASE_NAME).file_size > shutil.disk_usage(staged_database.parent).free:
            raise ApplicationError(f"There is not enough free space in {settings.DATA_DIR}. Nothing changed.")
        if corrupt_member := zip_file.testzip():
            raise ValueError(f"{corrupt_member} fails its checksum")
        zip_file.extract(archive.DATABASE_NAME, staged_database.parent)
        key = zip_file.read(archive.KEY_NAME).decode()
    with table_copy.open_sqlite_file(staged_database):
        with connections[table_copy.FILE_ALIAS].cursor() as cursor:
            if cursor.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                raise ValueError("its database fails SQLite's check")
        if upgrade.get_applied_migrations(table_copy.FILE_ALIAS) - upgrade.get_available_migrations():
            raise version_error
        table_copy.migrate_file()
        pictures = storage.get_live_file_names(table_copy.FILE_ALIAS)
        if not all(map(archive.STORED_NAME_PATTERN.fullmatch, pictures)):
            raise ValueError("a picture has an invalid file name")
        file_count = sum(name in names for picture in pictures for name in storage.get_file_paths(picture))
        counts = BackupCounts.from_database(table_copy.FILE_ALIAS, file_count)
    if not key or (counts.matches, file_count) != (manifest["matches"], manifest["picture_files"]):
        raise ValueError("it holds less than its manifest lists")
    return counts, key


def _store_pictures(path: Path, pictures: set[str]) -> None:
    with ZipFile(path) as zip_file:
        sizes = {entry.filename: entry.file_size for entry in zip_file.infolist()}
        for picture in pictures:
            for name in sizes.keys() & storage.get_file_paths(picture):
                if default_storage.exists(name) and default_storage.size(name) == sizes[name]:
                    continue
                _mark_for_sweep(picture)
                default_storage.delete(name)  # an earlier attempt may have left it truncated
                store.write_files({name: zip_file.open(name)})


def _replace_database(staged_database: Path) -> None:
    if connection.vendor != "sqlite":
        with table_copy.open_sqlite_file(staged_database):
            table_copy.load_from_file()
        return
    connection.close()  # checkpoints the old WAL into the old file, unless that is corrupt
    database_path = connection.settings_dict["NAME"]
    for suffix in ("-wal", "-shm"):
        Path(f"{database_path}{suffix}").unlink(missing_ok=True)
    data_directory.rename_durably(staged_database, Path(database_path))


def _mark_for_sweep(picture: str) -> None:
    """Write a marker so that the next orphaned file cleanup deletes `picture` if no row references it."""
    marker_name = f"{store.MARKER_DIRECTORY}/0-{picture}"
    if not default_storage.exists(marker_name):
        default_storage.save(marker_name, ContentFile(b""))
