"""Access checks and HTTP cache headers for picture and media files.

The Cache-Control max-age is short, so that a removed file soon expires from caches.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse, HttpResponseNotModified
from django.utils.http import parse_etags
from django.utils.translation import gettext as _

from ratings.boards.access import Visitor
from ratings.errors import ApplicationError
from ratings.infra.cache import VersionedCache
from ratings.models import Board
from ratings.models.content import MEDIA_TYPES, get_content_models

CACHE_SECONDS = 300


class FileInfo(NamedTuple):
    name: str
    max_edge_pixels: int
    bytes: int  # of the media file
    is_visible: bool


_file_info_cache: VersionedCache[FileInfo] = VersionedCache(20_000)


def get_visible_file(visitor: Visitor, field: str, name: str) -> FileInfo:
    """Return the FileInfo of the board's file `name`, or raise a 404 error if the visitor may not see it.

    `field` is "picture" or "media". A media file's `name` has no extension.
    """
    board = visitor.board
    file_info = _file_info_cache.get(
        (board.pk, field, name), board.items_version, lambda: _query_file_info(board, field, name)
    )
    if not (file_info.is_visible or visitor.organiser):
        raise build_not_found_error()
    return file_info


def _query_file_info(board: Board, field: str, name: str) -> FileInfo:
    if not name.isprintable():
        raise build_not_found_error()
    names = [f"{name}.{extension}" for extension in MEDIA_TYPES] if field == "media" else [name]
    for model in get_content_models():
        # Filter by name only, so that the planner cannot prefer an index over all of the board's rows.
        rows = model.objects.filter(**{f"{field}__in": names})
        columns = model.BOARD_LOOKUP, field, "picture_width", "picture_height", "media_bytes"
        for board_id, stored_name, width, height, size in rows.values_list(*columns):
            if board_id == board.pk:
                is_visible = board.pk in rows.filter(model.VISIBLE).values_list(model.BOARD_LOOKUP, flat=True)
                return FileInfo(stored_name, max(width, height), size, is_visible)
    raise build_not_found_error()


def build_cache_headers(visitor: Visitor, file_info: FileInfo, etag_value: str) -> dict[str, str]:
    """Return ETag and Cache-Control. Shared caches may store only files that anyone may fetch."""
    is_public = (
        visitor.board.access == "public" and file_info.is_visible and visitor.board.get_state() != "draft"
    )
    return {
        "ETag": f'"{etag_value}"',
        "Cache-Control": f"{'public' if is_public else 'private'}, max-age={CACHE_SECONDS}",
    }


def get_not_modified_response(request: HttpRequest, headers: dict[str, str]) -> HttpResponse | None:
    """Return a 304 response if If-None-Match has the ETag in `headers`, or else None."""
    cached_etags = (
        etag.removeprefix("W/") for etag in parse_etags(request.META.get("HTTP_IF_NONE_MATCH", ""))
    )
    return HttpResponseNotModified(headers=headers) if headers["ETag"] in cached_etags else None


def serve_whole_file(
    request: HttpRequest, path: str, content_type: str, headers: dict[str, str]
) -> HttpResponse:
    if not_modified_response := get_not_modified_response(request, headers):
        return not_modified_response
    with convert_missing_file_to_404(), default_storage.open(path) as file:
        return HttpResponse(file.read(), content_type, headers=headers)


@contextmanager
def convert_missing_file_to_404() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise build_not_found_error() from None


def build_not_found_error() -> ApplicationError:
    return ApplicationError(_("This picture is not available."), code="not_found", status=404)
