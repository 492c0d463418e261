"""Admin views that list, add and delete a board's competitions, and set each competition's rating weight."""

from django import forms
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.base import get_requested_page
from ratings.admin.forms import Form, build_form_field, get_form_kwargs
from ratings.admin.screens import (
    handle_application_errors,
    redirect_back,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.boards.quota import build_count_subquery
from ratings.errors import ApplicationError
from ratings.maths.elo.competitions import DEFAULT_WEIGHT
from ratings.models import Board, Competition, Match


class CompetitionForm(Form):
    name = build_form_field(Competition, "name")
    weight = build_form_field(Competition, "weight")


@register_board_view("competitions/", "competitions")
def list_competitions(request: HttpRequest, board: Board) -> HttpResponse:
    form = CompetitionForm(**get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form), show_audit_messages(request):
            ledger.add_competition(board, **form.cleaned_data)
            return redirect(request.get_full_path())
    matches = Match.objects.filter(competition=OuterRef("pk"))
    rows = board.competitions.annotate(
        used=Exists(matches),
        custom_weight_count=build_count_subquery(matches.effective().exclude(weight=None)),
    )
    context = {"form": form, "page": get_requested_page(request, rows), "default": DEFAULT_WEIGHT[board.rule]}
    return render_admin_page(request, board, "admin/board/competitions.html", "Competitions", context)


@register_board_view("competitions/<int:competition_id>/", "weigh_competition")
@require_POST
def update_weight(request: HttpRequest, board: Board, competition_id: int) -> HttpResponse:
    competition = get_object_or_404(board.competitions, pk=competition_id)
    try:
        weight = CompetitionForm.base_fields["weight"].clean(request.POST.get("weight"))
    except forms.ValidationError as error:
        raise ApplicationError(f"The weight of “{competition}” was not saved. {error.messages[0]}") from None
    with show_audit_messages(request):
        ledger.set_competition_weight(competition, weight, override_matches="overrule" in request.POST)
    return redirect_back(request, board)


@register_board_view("competitions/<int:competition_id>/delete/", "delete_competition")
@require_POST
def delete_competition(request: HttpRequest, board: Board, competition_id: int) -> HttpResponse:
    with show_audit_messages(request):
        ledger.delete_competition(get_object_or_404(board.competitions, pk=competition_id))
    return redirect_back(request, board)
