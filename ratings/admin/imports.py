"""Views that import a file into a board, and undo an import.

A preview's URL holds the uploaded file's token and every option, so that reload and Back work.
"""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.screens import register_board_view, render_admin_page, show_audit_messages
from ratings.errors import ApplicationError
from ratings.importing import uploads
from ratings.importing.previews import Preview
from ratings.importing.table_importers import get_table_importers
from ratings.infra import jobs
from ratings.ledger import audit_log
from ratings.ledger.descriptions import apply_board_terms
from ratings.models import Board
from ratings.tables.options import OPTIONS

_COLUMN_FIELD_PATTERN = re.compile(r"column-(\d{1,3})", re.ASCII)


class UploadForm(forms.Form):
    file = forms.FileField()


class ImportOptionsForm(forms.Form):
    token = forms.RegexField(r"^[0-9]{13}-[0-9a-f]{32}\Z", widget=forms.HiddenInput)
    name = forms.CharField(max_length=255, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, option_names: Sequence[str]) -> None:
        super().__init__(data)
        for name in option_names:
            label, help_text, choices = OPTIONS[name]
            field_options: dict[str, Any] = {"label": label, "help_text": help_text, "required": False}
            self.fields[name] = (
                forms.ChoiceField(choices=[("", "automatic"), *choices.items()], **field_options)
                if choices
                else forms.CharField(max_length=60, **field_options)
            )

    def get_column_roles(self) -> dict[int, str]:
        """Return the import field (role) that the user assigned to each column, keyed by column number."""
        columns = ((_COLUMN_FIELD_PATTERN.fullmatch(field), role) for field, role in self.data.items())
        return {int(match[1]): role for match, role in columns if match and role.isidentifier()}

    def get_job_arguments(self) -> dict[str, Any]:
        cleaned_data = self.cleaned_data
        options = {name: cleaned_data[name] for name in OPTIONS if cleaned_data.get(name)} | {"door": "form"}
        if roles_by_column := self.get_column_roles():
            options["column"] = [f"{role}={number}" for number, role in roles_by_column.items()]
            # The column numbers refer to the previewed table, so reuse the preview's header row.
            if (shown_header := self.data.get("shown-header", "")).isdecimal():
                options.setdefault("header", shown_header)
        return {"token": cleaned_data["token"], "name": cleaned_data["name"], "options": options}


@register_board_view("import/<slug:what>/", "import")
def import_table(request: HttpRequest, board: Board, what: str) -> HttpResponseBase:
    if not (importer := get_table_importers().get(what)):
        raise Http404
    importer.validate_board(board)
    is_confirmed = "confirmed" in request.POST
    upload_form = UploadForm(
        *((request.POST, request.FILES) if request.method == "POST" and not is_confirmed else ())
    )
    if upload_form.is_valid():
        file = upload_form.cleaned_data["file"]
        pending_upload = uploads.store_upload(board, file.name, file)
        return redirect(
            f"{request.path}?{urlencode({'token': pending_upload.token, 'name': pending_upload.name})}"
        )
    context: dict[str, Any] = {"what": what, "importer": importer, "upload": upload_form}
    if (
        not upload_form.is_bound
        and (form := ImportOptionsForm(request.GET, importer.option_names)).is_valid()
    ):
        job_arguments = form.get_job_arguments() | {"what": what}
        upload_path = uploads.PendingUpload(board.pk, job_arguments["token"], job_arguments["name"]).path
        upload_exists = default_storage.exists(upload_path)
        if not (upload_exists or is_confirmed):  # for example, the user pressed Back after importing
            messages.info(request, uploads.UPLOAD_MISSING_MESSAGE)
            return redirect(request.path)
        run_inline = not upload_exists or uploads.can_run_inline(
            board, what, default_storage.size(upload_path)
        )
        if is_confirmed:
            return _run_import(
                request, board, job_arguments | {"actor": list(audit_log.get_actor())}, run_inline=run_inline
            )
        context |= _build_preview_context(
            board, form, job_arguments | {"revision": board.revision}, run_inline=run_inline
        )
    return render_admin_page(
        request, board, "admin/files/import.html", apply_board_terms(f"Import {what}", board), context
    )


def _build_preview_context(
    board: Board, form: ImportOptionsForm, job_arguments: dict[str, Any], *, run_inline: bool
) -> dict[str, Any]:
    if run_inline:
        preview = uploads.preview(board.pk, **job_arguments)
    else:
        job = uploads.preview.get_latest_status(board.pk, **job_arguments) or uploads.preview.start(
            board.pk, **job_arguments
        )
        if not job.finished:
            return {"form": form, "job": job}
        preview = Preview(problems=[str(job.error)]) if job.error else job.result
    roles_by_column = form.get_column_roles()
    columns = [
        {**column, "number": number, "chosen": roles_by_column.get(number, "")}
        for number, column in enumerate(preview.get("columns", []), start=1)
    ]
    shows_options = preview.get("requires_option") or any(form.cleaned_data.get(name) for name in OPTIONS)
    return {"form": form, "preview": preview, "columns": columns, "shows_options": shows_options}


def _run_import(
    request: HttpRequest, board: Board, job_arguments: dict[str, Any], *, run_inline: bool
) -> HttpResponseBase:
    if not run_inline:
        return redirect(get_progress_url(board, uploads.import_file.start(board.pk, **job_arguments)))
    summary_lines = uploads.import_file(board.pk, **job_arguments)
    messages.success(request, f"Imported {job_arguments['name']}. {' '.join(summary_lines)}")
    return redirect("admin:ratings_board_overview", board.pk)


def get_progress_url(board: Board, job: jobs.JobStatus) -> str:
    return f"{reverse('admin:ratings_board_importing', args=[board.pk])}?job={job.id}"


@register_board_view("importing/", "importing")
def show_import_progress(request: HttpRequest, board: Board) -> HttpResponseBase:
    job = jobs.get_job_status(request.GET.get("job", ""))
    if not job or (job.board_id, job.name) != (board.pk, uploads.import_file.name):
        raise ApplicationError(
            "That import ended over a day ago, or before an erasure. History lists what it added."
        )
    retry_query = urlencode({name: job.arguments[name] for name in ("token", "name")})
    context = {"job": job, "problems": str(job.error or "").splitlines(), "retry_query": retry_query}
    return render_admin_page(
        request,
        board,
        "admin/files/importing.html",
        apply_board_terms(f"Import {job.arguments['what']}", board),
        context,
    )


@register_board_view("imports/undo/", "undo_import")
@require_POST
def undo_import(request: HttpRequest, board: Board) -> HttpResponseBase:
    import_id = request.POST.get("import", "")
    with show_audit_messages(request):
        ledger.undo_import(
            get_object_or_404(board.imports, pk=import_id if re.fullmatch("[0-9]{1,18}", import_id) else 0)
        )
    return redirect("admin:ratings_board_history", board.pk)
