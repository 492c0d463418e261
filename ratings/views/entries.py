"""Views with which a visitor submits a new item to a board or reports an existing item."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from ratings.boards import entries, entry_files
from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import build_card, get_public_id
from ratings.errors import ApplicationError
from ratings.media.limits import VISITOR_LIMITS
from ratings.media.picture_limits import MEGA
from ratings.models import Board, Item
from ratings.names import normalize_text, strip_email_addresses
from ratings.views.guard import require_board_access

require_form_methods = require_http_methods(["GET", "HEAD", "POST"])


class MultilineField(forms.CharField):
    """A text field that normalises line breaks, which browsers count as one character but submit as CRLF."""

    def to_python(self, value: Any) -> str:
        return normalize_text(str(value or ""))


class EntryForm(forms.Form):
    picture = forms.FileField()
    name = forms.CharField(label=_("Title"), max_length=300)
    description = MultilineField(
        label=_("Description"), max_length=20_000, required=False, widget=forms.Textarea
    )
    entrant = forms.CharField(
        label=_("Your name"),
        max_length=200,
        required=False,
        help_text=_("Shown with your entry if it reaches the podium."),
        widget=forms.TextInput({"autocomplete": "name"}),
    )
    consent = forms.BooleanField(
        label=_("I have the right to enter this, and the consent of anyone who is shown or named in it.")
    )

    def __init__(self, *args: Any, visitor: Visitor) -> None:
        super().__init__(*args)
        board = visitor.board
        if name := strip_email_addresses(visitor.name):  # the default when the field is left empty
            self.fields["entrant"].widget.attrs["placeholder"] = name
        file_field, description_field = self.fields["picture"], self.fields["description"]
        description_field.widget.attrs["rows"] = 3
        file_policy = entry_files.FILE_POLICIES[board.entries]
        file_field.required = file_policy.required
        file_field.label, file_field.help_text = _get_file_field_texts(board)
        file_field.widget.attrs |= {
            "accept": file_policy.accept,
            "data-max-bytes": file_policy.max_bytes,
            "data-too-large": entry_files.format_size_error(file_policy.max_bytes),
        }
        if board.entries == Board.Entries.IDEAS:
            del self.fields["picture"]
            self.fields["name"].label = _("Your idea, or a title")
            description_field.label, description_field.widget.attrs["rows"] = _("Full text"), 8
        if board.blind:
            self.fields["name"].help_text = _("Voters do not see this.")
            self.fields["entrant"].help_text = _("Voters do not see this while the board is judged blind.")
            description_field.help_text = _("Voters see this, so leave your name out of it.")
            if board.entries == Board.Entries.IDEAS:
                description_field.required = True  # voters see nothing else


def _get_file_field_texts(board: Board) -> tuple[Any, str]:
    """Return the file field's label, and a help text that states its limits."""
    limits = {
        "megabytes": entry_files.FILE_POLICIES[board.entries].max_bytes // MEGA,
        "minutes": VISITOR_LIMITS.max_minutes,
        "pages": VISITOR_LIMITS.max_pages,
    }
    if entry_files.is_picture_only(board):
        return _("Picture"), _(
            "Up to %(megabytes)s MB. Its location and camera details are removed."
        ) % limits
    recording_help = _("Up to %(megabytes)s MB and %(minutes)s minutes. Its tags and location are removed.")
    document_help = _("Up to %(megabytes)s MB and %(pages)s pages. Voters see only what is on the pages.")
    any_file_help = _("A picture, sound, video, PDF or text file. Its tags and location are removed.")
    label_and_help_by_entry_type: dict[str, tuple[Any, Any]] = {
        Board.Entries.SOUND: (_("Recording"), recording_help),
        Board.Entries.VIDEO: (_("Video"), recording_help),
        Board.Entries.DOCUMENTS: ("PDF", document_help),
        Board.Entries.ANY: (_("File"), any_file_help),
    }
    label, help_text = label_and_help_by_entry_type[board.entries]
    return label, help_text % limits


class ReportForm(forms.Form):
    reason = MultilineField(
        label=_("What is wrong with it?"), max_length=1000, required=False, widget=forms.Textarea({"rows": 4})
    )


@require_form_methods
@require_board_access(AccessLevel.LOBBY)
def submit_entry(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    board, submit_error = visitor.board, None
    entries.require_entries_open(board)
    if board.access == "invite" and (invitation := request.POST.get("invitation")):
        visitor.use_invitation(invitation)
    form = EntryForm(*((request.POST, request.FILES) if request.method == "POST" else ()), visitor=visitor)
    if form.is_valid():
        upload = form.cleaned_data.pop("picture", None)
        try:
            entries.submit_entry(
                board,
                voter=visitor.voter,
                voter_name=visitor.name,
                browser=visitor.browser,
                address=request.META["REMOTE_ADDR"],
                picture=(upload.name, upload) if upload else None,
                **form.cleaned_data,
            )
            return redirect(f"{request.path}?sent")
        except ApplicationError as error:
            submit_error = error
    own_entries = entries.list_visitor_entries(board, visitor.voter, visitor.browser)
    context: dict[str, Any] = {"own_entries": own_entries}
    # Hide the confirmation if no entry is pending, for example on a reload after a rejection.
    if not (own_entries and own_entries[0]["status"] == Item.Status.PENDING):
        context["sent"] = False
    return _render_form_page(request, visitor, "entries/enter.html", form, submit_error, context)


@require_form_methods
@require_board_access(AccessLevel.ITEMS)
def report_item(request: HttpRequest, visitor: Visitor, item_id: int) -> HttpResponse:
    item = entries.get_reportable_item(visitor.board, item_id)
    return handle_report_form(
        request, visitor, item, build_card(visitor.board, item, names=visitor.sees_names)
    )


def handle_report_form(
    request: HttpRequest,
    visitor: Visitor,
    item: Item,
    item_card: dict[str, Any],
    *,
    prompt_id: int | None = None,
) -> HttpResponse:
    """Show or process the form for reporting `item`. The page shows only the public fields in `item_card`.

    With `prompt_id`, the report is about the item's output for that prompt.
    """
    board, submit_error = visitor.board, None
    voter = visitor.voter  # read on a GET too, to set the cookie that identifies a repeated report
    form = ReportForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            client_address = request.META["REMOTE_ADDR"]
            entries.submit_report(
                board,
                item_id=get_public_id(board, item),
                prompt_id=prompt_id,
                voter=voter,
                address=client_address,
                **form.cleaned_data,
            )
            return redirect(f"{request.path}?sent")
        except ApplicationError as error:
            submit_error = error
    return _render_form_page(request, visitor, "entries/report.html", form, submit_error, {"item": item_card})


def _render_form_page(
    request: HttpRequest,
    visitor: Visitor,
    template: str,
    form: forms.Form,
    error: ApplicationError | None,
    context: dict[str, Any],
) -> HttpResponse:
    """Render `form`, with `error` added to it so that the user's input is kept."""
    if error:
        form.add_error(error.code if error.code in form.fields else None, str(error))
    context = {
        "visitor": visitor,
        "form": form,
        "sent": "sent" in request.GET and not form.is_bound,
    } | context
    response = render(request, template, context, status=400 if form.errors else 200)
    return error.apply_to_response(response) if error else response


urlpatterns = [
    path("b/<slug:slug>/enter/", submit_entry, name="enter"),
    path("b/<slug:slug>/items/<int:item_id>/report/", report_item, name="report"),
]
