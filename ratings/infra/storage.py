"""Paths of picture and media files in Django's default storage, which is a local directory or S3.

A database row stores one file name. That name maps to several stored files: one per picture size or document
page.
"""

from collections.abc import Collection
from typing import Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet

from ratings.models import Import, PendingUpdate
from ratings.models.content import FILE_FIELDS, PICTURE_SIZES, get_content_models, get_page_count


def get_picture_path(picture_name: str, size: int) -> str:
    stem, _, extension = picture_name.partition(".")
    return f"pictures/{stem[:2]}/{stem}-{size}.{extension}"


def get_media_path(media_name: str) -> str:
    return f"media/{media_name[:2]}/{media_name}"


def get_page_path(media_name: str, page: int) -> str:
    return f"{get_media_path(media_name)}.{page}.jpg"


def get_file_paths(name: str) -> list[str]:
    """Return every storage path that the picture or media file `name` may have. Some may not exist."""
    if name.endswith((".jpg", ".webp")):
        return [get_picture_path(name, size) for size in PICTURE_SIZES]
    return [get_media_path(name), *(get_page_path(name, page + 1) for page in range(get_page_count(name)))]


def read_byte_range(path: str, start: int, length: int) -> bytes:
    """Return `length` bytes of the stored file `path` from offset `start`, without downloading the whole file
    from S3.
    """
    if not isinstance(default_storage, FileSystemStorage):
        return bytes(default_storage.read_part(path, start, length))  # type: ignore[attr-defined]
    with default_storage.open(path) as file:
        file.seek(start)
        return bytes(file.read(length))


def delete_files(name: str) -> None:
    """Delete every stored size or page of the picture or media file `name`. Call only if no visible row
    references `name`.
    """
    for path in get_file_paths(name):
        default_storage.delete(path)


def get_file_names(rows: QuerySet[Any]) -> set[str]:
    """Return the names of the pictures and media files that `rows` reference."""
    return {
        name for field in FILE_FIELDS for name in rows.exclude(**{field: ""}).values_list(field, flat=True)
    }


def get_live_file_names(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    """Return the file names referenced by visible rows or by committed imports that are not yet visible."""
    names, finishing_imports = (
        _get_pending_file_names(alias),
        Import.objects.using(alias).filter(Import.FINISHING, board__deleted=False),
    )
    for model in get_content_models():
        names |= get_file_names(
            model.objects.using(alias).filter(**{f"{model.BOARD_LOOKUP}__deleted": False})
        )
        names |= get_file_names(model._base_manager.using(alias).filter(imported__in=finishing_imports))
    return names


def _get_pending_file_names(alias: str = DEFAULT_DB_ALIAS) -> set[str]:
    """Return the file names in the pending updates of committed imports."""
    pending_updates = PendingUpdate.objects.using(alias).filter(
        imported__committed=True, imported__board__deleted=False
    )
    pending_values = pending_updates.filter(new_values__has_any_keys=FILE_FIELDS).values_list(
        "new_values", flat=True
    )
    return {name for values in pending_values for field in FILE_FIELDS if (name := values.get(field))}


def find_referenced_names(names: Collection[str]) -> set[str]:
    """Return the file `names` that any row, including a hidden one, or a pending update references.

    Pass at most a few hundred names.
    """
    return _get_pending_file_names().intersection(names) | {
        name
        for model in get_content_models()
        for field in FILE_FIELDS
        for name in model._base_manager.filter(**{f"{field}__in": names}).values_list(field, flat=True)
    }
