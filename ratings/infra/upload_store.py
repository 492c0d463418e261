"""Storage paths of uploaded files that await a job."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Self

from django.core.files.storage import default_storage

_UPLOAD_DIRECTORY = "uploads"


class StoredUpload(NamedTuple):
    board_id: int
    token: str  # the upload time in milliseconds, a hyphen and a random string

    @classmethod
    def generate(cls, board_id: int) -> Self:
        return cls(board_id, f"{time.time_ns() // 10**6}-{secrets.token_hex(16)}")

    @property
    def path(self) -> str:
        return f"{_UPLOAD_DIRECTORY}/{self.token}-{self.board_id}"


def list_uploads(*, before: float) -> Iterator[StoredUpload]:
    """Yield every board's files that were uploaded up to the Unix time `before`."""
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(_UPLOAD_DIRECTORY)[1]:
            token, _hyphen, board_id = name.rpartition("-")
            if int(name.partition("-")[0]) <= 1000 * before:
                yield StoredUpload(int(board_id), token)
