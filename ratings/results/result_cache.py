"""Caching of values that are computed from all of a board's matches.

A small board's values are computed inline, in the request. A large board's values are computed by a job and
stored: a request gets the latest value immediately, and starts a job if that value is stale.

A main value has no arguments other than `question`. Any other value, such as a filtered Bradley-Terry fit, is
a variant. Variants have their own job queue and caches, so they can neither delay nor evict a main value.
"""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from django.db import OperationalError
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError, RateLimitExceeded
from ratings.infra import jobs, pickling
from ratings.infra.cache import VersionedCache
from ratings.infra.database import write_transaction
from ratings.infra.lock_timeouts import shorten_lock_timeout
from ratings.models import Board, Item, Match, StoredResult

MAX_INLINE_ITEMS, MAX_INLINE_MATCHES = 200, 10_000  # a fit of this size takes under a tenth of a second
# The pause after a computation is COOLDOWN_FACTOR times its duration, so a busy board is being recomputed at
# most a fifth of the time.
MIN_COOLDOWN_SECONDS, COOLDOWN_FACTOR = 2, 4
CONTENTION_WINDOW_SECONDS = 60  # after concurrent requests, a small board is recomputed at most once a second
FAILED_JOB_RETRY_DELAY = timedelta(minutes=1)
VARIANT_RETENTION = timedelta(hours=1)
MAX_QUEUED_VISITOR_FITS = 8  # a visitor cannot lengthen a board's queue of variants beyond this


def _compute_digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()


def _build_cache_key(arguments: dict[str, Any]) -> str:
    """Return a digest of `arguments` that ignores key order, as PostgreSQL reorders a job's arguments."""
    return _compute_digest(json.dumps(arguments, sort_keys=True))


def _has_no_filter_arguments(arguments: dict[str, Any]) -> bool:
    """Return whether `arguments` request unfiltered results with default options, that is, have no key other
    than "question".
    """
    return arguments.keys() <= {"question"}


def _get_main_cache_keys(board: Board) -> list[str]:
    return [_build_cache_key({}), *(_build_cache_key({"question": number}) for number in board.questions)]


# Another version of the code may compute or interpret a value differently, so only rows with this digest are
# read.
CODE_DIGEST = _compute_digest([file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))])


class ResultsPendingError(ApplicationError):
    """Raised (HTTP 202) when results are unavailable until the background `job` has computed them."""

    status = 202
    code = "pending"
    retry_after = 2

    def __init__(self, job: jobs.JobStatus) -> None:
        super().__init__(_("The results are being worked out."))
        self.job = job

    def apply_to_response(self, response: HttpResponse) -> HttpResponse:
        response["Retry-After"] = self.retry_after
        return super().apply_to_response(response)


class ResultsBusyError(RateLimitExceeded):
    """Raised when no usable results are cached and no job could be started to compute them."""

    code = "busy"

    def __init__(self) -> None:
        super().__init__(
            _("The site is too busy to work out these results. Try again shortly."), retry_after=5
        )


class CachedValue[T](NamedTuple):
    value: T
    current: bool  # false if the board has changed since `value` was computed
    job: jobs.JobStatus | None = None  # the job that is refreshing the value


class _BoardVersion(NamedTuple):
    """A cache version that changes whenever a board's matches, items or settings change."""

    revision: int
    votes: str

    @classmethod
    def from_board(cls, board: Board) -> _BoardVersion:
        # Votes can commit out of order, so the newest one alone would not show every change.
        latest_matches = (
            _select_all_matches(board).order_by("-played_at", "-id").values_list("id", "void")[:64]
        )
        return cls(board.revision, _compute_digest(list(latest_matches)))


def _select_all_matches(board: Board) -> QuerySet[Match]:
    """Return all of the board's matches, including those of an unpublished import.

    Filtering out a million imported rows would be too slow for a request.
    """
    return Match.all_objects.filter(board=board)


def has_few_matches(board: Board) -> bool:
    return not _select_all_matches(board).order_by()[MAX_INLINE_MATCHES:].exists()


def is_small_board(board: Board) -> bool:
    return not Item.all_objects.filter(board=board).order_by()[
        MAX_INLINE_ITEMS:
    ].exists() and has_few_matches(board)


