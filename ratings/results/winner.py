"""Determination of a board's winner, shared by the podium, the presenter view, the Overview page and the API.

The Bradley-Terry fit decides the winner, unless the board's type sets `ranks_by_rating`.
"""

from bisect import bisect_right
from math import ceil
from typing import NamedTuple

from django.utils.translation import gettext as _

from ratings.boards.cards import format_blind_name
from ratings.models import Board
from ratings.results import leaderboard
from ratings.results.fit import CLEAR_LEAD_PROBABILITY, get_fit, get_fit_rows
from ratings.results.fit_result import FitResult
from ratings.results.leaderboard import LeaderboardRow
from ratings.results.selection import DEFAULT_SELECTION

MIN_LEADER_ROWS = 8
PODIUM_RANKS = 3  # the number of ranks on the podium
MAX_PODIUM_ITEMS = 50  # ties can put more than PODIUM_RANKS items on the podium
TARGET_TOP_CORRECT_FRACTION = 0.9  # fraction of the listed top items that must truly belong there
NEGLIGIBLE_STANDARD_ERROR = 0.15  # in log-odds; under 4 percentage points of win probability


class WinnerSummary(NamedTuple):
    verdict: str
    leaders: list[
        LeaderboardRow
    ]  # best first, each with the `score` that decides; none before the first match
    podium_count: int  # how many items have a podium rank
    final: bool
    fit: FitResult | None  # None if the ratings decided

    @property
    def podium(self) -> list[LeaderboardRow]:
        """The rows of the items on the podium, or an empty list until the results are final.

        An item with no matches is excluded, unless its rank is predicted from its features.
        """
        podium_rows = self.leaders[: self.podium_count] if self.final else []
        return [
            row
            for row in podium_rows
            if self.fit is None or row["wins"] + row["draws"] + row["losses"] or row["predicted"]
        ]


def should_default_to_fit(board: Board) -> bool:
    """Return whether the results page shows the Bradley-Terry fit by default, instead of Elo ratings.

    The fit is the default under adaptive pairing, which pairs items of similar strength and so makes Elo
    ratings converge slowly.
    """
    return board.pairing != "random" and not board.type.ranks_by_rating


def determine_winner(board: Board, *, names: bool = True, fit: FitResult | None = None) -> WinnerSummary:
    """Return a WinnerSummary with a sentence that names the leading or winning item, and the leading items'
    leaderboard rows.

    If `fit` is None and a Bradley-Terry fit is needed, the cached fit is fetched, which may raise
    ResultsPendingError. If `names` is false, item names are hidden.
    """
    is_closed = board.get_state() == "closed"
    if board.type.ranks_by_rating and not (fit is not None and fit.selection.is_filtered):
        return _determine_winner_by_rating(board, names, is_closed and not board.replaying)
    fit = get_fit(board) if fit is None else fit
    is_final = is_closed and fit.current
    podium_count = bisect_right(fit.columns.rank, PODIUM_RANKS)
    indexes = range(len(fit))[: max(MIN_LEADER_ROWS, min(podium_count, MAX_PODIUM_ITEMS))]
    rows = get_fit_rows(board, fit, indexes, names=names) if fit.vote_count else []
    if len(rows) < 2:
        return WinnerSummary(_("There is nothing to rank yet."), [], 0, is_final, fit)
    verdict = _describe_tie(rows, bisect_right(fit.columns.rank, 1)) or _describe_lead(
        board, fit, rows, names, is_final
    )
    return WinnerSummary(verdict, [row | {"score": row["fit"]} for row in rows], podium_count, is_final, fit)


def _determine_winner_by_rating(board: Board, names: bool, is_final: bool) -> WinnerSummary:
    ranked_items = leaderboard.select_ranked_items(board)
    rows = leaderboard.get_leaderboard_page(board, page_size=MAX_PODIUM_ITEMS, names=names).rows
    if len(rows) < 2 or not board.matches.counted(board).exists():
        return WinnerSummary(_("There is nothing to rank yet."), [], 0, is_final, None)
    tie_count, podium_count = (
        ranked_items.filter(rating__gte=row["rating"]).count() for row in (rows[0], rows[:PODIUM_RANKS][-1])
    )
    sentence = _("%(first)s is the champion.") if is_final else _("%(first)s tops the table.")
    verdict = _describe_tie(rows, tie_count) or sentence % {"first": rows[0]["name"]}
    return WinnerSummary(
        verdict, [row | {"score": row["rating"]} for row in rows], podium_count, is_final, None
    )


