"""The view that selects which breakdowns (results split by a voter or prompt attribute) visitors may see."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ratings.admin.screens import register_board_view, render_admin_page, show_audit_messages
from ratings.ledger.breakdowns import get_published_keys, publish_breakdowns, reset_shown_breakdowns
from ratings.maths.disclosure import MIN_CELL_SIZE
from ratings.models import Board
from ratings.results.breakdowns import catalogues, list_prompt_breakdowns
from ratings.results.published_breakdowns import (
    get_published_categories,
    has_changed_since_shown,
    list_visitor_breakdowns,
)


@register_board_view("breakdowns/", "breakdowns")
def edit_published_breakdowns(request: HttpRequest, board: Board) -> HttpResponse:
    available_breakdowns, public_categories = (
        list_prompt_breakdowns(board) + catalogues.get(board).value,
        get_published_categories(board),
    )
    published_keys = {*get_published_keys(board), *(breakdown.key for breakdown in public_categories)}
    if request.method == "POST":
        with show_audit_messages(request):
            if "again" in request.POST:
                reset_shown_breakdowns(board)
            else:
                publish_breakdowns(
                    board,
                    [
                        breakdown.key
                        for breakdown in available_breakdowns
                        if breakdown.key in request.POST.getlist("publish")
                    ],
                )
        return redirect(request.path)
    public_breakdowns = public_categories + list_visitor_breakdowns(board, as_if_closed=True)
    visible_conditions = {condition for breakdown in public_breakdowns for condition in breakdown.values}
    rows = [
        {
            "breakdown": breakdown,
            "published": breakdown.key in published_keys,
            "shown": [condition.value for condition in breakdown.values if condition in visible_conditions],
            "withheld": [
                condition.value for condition in breakdown.values if condition not in visible_conditions
            ],
        }
        for breakdown in available_breakdowns
    ]
    has_changed_since_publication = any(
        has_changed_since_shown(board, question) for question in board.questions
    )
    context = {"rows": rows, "min_group_size": MIN_CELL_SIZE, "changed": has_changed_since_publication}
    return render_admin_page(request, board, "admin/board/breakdowns.html", "Published breakdowns", context)
