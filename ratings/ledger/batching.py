"""Splits long writes into short transactions, so that other writers never wait long."""

import gc
import time
import zlib
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, pairwise
from typing import Any

from django.db.models import QuerySet

from ratings.infra import jobs
from ratings.infra.database import Database, write_transaction

MAX_INLINE_ROWS = 3000  # the most rows that one transaction may rewrite during a request
# Target duration of a batch. Each batch rewrites much of every index, so batches are longer while no votes
# arrive.
BUSY_BATCH_SECONDS, IDLE_BATCH_SECONDS = 0.04, 0.3
IDLE_AFTER_SECONDS = 5  # since the last vote
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 100, 30_000


class BatchSizer:
    """Adapts `batch_size` so that each write transaction takes about its target duration."""

    def __init__(self) -> None:
        self.batch_size = 5 * MIN_BATCH_SIZE
        self.last_match_id: int | None = None
        self.busy_until = 0.0

    @contextmanager
    def run_batch(self, row_count: int) -> Iterator[Database]:
        """Open a timed write transaction for `row_count` rows, then pause so that waiting writers run."""
        with _disable_gc(), Database().enlarge_page_cache(), write_transaction() as db:
            started_at = time.monotonic()
            if self.last_match_id not in (None, _get_last_match_id(db)):
                self.busy_until = started_at + IDLE_AFTER_SECONDS
            yield db
            self.last_match_id = _get_last_match_id(db)
        elapsed_seconds, is_busy = time.monotonic() - started_at, started_at < self.busy_until
        target_seconds = BUSY_BATCH_SECONDS if is_busy else IDLE_BATCH_SECONDS
        if row_count >= self.batch_size or elapsed_seconds > target_seconds:
            self.batch_size = max(
                MIN_BATCH_SIZE,
                min(
                    int(self.batch_size * target_seconds / elapsed_seconds),
                    2 * self.batch_size,
                    MAX_BATCH_SIZE,
                ),
            )
        # without a pause, no waiter gets the lock
        time.sleep(min(elapsed_seconds, BUSY_BATCH_SECONDS) / 2 if is_busy else 0.002)

    def split_rows[T](self, rows: Sequence[T], progress_label: str) -> Iterator[Sequence[T]]:
        """Yield consecutive slices of `rows`, each of the current `batch_size`, and report job progress under
        `progress_label`.
        """
        offset = 0
        while batch := rows[offset : offset + self.batch_size]:
            jobs.report_progress(offset, len(rows), progress_label)
            yield batch
            offset += len(batch)


def is_over_inline_limit(rows: QuerySet[Any]) -> bool:
    """Return whether `rows` has more than MAX_INLINE_ROWS rows."""
    return rows.order_by()[MAX_INLINE_ROWS:].exists()


def get_ids(rows: QuerySet[Any]) -> array[int]:
    return array("q", rows.order_by().values_list("pk", flat=True).iterator(20_000))


def pack_ids(ids: Sequence[int]) -> str:
    """Return `ids` as a sorted, delta-encoded, compressed base64 string, for use as a job argument.

    One million consecutive ids take a few kilobytes.
    """
    id_deltas = array("q", (current - previous for previous, current in pairwise(chain([0], sorted(ids)))))
    return b64encode(zlib.compress(id_deltas, 1)).decode()


def unpack_ids(packed_ids: str) -> list[int]:
    return list(accumulate(array("q", zlib.decompress(b64decode(packed_ids)))))


def split_ids(ids: Sequence[int]) -> list[Sequence[int]]:
    """Split `ids` into chunks small enough to bind twice within SQLite's 32,766-parameter limit."""
    return [ids[offset : offset + MAX_BATCH_SIZE // 2] for offset in range(0, len(ids), MAX_BATCH_SIZE // 2)]


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Disable garbage collection in the block, because in a large import one collection takes longer than
    many batches.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _get_last_match_id(db: Database) -> int:
    """Return the highest match id across all boards. A change between two batches indicates concurrent
    voting.
    """
    return db.execute_sql("SELECT max(id) FROM ratings_match")[0][0] or 0