def _describe_tie(rows: list[LeaderboardRow], tie_count: int) -> str:
    """Return the sentence for `tie_count` items tied in first place, or "" if there is no tie."""
    message_parameters = dict(zip(("first", "second", "third"), (row["name"] for row in rows), strict=False))
    if tie_count == 2:
        return _("%(first)s and %(second)s are level.") % message_parameters
    if tie_count == len(message_parameters) == 3:
        return _("%(first)s, %(second)s and %(third)s are level.") % message_parameters
    return _("%(count)s are level in first place.") % {"count": tie_count} if tie_count > 1 else ""


def _describe_lead(
    board: Board, fit: FitResult, rows: list[LeaderboardRow], names: bool, is_final: bool
) -> str:
    leader, runner_up = rows[:2]
    message_parameters = {"first": leader["name"], "second": runner_up["name"]}
    if leader["chance_best"] >= CLEAR_LEAD_PROBABILITY:
        return (
            _("%(first)s is the clear winner.") if is_final else _("%(first)s is clearly in the lead.")
        ) % message_parameters
    # The item most likely to overtake the leader can be a lower-ranked one with a higher variance.
    rival_indexes = (
        [fit.rival_index] if fit.rival_index and fit.columns.rank[fit.rival_index] > runner_up["rank"] else []
    )
    rival = next(iter(get_fit_rows(board, fit, rival_indexes, names=names)), None)
    if rival is None:
        if is_final:
            return (
                _("%(first)s comes first, but it is too close to call against %(second)s.")
                % message_parameters
            )
        return _("%(first)s leads, but it is too close to call against %(second)s.") % message_parameters
    ranking_sentence = (
        _("%(first)s comes first and %(second)s second.") if is_final else _("%(first)s leads %(second)s.")
    )
    rival_sentence = _("Less is known about %(rival)s, in place %(rank)s, which could still be the best.")
    return f"{ranking_sentence} {rival_sentence}" % (
        message_parameters | {"rival": rival["name"], "rank": rival["rank"]}
    )


def find_conflicting_leader(board: Board, fit: FitResult, *, names: bool) -> str:
    """Return the name of the item with the highest Elo rating if the Bradley-Terry `fit` ranks a different
    item first.

    Return an empty string if both rankings have the same leader, if `fit` is filtered, or if `board` ranks by
    rating.
    """
    if board.type.ranks_by_rating or fit.selection != DEFAULT_SELECTION:
        return ""
    highest_rated_entry = next(leaderboard.iter_entries(leaderboard.select_ranked_items(board)[:1]), None)
    if highest_rated_entry is None or fit.get_rank(highest_rated_entry.id) in (1, None):
        return ""
    if (
        leaderboard.select_ranked_items(board)
        .filter(pk=fit.columns.id[0], rating=highest_rated_entry.rating)
        .exists()
    ):
        return ""
    return highest_rated_entry.name if names else format_blind_name(highest_rated_entry.number)


class TopProgress(NamedTuple):
    """A board's progress towards identifying its best `top` items, when its pairing mode is “top”."""

    top: int
    correct_count: int  # the expected number of the listed top items that belong there
    goal: int
    percent: int
    reached: bool
    is_too_close: bool  # the uncertain items are too close for more votes to separate


def compute_top_progress(board: Board, fit: FitResult) -> TopProgress | None:
    """Return the progress towards identifying the best `board.top` items.

    Return None unless `board` uses "top" pairing, ranks by `fit`, has votes, and has more than `board.top`
    items.
    """
    top = board.top
    if (
        board.pairing != "top"
        or board.type.ranks_by_rating
        or fit.expected_top_correct is None
        or not fit.vote_count
        or top >= len(fit)
    ):
        return None
    target_correct_count, is_goal_reached = (
        ceil(TARGET_TOP_CORRECT_FRACTION * top),
        fit.expected_top_correct
        >= (CLEAR_LEAD_PROBABILITY if top == 1 else TARGET_TOP_CORRECT_FRACTION * top),
    )
    chance_and_error_pairs = zip(fit.columns.chance_top[: 3 * top + 50], fit.columns.se, strict=False)
    contender_standard_errors = [
        standard_error
        for top_probability, standard_error in chance_and_error_pairs
        if 1 - CLEAR_LEAD_PROBABILITY < top_probability < CLEAR_LEAD_PROBABILITY
    ]
    correct_count = round(fit.expected_top_correct)
    return TopProgress(
        top=top,
        correct_count=max(correct_count, target_correct_count)
        if is_goal_reached
        else min(correct_count, target_correct_count - 1),  # rounding never crosses the goal
        goal=target_correct_count,
        percent=min(int(100 * fit.expected_top_correct / top), 99 if top == 1 else 100),
        reached=is_goal_reached,
        is_too_close=not is_goal_reached
        and bool(contender_standard_errors)
        and max(contender_standard_errors) < NEGLIGIBLE_STANDARD_ERROR,
    )
