"""The background job that converts media files stored by `ingestion.ingest_file(defer=True)`.

An item, prompt or model output is hidden from voters until its media file has been converted.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra import jobs, storage
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log, converted_files
from ratings.media import ingestion, sources, store
from ratings.media.limits import ORGANISER_LIMITS, VISITOR_LIMITS
from ratings.models import Board, Import, Item, Output, Prompt
from ratings.models.content import UNCONVERTED, get_content_models

type ContentRow = Item | Prompt | Output

PENDING_NOTE = "A file that is being converted joins the voting when it is ready."
MAX_ATTEMPT_COUNT = 5  # interrupted conversions of one file, after which it is assumed to crash the decoder
_STORAGE_ERROR_LOG_INTERVAL = timedelta(
    days=1
)  # minimum time between audit log entries for the same storage error

logger = logging.getLogger(__name__)


def filter_media_rows(model: Any) -> QuerySet[Any]:
    """Return the rows of `model` that have a media file, excluding those of deleted boards and hidden
    imports.
    """
    rows: QuerySet[Any] = model.objects.filter(media__gt="", **{f"{model.BOARD_LOOKUP}__deleted": False})
    return rows.exclude(imported__state__in=Import.HIDDEN) if model is Prompt else rows


def filter_unconverted(model: Any = Item, board_id: int | None = None) -> QuerySet[Any]:
    rows = filter_media_rows(model).filter(media__endswith=UNCONVERTED)
    return rows if board_id is None else rows.filter(**{model.BOARD_LOOKUP: board_id})


def has_unconverted_files(saver: store.FileSaver) -> bool:
    return not saver.dry_run and any(name.endswith(UNCONVERTED) for name in saver.sizes)


def enqueue_conversion(board_id: int, saver: store.FileSaver) -> None:
    """Enqueue the board's conversion job if `saver` stored unconverted files.

    Call this in the transaction that saves the rows, so that no row is committed without its job.
    """
    if has_unconverted_files(saver):
        convert.start(board_id)


def resume_conversions() -> None:
    """Enqueue a conversion job for each board that has unconverted files and no unfinished conversion job.

    This recovers from a backup restore, a storage error or a failed job.
    """
    board_ids = {
        pk
        for model in get_content_models()
        for pk in filter_unconverted(model).values_list(model.BOARD_LOOKUP, flat=True)
    }
    for board_id in board_ids:
        if not any(
            job.name == convert.name for job in jobs.list_unfinished_jobs(board_id, jobs.QueueType.MEDIA)
        ):
            convert.start(board_id)


def get_blocking_error(board_id: int) -> str:
    """Return the error message of the board's latest conversion job if unconverted files remain. Otherwise
    return an empty string.
    """
    latest_job = convert.get_latest_status(board_id)
    if (
        latest_job
        and latest_job.error
        and any(filter_unconverted(model, board_id).exists() for model in get_content_models())
    ):
        return str(latest_job.error)
    return ""


@jobs.job("convert_media", jobs.QueueType.MEDIA)
def convert(board_id: int, *, last_media: str = "", attempt_count: int = 0) -> None:
    """Convert all of the board's unconverted media files.

    `last_media` and `attempt_count` are the checkpoint of a killed run: the file being converted, and how
    many times its conversion was started. A file that raises StorageError is skipped, because a smaller file
    may still fit; `resume_conversions` retries the skipped file.
    """
    marker_owner, storage_error = f"convert{board_id}", None
    store.remove_orphaned_files(marker_owner)
    for row in _iter_unconverted_rows(board_id):
        previous_attempt_count = attempt_count if row.media == last_media else 0
        try:
            with (
                _record_attempt(board_id, row.media, previous_attempt_count),
                store.open_saver(owner=marker_owner) as saver,
            ):
                _convert_row(row, saver, previous_attempt_count)
        except store.StorageError as error:
            storage_error = store.StorageError(str(error))
    if storage_error:
        _report_storage_error(board_id, storage_error)
        raise storage_error


@contextmanager
def _record_attempt(board_id: int, media: str, previous_attempt_count: int) -> Iterator[None]:
    """Increment the conversion attempt count for the file `media` in the job's checkpoint, and restore the
    previous count if the block raises.

    The count therefore accumulates only attempts during which the process was killed.
    """
    with write_transaction():
        convert.save_checkpoint(board_id, last_media=media, attempt_count=previous_attempt_count + 1)
    try:
        yield
    except Exception:
        with write_transaction():
            convert.save_checkpoint(board_id, attempt_count=previous_attempt_count)
        raise


def _iter_unconverted_rows(board_id: int) -> Iterator[ContentRow]:
    for model in get_content_models():
        last_id = 0
        while row := filter_unconverted(model, board_id).filter(pk__gt=last_id).order_by("pk").first():
            last_id = row.pk
            yield row


def _convert_row(row: ContentRow, saver: store.FileSaver, attempt_count: int) -> None:
    if not ingestion.has_decoders():
        # a node with the decoders accepted the file, so retry later
        raise store.StorageError(ingestion.MISSING_EXTRA_MESSAGE)
    saver.mark_for_cleanup(row.media)
    source_format = row.media.partition(".")[2].removesuffix(f"_{UNCONVERTED}")
    limits = VISITOR_LIMITS if isinstance(row, Item) and row.entry_bytes else ORGANISER_LIMITS
    try:
        if attempt_count >= MAX_ATTEMPT_COUNT:
            raise ApplicationError(
                f"Its conversion was interrupted {attempt_count} times. Save it in another format."
            )
        with copy_stored_file(row.media) as path:
            fields = ingestion.convert_file(path, source_format, saver, limits, report_progress)
    except store.StorageError:
        raise
    except ApplicationError as error:
        _reject_content(row, str(error))
    else:
        replace_content(row, fields)


def report_progress(done: float, total: float) -> None:
    jobs.report_progress(int(done), int(total) or None, "Converting")


@contextmanager
def copy_stored_file(media: str) -> Iterator[Path]:
    """Yield a temporary copy of the stored media file named `media`."""
    with store.wrap_storage_errors():
        try:
            file = default_storage.open(storage.get_media_path(media))
        except FileNotFoundError:
            raise ApplicationError("The file is no longer in the site's storage.") from None
    with file, ingestion.copy_to_temp_file(sources.from_stream(media, file)) as (path, _digest):
        yield path


def get_board(row: ContentRow) -> Board:
    return row.prompt.board if isinstance(row, Output) else row.board


def describe_row(row: ContentRow) -> str:
    if isinstance(row, Output):
        return f"the output of “{row.model}” for “{row.prompt}”"
    return f"the prompt “{row}”" if isinstance(row, Prompt) else f"“{row}”"


@contextmanager
def _lock_row(row: ContentRow) -> Iterator[QuerySet[Any]]:
    """Lock the board, and yield a queryset of `row` that is empty if the row was deleted or its file
    replaced.
    """
    with ledger.lock_board(get_board(row), items_changed=True):
        yield filter_media_rows(type(row)).filter(pk=row.pk, media=row.media)


def replace_content(row: ContentRow, fields: ingestion.ContentFields) -> None:
    """Update the item, prompt or output `row` with the converted file's `fields`. Do nothing if `row` was
    deleted or its file was replaced during the conversion.

    The caller must have passed the old files to `FileSaver.mark_for_cleanup`.
    """
    with _lock_row(row) as unchanged_rows:
        if unchanged_rows.exists():
            converted_files.set_converted_files(row, fields)


def _reject_content(row: ContentRow, reason: str) -> None:
    with _lock_row(row) as unchanged_rows:
        if unchanged_rows.exists():
            audit_log.write_entry(
                get_board(row), f"Could not convert the file of {describe_row(row)}. {reason}"
            )
            converted_files.discard_files(row)


def _report_storage_error(board_id: int, error: ApplicationError) -> None:
    logger.warning("Files of board %s are waiting to be converted. %s", board_id, error)
    message = f"Could not convert some files, and will try again every minute. {error}"
    board = Board.objects.filter(pk=board_id).first()
    if (
        board
        and not board.history.filter(
            redacted_text=message, created_at__gt=timezone.now() - _STORAGE_ERROR_LOG_INTERVAL
        ).exists()
    ):
        audit_log.write_entry(board, message)
