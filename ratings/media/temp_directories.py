"""Temporary directories for media conversions, each locked by its process so that orphans can be found."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from django.conf import settings
from django.core.files import locks

_PREFIX = "converting-"


@contextmanager
def create_directory() -> Iterator[Path]:
    """Yield a new, locked temporary directory, and delete it on exit."""
    remove_abandoned()
    while True:  # another process can delete the directory before it is locked
        directory = Path(mkdtemp(prefix=_PREFIX, dir=str(settings.FILE_UPLOAD_TEMP_DIR)))
        with _try_lock(directory) as is_locked:
            if is_locked and directory.exists():
                try:
                    yield directory
                finally:
                    shutil.rmtree(directory, ignore_errors=True)
                return


def remove_abandoned() -> None:
    """Delete the temporary directories of killed processes. Safe to call while other conversions run."""
    for directory in Path(str(settings.FILE_UPLOAD_TEMP_DIR)).glob(f"{_PREFIX}*"):
        with suppress(PermissionError), _try_lock(directory) as is_locked:
            if is_locked:
                shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def _try_lock(directory: Path) -> Iterator[bool]:
    """Try to lock `directory` exclusively without blocking, and yield whether the lock was acquired."""
    try:
        descriptor = os.open(directory, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        yield locks.lock(descriptor, locks.LOCK_EX | locks.LOCK_NB)
    finally:
        os.close(descriptor)
