"""The backup archive's member names and manifest."""

import json
import re
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from ratings.models import Board, Item, Match

FORMAT_VERSION = 1
MANIFEST_NAME, DATABASE_NAME, KEY_NAME = "facemash.json", "database.sqlite3", "secret_key"
STORED_NAME_PATTERN = re.compile(r"[0-9a-f]{32}(-[0-9]{1,4})?\.[a-z0-9_]+")


class BackupCounts(NamedTuple):
    """The row and file counts of a backup. The field names are keys of its manifest."""

    boards: int
    items: int
    matches: int
    picture_files: int  # and media files

    @classmethod
    def from_database(cls, alias: str, picture_files: int) -> BackupCounts:
        items, matches = (
            model.objects.using(alias).filter(board__deleted=False).count() for model in (Item, Match)
        )
        return cls(Board.objects.using(alias).count(), items, matches, picture_files)

    def __str__(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in self._asdict().items())


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return MANIFEST_NAME in archive.namelist()
    except BadZipFile:
        return False


def build_manifest(counts: BackupCounts) -> str:
    return json.dumps({"format": FORMAT_VERSION, **counts._asdict()}, indent=2)
