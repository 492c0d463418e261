"""A per-process cache of Board rows. A cached row is reused while `Board.revision` is unchanged."""

from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.infra.cache import VersionedCache
from ratings.infra.database import Database, Row, from_db_datetime
from ratings.models import Board

_FIELDS = [field.attname for field in Board._meta.concrete_fields]
_COLUMNS = ", ".join(f'"{name}"' for name in _FIELDS)

# The ledger changes the revision with every edit. The TTL covers edits that bypass the ledger.
_field_values_cache = VersionedCache[list[Any]](max_size=256, ttl_seconds=1)


def get_current_board(slug: str) -> Board:
    """Return the board with `slug`, as a new instance that the caller may modify."""

    def read_values() -> list[Any]:
        return [
            from_db_datetime(value) if isinstance(value, datetime) else value
            for value in _select_board_row(_COLUMNS, slug)
        ]

    return Board.from_db(
        DEFAULT_DB_ALIAS,
        _FIELDS,
        _field_values_cache.get(slug, _select_board_row("revision", slug), read_values),
    )


def _select_board_row(columns: str, slug: str) -> Row:
    sql = f"SELECT {columns} FROM ratings_board WHERE slug = %s AND NOT deleted"
    rows = Database().execute_prepared(sql, [slug]) if slug.isascii() and slug.isprintable() else []
    if not rows:
        message = _("There is no board called “%(slug)s”.") % {"slug": slug}
        raise ApplicationError(message, code="not_found", status=404)
    return rows[0]
