"""Parsing of each row's outcome in a table of matches, from a keyword, a name, an ID or the scores.

The two items' columns are called `a` and `b` here, and `a` is on the left.
"""

import re
import shlex
from functools import cache, partial
from typing import NamedTuple

from ratings.models.match import MAX_SCORE, Match
from ratings.names import compute_header_key, compute_name_key
from ratings.tables import cells
from ratings.tables.column import Column, combine_columns
from ratings.tables.layout import quote_text
from ratings.tables.table import InvalidCellError, Table

LEFT, RIGHT, DRAW, SKIP = "left", "right", "tie", "skip"
OTHER_SIDE = {LEFT: RIGHT, RIGHT: LEFT}
ITEM_COLUMNS = ("a", "b", "a_id", "b_id")

_WINNERS_BY_KEYWORD = {
    **dict.fromkeys(["left", "modela", "home"], LEFT),
    **dict.fromkeys(["right", "modelb", "away"], RIGHT),
    **dict.fromkeys(["tie", "tied", "draw", "drawn", "equal", "tiebothbad", "bothbad", "empate"], DRAW),
    "skip": SKIP,
    **dict.fromkeys(["cantjudge", "cannotjudge"], SKIP),
}
_TIE_REASONS = {
    **dict.fromkeys(["tiebothbad", "bothbad"], Match.TieReason.BOTH_BAD.value),
    **dict.fromkeys(["cantjudge", "cannotjudge"], Match.TieReason.CANT_JUDGE.value),
}
# These codes apply only if the entire column uses them, because each could be a name or an ID.
_HOME_RESULT_CODES = {"h": LEFT, "a": RIGHT, "d": DRAW}
_RESULT_CODES = [
    {"a": LEFT, "b": RIGHT},
    {"1": LEFT, "2": RIGHT, "x": DRAW},
    {"w": LEFT, "win": LEFT, "won": LEFT, "l": RIGHT, "loss": RIGHT, "lost": RIGHT, "d": DRAW},
]
_PREFERENCE_PATTERN = re.compile(r"1([.,]\d+)?|2([.,]0+)?")
_SCORE_PATTERN = re.compile(r"(\d{1,4}) ?[-–—:] ?(\d{1,4})", re.ASCII)
_EXTRA_TIME_PATTERN = re.compile(r"[ (]*(a\.?e\.?t|e\.?t|ot|n\.?v)[.)]*$", re.IGNORECASE)
_BRACKETED_SCORE = re.compile(r" ?\(\d+( ?[-–:] ?\d+)?\)")  # a tie-break, or the score at half time
_UNFINISHED_MATCH_PATTERN = re.compile(
    r"\b(ret|retired|w/?o|walkover|def|default|forfeit|abd)\.?$", re.IGNORECASE
)
_SCORE_CONVERTED_TO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d:\d\d:00|\d\d?-[A-Za-z]{3}|[A-Za-z]{3}-\d\d|\d+([/.-]\d+){2}"
)
_EQUAL_SCORES_HINT = " Mark it as a draw, and put a shoot-out's winner in a column called shootout_winner."
_CHESS_DRAWS = {"1/2-1/2", "1/2", "½", "½-½", "½–½", "0.5-0.5"}


class Outcome(NamedTuple):
    winner: str
    left_score: int | None = None
    right_score: int | None = None

    def swap_sides(self) -> Outcome:
        return Outcome(OTHER_SIDE.get(self.winner, self.winner), self.right_score, self.left_score)


class _RowError(NamedTuple):
    column: str
    message: str


def has_winner_loser_columns(table: Table) -> bool:
    """Return whether `table` names the items as winner and loser instead of left and right."""
    return bool(table.layout.roles.keys() & {"loser", "loser_id"})


