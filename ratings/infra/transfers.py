"""Limits on concurrent uploads and downloads, each of which holds a thread until its client finishes."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from threading import BoundedSemaphore
from typing import Any

from django.conf import settings
from django.http import StreamingHttpResponse

from ratings.errors import RateLimitExceeded

IDLE_TIMEOUT_SECONDS = 60  # a client that sends or reads no data for this long is disconnected

# Per-worker limits, so that neither type of download starves uploads or the other type.
EXPORT_SLOTS, MEDIA_SLOTS = BoundedSemaphore(2), BoundedSemaphore(2)


@cache
def get_transfer_slots() -> BoundedSemaphore:
    return BoundedSemaphore(settings.SLOW_THREADS)


def acquire_download_slot(download_slots: BoundedSemaphore) -> ExitStack:
    """Acquire the semaphore `download_slots` and the shared transfer semaphore, or raise RateLimitExceeded.

    Closing the returned ExitStack releases both semaphores.
    """
    with ExitStack() as acquired_slots:
        for semaphore in download_slots, get_transfer_slots():
            if not semaphore.acquire(blocking=False):
                message = "Too many files are on their way just now. Try again in a moment."
                raise RateLimitExceeded(message, retry_after=5)
            acquired_slots.callback(semaphore.release)
        return acquired_slots.pop_all()


class DownloadResponse(StreamingHttpResponse):
    """A streaming response that releases `acquired_slots` when it is closed."""

    def __init__(self, acquired_slots: ExitStack, chunks: Iterable[bytes], **options: Any) -> None:
        super().__init__(chunks, **options)
        self.acquired_slots = acquired_slots

    def close(self) -> None:
        with self.acquired_slots:
            super().close()
