"""Views that list the notes that voters attached to their votes, grouped by item."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from ratings.admin.base import get_requested_page
from ratings.admin.screens import register_board_view, render_admin_page
from ratings.models import Board
from ratings.results import notes

RESULT_LABELS = {
    "win": "Beat",
    "loss": "Lost to",
    "draw": "Drew with",
    "skip": "Skipped with",
    "both_bad": "As bad as",
    "cant_judge": "Not judged against",
}


@register_board_view("notes/", "notes")
def list_items_with_notes(request: HttpRequest, board: Board) -> HttpResponse:
    page = get_requested_page(request, notes.select_items_with_notes(board))
    note_counts = notes.count_notes_by_item(board, list(page))
    context = {"page": page, "items": [(item, note_counts.get(item.pk, 0)) for item in page]}
    return render_admin_page(request, board, "admin/board/notes.html", "Notes", context)


@register_board_view("notes/<int:item_id>/", "item_notes")
def show_item_notes(request: HttpRequest, board: Board, item_id: int) -> HttpResponse:
    item = get_object_or_404(board.items, pk=item_id)
    page = get_requested_page(request, notes.select_item_note_matches(item))
    context = {
        "page": page,
        "notes": [(note, RESULT_LABELS[note.result]) for note in notes.iter_item_notes(item, page)],
    }
    return render_admin_page(request, board, "admin/board/item_notes.html", f"Notes on “{item}”", context)