def parse_outcomes(table: Table) -> Column[Outcome | None]:
    """Return each row's outcome, or None for a match that has not been played."""
    declared_outcomes = _parse_declared_outcomes(table)
    # Under a “Winner/tie” header, equal scores indicate a draw.
    allows_equal_scores = has_winner_loser_columns(table) and compute_header_key(
        table.labels.get("a", "")
    ).endswith("tie")
    if "a_score" in table:
        scores = [
            cells.parse_number_column(table, name, minimum=0, maximum=MAX_SCORE)
            for name in ("a_score", "b_score")
        ]
        table.raise_if_errors()
        return _record_row_errors(
            table, combine_columns(partial(_merge_scores, allows_equal_scores), declared_outcomes, *scores)
        )
    if "extra_time_score" in table and "score" in table:
        table.cells["score"] = combine_columns(
            lambda extra_time_score, regular_score: extra_time_score or regular_score,
            *map(table.get_column, ("extra_time_score", "score")),
        )
    column = "score" if "score" in table else "result"
    if column not in table:
        return declared_outcomes

    def parse_score_cell(cell: str) -> Outcome | None:
        outcome = _parse_score(cell, table)
        is_word = column == "result" and not any(map(str.isdigit, cell))
        if (
            outcome
            or is_word
            or cell.casefold() in cells.MISSING_VALUES
            or (has_declared_winner and _UNFINISHED_MATCH_PATTERN.search(cell))
        ):
            return outcome
        if outcome := _parse_result_cell(cell, table):
            return outcome
        raise InvalidCellError(
            _get_score_error(cell)
            or f"is not a score such as 2-1. {table.options.format_mapping_hint(ignore_flag)}"
        )

    has_declared_winner, ignore_flag = (
        has_winner_loser_columns(table) or "winner" in table,
        f"--column ignore={table.layout.roles[column] + 1}",
    )
    merged_outcomes = combine_columns(
        partial(_merge_score_cell, allows_equal_scores),
        declared_outcomes,
        table.parse_column(column, parse_score_cell, None),
    )
    return _record_row_errors(table, merged_outcomes, column)


def _parse_declared_outcomes(table: Table) -> Column[Outcome | None]:
    if "left_won" in table:
        return table.parse_column("left_won", _parse_left_won, None)
    if not has_winner_loser_columns(table):
        table.rename_column(
            next((name for name in ("winner", "winner_id") if name in table), "result"), "winner"
        )
        return parse_winner_column(table, "winner")
    # In a winner/loser table, another column may mark the row as a draw.
    return combine_columns(
        lambda is_draw_flag, is_draw_result, *item_cells_present: (
            Outcome(DRAW if is_draw_flag or is_draw_result else LEFT) if any(item_cells_present) else None
        ),
        cells.parse_boolean_column(table, "draw", default=False),
        table.get_column("result").map(
            lambda cell: _WINNERS_BY_KEYWORD.get(compute_header_key(cell)) == DRAW
        ),
        *(table.get_column(name).map(bool).compact() for name in ITEM_COLUMNS),
    )


def _parse_left_won(cell: str) -> Outcome | None:
    if cell in ("0.5", "0,5", "½") or _WINNERS_BY_KEYWORD.get(compute_header_key(cell)) == DRAW:
        return Outcome(DRAW)
    has_left_won = cells.parse_boolean(cell)
    return None if has_left_won is None else Outcome(LEFT if has_left_won else RIGHT)


def _record_row_errors(
    table: Table, results: Column[Outcome | _RowError | None], column: str = ""
) -> Column[Outcome | None]:
    errors = results.map(lambda result: result if isinstance(result, _RowError) else _RowError("", ""))
    for name in {error.column for error in errors.values} - {""}:
        invalid_mask = errors.map(lambda error: error.column).map_to_array(name.__eq__)
        table.add_errors(invalid_mask, column or name, lambda index: errors[index].message)
    return results.map(lambda result: None if isinstance(result, _RowError) else result).compact()


