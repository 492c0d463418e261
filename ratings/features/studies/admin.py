"""Admin pages of a study: settings, attention checks, the participant list and participant erasure."""

from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ratings import ledger
from ratings.admin.base import get_requested_page
from ratings.admin.forms import get_form_kwargs
from ratings.admin.match_forms import MAX_SUGGESTIONS, get_name_suggestions
from ratings.admin.screens import (
    handle_application_errors,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.boards.participation import iter_participation_records, select_participating_voters
from ratings.boards.quota import count_pairs
from ratings.boards.search import search_voter_ids
from ratings.errors import ApplicationError
from ratings.features.studies import configuration
from ratings.features.studies.forms import CheckPairForm, StudyForm
from ratings.features.studies.plan import get_study_plan
from ratings.features.studies.recruiters import get_recruiter_paths
from ratings.infra import links
from ratings.ledger.erasure import erase_voter
from ratings.models import Board, Item, Voter


@register_board_view("study/", "study")
def edit_study(request: HttpRequest, board: Board) -> HttpResponse:
    form = StudyForm(board, **get_form_kwargs(request))
    if form.is_valid():
        changes = form.get_changes()
        with handle_application_errors(request, form), ledger.lock_board(board):
            if "quota" in changes:
                ledger.update_board(board, quota=changes.pop("quota"))
            configuration.update_study(board, **changes)
            messages.success(request, "The study is saved.")
            return redirect(request.path)
        board.refresh_from_db()  # the transaction was rolled back
    context = {
        "form": form,
        "warnings": list(_iter_setup_warnings(board)),
        "links": {
            service: links.build_public_url(request, path)
            for service, path in get_recruiter_paths(board).items()
        },
    }
    return render_admin_page(request, board, "features/studies/admin/settings.html", "Study", context)


def _iter_setup_warnings(board: Board) -> Iterator[str]:
    plan = get_study_plan(board)
    if not board.quota and board.allow_repeats:
        yield "Nobody can finish, as pairs repeat and there is no limit. Set “Votes per person”."
    elif not board.quota and not board.arena and (pair_count := count_pairs(board)) > 100:
        yield f"Finishing takes all {pair_count:,} pairs. Set “Votes per person”."
    elif board.quota and board.quota <= len(plan.checks):
        yield "Every vote would be a check. Raise “Votes per person”."


@register_board_view("study/checks/", "study_checks")
def edit_check_pairs(request: HttpRequest, board: Board) -> HttpResponse:
    if (check_pair_id_to_remove := request.POST.get("remove", "")).isdecimal():
        with show_audit_messages(request):
            configuration.remove_check_pair(board, int(check_pair_id_to_remove[:18]))
        return redirect(request.path)
    form = CheckPairForm(board, **get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form), show_audit_messages(request):
            configuration.add_check_pair(board, **form.cleaned_data)
        if not form.errors:
            return redirect(request.path)
    name_suggestions = get_name_suggestions(board)
    context = {
        "form": form,
        "names": name_suggestions,
        "more_names": len(name_suggestions) == MAX_SUGGESTIONS,
        "checks": [
            (check_pair, {check_pair.better.status, check_pair.worse.status} <= set(Item.SHOWN))
            for check_pair in board.check_pairs.select_related("better", "worse").order_by("pk")
        ],
    }
    return render_admin_page(
        request, board, "features/studies/admin/attention_checks.html", "Check pairs", context
    )


@register_board_view("study/participants/", "study_participants")
def list_participants(request: HttpRequest, board: Board) -> HttpResponse:
    search_text = request.GET.get("q", "").replace("\0", "").strip()
    voters = select_participating_voters(board).order_by("-pk")
    if search_text:  # Search all named voters, as an invitee who never started may also ask to be erased.
        voters = Voter.objects.filter(
            pk__in=search_voter_ids(board.voters.all(), search_text)[:1000]
        ).order_by("-pk")
    page = get_requested_page(request, voters)
    page_voters = Voter.objects.filter(pk__in=[voter.pk for voter in page]).order_by("-pk")
    context = {
        "page": page,
        "rows": list(iter_participation_records(board, page_voters)),
        "search_text": search_text,
    }
    return render_admin_page(
        request, board, "features/studies/admin/participants.html", "Participants", context
    )


@register_board_view("study/participants/<int:voter_id>/erase/", "erase_voter")
def erase_participant(request: HttpRequest, board: Board, voter_id: int) -> HttpResponse:
    if request.method == "POST":
        with handle_application_errors(request), show_audit_messages(request):
            erase_voter(board, voter_id)
        return redirect("admin:ratings_board_study_participants", board.pk)
    voter = board.voters.filter(pk=voter_id).first()
    if voter is None:
        raise ApplicationError("That person has been erased already.")
    context = {"voter": voter, "votes": voter.matches.count(), "entries": voter.entries.count()}
    return render_admin_page(
        request, board, "features/studies/admin/erase.html", "Erase a participant?", context
    )
