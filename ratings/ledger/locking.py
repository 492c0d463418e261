"""Board locking and model validation, used by every write except votes."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models

from ratings.errors import ApplicationError
from ratings.infra.database import write_transaction
from ratings.models import Board
from ratings.models.fields import new_stamp


def get_existing_board(board_id: int) -> Board:
    """Return the board, or raise a 404 ApplicationError if it has been deleted."""
    if board := Board.objects.filter(pk=board_id).first():
        return board
    raise ApplicationError("This board has been deleted.", code="not_found", status=404)


@contextmanager
def lock_board(board: Board, *, items_changed: bool = False) -> Iterator[Board]:
    """Open a transaction that locks `board` exclusively, and yield the reloaded Board. Calls may be nested.

    Pass `items_changed=True` if the block modifies items, so that every worker invalidates its item cache.
    """
    with write_transaction() as db:
        db.lock_board(board.pk, shared=False)
        new_cache_versions = {"revision": new_stamp()} | (
            {"items_version": new_stamp()} if items_changed else {}
        )
        Board.objects.filter(pk=board.pk).update(**new_cache_versions)
        yield get_existing_board(board.pk)
        board.refresh_from_db(fields=["items_version", "revision"])


def validate_model(instance: models.Model, *, exclude: tuple[str, ...] = ()) -> None:
    """Raise one ApplicationError that lists every field and constraint that `instance` violates."""
    if any("\0" in value for value in vars(instance).values() if isinstance(value, str)):
        raise ApplicationError("Text cannot contain a NUL character.")
    try:
        instance.full_clean(exclude=exclude)
    except ValidationError as error:
        error_messages = (
            " ".join(messages) if field == NON_FIELD_ERRORS else f"{field}: {' '.join(messages)}"
            for field, messages in error.message_dict.items()
        )
        raise ApplicationError(" ".join(error_messages)) from None
