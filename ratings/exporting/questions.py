"""Exports for a board that asks several questions about each pair."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ratings.exporting.board_data import format_voter_label
from ratings.ledger.votes import STORED_CHOICES
from ratings.models import Board, Match
from ratings.results import fit, questions
from ratings.results.result_cache import ResultsPendingError
from ratings.results.selection import Selection
from ratings.tables.writers import WRITERS, ExportRow

ANSWER_COLUMNS = (
    *("left", "right", "winner", "match_id", "left_id", "right_id"),
    *("voter", "time", "skipped", "both_bad"),
)
FIT_STATISTICS = ("rank", "fit", "fit_low", "fit_high")


def export_answers(board: Board, file_format: str, *, question: int) -> Iterator[str]:
    """Return the export, in text chunks, of the counted answers to question number `question`, as matches
    that another board can import.
    """
    questions.require_question(board, question)
    return WRITERS[file_format](
        ANSWER_COLUMNS + ("prompt_id",) * board.type.has_prompts, _iter_answer_rows(board, question)
    )


def _iter_answer_rows(board: Board, question: int) -> Iterator[ExportRow]:
    matches = questions.select_counted_matches(board, question).annotate(
        choice=questions.build_answer_expression(question)
    )
    rows = matches.order_by("played_at", "pk").values_list(
        *("left__name", "right__name", "choice", "pk", "left", "right"),
        *("voter", "voter__key", "voter__name", "played_at", "prompt"),
    )
    has_prompts = board.type.has_prompts
    prompt_labels = {prompt.pk: prompt.label for prompt in board.prompts.only("board", "key", "digest")}
    for left, right, choice, *ids, voter_id, voter_key, name, played_at, prompt in rows.iterator():
        outcome, skipped, tie_reason = STORED_CHOICES[choice]
        voter_label = voter_id and format_voter_label(voter_id, voter_key, name)
        row = (
            left,
            right,
            outcome,
            *ids,
            voter_label,
            played_at.isoformat(),
            skipped,
            tie_reason == Match.TieReason.BOTH_BAD,
        )
        yield (*row, prompt_labels.get(prompt)) if has_prompts else row


def export_questions(board: Board, file_format: str, *, since: datetime) -> Iterator[str]:
    """Return the export, in text chunks, of each item's Bradley-Terry results for every question, in the
    first question's rank order. Raise ResultsPendingError until the results include all votes cast before
    `since`.
    """
    for question_number in board.questions:
        with suppress(ResultsPendingError):  # so that the first request starts every job
            fit.get_fit(board, Selection(question=question_number), since=since)
    question_fit_results = [
        fit.get_fit(board, Selection(question=question_number), since=since)
        for question_number in board.questions
    ]
    columns = (
        "id",
        "name",
        *(f"{name}_{question_number}" for question_number in board.questions for name in FIT_STATISTICS),
    )
    rows = (
        (
            row["id"],
            row["name"],
            *(fit.get_value(row["id"], name) for fit in question_fit_results for name in FIT_STATISTICS),
        )
        for row in fit.iter_fit_rows(question_fit_results[0])
    )
    return WRITERS[file_format](columns, rows)