def _merge_score_cell(
    allows_equal_scores: bool, declared_outcome: Outcome | None, score: Outcome | None
) -> Outcome | _RowError | None:
    """Return the outcome that combines the winner in `declared_outcome` with `score`. If `score` implies the
    other winner, swap its sides, because the winner's score is often written first.
    """
    if score is None or (declared_outcome is None and score.left_score is None):
        return declared_outcome or score
    if declared_outcome and declared_outcome.winner != score.winner:
        score = score.swap_sides()
    return _merge_scores(allows_equal_scores, declared_outcome, score.left_score, score.right_score)


def _merge_scores(
    allows_equal_scores: bool, declared_outcome: Outcome | None, left: float | None, right: float | None
) -> Outcome | _RowError | None:
    if left is None and right is None:
        return declared_outcome
    if left is None or right is None:
        return _RowError("a_score" if left is None else "b_score", "only one of the two scores is given.")
    winner = _determine_winner(left, right)
    if (
        declared_outcome
        and declared_outcome.winner != winner
        and not (allows_equal_scores and winner == DRAW)
    ):
        hint = _EQUAL_SCORES_HINT * (winner == DRAW)
        return _RowError("a_score", f"the score, {left:g}-{right:g}, does not agree with the winner.{hint}")
    if left == right == 0.5:
        return Outcome(DRAW)
    if left % 1 or right % 1:
        return _RowError("a_score" if left % 1 else "b_score", "a score must be a whole number.")
    return Outcome(winner, int(left), int(right))


def _determine_winner(left: float, right: float) -> str:
    return LEFT if left > right else RIGHT if left < right else DRAW


def parse_tie_reasons(table: Table, outcomes: Column[Outcome]) -> Column[str]:
    """Return each row's `Match.tie_reason`: both bad, can't judge, or an empty string."""

    def get_tie_reason(outcome: Outcome, keyword: str, both_bad: bool) -> str:
        if outcome.winner == DRAW and both_bad:
            return Match.TieReason.BOTH_BAD.value
        return "" if outcome.winner in OTHER_SIDE else keyword

    keywords = (
        table.get_column("winner").map(lambda cell: _TIE_REASONS.get(compute_header_key(cell), "")).compact()
    )
    return combine_columns(
        get_tie_reason, outcomes, keywords, cells.parse_boolean_column(table, "both_bad", default=False)
    ).compact()


def parse_winner_column(table: Table, column: str) -> Column[Outcome | None]:
    """Return each row's outcome from `column`, which names the winning side. A cell is read as an item name
    in preference to a keyword, unless every cell is “left”, “right” or “tie”.
    """
    winner_cells = table.get_column(column)
    keyword_outcomes = {cell: _parse_result_cell(cell, table) for cell in winner_cells.values}
    if keyword_outcomes.keys() <= {LEFT, RIGHT, DRAW, ""}:
        return winner_cells.map(keyword_outcomes.__getitem__)

    unknown_keywords = {
        cells.normalize_keyword(cell) for cell, outcome in keyword_outcomes.items() if cell and not outcome
    }
    names = {
        compute_name_key(name) for side in ITEM_COLUMNS for name in table.get_column(side).values if name
    }
    result_code_mappings = (
        [_HOME_RESULT_CODES, *_RESULT_CODES] if "home" in table.layout.roles else [*_RESULT_CODES]
    )
    if compute_header_key(table.labels[column]) == "preference":  # from 1 (first item) to 2 (second item)
        preferences = filter(_PREFERENCE_PATTERN.fullmatch, unknown_keywords)
        result_code_mappings.append(
            {cell: _determine_winner(1.5, float(cell.replace(",", "."))) for cell in preferences}
        )
    winners_by_code = next(
        (
            winners_by_code
            for winners_by_code in result_code_mappings
            if unknown_keywords <= winners_by_code.keys()
        ),
        {},
    )
    if winners_by_code and names.isdisjoint(map(compute_name_key, keyword_outcomes)):
        return table.parse_column(
            column,
            lambda cell: keyword_outcomes[cell] or Outcome(winners_by_code[cells.normalize_keyword(cell)]),
            None,
        )

    get_name_key = cache(compute_name_key)
    left, right = Outcome(LEFT), Outcome(RIGHT)

    def parse_winner(cell: str, a: str, b: str, a_id: str, b_id: str) -> Outcome | _RowError | None:
        is_left, is_right = cell == a_id, cell == b_id
        if not is_left and not is_right:
            is_left, is_right = get_name_key(cell) == get_name_key(a), get_name_key(cell) == get_name_key(b)
        if cell and is_left and is_right and a_id != b_id:
            return _RowError(column, f"both items are called {quote_text(cell)}. Write left or right.")
        if cell and (is_left or is_right):
            return left if is_left else right
        if keyword_outcomes[cell] or cell.casefold() in cells.MISSING_VALUES:
            return keyword_outcomes[cell]
        message = (
            _get_score_error(cell)
            or f"should be {quote_text(a or a_id)}, {quote_text(b or b_id)}, left, right or tie."
        )
        if cell == "0" and column == "winner":
            hint = table.options.format_mapping_hint(f"--column left_won={shlex.quote(table.labels[column])}")
            message += f" If 1 is a win for the first and 0 a loss, the column is left_won. {hint}"
        return _RowError(column, f"{quote_text(cell)} {message}")

    return _record_row_errors(
        table, combine_columns(parse_winner, winner_cells, *map(table.get_column, ITEM_COLUMNS))
    )


