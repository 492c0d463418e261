"""Moderation of visitors' submitted items and reports, and limits on the disk space that submissions use."""

import shutil
from collections.abc import Collection
from itertools import accumulate

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db.models import Count, QuerySet, Sum

from ratings import ledger
from ratings.boards.entry_files import FILE_POLICIES
from ratings.errors import ApplicationError
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.ledger.item_statuses import format_item_names
from ratings.media.file_types import FileType
from ratings.media.picture_limits import MEGA
from ratings.models import Board, Item, Report
from ratings.plurals import format_count

# Anyone can create new browser identities, so these limits, not the rate limits, bound disk use.
MAX_PENDING_ENTRIES, MAX_PENDING_BYTES = 2000, 1000 * MEGA
MAX_REJECTED_ENTRIES, MAX_REJECTED_BYTES = 200, 50 * MEGA
RECORDING_BYTES_MULTIPLIER = 10
MIN_FREE_BYTES = 500 * MEGA  # reserved for votes


def _scale_byte_limit(board: Board, picture_limit: int) -> int:
    return picture_limit * (
        RECORDING_BYTES_MULTIPLIER if FileType.RECORDING in FILE_POLICIES[board.entries].kinds else 1
    )


def get_capacity_error(board: Board) -> str:
    """Return a message for organisers if `board` has no capacity for another submitted item, else an empty
    string.
    """
    pending_totals = board.items.filter(status=Item.Status.PENDING).aggregate(
        count=Count("pk"), size=Sum("entry_bytes", default=0)
    )
    max_bytes = _scale_byte_limit(board, MAX_PENDING_BYTES)
    if pending_totals["count"] >= MAX_PENDING_ENTRIES or pending_totals["size"] >= max_bytes:
        return f"At most {MAX_PENDING_ENTRIES:,} entries, or {max_bytes // MEGA:,} MB of them, can wait."
    uses_local_storage = isinstance(default_storage, FileSystemStorage)
    if uses_local_storage and shutil.disk_usage(settings.DATA_DIR).free < MIN_FREE_BYTES:
        return f"The server's disk has less than {MIN_FREE_BYTES // MEGA:,} MB free."
    return ""


def remove_items(board: Board, items: QuerySet[Item]) -> int:
    """Set the status of `items` to removed, and return the number changed.

    Also delete the oldest rejected submissions that exceed the count or byte limit.
    """
    removed_count = ledger.set_item_status(board, items, Item.Status.REMOVED)
    unplayed_removed_items = board.items.filter(status=Item.Status.REMOVED, last_played_at=None)
    rejected_items = unplayed_removed_items.filter(rejected_at__isnull=False).order_by("-rejected_at", "-pk")
    recent_bytes_by_id = dict(rejected_items.values_list("pk", "entry_bytes")[:MAX_REJECTED_ENTRIES])
    cumulative_bytes = zip(recent_bytes_by_id, accumulate(recent_bytes_by_id.values()), strict=True)
    max_bytes = _scale_byte_limit(board, MAX_REJECTED_BYTES)
    excess_items = rejected_items.exclude(pk__in=[pk for pk, total in cumulative_bytes if total <= max_bytes])
    if excess_items.exists():
        ledger.delete_items(board, excess_items)
    return removed_count


def dismiss_reports(board: Board, items: QuerySet[Item], report_ids: Collection[int] | None) -> None:
    """Resolve the open reports on `items`: all of them, or only those in `report_ids` if it is not None."""
    reports = Report.objects.filter(item__in=items, resolved=False)
    with write_transaction():
        report_count = (reports if report_ids is None else reports.filter(pk__in=report_ids)).update(
            resolved=True
        )
        if not report_count:
            raise ApplicationError("Those reports have been dealt with already.")
        audit_log.write_entry(
            board,
            f"Dismissed {format_count(report_count, 'report')} on {format_item_names(items, items.count())}.",
        )
