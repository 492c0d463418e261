"""Registration and shared helpers for a board's admin views, under /admin/ratings/board/ID/."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.db.models import Model
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone

from ratings.boards.access import get_managed_boards
from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.models import Board
from ratings.results.result_cache import ResultsPendingError

BOARD_URL_PATTERNS: list[URLPattern] = []


def register_board_view[View: Callable[..., HttpResponseBase]](
    route: str, name: str
) -> Callable[[View], View]:
    """Return a decorator that serves `view(request, board, **kwargs)` to the board's organisers.

    The URL is named admin:ratings_board_NAME. The view runs in the board's time zone. An ApplicationError
    becomes a message on the referring page.
    """

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, pk: int, **kwargs: Any) -> HttpResponseBase:
            board = get_object_or_404(get_managed_boards(request.user), pk=pk)
            with timezone.override(board.zone), handle_application_errors(request):
                try:
                    return render_eagerly(view(request, board, **kwargs))
                except ResultsPendingError as pending_error:
                    return render_eagerly(render_pending_page(request, board, pending_error))
            return redirect_back(request, board)

        admin_view: Any = admin.site.admin_view(wrapper)
        BOARD_URL_PATTERNS.append(path(f"<int:pk>/{route}", admin_view, name=f"ratings_board_{name}"))
        return view

    return decorator


def render_admin_page(
    request: HttpRequest,
    board: Board | None,
    template: str,
    title: str,
    context: dict[str, Any] | None = None,
) -> TemplateResponse:
    """Return an admin page, with the board's tabs unless `board` is None."""
    base_context = admin.site.each_context(request) | {"board": board, "title": title}
    return TemplateResponse(request, template, base_context | (context or {}))


def render_pending_page(
    request: HttpRequest, board: Board, pending_error: ResultsPendingError, note: str = ""
) -> HttpResponseBase:
    """Return a progress page in place of a view whose results a job is still computing."""
    context = {"job": pending_error.job, "note": note}
    return pending_error.apply_to_response(
        render_admin_page(request, board, "admin/board/pending.html", "One moment", context)
    )


def render_eagerly(response: HttpResponseBase) -> HttpResponseBase:
    """Render a lazy `response` now, while the board's time zone is active."""
    return response.render() if isinstance(response, TemplateResponse) else response


def redirect_back(request: HttpRequest, board: Board) -> HttpResponseRedirect:
    """Redirect to the admin page that posted the form, or else to the board's overview."""
    admin_root_url = request.build_absolute_uri("/admin/")
    referer = request.headers.get("Referer", "")
    if request.method == "POST" and referer.startswith(admin_root_url):
        return HttpResponseRedirect(referer)
    return redirect("admin:ratings_board_overview", board.pk)


@contextmanager
def handle_application_errors(request: HttpRequest, form: BaseForm | None = None) -> Iterator[None]:
    """Catch an ApplicationError in the block, and add the error to `form`. If `form` is None, show the error
    as a flash message.
    """
    try:
        yield
    except ApplicationError as error:
        if form:
            form.add_error(None, str(error))
        else:
            messages.error(request, str(error))


@contextmanager
def show_audit_messages(request: HttpRequest) -> Iterator[None]:
    """Show the audit log entries written in the block as success messages, unless the block raises an
    exception.
    """
    with audit_log.collect_entries() as entries:
        yield
    for entry in entries:
        messages.success(request, entry.text)


def log_action(request: HttpRequest, subject: Model, description: str) -> None:
    """Write `description` to the audit log, and show `description` as a success message.

    Use for changes not made through `ledger`, whose functions write their own audit log entries.
    """
    with show_audit_messages(request):
        audit_log.write_entry(subject, description)
