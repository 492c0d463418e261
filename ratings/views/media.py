"""Views that serve sound, video and documents, behind the board's access check.

A range request gets at most CHUNK_BYTES. The server buffers such a response and sends it asynchronously, so a
slow client holds no thread, and little memory.
"""

import re
from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import path
from django.views.decorators.http import require_safe

from ratings.boards.access import AccessLevel, Visitor
from ratings.infra import storage, transfers
from ratings.models.content import MEDIA_TYPES, get_page_count
from ratings.views import files
from ratings.views.guard import require_board_access

CHUNK_BYTES = 1 << 20
_RANGE_PATTERN = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


@require_safe
@require_board_access(AccessLevel.ITEMS)
def serve_media(request: HttpRequest, visitor: Visitor, name: str) -> HttpResponseBase:
    file_info = files.get_visible_file(visitor, "media", name)
    headers = files.build_cache_headers(visitor, file_info, name) | {"Accept-Ranges": "bytes"}
    if not_modified_response := files.get_not_modified_response(request, headers):
        return not_modified_response
    is_same_file = request.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
    requested_range = (
        _parse_range_header(request.headers.get("Range", ""), file_info.bytes) if is_same_file else None
    )
    if requested_range is not None and not requested_range:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{file_info.bytes}"})
    byte_range = requested_range[:CHUNK_BYTES] if requested_range else range(file_info.bytes)
    headers |= {
        "Content-Type": MEDIA_TYPES[file_info.name.partition(".")[2]],
        "Content-Length": str(len(byte_range)),
    }
    if requested_range:
        headers["Content-Range"] = f"bytes {byte_range.start}-{byte_range.stop - 1}/{file_info.bytes}"
    status, storage_path = 206 if requested_range else 200, storage.get_media_path(file_info.name)
    if request.method == "HEAD":
        return HttpResponse(status=status, headers=headers)
    with files.convert_missing_file_to_404():
        first_chunk = storage.read_byte_range(
            storage_path, byte_range.start, min(len(byte_range), CHUNK_BYTES)
        )
    if len(byte_range) <= CHUNK_BYTES:
        return HttpResponse(first_chunk, status=status, headers=headers)
    transfer_slot = transfers.acquire_download_slot(
        transfers.MEDIA_SLOTS
    )  # a large file without a Range header; media players always send one
    return transfers.DownloadResponse(
        transfer_slot, _iter_chunks(storage_path, first_chunk, len(byte_range)), headers=headers
    )


def _parse_range_header(header: str, size: int) -> range | None:
    """Return the byte range that the Range `header` requests from a file of `size` bytes.

    Return an empty range if the request is unsatisfiable, or None if `header` is absent or invalid.
    """
    first_byte_text, last_byte_text = (
        match.groups() if (match := _RANGE_PATTERN.fullmatch(header)) else ("", "")
    )
    if not first_byte_text:
        return range(max(size - int(last_byte_text), 0), size) if last_byte_text else None
    if last_byte_text and int(last_byte_text) < int(first_byte_text):
        return None
    return range(int(first_byte_text), min(int(last_byte_text or size) + 1, size))


def _iter_chunks(storage_path: str, first_chunk: bytes, size: int) -> Iterator[bytes]:
    yield first_chunk
    for start in range(CHUNK_BYTES, size, CHUNK_BYTES):
        yield storage.read_byte_range(storage_path, start, min(CHUNK_BYTES, size - start))


@require_safe
@require_board_access(AccessLevel.ITEMS)
def serve_document_page(request: HttpRequest, visitor: Visitor, name: str, number: int) -> HttpResponseBase:
    file_info = files.get_visible_file(visitor, "media", name)
    if not 1 <= number <= get_page_count(file_info.name):
        raise files.build_not_found_error()
    headers = files.build_cache_headers(visitor, file_info, f"{name}-{number}")
    return files.serve_whole_file(
        request, storage.get_page_path(file_info.name, number), "image/jpeg", headers
    )


urlpatterns = [
    path("b/<slug:slug>/media/<str:name>", serve_media, name="media"),
    path("b/<slug:slug>/media/<str:name>/<int:number>.jpg", serve_document_page, name="document_page"),
]
