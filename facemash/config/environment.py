"""Parsers for FACEMASH_* variables. An invalid value raises ImproperlyConfigured with a hint."""

import os
from difflib import get_close_matches
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
lazy import environ

from ratings import extras

PREFIX = "FACEMASH_"
known_names: set[str] = set()


def build_setting_error(name: str, message: str) -> ImproperlyConfigured:
    """Return an error about FACEMASH_`name`. It omits the value, which may contain a password."""
    return ImproperlyConfigured(f"{PREFIX}{name} {message}")


def get_string(name: str, default: str = "") -> str:
    known_names.add(name)
    return os.environ.get(PREFIX + name, "").strip() or default


def get_int(name: str, default: int, *, minimum: int = 1) -> int:
    value = get_string(name, str(default))
    if not (value.isascii() and value.isdigit() and int(value) >= minimum):
        raise build_setting_error(name, f"must be a whole number, {minimum} or more, such as {default}.")
    return int(value)


def get_choice(name: str, default: str, *alternatives: str) -> str:
    value = get_string(name, default).lower()
    if value != default and value not in alternatives:
        raise build_setting_error(name, f"must be one of: {', '.join([default, *alternatives])}.")
    return value


def get_url(name: str, schemes: tuple[str, ...], example: str) -> str:
    value = get_string(name)
    try:
        parts = urlsplit(value)
        is_valid = parts.scheme in schemes and parts.port != 0 and "://" in value
    except ValueError:
        is_valid = False
    if value and not is_valid:
        raise build_setting_error(
            name, f"must look like {example}, with any special character percent-encoded."
        )
    return value


def get_origin(name: str, example: str) -> str:
    """Return FACEMASH_`name` as a scheme and host, normalized like a browser's Origin header."""
    parts = urlsplit(get_url(name, ("http", "https"), example))
    if not parts.scheme:
        return ""
    if not (parts.hostname and parts.netloc.isascii()) or "@" in parts.netloc or " " in parts.netloc:
        raise build_setting_error(
            name, f"must look like {example}, with an international name in its xn-- form."
        )
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise build_setting_error(name, f"must have no path. Use a host name of its own, such as {example}.")
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"


def get_networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(part, strict=False) for part in get_string(name).replace(",", " ").split()]
    except ValueError:
        raise build_setting_error(
            name, "must list addresses or networks, such as 127.0.0.1,10.0.0.0/24."
        ) from None


def get_postgres_config(name: str) -> dict[str, Any] | None:
    """Return the DATABASES entry for the URL in FACEMASH_`name`, or None if it is unset."""
    example = "postgres://user:password@host:5432/facemash"
    value = get_url(name, ("postgres", "postgresql"), example)
    if not value:
        return None
    require_extra(name, "psycopg", "postgres")
    database: dict[str, Any] = environ.Env.db_url_config(value)
    if not database.get("NAME"):
        raise build_setting_error(name, f"must end with the database's name, as in {example}.")
    return database


def require_extra(name: str, module: str, extra: str) -> None:
    """Raise ImproperlyConfigured, naming the setting `name` and the pip `extra`, if `module` is missing."""
    if not find_spec(module):
        raise build_setting_error(
            name, f"needs the {extra} extra. Run: {extras.build_install_command(extra)}"
        )


def reject_misspelled_names() -> None:
    """Raise if an unknown FACEMASH_* variable resembles a known one.

    A misspelt FACEMASH_DATABASE_URL would otherwise silently start an empty site on SQLite.
    """
    for name in {key.removeprefix(PREFIX) for key in os.environ if key.startswith(PREFIX)} - known_names:
        for suggestion in get_close_matches(name, known_names, n=1, cutoff=0.8):
            raise build_setting_error(name, f"is not a setting. Did you mean {PREFIX}{suggestion}?")
