"""Default and unsupported board settings for an arena (a board that compares model outputs)."""

from ratings.errors import ApplicationError
from ratings.ledger.breakdowns import DEFAULT_PROMPT_KEY
from ratings.models import Board

DEFAULT_SETTINGS = {
    "choices": Board.Choices.BOTH_BAD,
    "markdown": True,
    "breakdowns": DEFAULT_PROMPT_KEY,
    "takes_votes": True,
}
UNAVAILABLE_SETTINGS = ("entries", "allow_repeats", "walking", "captions", "learn")


def reject_unsupported_settings(board: Board) -> None:
    if board.learn:
        raise ApplicationError(
            "An arena cannot learn from its items, as they are models and not pictures or texts."
        )
    if board.entries != Board.Entries.OFF or board.allow_repeats or board.walking:
        raise ApplicationError(
            "An arena takes no entries, repeats no pair and keeps no item from one pair to the next."
        )
