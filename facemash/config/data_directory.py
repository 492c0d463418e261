"""Creation of the data directory and its secret key, and atomic file writes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facemash.config.environment import build_setting_error
from ratings.infra.disk import acquire_file_lock, sync_to_disk

KEY_FILE = "secret_key"


def initialize_data_directory(directory: Path, configured_key: str) -> str:
    """Create `directory` if needed, and return the site's secret key.

    The key is `configured_key` if set, or else the one in KEY_FILE, which is generated on first use.
    """
    if configured_key and (len(configured_key) < 50 or len(set(configured_key)) < 5):
        raise build_setting_error(
            "SECRET_KEY", "must be 50 or more random characters. Make one with: openssl rand -hex 32"
        )
    path = directory / KEY_FILE
    try:
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        (directory / "uploads").mkdir(exist_ok=True, mode=0o700)
        if not (configured_key or path.exists()):
            with acquire_file_lock(directory / "setup.lock"):
                if not path.exists():
                    write_secret(path, secrets.token_urlsafe(48))
        key = configured_key or path.read_text().strip()
    except OSError as error:
        hint = "Name a folder that this user can write to."
        raise build_setting_error("DATA", f"({directory}) cannot be used: {error.strerror}. {hint}") from None
    if not key:
        raise build_setting_error(
            "DATA", f"holds an empty key. Restore {path}, or delete it to have a new one made."
        )
    return key


def write_secret(path: Path, secret: str) -> None:
    with write_atomically(path) as temp_path:
        temp_path.write_text(secret)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with mode 0600. On success, fsync it and rename it to `path`."""
    temp_path = path.with_name(f".{path.name}.partial")
    temp_path.unlink(missing_ok=True)
    temp_path.touch(0o600, exist_ok=False)
    try:
        yield temp_path
        rename_durably(temp_path, path)
    finally:
        temp_path.unlink(missing_ok=True)


def rename_durably(source: Path, destination: Path) -> None:
    """Rename `source` to `destination`, and fsync both the file and its new directory."""
    sync_to_disk(source)
    source.replace(destination)
    sync_to_disk(destination.parent)
