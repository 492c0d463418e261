"""Buffering of an export in a temporary file, so that a slow download holds no database snapshot."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header

from ratings.infra import transfers
from ratings.infra.disk import FsyncingWriter

MAX_IN_MEMORY_BYTES, BLOCK_SIZE = 1_000_000, 65_536  # bytes


def spool_to_temp_file(chunks: Iterable[str]) -> IO[bytes]:
    """Write `chunks` to an anonymous temporary file, and return the file rewound to the start. The file is
    deleted when it is closed or the process exits.
    """
    temp_directory = str(settings.FILE_UPLOAD_TEMP_DIR)
    with ExitStack() as failure_cleanup:
        file = failure_cleanup.enter_context(SpooledTemporaryFile(MAX_IN_MEMORY_BYTES, dir=temp_directory))
        writer = FsyncingWriter(file)
        for chunk in chunks:
            writer.write(chunk.encode())
        file.seek(0)
        failure_cleanup.pop_all()
    return file


def _throttle_chunks(chunks: Iterable[str]) -> Iterator[str]:
    """Yield `chunks`, sleeping after each chunk for the time that the chunk took to produce and consume (at
    most 0.1 s). The sleep lets threads that serve votes acquire the GIL.
    """
    started_at = time.monotonic()
    for chunk in chunks:
        yield chunk
        time.sleep(min(time.monotonic() - started_at, 0.1))
        started_at = time.monotonic()


def build_attachment_response(chunks: Iterable[str], *, filename: str, content_type: str) -> HttpResponseBase:
    """Return an HTTP response that downloads `chunks` as `filename`. A body under MAX_IN_MEMORY_BYTES is
    buffered in memory. A larger body is streamed from a temporary file, and occupies a server thread until
    sent.
    """
    headers = {
        "Content-Type": content_type,
        "Content-Disposition": content_disposition_header(True, filename),
    }
    with transfers.acquire_download_slot(transfers.EXPORT_SLOTS) as exit_stack:
        file = exit_stack.enter_context(spool_to_temp_file(_throttle_chunks(chunks)))
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        if size < MAX_IN_MEMORY_BYTES:
            return HttpResponse(file.read(), headers=headers)
        blocks = iter(lambda: file.read(BLOCK_SIZE), b"")
        return transfers.DownloadResponse(
            exit_stack.pop_all(), blocks, headers=headers | {"Content-Length": str(size)}
        )
