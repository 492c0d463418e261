"""Match queries for boards that ask several questions about each pair.

The answer to question 1 is stored in `Match.outcome`, and the other answers in `Match.answers`.
"""

from django.db.models import Case, F, QuerySet, Transform, Value, When
from django.db.models.expressions import Combinable
from django.db.models.fields.json import KT
from django.db.models.lookups import Exact, In
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.ledger.votes import STORED_CHOICES
from ratings.models import Board, Match


def require_question(board: Board, question: int) -> None:
    if question not in board.questions:
        message = _("This board has no such question.")
        raise ApplicationError(message, code="not_found", status=404)


def build_answer_expression(question: int) -> Transform:
    """Return an SQL expression for the answer to `question`, which must be 2 or more."""
    expression: Transform = KT(f"answers__{question - 2}")
    return expression


def build_outcome_expression(question: int) -> Combinable:
    if question == 1:
        return F("outcome")
    side_cases = (
        When(Exact(build_answer_expression(question), side), then=Value(side)) for side in Match.Side.values
    )
    return Case(*side_cases, default=Value("tie"))


def select_counted_matches(board: Board, question: int) -> QuerySet[Match]:
    """Return the non-void matches whose answer to `question` counts towards that question's ranking."""
    if question == 1:
        return board.matches.counted(board)
    counted_choices = [name for name in STORED_CHOICES if name not in get_uncounted_choices(board)]
    return board.matches.effective().filter(In(build_answer_expression(question), counted_choices))


def get_uncounted_choices(board: Board) -> list[str]:
    """Return the names of the vote choices, such as “cant_judge”, that change no rating on `board` and do not
    count towards a voter's quota.
    """
    return ["cant_judge"] if board.skip_is_draw else ["cant_judge", "skip"]
