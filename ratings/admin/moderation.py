"""Views that moderate visitor-submitted items and abuse reports, and change the status of items."""

from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.activity import get_item_counts, get_open_reports
from ratings.admin.lists import parse_ids
from ratings.admin.screens import redirect_back, register_board_view, render_admin_page, show_audit_messages
from ratings.boards.moderation import dismiss_reports, get_capacity_error, remove_items
from ratings.errors import ApplicationError
from ratings.models import Board, Item, Report

MAX_ITEMS_SHOWN = 48
Status = Item.Status
MAX_REPORTS_SHOWN = 20  # per item
# Each action's source statuses and target status. Checking the source stops a stale page from undoing another
# organiser's decision.
STATUS_TRANSITIONS = {
    "retire": ([Status.ACTIVE], Status.RETIRED),
    "restore": ([Status.RETIRED, Status.REMOVED], Status.ACTIVE),
    "approve": ([Status.PENDING], Status.ACTIVE),
    "turn_down": ([Status.PENDING], Status.REMOVED),
    "take_down": ([Status.ACTIVE, Status.RETIRED, Status.PENDING], Status.REMOVED),
}


def apply_status_transition(request: HttpRequest, board: Board, items: QuerySet[Item], action: str) -> None:
    source_statuses, target_status = STATUS_TRANSITIONS[action]
    items = items.filter(status__in=source_statuses)
    with show_audit_messages(request):
        if not (
            remove_items(board, items)
            if target_status == Status.REMOVED
            else ledger.set_item_status(board, items, target_status)
        ):
            status_labels = " or ".join(status.label.lower() for status in source_statuses)
            raise ApplicationError(f"Nothing changed: that is only for items that are {status_labels}.")


@register_board_view("moderation/", "moderation")
def show_moderation_queue(request: HttpRequest, board: Board) -> HttpResponse:
    reported_ids = list(
        get_open_reports(board).values_list("item", flat=True).order_by("item").distinct()[:MAX_ITEMS_SHOWN]
    )
    reports = Report.objects.filter(resolved=False).order_by("pk")[:MAX_REPORTS_SHOWN]
    items = board.items.prefetch_related("entered_by").order_by("-rating", "pk")  # the index's order
    context = {
        "entries": items.filter(status=Status.PENDING)[:MAX_ITEMS_SHOWN],
        "full": board.entries != "off" and get_capacity_error(board),
        "pending": get_item_counts(board).pending,
        "reported": items.filter(pk__in=reported_ids)
        .order_by("pk")
        .prefetch_related(Prefetch("reports", reports, to_attr="open_reports")),
        "removed": items.filter(status=Status.REMOVED)[:MAX_ITEMS_SHOWN],
    }
    return render_admin_page(request, board, "admin/board/moderation.html", "Moderation", context)


@register_board_view("items/move/", "move")
@require_POST
def moderate_items(request: HttpRequest, board: Board) -> HttpResponse:
    items, action = (
        board.items.filter(pk__in=parse_ids(request.POST.getlist("item"))),
        request.POST.get("how"),
    )
    if action in STATUS_TRANSITIONS:
        apply_status_transition(request, board, items, action)
    elif action == "keep":
        with show_audit_messages(request):
            dismiss_reports(board, items, parse_ids(request.POST.getlist("report")) or None)
    return redirect_back(request, board)
