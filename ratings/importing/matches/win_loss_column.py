"""Validation of a win/loss column against the scores, which determine the outcome."""

import re
from contextlib import suppress

from ratings.importing.matches.outcomes import DRAW, LEFT, RIGHT, Outcome
from ratings.names import compute_header_key
from ratings.tables import cells
from ratings.tables.column import Column, combine_columns
from ratings.tables.layout import quote_text
from ratings.tables.table import InvalidCellError, Table

ROLE = "won_or_lost"
_DRAW_KEYWORDS = dict.fromkeys(["d", "draw", "drew", "drawn", "t", "tie", "tied"], DRAW)
_RESULT_KEYWORDS = {
    **dict.fromkeys(["w", "win", "won", "left"], LEFT),
    **dict.fromkeys(["l", "loss", "lose", "lost", "right"], RIGHT),
    **_DRAW_KEYWORDS,
}
# With a home column, W and L refer to the club that keeps the list, whichever side it played on.
_HOME_RESULT_KEYWORDS = {"h": LEFT, "home": LEFT, "a": RIGHT, "away": RIGHT, **_DRAW_KEYWORDS}
_WINNERS_BY_BOOLEAN: dict[bool | None, set[str]] = {True: {LEFT}, False: {RIGHT, DRAW}, None: set()}
_RESULT_PATTERN = re.compile(r"(?:(home|away) win|([a-z]+))(?:[ ,]*[\d(].*)?")  # as in “W 3-1” and “L (OT)”


def check_won_or_lost(table: Table, score_outcomes: Column[Outcome | None]) -> None:
    """Record an error for each row whose win/loss cell contradicts its score. If no cell states a result, as
    in a column of “FT” (full time), mark the column as unused.
    """
    if ROLE not in table:
        return
    label, column = table.labels[ROLE], table.get_column(ROLE)
    allowed_winners = _parse_allowed_winners(
        column, compute_header_key(label), has_home_side="home" in table.layout.roles
    )
    if not any(allowed_winners.values):
        del table.layout.roles[ROLE]
        return
    hint = table.options.format_mapping_hint(f"--column ignore={table.layout.roles[ROLE] + 1}")

    def get_error_message(cell: str, winners: set[str], score: Outcome | None, shootout: str) -> str:
        if not winners or score is None or score.left_score is None or score.winner in winners:
            return ""
        if score.winner == DRAW and shootout:
            return ""
        cause = (
            "Level scores are a draw, and a shoot-out's winner goes in a column called shootout_winner."
            if score.winner == DRAW
            else "Each score must be its own side's, and the column must speak of the first side."
        )
        score_text = f"{score.left_score}-{score.right_score}"
        return (
            f"{quote_text(cell)} does not agree with the score, {score_text}. "
            f"{cause} Should it be ignored? {hint}"
        )

    error_messages = combine_columns(
        get_error_message, column, allowed_winners, score_outcomes, table.get_column("shootout_winner")
    )
    table.add_errors(error_messages.map_to_array(bool), ROLE, error_messages.__getitem__)


def _parse_allowed_winners(column: Column[str], header: str, *, has_home_side: bool) -> Column[set[str]]:
    """Return, for each cell of the win/loss `column`, the set of outcomes (LEFT, RIGHT or DRAW) that the cell
    allows. The set is empty if the cell states no result.
    """
    if header in ("won", "win", "iswin"):
        with suppress(InvalidCellError):  # then it may be a running total
            return column.map(lambda cell: _WINNERS_BY_BOOLEAN[cells.parse_boolean(cell)])
    keywords = _HOME_RESULT_KEYWORDS if has_home_side else _RESULT_KEYWORDS
    if "r" in map(cells.normalize_keyword, column.values):  # so L is for left
        keywords = {**keywords, "l": LEFT, "r": RIGHT}

    def parse_winners(cell: str) -> set[str]:
        match = _RESULT_PATTERN.fullmatch(cells.normalize_keyword(cell[:100]))
        winner = match and keywords.get(match[1] or match[2])
        return {winner} if winner else set()

    return column.map(parse_winners)
