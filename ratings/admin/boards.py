"""Views that list, create, configure and delete boards, and show their audit log."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import date
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from ratings import ledger
from ratings.admin.activity import get_item_counts, get_recent_activity, has_voters
from ratings.admin.base import OrganiserScopedAdmin, get_requested_page
from ratings.admin.board_forms import NewBoardForm, SettingsForm
from ratings.admin.forms import get_form_kwargs
from ratings.admin.screens import (
    BOARD_URL_PATTERNS,
    handle_application_errors,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.boards.quota import count_pairs
from ratings.ledger.descriptions import apply_board_terms
from ratings.models import Board
from ratings.names import find_matching_ids
from ratings.plurals import format_count
from ratings.time_zones import list_time_zones


@admin.register(Board)
class BoardAdmin(OrganiserScopedAdmin):
    board_field = "pk"
    list_display = ["question", "state", "access", "created_at"]
    list_display_links = None
    search_fields = ["title", "slug"]
    ordering = ["-pk"]
    actions = None

    @admin.display(description="state")
    def state(self, board: Board) -> str:
        return board.get_state()

    @admin.display(ordering="title")
    def question(self, board: Board) -> str:
        url = reverse("admin:ratings_board_overview", args=[board.pk])
        return format_html('<a href="{}">{}</a>', url, board.title)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Board], search_term: str
    ) -> tuple[QuerySet[Board], bool]:
        if not search_term:
            return queryset, False
        rows = ((pk, f"{title} {slug}") for pk, title, slug in queryset.values_list("pk", "title", "slug"))
        return queryset.filter(pk__in=find_matching_ids(rows, search_term)), False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_module_permission(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Boards"})

    def get_urls(self) -> list[URLPattern]:
        """Return the board admin's URLs, without Django's change forms, which would bypass `ledger`'s write
        functions.
        """
        admin_view = self.admin_site.admin_view
        return [
            path("", admin_view(self.changelist_view), name="ratings_board_changelist"),
            path("add/", admin_view(add_board), name="ratings_board_add"),
            *BOARD_URL_PATTERNS,
        ]


def add_board(request: HttpRequest) -> HttpResponse:
    form = NewBoardForm(**get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form):
            board = ledger.create_board(organiser=request.user, **form.get_board_settings())
            return redirect("admin:ratings_board_overview", board.pk)
    return render_admin_page(
        request, None, "admin/form.html", "New board", {"form": form, "submit": "Create the board"}
    )


@register_board_view("change/", "change")
def edit_settings(request: HttpRequest, board: Board) -> HttpResponse:
    form = SettingsForm(board, **get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form):
            if changes := form.get_changes():
                ledger.update_board(board, **changes)
            messages.success(
                request, " ".join(["The settings are saved.", *_describe_side_effects(board, changes)])
            )
            return redirect("admin:ratings_board_overview", board.pk)
    context = {"form": form, "zones": list_time_zones()}
    return render_admin_page(request, board, "admin/board/settings.html", "Settings", context)


def _describe_side_effects(board: Board, changes: dict[str, Any]) -> Iterator[str]:
    """Yield messages about consequences of the setting `changes` that an organiser might not expect."""
    yield from board.type.describe_side_effects(changes)
    if changes.keys() & {"opens_at", "closes_at"}:
        if board.status == "closed":
            yield "The board stays closed until you open it, or give it an opening time to come."
        elif board.get_state() == "draft" and board.opens_at:
            yield f"The board is a draft until {date(board.opens_at.astimezone(board.zone), 'j F Y, H:i')}."
        else:
            yield {"draft": "The board is a draft until you open it."}.get(
                board.get_state(), f"The board is {board.get_state()}."
            )
    if (
        "quota" in changes
        and board.quota
        and not board.allow_repeats
        and (num_pairs := count_pairs(board)) < board.quota
    ):
        yield f"The board has {format_count(num_pairs, 'pair')} so far. Whoever judges them all has finished."


@register_board_view("delete/", "delete")
def delete_board(request: HttpRequest, board: Board) -> HttpResponse:
    if request.method == "POST":
        with show_audit_messages(request):
            ledger.delete_board(board)
        return redirect("admin:index")
    activity = get_recent_activity(board)
    item_count_text = format_count(get_item_counts(board).total, apply_board_terms("item", board))
    context = {
        "losses": [
            f"{item_count_text}, with their picture files",
            format_count(activity.votes + activity.voided, apply_board_terms("match", board)),
            f"{format_count(activity.voters, 'voter')}, and every invitation and report"
            if has_voters(board)
            else "Every invitation and report",
        ],
        "advice": "To end it and keep the result, close the board instead.",
    }
    return render_admin_page(
        request, board, "admin/board/delete.html", f"Delete “{board}” for good?", context
    )


@register_board_view("history/", "history")
def show_history(request: HttpRequest, board: Board) -> HttpResponse:
    page = get_requested_page(
        request, board.history.select_related("user").prefetch_related("mentions").order_by("-pk")
    )
    imports = board.imports.exclude(state="writing").order_by("-pk")[:100] if page.number == 1 else ()
    return render_admin_page(
        request, board, "admin/board/history.html", "History", {"page": page, "imports": imports}
    )
