"""Views that list, void, restore, correct and enter a board's matches."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import date
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.activity import has_voters
from ratings.admin.forms import get_form_kwargs
from ratings.admin.lists import BoardRowAdmin, get_changelist_url, get_current_board, parse_ids
from ratings.admin.match_forms import (
    MAX_SUGGESTIONS,
    MatchCorrectionForm,
    MatchCreateForm,
    get_name_suggestions,
)
from ratings.admin.screens import (
    handle_application_errors,
    redirect_back,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.errors import ApplicationError
from ratings.ledger.bulk.deletion import get_item_matches
from ratings.ledger.descriptions import apply_board_terms, describe_match
from ratings.models import Board, Item, Match, Voter
from ratings.results.match_search import search_matches

MAX_VOTERS_PER_ACTION = 50


def _format_played_at(match: Match) -> str:
    return date(timezone.localtime(match.played_at), "j M Y" if match.date_only else "j M Y, H:i")


def _get_filtered_item_or_voter(request: HttpRequest, board: Board) -> Item | Voter | None:
    """Return the item or voter by which the query string filters matches, if any."""
    if "voter" in request.GET:
        return get_object_or_404(board.voters, pk__in=parse_ids([request.GET["voter"]]))
    if "item" in request.GET:
        return get_object_or_404(board.items, pk__in=parse_ids([request.GET["item"]]))
    return None


@admin.register(Match)
class MatchAdmin(BoardRowAdmin):
    list_display = ["result", "played_time", "rating_change", "voter_link"]
    ordering = ["-played_at", "-id"]
    sortable_by = ()
    search_help_text = "One or two names, a competition, a year or a day, like “England Germany 1966”."
    actions = ["void", "restore", "void_voters", "restore_voters"]

    def get_rows(self, request: HttpRequest, board: Board) -> QuerySet[Match]:
        item_or_voter, search_term = (
            _get_filtered_item_or_voter(request, board),
            request.GET.get("q", "").strip(),
        )
        # Items and voters imply their board. Filtering on it too could make the planner scan all its matches.
        matches: QuerySet[Match] = (
            Match.objects.all() if item_or_voter or search_term else board.matches.all()
        )
        if item_or_voter:
            matches = (
                get_item_matches([item_or_voter.pk])
                if isinstance(item_or_voter, Item)
                else matches.filter(voter=item_or_voter)
            )
        if search_term:
            matches = matches & search_matches(board, search_term)
        if request.GET.get("voided"):
            matches = matches.filter(void__gt=0)
        related_fields = ("left", "right", "voter", "competition") if request.method == "GET" else ()
        return matches.order_by(*self.ordering).prefetch_related(*related_fields)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return list(self.list_display if has_voters(get_current_board(request)) else self.list_display[:-1])

    def is_action_available(self, action: str, board: Board) -> bool:
        return "voters" not in action or has_voters(board)

    def get_list_context(self, request: HttpRequest, board: Board) -> dict[str, Any]:
        return {"subject": _get_filtered_item_or_voter(request, board)}

    @admin.display(description="result")
    def result(self, match: Match) -> str:
        html_template = "<del>{}</del> <small>{}</small>" if match.void else "{} <small>{}</small>"
        note = match.get_void_display() if match.void else match.competition or ""
        # A phone has no room for the date's own column.
        return format_html(
            html_template + '<small class="inline-date">{}</small>',
            describe_match(match),
            note,
            _format_played_at(match),
        )

    @admin.display(description="when")
    def played_time(self, match: Match) -> str:
        return _format_played_at(match)

    @admin.display(description="change")
    def rating_change(self, match: Match) -> str:
        if match.void:
            return "–"
        return f"{match.left_after - match.left_before:+.1f} / {match.right_after - match.right_before:+.1f}"

    @admin.display(description="voter")
    def voter_link(self, match: Match) -> str:
        if match.voter is None:
            return "–"
        return format_html('<a href="?board={}&voter={}">{}</a>', match.board_id, match.voter_id, match.voter)

    @admin.action(description="Void")
    def void(self, request: HttpRequest, matches: QuerySet[Match]) -> None:
        _void_or_restore_matches(request, get_current_board(request), matches, restore=False)

    @admin.action(description="Restore")
    def restore(self, request: HttpRequest, matches: QuerySet[Match]) -> None:
        _void_or_restore_matches(request, get_current_board(request), matches, restore=True)

    @admin.action(description="Void all by the same voters")
    def void_voters(self, request: HttpRequest, matches: QuerySet[Match]) -> None:
        _void_or_restore_voters(request, get_current_board(request), matches, restore=False)

    @admin.action(description="Restore all by the same voters")
    def restore_voters(self, request: HttpRequest, matches: QuerySet[Match]) -> None:
        _void_or_restore_voters(request, get_current_board(request), matches, restore=True)

    def edit_row(self, request: HttpRequest, row: Match) -> HttpResponse:
        board, title = row.board, describe_match(row)
        rating_change = ledger.RatingCalculator(board).get_stored_change(row)
        form = MatchCorrectionForm(row, **get_form_kwargs(request))
        if form.is_valid():
            with handle_application_errors(request, form), show_audit_messages(request):
                if changes := form.get_changes():
                    ledger.correct_match(row, **changes)
                return redirect(request.path)
            row.refresh_from_db()
        context = {
            "match": row,
            "rating_change": rating_change,
            "submit": "Save the correction",
            **_build_form_context(board, form),
        }
        context["right_expected"] = rating_change and 1 - rating_change.expected
        return render_admin_page(request, board, "admin/board/match.html", title, context)


def _void_or_restore_matches(
    request: HttpRequest, board: Board, matches: QuerySet[Match], *, restore: bool
) -> None:
    with show_audit_messages(request):
        changed_count = (ledger.restore_matches if restore else ledger.void_matches)(board, matches)
    if not changed_count:
        reason = (
            "only matches that an organiser voided can be restored" if restore else "they are void already"
        )
        raise ApplicationError(apply_board_terms(f"Nothing changed: {reason}.", board))


def _void_or_restore_voters(
    request: HttpRequest, board: Board, matches: QuerySet[Match], *, restore: bool
) -> None:
    voters = list(board.voters.filter(pk__in=matches.order_by().values("voter"))[: MAX_VOTERS_PER_ACTION + 1])
    if not 0 < len(voters) <= MAX_VOTERS_PER_ACTION:
        raise ApplicationError(f"Choose matches by between 1 and {MAX_VOTERS_PER_ACTION} voters.")
    with show_audit_messages(request):
        if not (ledger.restore_voters if restore else ledger.void_voters)(
            board, [voter.pk for voter in voters]
        ):
            raise ApplicationError(
                f"Nothing changed: they have no matches to {'restore' if restore else 'void'}."
            )


@register_board_view("matches/<int:match_id>/mark/", "mark")
@require_POST
def void_or_restore_match(request: HttpRequest, board: Board, match_id: int) -> HttpResponse:
    match = get_object_or_404(board.matches, pk=match_id)
    _void_or_restore_matches(
        request, board, Match.objects.filter(pk=match.pk), restore="restore" in request.POST
    )
    return redirect_back(request, board)


def _build_form_context(board: Board, form: MatchCreateForm | MatchCorrectionForm) -> dict[str, Any]:
    names = get_name_suggestions(board)
    return {"form": form, "names": names, "more_names": len(names) == MAX_SUGGESTIONS}


@register_board_view("items/names/", "names")
def suggest_names(request: HttpRequest, board: Board) -> HttpResponse:
    return JsonResponse({"names": get_name_suggestions(board, request.GET.get("q", ""))})


@register_board_view("result/", "result")
def enter_result(request: HttpRequest, board: Board) -> HttpResponse:
    initial = {"competition": request.GET.get("competition")}
    form = MatchCreateForm(board=board, initial=initial, **get_form_kwargs(request))
    if form.is_valid():
        with handle_application_errors(request, form), show_audit_messages(request):
            match, _is_new = ledger.record_match(board, **form.get_match_fields())
            # The next result is likely to be of the same competition.
            return redirect(
                request.path + (f"?competition={match.competition_id}" * bool(match.competition_id))
            )
    latest_matches = board.matches.order_by("-played_at", "-id").prefetch_related("left", "right")[:5]
    context = {
        "latest": [(match, describe_match(match), _format_played_at(match)) for match in latest_matches],
        "all_url": get_changelist_url(board, "match"),
        "submit": "Record the result",
        **_build_form_context(board, form),
    }
    return render_admin_page(request, board, "admin/board/result.html", "Enter a result", context)
