"""Creation of a backup while the site is running."""

import shutil
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connections

from facemash.backup import archive
from facemash.backup.archive import BackupCounts
from facemash.config import data_directory
from facemash.database import table_copy, temp_files
from ratings.errors import ApplicationError
from ratings.infra import storage
from ratings.infra.disk import FsyncingWriter
from ratings.models import Erasure

MAX_ATTEMPTS = 3


def create_backup(path: Path) -> tuple[BackupCounts, int]:
    """Write a backup to `path`. Return its counts, and how many pictures are missing from storage."""
    if path.is_dir() or not path.parent.is_dir():
        raise ApplicationError("Name a file in a folder that exists, such as facemash-backup.zip.")
    if path.exists() and not archive.is_backup(path):
        raise ApplicationError(f"{path} exists and is not a Facemash backup, so it was left alone.")
    for _ in range(MAX_ATTEMPTS):
        with temp_files.create_backup_directory(path.parent) as temp_directory:
            (temp_path := temp_directory / "backup.zip").touch(0o600)
            counts, referenced_names, saved_names = _write_archive(
                temp_path, temp_directory / archive.DATABASE_NAME
            )
            # Files are deleted after their item, so if every item still exists, no file was deleted
            # meanwhile.
            if referenced_names <= storage.get_live_file_names():
                data_directory.rename_durably(temp_path, path)
                return counts, len(referenced_names - saved_names)
    raise ApplicationError("Pictures kept being deleted while the backup was made. Try again.")


def _write_archive(path: Path, database_path: Path) -> tuple[BackupCounts, set[str], set[str]]:
    """Write the zip to `path`. Return its counts, the referenced file names and the saved ones."""
    table_copy.save_snapshot(database_path)
    with table_copy.open_sqlite_file(database_path):
        if Erasure.objects.using(table_copy.FILE_ALIAS).filter(needs_vacuum=True).exists():
            with connections[table_copy.FILE_ALIAS].cursor() as cursor:
                cursor.execute("VACUUM")  # the copied pages include their unused space
        referenced_names = storage.get_live_file_names(table_copy.FILE_ALIAS)
        counts = BackupCounts.from_database(table_copy.FILE_ALIAS, 0)
    saved_names = []
    with path.open("wb") as target, ZipFile(FsyncingWriter(target), "w") as zip_file:
        zip_file.write(database_path, archive.DATABASE_NAME, ZIP_DEFLATED, 1)
        zip_file.writestr(archive.KEY_NAME, settings.SECRET_KEY)
        for stored_name in sorted(referenced_names):
            for name in storage.get_file_paths(stored_name):
                with suppress(FileNotFoundError), default_storage.open(name) as file:
                    with zip_file.open(name, "w", force_zip64=file.size > 2**30) as member:
                        shutil.copyfileobj(file, member)
                    saved_names.append(stored_name)
        counts = counts._replace(picture_files=len(saved_names))
        zip_file.writestr(archive.MANIFEST_NAME, archive.build_manifest(counts))
    return counts, referenced_names, set(saved_names)
