"""Validation of a vote's choice, answers and note against the board's settings."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.models import Board
from ratings.models.match import MAX_NOTE_LENGTH

SIDES = ("left", "right")
ALLOWED_CHOICES: dict[str, tuple[str, ...]] = {
    Board.Choices.FORCED: SIDES,
    Board.Choices.SKIP: (*SIDES, "skip"),
    Board.Choices.EQUAL: (*SIDES, "tie", "cant_judge"),
    Board.Choices.BOTH_BAD: (*SIDES, "tie", "both_bad", "cant_judge"),
}


def validate_choice(board: Board, choice: str) -> None:
    if choice not in ALLOWED_CHOICES[board.choices]:
        message = _("On this board, the choice must be one of: %(choices)s.")
        raise ApplicationError(
            message % {"choices": ", ".join(ALLOWED_CHOICES[board.choices])}, code="bad_choice"
        )


def build_answer_list(board: Board, answers: Mapping[int, str]) -> list[str | None]:
    """Validate `answers`, keyed by question number, and return the list to store in `Match.answers`.

    The list starts at question 2, and has None for each unanswered question.
    """
    for number, choice in answers.items():
        if number == 1:
            raise ApplicationError("The answer to question 1 goes in `choice`.", code="bad_choice")
        if number not in board.questions:
            raise ApplicationError(
                _("This board has no question %(number)s.") % {"number": number}, code="bad_choice"
            )
        validate_choice(board, choice)
    return [answers.get(number) for number in range(2, max(answers) + 1)]


def clean_note(board: Board, note: str) -> str:
    note = note.replace("\r\n", "\n").replace("\0", "").strip()
    if note and not board.takes_notes:
        raise ApplicationError(_("This board takes no notes."), code="bad_note")
    if len(note) > MAX_NOTE_LENGTH:
        message = _("A note can have at most %(most)s characters.") % {"most": MAX_NOTE_LENGTH}
        raise ApplicationError(message, code="bad_note")
    return note


def get_ballot_requirements(board: Board) -> dict[str, Any]:
    """Return the board's allowed choices, questions, `takes_notes` and `min_view_seconds`, for voting
    clients.
    """
    return {
        "choices": ALLOWED_CHOICES[board.choices],
        "questions": board.questions,
        "takes_notes": board.takes_notes,
        "min_view_seconds": board.min_view_seconds,
    }
