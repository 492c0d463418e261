"""Detection of mirrored rows: a table with an opponent column often lists each match once per side."""

import numpy as np

from ratings.importing.matches.outcomes import Outcome
from ratings.names import compute_header_key
from ratings.plurals import format_count
from ratings.tables.column import Array, Column, iter_scalars
from ratings.tables.options import OptionRequiredError
from ratings.tables.table import Table


def find_mirrored_rows(
    table: Table, left: Array, right: Array, outcomes: Column[Outcome], times: Array
) -> Array:
    """Return a mask of the rows that repeat an earlier row with the sides swapped. Raise OptionRequiredError
    if there are any and the `repeats` option is not set.
    """
    is_mirrored = np.zeros(len(left), bool)
    if not compute_header_key(table.labels.get("b", "")).startswith("opp") or table.options.repeats == "add":
        return is_mirrored
    unpaired_rows_by_key: dict[tuple[int, int, Outcome, int], list[int]] = {}
    example_text = ""
    for row, (left_item, right_item, outcome, time) in enumerate(
        zip(iter_scalars(left), iter_scalars(right), outcomes, iter_scalars(times), strict=True)
    ):
        if mirror_rows := unpaired_rows_by_key.get((right_item, left_item, outcome.swap_sides(), time)):
            is_mirrored[row], original_row = True, mirror_rows.pop()
            example_text = (
                example_text
                or f"{table.format_row_label(row)} is {table.format_row_label(original_row).lower()}"
            )
        else:
            unpaired_rows_by_key.setdefault((left_item, right_item, outcome, time), []).append(row)
    if example_text and not table.options.repeats:
        raise OptionRequiredError(
            f"{format_count(int(is_mirrored.sum()), 'match seems', 'matches seem')} to be in the file twice. "
            f"{example_text}, from the opponent's side.\n"
            f"Are they the same matches, or new ones? {table.options.format_option_hint('repeats')}"
        )
    return is_mirrored
