"""Store pictures and media files in Django's default storage (a directory or S3).

Files are written durably before the row that references them commits. An empty marker file is written first
and removed last, so `remove_orphaned_files` can find the files of a killed process by listing only the
markers.
"""

import hashlib
import io
import logging
import os
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched
from pathlib import Path
from typing import IO, NamedTuple

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from ratings.errors import ApplicationError
from ratings.infra.disk import sync_to_disk
from ratings.infra.storage import delete_files, find_referenced_names, get_picture_path
from ratings.media.decoder_errors import wrap_decoder_errors
from ratings.media.picture_limits import ORGANISER_PICTURE_LIMITS, PictureLimits
from ratings.models import PICTURE_SIZES
lazy from ratings.media.pictures import render_picture

MARKER_DIRECTORY = "pictures/unfinished"
MARKER_EXPIRY_SECONDS = 24 * 60 * 60  # longer than any import can run
_MARKER_PATTERN = re.compile(r"(\d+)-([0-9a-f]{32}(?:-\d+)?\.\w+)(?:@(\w+))?")  # time, name and owner

logger = logging.getLogger(__name__)


class SavedPicture(NamedTuple):
    """The model field values that describe a stored picture: file name, dimensions and content hash."""

    picture: str
    picture_width: int
    picture_height: int
    digest: str


class StorageError(ApplicationError):
    status = 507
    code = "storage_failed"


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def get_stored_size(size: int, long_edge: int) -> int:
    """Return the stored size to serve for the requested `size` in pixels: the smallest of PICTURE_SIZES that
    is at least `min(size, long_edge)`.
    """
    return next(candidate for candidate in PICTURE_SIZES if candidate >= min(size, long_edge))


def read_picture(picture: str, size: int) -> bytes:
    with default_storage.open(get_picture_path(picture, size)) as file:
        return bytes(file.read())


class FileSaver:
    """A thread-safe writer of pictures and media files to the site's storage. If `dry_run` is true, pictures
    are validated but nothing is stored.
    """

    def __init__(self, dry_run: bool, owner: str = "") -> None:
        self.dry_run, self.owner = dry_run, owner
        self.markers: list[str] = []
        self.sizes: dict[str, int] = {}  # the bytes stored under each name

    def save(self, data: bytes, limits: PictureLimits = ORGANISER_PICTURE_LIMITS) -> SavedPicture:
        with wrap_storage_errors(), wrap_decoder_errors():
            rendered_picture = render_picture(
                data, PICTURE_SIZES[:1] if self.dry_run else PICTURE_SIZES, limits
            )
        picture = generate_name(f".{rendered_picture.extension}")
        self.store_files(
            picture, {get_picture_path(picture, size): file for size, file in rendered_picture.files.items()}
        )
        return SavedPicture(picture, rendered_picture.width, rendered_picture.height, compute_digest(data))

    def store_files(self, name: str, files: Mapping[str, bytes | Path]) -> None:
        """Store `files` (content by storage path), which all belong to the picture or media file `name`."""
        self.sizes[name] = sum(
            file.stat().st_size if isinstance(file, Path) else len(file) for file in files.values()
        )
        if not self.dry_run:
            self.mark_for_cleanup(name)
            with wrap_storage_errors():
                write_files(files)

    def mark_for_cleanup(self, name: str) -> None:
        """Write a cleanup marker file for the picture or media file `name`. When `open_saver` exits, the
        marked files are deleted unless a database row references `name`.
        """
        self.markers.append(marker := f"{time.time():.0f}-{name}" + (f"@{self.owner}" if self.owner else ""))
        with wrap_storage_errors():
            default_storage.save(f"{MARKER_DIRECTORY}/{marker}", ContentFile(b""))


def generate_name(suffix: str) -> str:
    """Return a random file name, so that a URL reveals nothing about the file."""
    return secrets.token_hex(16) + suffix


@contextmanager
def wrap_storage_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Files cannot be stored: {error.strerror or error}.") from error


@contextmanager
def open_saver(*, dry_run: bool = False, owner: str = "") -> Iterator[FileSaver]:
    """Yield a FileSaver, and on exit delete the files that it stored and that no database row references.

    Save the files and then their rows inside the block. `owner` tags the cleanup marker files, so that
    `remove_orphaned_files(owner)` need not wait for them to expire if this process is killed.
    """
    saver = FileSaver(dry_run, owner)
    try:
        yield saver
    finally:
        if saver.markers:
            try:
                _delete_markers_and_orphaned_files(saver.markers)
                remove_orphaned_files()
            except Exception:
                # The markers remain for a later cleanup, and the caller's own result or exception is
                # preserved.
                logger.warning("Could not remove markers and orphaned files after saving.", exc_info=True)


def remove_orphaned_files(owner: str = "") -> int:
    """Delete unreferenced files whose cleanup marker has expired or is tagged `owner`, and return their
    count.

    Without `owner`, this is safe at any time. With `owner`, no other process may be saving as that owner.
    """
    try:
        _, names = default_storage.listdir(MARKER_DIRECTORY)
    except FileNotFoundError:
        return 0
    markers = filter(None, map(_MARKER_PATTERN.fullmatch, names))
    expiry_cutoff = time.time() - MARKER_EXPIRY_SECONDS
    return _delete_markers_and_orphaned_files(
        [marker[0] for marker in markers if int(marker[1]) < expiry_cutoff or marker[3] == owner]
    )


def _delete_markers_and_orphaned_files(markers: Sequence[str]) -> int:
    """Delete the cleanup `markers` and each marked file that no row references. Return the deleted file
    count.
    """
    removed_count = 0
    for batch in batched(markers, 500, strict=False):
        name_by_marker = {marker: marker.partition("-")[2].partition("@")[0] for marker in batch}
        referenced_names = find_referenced_names(set(name_by_marker.values()))
        for marker, name in name_by_marker.items():
            delete_marker = partial(default_storage.delete, f"{MARKER_DIRECTORY}/{marker}")
            if name in referenced_names:
                transaction.on_commit(delete_marker, robust=True)  # a caller's transaction may yet roll back
            else:
                delete_files(name)
                delete_marker()
                removed_count += 1
    return removed_count


def write_files(files: Mapping[str, bytes | Path | IO[bytes]]) -> None:
    """Durably save `files` (content by storage path), which all belong to one picture or media file."""
    for name, data in files.items():
        if isinstance(data, bytes):
            data = io.BytesIO(data)
        with data.open("rb") if isinstance(data, Path) else data as file:
            default_storage.save(name, File(file))
    # An object store is durable when it responds. A disk needs an fsync, for new directories too.
    if isinstance(default_storage, FileSystemStorage) and os.name == "posix":
        paths = [Path(default_storage.path(name)) for name in files]
        for path in (*paths, *paths[0].parents[:3]):
            sync_to_disk(path)
