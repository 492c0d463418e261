"""A board's overview page: next steps, share link, progress, and opening and closing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.activity import BAR_INTERVALS, Activity, counts, get_item_counts
from ratings.admin.quarantine import get_named_quarantine_groups
from ratings.admin.screens import redirect_back, register_board_view, render_admin_page, show_audit_messages
from ratings.admin.sharing import build_sharing_context
from ratings.boards.invitations import get_invited_voters
from ratings.boards.quota import sum_required_votes
from ratings.errors import ApplicationError
from ratings.models import Board
from ratings.results.result_cache import ResultsPendingError
from ratings.results.winner import compute_top_progress, determine_winner


@register_board_view("", "overview")
def show_overview(request: HttpRequest, board: Board) -> HttpResponse:
    item_counts = get_item_counts(board)
    try:
        activity, _, job = counts.get(board)
    except (
        ResultsPendingError
    ) as pending_error:  # the rest of the page need not wait for a large board's first count
        activity, job = None, pending_error.job
    context: dict[str, Any] = {"activity": activity, "job": job, "item_counts": item_counts}
    context["chart"] = activity and _build_activity_chart(activity)
    context |= build_sharing_context(request, board)
    if board.access == "invite":
        invited_voters = get_invited_voters(board).filter(revoked=False)
        context |= {"invited": invited_voters.count(), "goal": sum_required_votes(board, invited_voters)}
    try:
        winner_summary = determine_winner(board)
    except ResultsPendingError as pending_error:
        context["fitting"] = pending_error.job
    else:
        context |= {
            "answer": winner_summary,
            "leaders": [row for row in winner_summary.leaders if row["rank"] <= 5],
        }
        if fit := winner_summary.fit:
            context |= {"fit": fit, "top_progress": compute_top_progress(board, fit)}
    context["quarantine_groups"] = get_named_quarantine_groups(board)
    return render_admin_page(request, board, "admin/board/overview.html", "Overview", context)


def _build_activity_chart(activity: Activity) -> dict[str, Any]:
    """Return the SVG geometry of the activity histogram: 100 units high, and 10 units wide per bar."""
    max_vote_count = max((bar.votes for bar in activity.bars), default=0)
    bar_heights = [
        max(1, round(100 * bar.votes / max_vote_count)) if bar.votes else 0 for bar in activity.bars
    ]
    bars = [
        {"x": 10 * index + 1, "y": 100 - height, "height": height, **bar._asdict()}
        for index, (bar, height) in enumerate(zip(activity.bars, bar_heights, strict=True))
    ]
    shows_time_of_day = activity.step in BAR_INTERVALS and not BAR_INTERVALS[activity.step].days
    return {
        "bars": bars,
        "peak": max_vote_count,
        "width": 10 * len(bars),
        "when": "j M, H:i" if shows_time_of_day else "j M Y",
    }


@register_board_view("state/", "state")
@require_POST
def set_state(request: HttpRequest, board: Board) -> HttpResponse:
    state = request.POST.get("state", "")
    if state not in Board.Status.values:
        raise ApplicationError("A board is a draft, open or closed.")
    with show_audit_messages(request):
        ledger.update_board(board, status=state)
    return redirect_back(request, board)
