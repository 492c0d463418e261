"""The temporary directory of a running backup, and its removal after the backup is killed."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from ratings.infra.disk import acquire_file_lock

_LOCK_FILE, _SYMLINK_NAME, _DIRECTORY_PREFIX = "backup.lock", "backing-up", ".facemash-"


@contextmanager
def create_backup_directory(parent: Path) -> Iterator[Path]:
    """Yield a private temporary directory in `parent`. A symlink in DATA_DIR lets later commands find it."""
    with acquire_file_lock(settings.DATA_DIR / _LOCK_FILE):
        _remove_directory()
        directory = parent.resolve() / f"{_DIRECTORY_PREFIX}{secrets.token_hex(8)}"
        (settings.DATA_DIR / _SYMLINK_NAME).symlink_to(directory)
        try:
            directory.mkdir(0o700)
            yield directory
        finally:
            _remove_directory()


def remove_abandoned_directory() -> None:
    """Remove the temporary directory of a backup that is no longer running."""
    if (settings.DATA_DIR / _SYMLINK_NAME).is_symlink():
        with acquire_file_lock(settings.DATA_DIR / _LOCK_FILE, wait=False) as is_acquired:
            if is_acquired:
                _remove_directory(keep_link_on_error=True)


def _remove_directory(*, keep_link_on_error: bool = False) -> None:
    """Remove the temporary directory and its symlink.

    A sandboxed service may lack access to the directory. With `keep_link_on_error`, the symlink then stays,
    so that the next backup removes it.
    """
    link = settings.DATA_DIR / _SYMLINK_NAME
    if not link.is_symlink():
        return
    directory = link.readlink()
    if directory.name.startswith(_DIRECTORY_PREFIX):
        try:
            shutil.rmtree(directory)
        except OSError:
            if keep_link_on_error:
                return
    link.unlink()