def _get_score_error(cell: str) -> str:
    if _SCORE_CONVERTED_TO_DATE.fullmatch(cell):
        return "may be a score that a spreadsheet took for a date. Give each side's score its own column."
    if _SCORE_PATTERN.match(cell):
        return "should be just the score, such as 2-1. A shoot-out's winner goes in shootout_winner."
    return ""


def _parse_result_cell(cell: str, table: Table) -> Outcome | None:
    """Return the outcome that `cell` states, or None. The cell may be a keyword, a score, or the header of
    the winner's column, such as `white` for `white_id`.
    """
    key = compute_header_key(cell)
    headers = {
        compute_header_key(table.labels[name]).removesuffix(suffix): LEFT if name[0] == "a" else RIGHT
        for name in ITEM_COLUMNS
        for suffix in ("", "id", "name")
        if name in table
    }
    if winner := _WINNERS_BY_KEYWORD.get(key) or (len(key) > 1 and headers.get(key)):
        return Outcome(winner)
    return Outcome(DRAW) if cell in _CHESS_DRAWS else _parse_score(cell, table)


def _parse_score(cell: str, table: Table) -> Outcome | None:
    """Return the outcome for a score such as 2-1, or None if `cell` is not a score. The numbers follow the
    order of the table's name columns. With several sets, the score is the number of sets won.
    """
    text = _EXTRA_TIME_PATTERN.sub("", cell[:200])
    text_without_brackets = _BRACKETED_SCORE.sub("", text)
    if _SCORE_PATTERN.sub("", text_without_brackets).strip(" ,;/[]") or not (
        set_scores := [tuple(map(int, s)) for s in _SCORE_PATTERN.findall(text_without_brackets)]
    ):
        return None
    left, right = (
        set_scores[0]
        if len(set_scores) == 1
        else (sum(a > b for a, b in set_scores), sum(a < b for a, b in set_scores))
    )
    if left == right and len(set_scores) == 1 and text_without_brackets != text:
        return None  # the bracketed score may be a shoot-out
    outcome = Outcome(_determine_winner(left, right), left, right)
    return outcome.swap_sides() if _is_b_column_first(table) else outcome


def _is_b_column_first(table: Table) -> bool:
    roles = table.layout.roles
    a, b = (roles.get(side, roles.get(other, 0)) for side, other in (("left", "home"), ("right", "away")))
    # In chess, 1-0 is a win for White wherever its column stands.
    return b < a and not compute_header_key(table.labels.get("a", "")).startswith("white")