class InlineCache[T]:
    """An in-process cache of one computed value for one small board.

    Under concurrent requests it may return a stale value, to limit recomputation.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.last: tuple[_BoardVersion, float, T] | None = None
        self.contended_until = 0.0

    def get(
        self, version: _BoardVersion, compute: Callable[[], T], *, require_current: bool
    ) -> CachedValue[T]:
        now, is_computing = time.monotonic(), self.lock.locked()
        if is_computing:
            self.contended_until = now + CONTENTION_WINDOW_SECONDS
        if cached_entry := self.last:
            cached_version, computed_at, value = cached_entry
            allows_stale = is_computing or (now < self.contended_until and now < computed_at + 1)
            if cached_version == version or (allows_stale and not require_current):
                return CachedValue(value, cached_version == version)
        with self.lock:
            if not self.last or self.last[0] != version:
                self.last = version, time.monotonic(), compute()
            return CachedValue(self.last[2], True)


class CachedComputation[T]:
    """A per-board cache of `compute(board, **arguments)`, computed within the request for a small board and
    by a background job for a large board.

    `name` identifies the computation in queued jobs and stored results, and must be listed in
    `job_index.COMPUTATION_PATHS`. The arguments must be JSON-serialisable, and the value must be serialisable
    by the `pickling` module. A stored value is served only if `is_servable(board, value)` is true, which is
    re-evaluated whenever the board's items change.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[..., T],
        *,
        progress_label: str,
        is_inline: Callable[[Board], bool] = is_small_board,
        is_servable: Callable[[Board, T], bool] = lambda board, value: True,
    ) -> None:
        self.name, self.compute, self.progress_label, self.is_inline, self.is_servable = (
            name,
            compute,
            progress_label,
            is_inline,
            is_servable,
        )
        self.inline_caches = {
            is_main: VersionedCache[InlineCache[T]](max_size=32) for is_main in (True, False)
        }
        self.loaded_values = {is_main: VersionedCache[T | None](max_size=16) for is_main in (True, False)}

    def get(
        self,
        board: Board,
        *,
        wait: bool = False,
        since: datetime | None = None,
        for_visitor: bool = False,
        **arguments: Any,
    ) -> CachedValue[T]:
        """Return the latest cached value, or raise ResultsPendingError while a job computes the first.

        Never call this inside a transaction. With `wait`, which is for commands, a stale value is recomputed
        in this process. With `since`, a stale value is accepted only if it was computed at or after `since`.
        With `for_visitor`, no job is started for filtered results while MAX_QUEUED_VISITOR_FITS such jobs are
        unfinished; if there is then no earlier value, raise ResultsBusyError.
        """
        is_main_computation = _has_no_filter_arguments(arguments)
        version, cache_key = _BoardVersion.from_board(board), (board.pk, _build_cache_key(arguments))
        if self.is_inline(board):
            require_current = wait or since is not None or board.get_state() == "closed"
            inline_cache = self.inline_caches[is_main_computation].get(
                cache_key, version.revision, InlineCache
            )
            with shorten_lock_timeout():  # other readers wait for `compute`, which may try a write
                return inline_cache.get(
                    version, lambda: self.compute(board, **arguments), require_current=require_current
                )
        stored_result = self._get_row(board, arguments)
        is_current = stored_result is not None and (stored_result.revision, stored_result.votes) == version
        value = None
        if stored_result and (is_current or not (wait or (since and stored_result.as_of < since))):
            value = self.loaded_values[is_main_computation].get(
                cache_key,
                (stored_result.as_of, board.items_version),
                lambda: self._load_value(board, stored_result),
            )
        if stored_result is None or value is None:
            if wait:
                return CachedValue(self.compute_and_store(board, arguments), True)
            if (job := self._ensure_job(board, arguments, for_visitor)) is None:
                raise ResultsBusyError
            raise job.error or ResultsPendingError(job)
        only_votes_changed = stored_result.revision == version.revision and board.get_state() != "closed"
        if is_current or (only_votes_changed and timezone.now() < stored_result.fresh_until):
            return CachedValue(value, is_current)
        # While another job is unfinished, a value computed now would be stale immediately.
        if unfinished_jobs := jobs.list_unfinished_jobs(board.pk):
            return CachedValue(value, False, unfinished_jobs[-1])
        # With a full disk or a blocked write lock, the stale value can still be served.
        with suppress(OperationalError), shorten_lock_timeout():
            return CachedValue(value, False, self._ensure_job(board, arguments, for_visitor))
        return CachedValue(value, False)

    def compute_and_store(self, board: Board, arguments: dict[str, Any]) -> T:
        as_of, version, start_time = timezone.now(), _BoardVersion.from_board(board), time.monotonic()
        jobs.report_progress(0, None, self.progress_label)
        value = self.compute(board, **arguments)
        cooldown = timedelta(
            seconds=max(MIN_COOLDOWN_SECONDS, COOLDOWN_FACTOR * (time.monotonic() - start_time))
        )
        field_values = {
            "code": CODE_DIGEST,
            "as_of": as_of,
            "fresh_until": timezone.now() + cooldown,
            **version._asdict(),
        }
        field_values["value"] = pickling.serialize_value(value)
        with write_transaction() as db:
            db.lock_board(board.pk, shared=True)  # prevents a concurrent deletion
            if Board.objects.filter(pk=board.pk).exists():
                stored_variants = board.stored_results.filter(name=self.name).exclude(
                    arguments__in=_get_main_cache_keys(board)
                )
                stored_variants.filter(as_of__lt=as_of - VARIANT_RETENTION).only("pk").delete()
                StoredResult.objects.bulk_create(
                    [
                        StoredResult(
                            board=board, name=self.name, arguments=_build_cache_key(arguments), **field_values
                        )
                    ],
                    update_conflicts=True,
                    unique_fields=["board", "name", "arguments"],
                    update_fields=list(field_values),
                )
        return value

    def _get_row(self, board: Board, arguments: dict[str, Any]) -> StoredResult | None:
        rows = board.stored_results.filter(
            name=self.name, arguments=_build_cache_key(arguments), code=CODE_DIGEST
        )
        return rows.defer("value").first()

    def _load_value(self, board: Board, stored_result: StoredResult) -> T | None:
        """Return the deserialised value that the database now holds for `stored_result`.

        The value may be newer than `stored_result.as_of`. Return None if the row was deleted, was written by
        another code version, or fails `is_servable`.
        """
        pickled_value = (
            StoredResult.objects.filter(pk=stored_result.pk, code=CODE_DIGEST)
            .values_list("value", flat=True)
            .first()
        )
        if pickled_value is None:
            return None
        value: T = pickling.deserialize_value(pickled_value)
        return value if self.is_servable(board, value) else None

    def _ensure_job(
        self, board: Board, arguments: dict[str, Any], for_visitor: bool
    ) -> jobs.JobStatus | None:
        """Return the unfinished or recently failed refresh job for `arguments`, or else start a new one.

        Return None if `for_visitor` is true and the queue for filtered results is full.
        """
        job = refresh if _has_no_filter_arguments(arguments) else refresh_variant
        latest_job_status = job.get_latest_status(board.pk, name=self.name, arguments=arguments)
        if latest_job_status and (
            not latest_job_status.finished_at
            or (
                latest_job_status.error
                and timezone.now() < latest_job_status.finished_at + FAILED_JOB_RETRY_DELAY
            )
        ):
            return latest_job_status
        if for_visitor and job is refresh_variant:
            return job.start_if_below(MAX_QUEUED_VISITOR_FITS, board.pk, name=self.name, arguments=arguments)
        return job.start(board.pk, name=self.name, arguments=arguments)


@jobs.job("refresh_result", jobs.QueueType.RESULTS)
def refresh(board_id: int, *, name: str, arguments: dict[str, Any]) -> None:
    if board := Board.objects.filter(pk=board_id).first():
        jobs.import_by_name(name, "COMPUTATION_PATHS").compute_and_store(board, arguments)


@jobs.job("refresh_variant", jobs.QueueType.VARIANTS)
def refresh_variant(board_id: int, *, name: str, arguments: dict[str, Any]) -> None:
    refresh(board_id, name=name, arguments=arguments)
