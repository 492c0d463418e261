"""Restarts the failed jobs of bulk writes, so that no bulk write stays partially applied."""

from django.db.models import Exists, OuterRef, Q

from ratings.infra import jobs
from ratings.ledger.bulk.deletion import get_deleted_items, purge_deleted_rows
from ratings.ledger.erasure import erase_votes
from ratings.ledger.exclusions import reclassify_in_batches
from ratings.ledger.item_statuses import set_status_in_batches
from ratings.ledger.match_updates import shift_dates_in_batches, update_matches_in_batches
from ratings.models import Board, Import


def restart_failed_writes() -> None:
    """Requeue the bulk writes whose jobs failed or ran out of attempts."""
    # Retry these jobs, because only their stored arguments record the remaining work.
    for job in (update_matches_in_batches, shift_dates_in_batches, set_status_in_batches, erase_votes):
        job.retry_failed()
    reclassify_in_batches.retry_failed()
    hidden_imports = Import.objects.filter(board=OuterRef("pk"), state__in=Import.HIDDEN)
    needs_recovery_condition = (
        Q(replaying=True)
        | Q(deleted=True)
        | Exists(hidden_imports)
        | Exists(get_deleted_items(OuterRef("pk")))
    )
    for board_id in Board.all_objects.filter(needs_recovery_condition).values_list("pk", flat=True):
        if not jobs.list_unfinished_jobs(board_id):
            purge_deleted_rows.start(board_id)  # also runs any pending replay
