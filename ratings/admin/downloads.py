"""Views that list and serve a board's data exports."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone

from ratings.admin.activity import has_voters
from ratings.admin.screens import register_board_view, render_admin_page, render_pending_page
from ratings.exporting.board_data import EXPORTS, export_fit
from ratings.exporting.notes import export_notes
from ratings.exporting.questions import export_answers, export_questions
from ratings.exporting.spooling import build_attachment_response
from ratings.exporting.voters import export_voters
from ratings.infra import jobs
from ratings.ledger.descriptions import apply_board_terms
from ratings.models import Board, Original
from ratings.results import filters
from ratings.results.result_cache import ResultsPendingError
from ratings.results.selection import DEFAULT_SELECTION
from ratings.tables.writers import CONTENT_TYPES

DOWNLOADS = [
    ("leaderboard", "Leaderboard", "Ranks, ratings, wins, draws and losses."),
    ("fit", "Results", "The leaderboard in order of the fit, with intervals, logits, infit and outfit."),
    ("items", "Items", "Names, descriptions, links and starting ratings."),
    ("matches", "Matches", "Every match that counts, with its time and ratings."),
]
EXPORT_NAMES = ("fit", "voters", "questions", "notes", *EXPORTS)
DOWNLOAD_PENDING_MESSAGE = "Your download starts by itself when that is done."


class Download(NamedTuple):
    name: str
    label: str
    about: str
    query: str = ""


def _iter_available_downloads(board: Board) -> Iterator[Download]:
    yield from (
        Download(name, apply_board_terms(label, board), apply_board_terms(description, board))
        for name, label, description in DOWNLOADS
    )
    if has_voters(board):
        yield Download(
            "voters", "Voters", "Each voter’s votes, median time, agreement, infit, flag and camp."
        )
    if len(board.questions) > 1:
        yield Download("questions", "All questions", "Each item’s rank, fit and interval on every question.")
    for number, question in list(board.questions.items())[1:]:
        yield Download("fit", f"Results of question {number}", question, f"?question={number}")
        yield Download("matches", f"Answers to question {number}", question, f"?question={number}")
    if board.takes_notes:
        yield Download("notes", "Notes", "What voters wrote, item by item.")


@register_board_view("downloads/", "downloads")
def list_downloads(request: HttpRequest, board: Board) -> HttpResponseBase:
    context = {
        "downloads": _iter_available_downloads(board),
        "extra_downloads": list(board.type.get_extra_downloads().items()),
        "has_files": Original.objects.filter(item__board=board).exists(),
    }
    return render_admin_page(request, board, "admin/files/downloads.html", "Downloads", context)


@register_board_view("downloads/<slug:what>.<slug:kind>", "download")
def serve_download(request: HttpRequest, board: Board, what: str, kind: str) -> HttpResponseBase:
    extra_download = board.type.get_extra_downloads().get(what)
    if extra_download and kind in extra_download.formats:
        file_name = f"{board.slug}-{what}.{kind}"
        return build_attachment_response(
            extra_download.export(board, kind), filename=file_name, content_type=CONTENT_TYPES[kind]
        )
    if what not in EXPORT_NAMES or kind not in ("csv", "excel", "json"):
        raise Http404
    if board.replaying and (
        unfinished_jobs := jobs.list_unfinished_jobs(board.pk)
    ):  # a replay has updated only some of the ratings
        return render_pending_page(
            request, board, ResultsPendingError(unfinished_jobs[-1]), DOWNLOAD_PENDING_MESSAGE
        )
    file_format = "json" if kind == "json" else "csv"
    # Votes may arrive continuously, so accept any Bradley-Terry fit that includes the votes cast before the
    # first request.
    requested_at = _parse_timestamp(request.GET.get("since", ""))
    selection = (
        filters.parse_selection_query(board, request.GET, organiser=True)
        if what == "fit"
        else DEFAULT_SELECTION
    )
    if what == "matches":
        selection = filters.parse_selection(board, question=request.GET.get("question", ""))
    question_suffix = f"-question-{selection.question}" * (selection.question > 1)
    try:
        if what == "fit":
            chunks = export_fit(board, file_format, since=requested_at, selection=selection)
        elif what == "voters":
            chunks = export_voters(board, file_format, since=requested_at)
        elif what == "questions":
            chunks = export_questions(board, file_format, since=requested_at)
        elif what == "notes":
            chunks = export_notes(board, file_format)
        elif selection.question > 1:
            chunks = export_answers(board, file_format, question=selection.question)
        else:
            chunks = EXPORTS[what](board, file_format)
    except ResultsPendingError as pending_error:
        if "since" not in request.GET:
            return redirect(
                f"{request.path}?{filters.build_query_string(selection, since=requested_at.timestamp())}"
            )
        return render_pending_page(request, board, pending_error, DOWNLOAD_PENDING_MESSAGE)
    # Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark.
    return build_attachment_response(
        chain(["\ufeff"], chunks) if kind == "excel" else chunks,
        filename=f"{board.slug}-{what}{question_suffix}{'-filtered' * selection.is_filtered}.{file_format}",
        content_type=CONTENT_TYPES[file_format],
    )


def _parse_timestamp(timestamp: str) -> datetime:
    """Return the Unix `timestamp` as a datetime, or now if it is invalid or in the future."""
    try:
        return min(datetime.fromtimestamp(float(timestamp), UTC), timezone.now())
    except ValueError, OverflowError, OSError:
        return timezone.now()
