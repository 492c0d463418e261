"""A wrapper of Django's WSGI handler that limits concurrent uploads and times out stalled ones."""

import logging
from collections.abc import Iterable
from queue import Empty, SimpleQueue
from threading import Thread
from time import perf_counter
from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.http import HttpResponse

from facemash.http.body_limits import MAX_SMALL_BODY_BYTES, get_content_length
from facemash.http.error_responses import build_unavailable_response
from ratings.infra import transfers
from ratings.infra.lock_timeouts import LockTimeouts

log = logging.getLogger(__name__)


class WSGIApplication:
    def __init__(self) -> None:
        self.django_handler = WSGIHandler()
        self.upload_semaphore = transfers.get_transfer_slots()
        self.logs_requests = log.isEnabledFor(logging.INFO)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        start_time = perf_counter()
        is_upload = get_content_length(environ) > MAX_SMALL_BODY_BYTES
        with LockTimeouts():
            response: Any = (self._handle_upload if is_upload else self.django_handler)(
                environ, start_response
            )
        if self.logs_requests:  # omit the client address, and the query string, which may contain a secret
            method = environ["REQUEST_METHOD"]
            path = environ["PATH_INFO"]
            elapsed_seconds = perf_counter() - start_time
            log.info(
                "%s %r %s %.0f ms",
                method,
                path,
                getattr(response, "status_code", 200),
                elapsed_seconds * 1000,
            )
        if not isinstance(response, HttpResponse):
            return response  # type: ignore[no-any-return]
        # Granian sends a list in one write, and streams any other iterable, which is slower.
        response.close()
        return [response.content]

    def _handle_upload(self, environ: dict[str, Any], start_response: Any) -> Any:
        if not self.upload_semaphore.acquire(blocking=False):
            response = build_unavailable_response(WSGIRequest(environ))
            start_response("503 Service Unavailable", list(response.items()))
            return response
        environ["wsgi.input"] = body = TimeoutInputStream(environ["wsgi.input"])
        try:
            return self.django_handler(environ, start_response)
        finally:
            body.close()
            self.upload_semaphore.release()


class TimeoutInputStream:
    """A `wsgi.input` wrapper that adds a read timeout, which Granian's input stream lacks."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.read_requests: SimpleQueue[tuple[str, int] | None] = SimpleQueue()
        self.read_results: SimpleQueue[bytes] = SimpleQueue()
        self.timed_out = False
        Thread(target=self._process_read_requests, daemon=True).start()

    def read(self, size: int) -> bytes:
        chunks = []  # read in small chunks, so that a slow client does not reach the timeout
        while size > 0 and (chunk := self._read_with_timeout("read", min(size, 65_536))):
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)

    def readline(self, size: int) -> bytes:
        return self._read_with_timeout("readline", size)

    def close(self) -> None:
        self.read_requests.put(None)

    def _read_with_timeout(self, method: str, size: int) -> bytes:
        """Call `method` of the stream in the reader thread. After a timeout, always return EOF."""
        self.read_requests.put((method, size))
        try:
            return b"" if self.timed_out else self.read_results.get(timeout=transfers.IDLE_TIMEOUT_SECONDS)
        except Empty:
            self.timed_out = True
            return b""

    def _process_read_requests(self) -> None:
        for method, size in iter(self.read_requests.get, None):
            try:
                self.read_results.put(getattr(self.stream, method)(size))
            except Exception:
                self.read_results.put(b"")
