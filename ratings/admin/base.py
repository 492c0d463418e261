"""Admin base classes that restrict organisers to their own boards and cap the cost of pagination."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from ratings.boards.access import get_managed_boards


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """A paginator that counts at most MAX_COUNT rows. Later rows are reachable only by searching or
    filtering.
    """

    MAX_COUNT = 10_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.MAX_COUNT].count())


def get_requested_page(request: HttpRequest, rows: QuerySet[Any]) -> Page[Any]:
    """Return the page of `rows` that the `page` query parameter selects, for admin/parts/pager.html."""
    return CappedPaginator(rows, 100).get_page(request.GET.get("page"))


class NoLookupChangeList(ChangeList):
    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        """Return no filters, to disable Django's query string lookups, which could request any join.

        Each ModelAdmin parses its own filter parameters.
        """
        return {}


class NoLookupAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return NoLookupChangeList


class OrganiserScopedAdmin(NoLookupAdmin):
    """A ModelAdmin that lets staff users view and change only the rows of boards that they organise."""

    board_field = "board"
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        return rows.filter(**{f"{self.board_field}__in": get_managed_boards(request.user)})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_change_permission = has_view_permission

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
