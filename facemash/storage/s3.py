"""Storage in a private S3 bucket. The site proxies every read, so that board access checks apply."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from threading import Condition, Lock, get_ident
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage

from facemash.config.environment import build_setting_error
from facemash.database.outages import ServiceUnavailableError

READ_TIMEOUT_SECONDS = 5  # a call that times out is retried once
SLOW_CALL_SECONDS = 1


class CircuitBreaker:
    """Prevents an unresponsive S3 server from occupying all of a worker's threads."""

    def __init__(self, max_calls: int) -> None:
        self._max_calls, self._is_failing = max_calls, False
        self._start_times: dict[int, float] = {}  # by thread ID
        self._condition = Condition()

    @contextmanager
    def guard_call(self, *, wait_for_slot: bool) -> Iterator[None]:
        """Run one S3 call in the block, or raise ServiceUnavailableError if S3 appears unresponsive.

        With `wait_for_slot`, wait while `max_calls` calls are running, and raise if all of them are older
        than SLOW_CALL_SECONDS. After a call gets no response, only one call at a time is attempted, and the
        others raise immediately.
        """
        with self._condition:
            while self._start_times and (
                self._is_failing or (wait_for_slot and len(self._start_times) >= self._max_calls)
            ):
                wait_seconds = max(self._start_times.values()) + SLOW_CALL_SECONDS - time.monotonic()
                if self._is_failing or wait_seconds <= 0:
                    raise ServiceUnavailableError("FACEMASH_S3_BUCKET does not answer")
                self._condition.wait(wait_seconds)
            self._start_times[get_ident()] = time.monotonic()
        has_failed = False
        try:
            yield
        except BotoCoreError:
            has_failed = True
            raise
        finally:
            with self._condition:
                del self._start_times[get_ident()]
                self._is_failing = has_failed
                self._condition.notify_all()


class PrivateS3Storage(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        config = Config(
            connect_timeout=2,  # the defaults would hold a thread for minutes
            read_timeout=READ_TIMEOUT_SECONDS,
            max_pool_connections=100,  # shared by all threads of the process
            retries={"mode": "standard", "total_max_attempts": 2},
            request_checksum_calculation="when_required",  # many S3-compatible servers support nothing else
            response_checksum_validation="when_required",
        )
        super().__init__(client_config=config, transfer_config=TransferConfig(use_threads=False), **options)
        self.circuit_breaker = CircuitBreaker(settings.SLOW_THREADS)
        self._connection_lock, self._shared_connection = Lock(), None

    @property
    def connection(self) -> Any:
        """One S3 connection shared by all threads, which use only its thread-safe client.

        The per-thread connections of django-storages cost 20 MB each.
        """
        with self._connection_lock:
            self._shared_connection = self._shared_connection or super().connection
            return self._shared_connection

    def check_bucket(self) -> None:
        try:
            self.connection.meta.client.head_bucket(Bucket=self.bucket_name)
        except (BotoCoreError, ClientError) as error:
            hint = "Create the bucket, and check FACEMASH_S3_ENDPOINT, FACEMASH_S3_REGION and the keys."
            raise build_setting_error("S3_BUCKET", f"cannot be opened ({error}). {hint}") from None

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        """Download the object `name` in one request, and return it as a temporary file.

        The file object of django-storages makes two requests, and attempts the download five times.
        """
        client = self.connection.meta.client
        file = SpooledTemporaryFile(20_000_000, dir=str(settings.FILE_UPLOAD_TEMP_DIR))  # noqa: SIM115
        try:
            with self.circuit_breaker.guard_call(wait_for_slot=True):
                shutil.copyfileobj(client.get_object(Bucket=self.bucket_name, Key=name)["Body"], file)
        except client.exceptions.NoSuchKey:
            raise FileNotFoundError(name) from None
        file.seek(0)
        return File(file, name)

    def read_part(self, name: str, start: int, length: int) -> bytes:
        client, byte_range = self.connection.meta.client, f"bytes={start}-{start + length - 1}"
        try:
            with self.circuit_breaker.guard_call(wait_for_slot=True):
                return bytes(
                    client.get_object(Bucket=self.bucket_name, Key=name, Range=byte_range)["Body"].read()
                )
        except client.exceptions.NoSuchKey:
            raise FileNotFoundError(name) from None

    def _save(self, name: str, content: Any) -> str:
        # Do not wait for a slot: uploads are already limited in number, and may be slow.
        with self.circuit_breaker.guard_call(wait_for_slot=False):
            return str(super()._save(name, content))

    def delete(self, name: str) -> None:
        with self.circuit_breaker.guard_call(wait_for_slot=False):
            super().delete(name)
