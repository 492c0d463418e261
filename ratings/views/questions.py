"""The view that shows each item's results on all of a board's questions in one table."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import get_items_by_public_id
from ratings.results import fit
from ratings.results.leaderboard import PAGE_SIZE
from ratings.results.selection import Selection
from ratings.views.guard import require_board_access

RESULT_COLUMNS = ("rank", "fit", "rank_best", "rank_worst")


@require_board_access(AccessLevel.STANDINGS)
def show_question_results(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board = visitor.board
    results_per_question = [fit.get_fit(board, Selection(question=number)) for number in board.questions]
    number = Paginator(results_per_question[0].columns.id, PAGE_SIZE).get_page(request.GET.get("page")).number
    rows, has_next = fit.get_fit_page(
        board, results_per_question[0], page_number=number, names=visitor.sees_names
    )
    items = get_items_by_public_id(board, [row["id"] for row in rows])
    rows = [row for row in rows if row["id"] in items]
    for row in rows:
        pk = items[row["id"]].pk
        row["figures"] = [
            {name: fit.get_value(pk, name) for name in RESULT_COLUMNS} if fit.vote_count else {}
            for fit in results_per_question
        ]
    context = {
        "visitor": visitor,
        "board": board,
        "rows": rows if any(fit.vote_count for fit in results_per_question) else [],
        "computed_at": min(fit.computed_at for fit in results_per_question),
        "is_open": board.get_state() == "open",
        "is_behind": not all(fit.current for fit in results_per_question),
        "number": number,
        "previous": number > 1 and f"page={number - 1}",
        "next": has_next and f"page={number + 1}",
    }
    return render(request, "results/questions.html", context)


urlpatterns = [path("b/<slug:slug>/results/questions/", show_question_results, name="questions")]
