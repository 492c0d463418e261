"""The admin view that restarts a board's failed item embedding job."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from ratings.admin.screens import register_board_view
from ratings.features.learning.embedding import embed_items
from ratings.models import Board


@register_board_view("learning/retry/", "retry_learning")
@require_POST
def retry_learning(request: HttpRequest, board: Board) -> HttpResponse:
    embed_items.start(board.pk)
    return redirect("admin:ratings_board_overview", board.pk)
