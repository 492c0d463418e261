"""Views that create, list, export, renew and revoke a board's voter invitations."""

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from ratings.admin.base import get_requested_page
from ratings.admin.forms import Form, TextField, get_form_kwargs
from ratings.admin.screens import (
    handle_application_errors,
    redirect_back,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.boards.invitations import (
    MAX_INVITATIONS_PER_CALL,
    create_invitations,
    delete_invitation,
    get_invited_voters,
    invite_with_attributes,
    parse_invitees,
    rename_invitation,
    renew_invitation,
    set_revoked,
)
from ratings.boards.ownership import filter_unclaimed_entries
from ratings.boards.quota import build_cast_vote_count, build_finished_condition
from ratings.boards.search import search_voter_ids
from ratings.exporting.board_data import format_voter_label
from ratings.exporting.spooling import build_attachment_response
from ratings.infra import links
from ratings.models import Board, Voter
from ratings.plurals import format_count
from ratings.tables.formats import check_size
from ratings.tables.writers import to_csv
lazy from ratings.importing.invitees import read_invitees


class InviteForm(Form):
    people = TextField(
        label="Names or email addresses",
        required=False,
        help_text="One person on each line, or a list of addresses. Nothing is sent: you pass the links on.",
    )
    table = forms.FileField(
        label="Or a table of people",
        required=False,
        help_text="With a name or email column. Other columns, such as a department, become attributes.",
    )
    numbered = forms.IntegerField(
        label="Or a number of anonymous links",
        required=False,
        min_value=1,
        max_value=MAX_INVITATIONS_PER_CALL,
    )

    def clean(self) -> None:
        if not (self.errors or any(self.cleaned_data.values())):
            raise forms.ValidationError("Paste some names, choose a table, or say how many links you need.")


def _get_link_prefix(request: HttpRequest, board: Board) -> str:
    return links.build_public_url(request, f"{board.get_absolute_url()}?key=")


@register_board_view("invitations/", "invitations")
def list_invitations(request: HttpRequest, board: Board) -> HttpResponse:
    form = InviteForm(**get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form):
            if table_file := form.cleaned_data["table"]:
                _invite_from_table(request, board, table_file)
            _invite_from_text(request, board, form.cleaned_data["people"], form.cleaned_data["numbered"] or 0)
            return redirect(request.path)
    search_term = request.GET.get("q", "").replace("\0", "").strip()
    invitees = get_invited_voters(board)
    if search_term:
        invitees = invitees.filter(pk__in=search_voter_ids(invitees, search_term))
    page = get_requested_page(request, invitees)
    page_voters = Voter.objects.filter(pk__in=[voter.pk for voter in page]).annotate(
        votes=build_cast_vote_count(board)
    )
    page_voters = page_voters.annotate(finished=build_finished_condition(board))
    link_prefix = _get_link_prefix(request, board)
    voters_with_links = [(voter, f"{link_prefix}{voter.invitation}") for voter in page_voters.order_by("pk")]
    context: dict[str, object] = {
        "form": form,
        "page": page,
        "people": voters_with_links,
        "search_term": search_term,
    }
    context["unowned_count"] = filter_unclaimed_entries(board.items.all()).count() if voters_with_links else 0
    return render_admin_page(request, board, "admin/board/invitations.html", "Invitations", context)


def _invite_from_text(request: HttpRequest, board: Board, invitees_text: str, anonymous_count: int) -> None:
    names = parse_invitees(invitees_text)
    with show_audit_messages(request):
        skipped_count = (
            len(names) + anonymous_count - len(create_invitations(board, names, numbered=anonymous_count))
        )
    if skipped_count:
        messages.warning(
            request,
            f"Skipped {format_count(skipped_count, 'name')} already on the list. "
            "If two people share a name, add something that tells them apart.",
        )


def _invite_from_table(request: HttpRequest, board: Board, table_file: UploadedFile[bytes]) -> None:
    check_size(table_file.size or 0)
    invitees = read_invitees(table_file.read(), table_file.name or "")
    with show_audit_messages(request):
        invite_with_attributes(board, invitees)
    messages.info(request, f"The table has {format_count(len(invitees), 'name')}, and all are on the list.")


@register_board_view("invitations.csv", "invitations_csv")
def download_invitations(request: HttpRequest, board: Board) -> HttpResponseBase:
    link_prefix = _get_link_prefix(request, board)
    rows = [
        (
            voter.name,
            "" if voter.revoked else f"{link_prefix}{voter.invitation}",
            voter.votes,
            voter.revoked,
            format_voter_label(voter.pk, voter.key, voter.name),
        )
        for voter in get_invited_voters(board).annotate(votes=build_cast_vote_count(board))
    ]
    # The byte-order mark tells Excel that the names are in UTF-8.
    chunks = ["\ufeff", *to_csv(["name", "link", "votes", "revoked", "voter"], rows)]
    return build_attachment_response(
        chunks, filename=f"{board.slug}-invitations.csv", content_type="text/csv; charset=utf-8"
    )


@register_board_view("invitations/<int:voter_id>/", "invitation")
@require_POST
def update_invitation(request: HttpRequest, board: Board, voter_id: int) -> HttpResponse:
    get_object_or_404(board.voters, pk=voter_id)
    with show_audit_messages(request):
        if "renew" in request.POST:
            renew_invitation(board, voter_id)
        elif "delete" in request.POST:
            delete_invitation(board, voter_id)
        elif "name" in request.POST:
            rename_invitation(board, voter_id, request.POST["name"])
        else:
            set_revoked(board, voter_id, revoked="revoke" in request.POST)
    return redirect_back(request, board)
