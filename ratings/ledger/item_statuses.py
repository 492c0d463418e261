"""Item status changes: retire, restore, approve and take down. The items' matches remain in the ratings."""

from enum import Enum

from django.db.models import Q, QuerySet
from django.utils import timezone

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.ledger import audit_log, batching
from ratings.ledger.descriptions import apply_board_terms
from ratings.ledger.locking import lock_board
from ratings.models import Board, Item, Report
from ratings.plurals import format_count

Status = Item.Status


class StatusChange(Enum):
    """A transition between item statuses. Its value is the verb in the audit log."""

    APPROVE = "Approved"
    REJECT = "Turned down"
    RETIRE = "Retired"
    TAKE_DOWN = "Took down"
    RESTORE = "Restored"


# Maps each new status to the statuses that it can follow. A retired item's page is public, so a pending or
# removed item cannot be retired.
TRANSITIONS: dict[str, dict[str, StatusChange]] = {
    Status.ACTIVE: {
        Status.PENDING: StatusChange.APPROVE,
        Status.RETIRED: StatusChange.RESTORE,
        Status.REMOVED: StatusChange.RESTORE,
    },
    Status.RETIRED: {Status.ACTIVE: StatusChange.RETIRE},
    Status.REMOVED: {
        Status.ACTIVE: StatusChange.TAKE_DOWN,
        Status.RETIRED: StatusChange.TAKE_DOWN,
        Status.PENDING: StatusChange.REJECT,
    },
}


def set_item_status(board: Board, items: QuerySet[Item], status: str) -> int:
    """Set `status` on the `items` whose current status permits the transition, and return the number of such
    items.

    If there are more than MAX_INLINE_ROWS items, a background job updates the items.
    """
    if status not in TRANSITIONS:
        raise ApplicationError(f"An item's status cannot be set to “{status}”.")
    items = items.filter(board=board, status__in=TRANSITIONS[status]).order_by("pk")
    ids_by_status = (
        {old_status: batching.get_ids(items.filter(status=old_status)) for old_status in TRANSITIONS[status]}
        if batching.is_over_inline_limit(items)
        else {}
    )
    packed_ids = {old_status: batching.pack_ids(ids) for old_status, ids in ids_by_status.items()}
    with lock_board(board, items_changed=True) as board:
        # The job would miss an item whose status changed meanwhile, or revert it. A takedown never waits.
        if (ids_by_status or status != Status.REMOVED) and set_status_in_batches.is_outstanding(board.pk):
            raise ApplicationError(
                "Many items are being changed on this board. Try again in a moment.", status=409
            )
        if status == Status.ACTIVE:
            _forbid_approval_after_close(board, items)
        if not ids_by_status:
            return _apply_status(board, items, status)
        set_status_in_batches.start(board.pk, ids=packed_ids, status=status)
        count = sum(map(len, ids_by_status.values()))
        item_count_text = format_count(count, apply_board_terms("item", board))
        audit_log.write_entry(board, f"Began to set {item_count_text} to “{Status(status).label}”.")
        return count


@jobs.job("set_status_in_batches")
def set_status_in_batches(board_id: int, *, ids: dict[str, str], status: str, done: int = 0) -> None:
    """Set `status` on the items in `ids`, which maps each previous status to item ids encoded by `pack_ids`.

    An item whose status has changed since the job was queued is skipped. `done` is the number of ids that an
    earlier attempt processed. Those ids are skipped too, or a retry would restore an item that has been
    removed again.
    """
    sizer, old_statuses = (
        batching.BatchSizer(),
        {pk: old_status for old_status, packed_ids in ids.items() for pk in batching.unpack_ids(packed_ids)},
    )
    if board := Board.objects.filter(pk=board_id).first():
        for batch in sizer.split_rows(sorted(old_statuses)[done:], "Changing the items"):
            with (
                sizer.run_batch(len(batch)),
                lock_board(board, items_changed=True),
                audit_log.disable_entries(),
            ):
                current_statuses = Item.objects.filter(pk__in=batch).values_list("pk", "status")
                _apply_status(
                    board,
                    Item.objects.filter(
                        pk__in=[
                            pk
                            for pk, current_status in current_statuses
                            if current_status == old_statuses[pk]
                        ]
                    ),
                    status,
                )
                set_status_in_batches.save_checkpoint(board_id, done=(done := done + len(batch)))


def _apply_status(board: Board, items: QuerySet[Item], status: str) -> int:
    if status == Status.REMOVED:
        Report.objects.filter(item__in=items.order_by(), resolved=False).update(resolved=True)
    changed_count = 0
    transitions = TRANSITIONS[status]
    for change in dict.fromkeys(transitions.values()):
        matching_items = items.filter(
            status__in=[old_status for old_status in transitions if transitions[old_status] is change]
        )
        if count := matching_items.count():
            audit_log.write_entry(board, f"{change.value} {format_item_names(matching_items, count)}.")
            changed_count += matching_items.update(
                status=status, rejected_at=timezone.now() if change is StatusChange.REJECT else None
            )
    return changed_count


def format_item_names(items: QuerySet[Item], count: int) -> str:
    names = [f"“{name}”" for name in items.values_list("name", flat=True)[:5]]
    return ", ".join(names) + (f" and {count - len(names):,} more" if count > len(names) else "")


def _forbid_approval_after_close(board: Board, items: QuerySet[Item]) -> None:
    never_approved_condition = Q(status=Status.PENDING) | Q(rejected_at__isnull=False)
    if board.get_state() == "closed" and items.filter(never_approved_condition).exists():
        raise ApplicationError(
            "Voting has closed, so an entry would join the final results with no votes. "
            "Open the voting again to let it in.",
            code="closed",
            status=409,
        )
