"""Views that list voter statistics, preview the ranking without some voters, and void or restore votes."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.quarantine import NamedQuarantineGroup, get_named_quarantine_groups
from ratings.admin.screens import register_board_view, render_admin_page, show_audit_messages
from ratings.admin.voter_filters import VoterFilterForm
from ratings.boards.check_results import build_attention_check_count, find_failed_voter_ids
from ratings.errors import ApplicationError
from ratings.models import Board, Match
from ratings.results import voter_report
from ratings.results.voter_stats import SORT_KEYS, VoterStats

PAGE_SIZE = 50
MAX_SELECTED_VOTERS = 30_000
COLUMN_HEADINGS = {
    "votes": "Votes",
    "speed": "Median time",
    "left": "Left clicks",
    "skips": "Skips",
    "agreement": "Agreement",
    "flags": "Flags",
}


@register_board_view("voters/", "voters")
def list_voters(request: HttpRequest, board: Board) -> HttpResponseBase:
    report, is_report_current, job = voter_report.reports.get(board)
    sort_key = request.GET.get("order", "")
    sort_key = sort_key if sort_key in SORT_KEYS else "flags"
    filter_form, quarantine_groups = VoterFilterForm(request.GET), get_named_quarantine_groups(board)
    indexes = filter_form.filter_indexes(board, report, sort_key, quarantine_groups)
    page = Paginator(indexes, PAGE_SIZE).get_page(request.GET.get("page"))
    failed_voter_ids = find_failed_voter_ids(board)
    context = {
        "report": report,
        "current": is_report_current,
        "job": job,
        "page": page,
        "rows": _build_voter_rows(board, [report.get_by_index(index) for index in page], quarantine_groups),
        "order": sort_key,
        "filters": filter_form,
        "filtered": filter_form.has_changed(),
        "quarantine_groups": quarantine_groups,
        "headings": COLUMN_HEADINGS,
        "failed_voter_count": len(failed_voter_ids),
        "unlisted_failed_count": sum(report.find_index(pk) is None for pk in failed_voter_ids),
    }
    return render_admin_page(request, board, "admin/ratings/voter/list.html", "Voters", context)


@register_board_view("voters/preview/", "voters_preview")
def preview_ranking_without_voters(request: HttpRequest, board: Board) -> HttpResponseBase:
    report = voter_report.get_voter_report(board)
    quarantine_groups = get_named_quarantine_groups(board)
    voter_ids: Sequence[int]
    if "matching" in request.GET:
        voter_ids = [
            report.get_by_index(index).id
            for index in VoterFilterForm(request.GET).filter_indexes(
                board, report, "flags", quarantine_groups
            )
        ]
        _check_selection_size(voter_ids)
    elif "flagged" in request.GET:
        voter_ids = report.suspects[:MAX_SELECTED_VOTERS]
    else:
        voter_ids = _parse_voter_ids(request.GET.getlist("voter"))
    selected_voters = [
        stats for pk in _filter_board_voter_ids(board, voter_ids) if (stats := report.get_by_voter_id(pk))
    ]
    rank_changes, is_preview_current, job = voter_report.preview_voter_exclusion(
        board, [stats.id for stats in selected_voters]
    )
    page = Paginator(selected_voters, PAGE_SIZE).get_page(request.GET.get("page"))
    item_names_by_id = dict(
        board.items.filter(pk__in=[change.item_id for change in rank_changes]).values_list("pk", "name")
    )
    context = {
        "ids": ",".join(str(stats.id) for stats in selected_voters),
        "current": is_preview_current,
        "job": job,
        "count": len(selected_voters),
        "votes": sum(stats.votes - stats.voided for stats in selected_voters),
        "rows": _build_voter_rows(board, page, quarantine_groups),
        "page": page,
        "moves": [
            {
                "name": item_names_by_id.get(pk),
                "before": rank_before,
                "after": rank_after,
                "gain": rank_before and rank_after and rank_before - rank_after,
            }
            for pk, rank_before, rank_after in rank_changes
        ],
        "changes": any(change.before != change.after for change in rank_changes),
    }
    return render_admin_page(
        request, board, "admin/ratings/voter/preview.html", "The top without them", context
    )


@register_board_view("voters/void/", "voters_void")
@require_POST
def void_or_restore_voters(request: HttpRequest, board: Board) -> HttpResponseBase:
    is_restore = "restore" in request.POST
    if request.POST.get("restore") == "all":
        voided_voter_ids = board.matches.filter(void__gt=0, void=Match.Void.WITH_VOTER).values_list(
            "voter", flat=True
        )
        voter_ids = _filter_board_voter_ids(board, list(voided_voter_ids.distinct()[:MAX_SELECTED_VOTERS]))
    else:
        voter_ids = _filter_board_voter_ids(
            board, _parse_voter_ids(request.POST.getlist("restore" if is_restore else "voter"))
        )
    with show_audit_messages(request):
        if not (ledger.restore_voters if is_restore else ledger.void_voters)(board, voter_ids):
            raise ApplicationError(
                f"Nothing changed: they have no votes to {'restore' if is_restore else 'void'}."
            )
    return redirect("admin:ratings_board_voters", board.pk)


def _check_selection_size(selected_voters: Sized) -> None:
    if len(selected_voters) > MAX_SELECTED_VOTERS:
        raise ApplicationError(f"Choose at most {MAX_SELECTED_VOTERS:,} voters at a time.")


def _parse_voter_ids(values: list[str]) -> list[int]:
    id_strings = ",".join(values).split(",")
    _check_selection_size(id_strings)
    return [int(part) for part in id_strings if part.isdecimal() and len(part) < 19]


def _filter_board_voter_ids(board: Board, ids: Iterable[int]) -> list[int]:
    """Return the sorted subset of `ids` that identify voters of `board`. Raise ApplicationError if the subset
    is empty.
    """
    voter_ids = list(board.voters.filter(pk__in=ids).order_by("pk").values_list("pk", flat=True))
    if not voter_ids:
        raise ApplicationError("Tick at least one voter first.")
    return voter_ids


def _build_voter_rows(
    board: Board, voter_stats: Sequence[VoterStats], quarantine_groups: list[NamedQuarantineGroup]
) -> list[dict[str, Any]]:
    voters = board.voters.annotate(
        checks_passed=build_attention_check_count(Match.Void.CHECK_PASSED),
        checks_failed=build_attention_check_count(Match.Void.CHECK_FAILED),
    ).in_bulk([stats.id for stats in voter_stats])
    item_names_by_id = dict(
        board.items.filter(pk__in=[stats.pushed for stats in voter_stats]).values_list("pk", "name")
    )

    quarantine_reasons = {
        pk: group.reason for group in quarantine_groups for pk in group.quarantine.voter_ids
    }

    def format_percent(fraction: float | None) -> str:
        return "–" if fraction is None else f"{fraction:.0%}"

    return [
        {
            "voter": voters[stats.id],
            "votes": stats.votes,
            "voided": stats.voided,
            "figures": [
                (
                    COLUMN_HEADINGS["speed"],
                    "–" if stats.median_ms is None else f"{stats.median_ms / 1000:.1f} s",
                ),
                (COLUMN_HEADINGS["left"], format_percent(stats.left_share)),
                (COLUMN_HEADINGS["skips"], format_percent(stats.skip_share)),
                (COLUMN_HEADINGS["agreement"], format_percent(stats.agreement)),
            ],
            "reasons": [quarantine_reasons[stats.id]]
            if stats.id in quarantine_reasons
            else stats.describe_flags(item_names_by_id),
        }
        for stats in voter_stats
        if stats.id in voters
    ]
