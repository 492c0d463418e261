"""Creating boards, and changing the settings that ratings depend on."""

from copy import copy
from datetime import datetime
from typing import Any

from django.db import IntegrityError
from django.utils import timezone

from ratings.board_types.registry import BOARD_TYPES
from ratings.errors import ApplicationError
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.ledger.competitions import apply_rule_weights, ensure_competitions
from ratings.ledger.descriptions import describe_changes
from ratings.ledger.locking import lock_board, validate_model
from ratings.ledger.match_updates import preserve_match_dates
from ratings.ledger.replay.inline import replay_board
from ratings.maths.elo.competitions import PRESETS
from ratings.models import Board
from ratings.time_zones import resolve_time_zone, to_utc

STATUS_LOG_MESSAGES = {
    "open": "Opened the board.",
    "closed": "Closed the board.",
    "draft": "Made the board a draft.",
}


def create_board(*, slug: str, title: str = "", organiser: Any = None, **settings: Any) -> Board:
    """Validate, save and return a new board. The board type supplies defaults for omitted `settings`."""
    settings = Board(**settings).type.default_settings | settings
    board = Board(slug=slug, title=title or slug.replace("-", " ").capitalize(), **settings)
    _normalize_times(board)
    duplicate_error = ApplicationError(
        f"There is already a board called “{slug}”.", code="exists", status=409
    )
    if "\0" not in slug and Board.objects.filter(slug=slug).exists():
        raise duplicate_error
    validate_model(board)
    board.type.validate_settings(None)
    try:
        with write_transaction():
            board.save()
            if organiser:
                board.organisers.add(organiser)
            ensure_competitions(board, PRESETS[board.rule])
            audit_log.write_entry(board, "Created the board.")
    except IntegrityError:
        raise duplicate_error from None
    return board


def update_board(board: Board, **changes: Any) -> None:
    """Save `changes` to the board's settings and refresh `board`.

    If a changed setting affects ratings, recompute the ratings from the match log.
    """
    with lock_board(board, items_changed=True) as old_board:
        new_board = build_updated_board(old_board, changes)
        new_board.save()
        if new_board.rule != old_board.rule:
            apply_rule_weights(new_board, old_board.rule)
        if _get_rating_settings(new_board) != _get_rating_settings(old_board):
            replay_board(new_board)
        if new_board.time_zone != old_board.time_zone:
            preserve_match_dates(old_board, new_board)
        _log_changes(old_board, new_board, changes)
    board.refresh_from_db()


def build_updated_board(board: Board, changes: dict[str, Any]) -> Board:
    """Return a validated, unsaved copy of `board` with `changes` and any implied setting changes applied."""
    now = timezone.now()
    conversion_settings = _copy_board(board, changes).type.get_conversion_settings(board)
    new_board = _copy_board(board, conversion_settings | _get_implied_changes(board, changes, now) | changes)
    if new_board.status != board.status:  # votes still queued are checked against `closed_at`
        new_board.closed_at = now if new_board.status == "closed" and board.get_state(now) == "open" else None
    for board_type in BOARD_TYPES:
        if board_type.conversion_error and board_type.is_type_of(new_board) != board_type.is_type_of(board):
            raise ApplicationError(board_type.conversion_error)
    _normalize_times(new_board)
    validate_model(new_board)
    new_board.type.validate_settings(board)
    _validate_question_numbers(board, new_board)
    return new_board


def _copy_board(board: Board, changes: dict[str, Any]) -> Board:
    new_board = copy(board)
    for name, value in changes.items():
        setattr(new_board, name, value)
    return new_board


def _validate_question_numbers(old_board: Board, new_board: Board) -> None:
    """Raise ApplicationError if a question's number changes on a board that has stored answers.

    Answers are stored by question number.
    """
    numbers_by_text = {text: number for number, text in old_board.questions.items()}
    moved_questions = [
        text
        for question_number, text in new_board.questions.items()
        if text in numbers_by_text and old_board.questions.get(question_number) != text
    ]
    if moved_questions and old_board.matches.filter(answers__isnull=False).exists():
        raise ApplicationError(
            f"“{moved_questions[0]}” has been answered as question {numbers_by_text[moved_questions[0]]}, "
            "and must keep that number. To stop asking a question, leave its place empty."
        )


def _get_implied_changes(board: Board, changes: dict[str, Any], now: datetime) -> dict[str, Any]:
    """Return the extra field changes that keep `status`, `opens_at` and `closes_at` consistent.

    Where the status and the schedule conflict, the value given in `changes` takes priority.
    """
    opens_at = changes.get("opens_at", board.opens_at)
    is_newly_scheduled = opens_at != board.opens_at and opens_at is not None and opens_at > now
    if status := changes.get("status"):
        if status == "closed" and is_newly_scheduled:
            raise ApplicationError("A board that is closed by hand does not open by itself. Make it a draft.")
        implied_changes: dict[str, Any] = {}
        if board.opens_at and (board.opens_at > now) != (status == "draft"):
            implied_changes["opens_at"] = None
        if board.is_overdue(now) and status != "closed":
            implied_changes["closes_at"] = None
        return implied_changes
    if board.status == "closed":
        return {"status": "draft"} if is_newly_scheduled else {}
    # Without an opening time, a draft stays a draft and voting that has begun goes on.
    return {} if opens_at else {"status": "draft" if board.get_state(now) == "draft" else "open"}


def _normalize_times(board: Board) -> None:
    board.opens_at = board.opens_at and to_utc(board.opens_at)
    board.closes_at = board.closes_at and to_utc(board.closes_at)
    board.time_zone = resolve_time_zone(board.time_zone)


def _get_rating_settings(board: Board) -> tuple[object, ...]:
    return board.rule, board.k, board.start_rating, board.skip_is_draw, board.pairing == "random"


def _log_changes(old_board: Board, new_board: Board, changes: dict[str, Any]) -> None:
    changed_values = {
        name: getattr(new_board, name)
        for name in changes
        if getattr(new_board, name) != getattr(old_board, name)
    }
    if changed_values.pop("secret", None):
        audit_log.write_entry(new_board, "Replaced the secret link.")
    if changed_values.pop("status", None) or (
        "status" in changes and new_board.get_state() != old_board.get_state()
    ):
        audit_log.write_entry(new_board, STATUS_LOG_MESSAGES[new_board.status])
    if changed_values:
        audit_log.write_entry(
            new_board, f"Changed the settings ({describe_changes(changed_values, new_board.zone)})."
        )
