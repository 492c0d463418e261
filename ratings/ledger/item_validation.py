"""Item field validation, optimized for large imports."""

from collections.abc import Collection, Sequence
from typing import Any

from django.core.exceptions import ValidationError

from ratings.errors import ApplicationError
from ratings.models import Board, Item

INPUT_FIELDS = ("name", "description", "link", "entrant", "source_id", "start_rating", "status")


def validate_items(
    board: Board, items: Sequence[Item], fields: Collection[str] = (*INPUT_FIELDS, "entered_by")
) -> None:
    """Raise ApplicationError if any of `items` has an invalid value in one of `fields`.

    Each distinct value is validated once.
    """
    for name in (name for name in INPUT_FIELDS if name in fields):
        field: Any = Item._meta.get_field(name)
        for value, item in {getattr(item, name): item for item in items}.items():
            if error_message := _get_field_error(field, value):
                item_prefix = f"“{item.name[:40]}”, " if len(items) > 1 and name != "name" else ""
                raise ApplicationError(f"{item_prefix}{field.verbose_name}: {error_message}")
    owner_ids = {item.entered_by_id for item in items if item.entered_by_id and "entered_by" in fields}
    if owner_ids and board.voters.filter(pk__in=owner_ids).count() < len(owner_ids):
        raise ApplicationError("An item can belong only to a voter of its own board.")


def _get_field_error(field: Any, value: Any) -> str:
    """Return the error that `field.clean` would raise, or an empty string. Also reject blank text and NUL."""
    is_text = isinstance(value, str)
    if is_text and "\0" in value:
        return "Text cannot contain a NUL character."
    if value is None or (is_text and not value.strip()):
        return "" if field.blank and (is_text or field.null) else "This field cannot be blank."
    if is_text and field.max_length and len(value) > field.max_length:
        return f"At most {field.max_length:,} characters are allowed, and this has {len(value):,}."
    if field.choices and value not in dict(field.choices):
        return f"“{value}” is not a valid choice."
    try:
        for validator in field.validators:
            validator(value)
    except ValidationError as error:
        return " ".join(error.messages)
    return ""
