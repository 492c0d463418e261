"""Base class for the admin's item and match lists. Each list shows a single board, so that the list query can
use an index.
"""

from collections.abc import Iterable
from typing import Any

from django.contrib.admin import ActionLocation
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone

from ratings.admin.base import OrganiserScopedAdmin
from ratings.admin.screens import handle_application_errors, redirect_back, render_eagerly
from ratings.boards.access import get_managed_boards
from ratings.ledger.descriptions import apply_board_terms
from ratings.models import Board


def parse_ids(values: Iterable[str]) -> list[int]:
    """Return the `values` that are valid primary keys, as integers."""
    return [int(value) for value in values if value.isascii() and value.isdigit() and len(value) < 19]


def get_changelist_url(board: Board, model: str) -> str:
    return f"{reverse(f'admin:ratings_{model}_changelist')}?board={board.pk}"


def find_requested_board(request: HttpRequest) -> Board | None:
    """Return the board whose id is in the query string, or else the newest board that the user manages, or
    None.
    """
    boards = get_managed_boards(request.user)
    board_ids = request.GET.getlist("board") or request.GET.getlist("board__id__exact")
    return (
        get_object_or_404(boards, pk__in=parse_ids(board_ids[:1]))
        if board_ids
        else boards.order_by("pk").last()
    )


def get_current_board(request: HttpRequest) -> Board:
    """Return the board being listed, which `BoardRowAdmin.changelist_view` stored on `request`."""
    board: Board = vars(request)["listed_board"]
    return board


class BoardRowAdmin(OrganiserScopedAdmin):
    """A ModelAdmin for one board's items or matches, with bulk actions and a custom edit page per row.

    Django's own forms are not used, because they would bypass `ledger`'s write functions.
    """

    list_per_page = 50
    list_select_related = ()
    preserve_filters = False
    search_fields = ["pk"]  # enables the search box; `get_rows` does the search

    def get_rows(self, request: HttpRequest, board: Board) -> QuerySet[Any]:
        raise NotImplementedError

    def get_list_context(self, request: HttpRequest, board: Board) -> dict[str, Any]:
        raise NotImplementedError

    def edit_row(self, request: HttpRequest, row: Any) -> HttpResponse:
        raise NotImplementedError

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        if "listed_board" in vars(request):
            return self.get_rows(request, get_current_board(request))
        return super().get_queryset(request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        return queryset, False

    def get_action_choices(
        self,
        request: HttpRequest,
        default_choices: list[tuple[str, str]] | None = None,
        action_location: ActionLocation = ActionLocation.CHANGE_LIST,
    ) -> list[tuple[str, str]]:
        choices = super().get_action_choices(request, [("", "With those ticked…")], action_location)
        return [
            (name, label)
            for name, label in choices
            if self.is_action_available(name, get_current_board(request))
        ]

    def is_action_available(self, action: str, board: Board) -> bool:
        return True

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        """Return the changelist with a `board` attribute, because the pagination template gets no other
        context.
        """
        changelist = super().get_changelist_instance(request)
        vars(changelist)["board"] = get_current_board(request)
        return changelist

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        board = vars(request)["listed_board"] = find_requested_board(request)
        if board is None:
            return redirect("admin:index")
        if len(parse_ids(selected_ids := request.POST.getlist("_selected_action"))) < len(selected_ids):
            raise Http404
        with timezone.override(board.zone), handle_application_errors(request):
            context = {
                "board": board,
                "title": apply_board_terms(str(self.opts.verbose_name_plural).capitalize(), board),
            }
            return render_eagerly(
                super().changelist_view(request, context | self.get_list_context(request, board))
            )
        return redirect_back(request, board)

    def get_urls(self) -> list[URLPattern]:
        def edit_view(request: HttpRequest, pk: int) -> HttpResponseBase:
            row = get_object_or_404(self.get_queryset(request), pk=pk)
            with timezone.override(row.board.zone):
                return render_eagerly(self.edit_row(request, row))

        admin_view: Any = self.admin_site.admin_view
        name = f"ratings_{self.opts.model_name}"
        return [
            path("", admin_view(self.changelist_view), name=f"{name}_changelist"),
            path("<int:pk>/change/", admin_view(edit_view), name=f"{name}_change"),
        ]
