"""Enforces `Board.min_view_seconds`, the minimum time for which a voter must view a pair.

The time is measured on the server's clock from when the ballot was issued, not from the previous vote, so
votes queued offline may all arrive at once. A vote that arrives too early is rejected, and the client can
retry the vote.
"""

from collections.abc import Sequence
from math import ceil

from django.utils.translation import gettext as _

from ratings.errors import RateLimitExceeded
from ratings.models import Board
from ratings.voting import ballots
from ratings.voting.ballots import Ballot


class ViewingTimeNotElapsed(RateLimitExceeded):
    code = "too_soon"


def compute_display_start_ms(board: Board, prefetched_ballots: Sequence[Ballot]) -> int:
    """Return the earliest Unix time in ms at which a new ballot can be displayed.

    That is now, or when the minimum viewing time of every prefetched ballot has elapsed.
    """
    return max(
        [
            ballots.get_now_ms(),
            *(ballot.issued_ms + 1000 * board.min_view_seconds for ballot in prefetched_ballots),
        ]
    )


def require_min_viewing_time(board: Board, ballot: Ballot) -> None:
    if (remaining_ms := ballot.issued_ms + 1000 * board.min_view_seconds - ballots.get_now_ms()) > 0:
        raise ViewingTimeNotElapsed(
            _("Take a little longer over this pair, then choose."), retry_after=ceil(remaining_ms / 1000)
        )
