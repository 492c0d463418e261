"""The admin view that adds items to a board from uploaded files, a pasted list, or a single named text."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.base import ContentFile
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from ratings.admin.forms import Form, TextField
from ratings.admin.imports import get_progress_url
from ratings.admin.lists import get_changelist_url
from ratings.admin.screens import handle_application_errors, register_board_view, render_admin_page
from ratings.errors import ApplicationError
from ratings.importing import uploads
from ratings.importing.batch_errors import RejectedFileError, format_file_errors
from ratings.importing.items.importer import Upload, import_items, import_rows
from ratings.importing.items.rows import ItemRow
from ratings.importing.items.summary import ItemSummary
from ratings.infra import jobs
from ratings.ledger import audit_log
from ratings.ledger.descriptions import apply_board_terms
from ratings.media.file_types import TEXT_SUFFIXES
from ratings.media.sources import is_system_file
from ratings.models import Board
from ratings.tables.formats import SUPPORTED_SUFFIXES
from ratings.tables.options import Options

MAX_TEXT_LENGTH = 20_000  # characters
_MULTI_ITEM_SUFFIXES = {".zip", ".md", *SUPPORTED_SUFFIXES}


class ItemListForm(Form):
    lines = TextField(widget=forms.Textarea(attrs={"rows": 7}))


class TextItemForm(Form):
    name = forms.CharField(max_length=300)
    text = TextField(max_length=MAX_TEXT_LENGTH)
    markdown = forms.BooleanField(label="It is Markdown", required=False)


@register_board_view("items/add/", "add_items")
def add_items(request: HttpRequest, board: Board) -> HttpResponse:
    if (importer_name := board.type.item_importer_name) != "items":
        return redirect("admin:ratings_board_import", board.pk, importer_name)
    lines_form = ItemListForm(request.POST if "lines" in request.POST else None)
    lines_form.fields["lines"].label = apply_board_terms("One item on each line", board)
    text_form = TextItemForm(request.POST if "text" in request.POST else None)
    if request.FILES:
        return _import_uploaded_files(
            request, board, request.FILES.getlist("files"), text_as_item=bool(request.POST.get("texts"))
        )
    if lines_form.is_valid():
        pasted_file: Any = ContentFile(lines_form.cleaned_data["lines"].encode(), "A pasted list")
        with handle_application_errors(request, lines_form):
            if not uploads.can_run_inline(board, "items", pasted_file.size):
                return redirect(get_progress_url(board, _start_import_job(board, pasted_file)))
            _show_import_summary(
                request,
                board,
                import_items(
                    board, Upload("A pasted list", pasted_file), options=Options(entry_point="upload")
                ),
            )
            return redirect(get_changelist_url(board, "item"))
    if text_form.is_valid():
        with handle_application_errors(request, text_form):
            _show_import_summary(request, board, _add_text_item(board, **text_form.cleaned_data))
            return redirect(request.path)
    return render_admin_page(
        request,
        board,
        "admin/board/add_items.html",
        apply_board_terms("Add items", board),
        {"lines": lines_form, "text": text_form},
    )


def _add_text_item(board: Board, *, name: str, text: str, markdown: bool) -> ItemSummary:
    summary = import_rows(board, [ItemRow(1, name, text, markdown=markdown)])
    if summary.differing:
        raise ApplicationError(
            f"There is already {apply_board_terms('an item', board)} called “{name}”. "
            "Give this one another name."
        )
    return summary


def _import_uploaded_files(
    request: HttpRequest, board: Board, files: list[Any], *, text_as_item: bool
) -> HttpResponse:
    """Import `files` as items. Return a JSON summary if the request accepts JSON, or else a redirect.

    The page's script sends one file per request; a plain form sends all files at once. With `text_as_item`,
    each text file becomes one item.
    """
    total_summary, progress_urls = ItemSummary(), []
    relative_path = request.POST.get("path", "")  # relative to a dropped directory
    if (
        len(files) > 1
        or len(relative_path) > 1000
        or "\0" in relative_path
        or PurePath(relative_path).suffix != PurePath(files[0].name).suffix
    ):
        relative_path = ""
    for file in files:
        if is_system_file(file.name):
            continue
        try:
            suffix = PurePath(file.name).suffix.lower()
            is_single_item = suffix not in _MULTI_ITEM_SUFFIXES or (text_as_item and suffix in TEXT_SUFFIXES)
            if is_single_item or uploads.can_run_inline(board, "items", file.size):
                upload, options = Upload(relative_path or file.name, file), Options(entry_point="upload")
                summary = import_items(
                    board, upload, options=options, text_as_item=text_as_item, defer_conversion=True
                )
            else:
                progress_urls.append(get_progress_url(board, _start_import_job(board, file)))
                continue
        except ApplicationError as error:
            summary = ItemSummary(refused=[(file.name, _get_rejection_reason(error, file.name))])
        for field_name in ("added", "repeated", "completed", "differing", "refused", "notes"):
            setattr(
                total_summary, field_name, getattr(total_summary, field_name) + getattr(summary, field_name)
            )
    if request.headers.get("Accept") == "application/json":
        payload = {
            field_name: getattr(total_summary, field_name)
            for field_name in ("added", "repeated", "refused", "notes")
        }
        return JsonResponse(payload | {"jobs": progress_urls})
    if len(progress_urls) < len(files):
        _show_import_summary(request, board, total_summary)
    return redirect(progress_urls[-1] if progress_urls else get_changelist_url(board, "item"))


def _get_rejection_reason(error: ApplicationError, file_name: str) -> str:
    """Return the message of `error` without the `file_name` prefix. If `error` concerns a file inside an
    uploaded zip, return the full message.
    """
    if isinstance(error, RejectedFileError) and error.file_name == file_name:
        return error.reason
    return str(error)


def _start_import_job(board: Board, file: Any) -> jobs.JobStatus:
    _, token, name = uploads.store_upload(board, file.name, file)
    options, actor = {"door": "upload"}, list(audit_log.get_actor())
    return uploads.import_file.start(
        board.pk, what="items", token=token, name=name, options=options, actor=actor
    )


def _show_import_summary(request: HttpRequest, board: Board, summary: ItemSummary) -> None:
    message = " ".join(replace(summary, refused=[]).format_lines(apply_board_terms("item", board)))
    (messages.success if summary.added or summary.completed else messages.warning)(request, message)
    for line in format_file_errors(summary.refused, 20):
        messages.error(request, f"Left out {line.strip()}")
