"""Startup checks of the operating system and the SQLite version."""

import platform
import sqlite3

from django.core.exceptions import ImproperlyConfigured

MIN_SQLITE_VERSION = (3, 37)  # Django's minimum


def check_requirements(*, uses_sqlite: bool) -> None:
    if platform.system() == "Windows":
        raise ImproperlyConfigured(
            "On Windows, Facemash needs WSL. Run `wsl --install`, then install Facemash in that Linux."
        )
    if uses_sqlite and sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        raise ImproperlyConfigured(
            f"Facemash needs SQLite {'.'.join(map(str, MIN_SQLITE_VERSION))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Install it with a Python that brings its own (`uv python install`, "
            "or conda's), or set FACEMASH_DATABASE_URL to use PostgreSQL."
        )
