"""Corrections that a file makes to the results or details of existing matches."""

from typing import Any

import numpy as np

from ratings.importing.matches.duplicates.log_comparison import SHORT_RUN_LENGTH, LogComparison
from ratings.importing.matches.duplicates.row_matching import NO_PAIRS, Matching, match_rows, to_indexes
from ratings.importing.matches.outcomes import DRAW, OTHER_SIDE, SKIP
from ratings.importing.matches.rows import MatchDetails
from ratings.ledger.bulk.pending_updates import FieldChanges
from ratings.maths.elo.competitions import DEFAULT_WEIGHT
from ratings.models import Board
from ratings.names import compute_name_key
from ratings.plurals import format_count
from ratings.tables.column import Column, combine_columns, iter_scalars
from ratings.tables.options import OptionRequiredError


def find_edited_results(comparison: LogComparison, notes: list[str]) -> Matching:
    """Return the rows that correct an imported match's result, paired with those matches. Raise
    OptionRequiredError if the file seems to be an edited copy of an earlier import and the `changed` option
    is not set.
    """
    file_log, board_log, options, duplicate_pairs = (
        comparison.file_log,
        comparison.board_log,
        comparison.options,
        comparison.duplicate_pairs,
    )
    is_imported = board_log.is_effective & (board_log.digests != 0)
    candidates = Matching(
        to_indexes(comparison.is_row_unpaired & comparison.is_row_dated),
        to_indexes(comparison.is_match_unpaired & is_imported & ~board_log.undated),
    )
    edited_pairs = match_rows(file_log, board_log, candidates, ignored_criteria=["result"])
    # Rows that give the home ground to the other side are edits too.
    is_home_swapped = is_imported[duplicate_pairs.matches] & (
        file_log.left[duplicate_pairs.rows] != board_log.left[duplicate_pairs.matches]
    )
    is_home_swapped &= file_log.digests[duplicate_pairs.rows] != board_log.digests[duplicate_pairs.matches]
    is_home_swapped &= ~file_log.details.map_to_array(lambda details: details.neutral)[duplicate_pairs.rows]
    is_home_swapped &= ~board_log.details.map_to_array(lambda details: details.neutral)[
        duplicate_pairs.matches
    ]
    if is_home_swapped.any() and options.repeats != "add":
        comparison.duplicate_pairs, edited_pairs = (
            duplicate_pairs.select_pairs(~is_home_swapped),
            edited_pairs.merge_pairs(duplicate_pairs.select_pairs(is_home_swapped)),
        )
    if options.changed == "correct":
        return edited_pairs
    if len(edited_pairs.rows) and not options.changed and options.repeats != "add":
        message = (
            "A match of the same items and time, with another result, was imported before: "
            f"{comparison.format_pairs(edited_pairs)}."
        )
        for origin in comparison.origins:
            # Most rows count as edited when a file is re-imported with winner and loser swapped.
            threshold = max(SHORT_RUN_LENGTH, 0.75 * len(origin.matches))
            if np.isin(origin.matches, edited_pairs.matches).sum() >= (
                1 if origin.has_duplicates else threshold
            ):
                raise OptionRequiredError(
                    f"{message}\nIs this a correction, or a new match? "
                    f"{options.format_option_hint('changed')}"
                )
        notes.append(f"{message} Both count. If one is wrong, void it in the admin.")
    return NO_PAIRS


def build_corrections(
    board: Board, comparison: LogComparison, edited_pairs: Matching, notes: list[str]
) -> FieldChanges:
    """Return the field changes to apply to existing matches, keyed by match id. Competitions are given by
    name, not by id. Unless the `changed` import option is `correct`, differences in metadata such as the
    weight are only reported in `notes`.
    """
    file_log, board_log, pairs = (
        comparison.file_log,
        comparison.board_log,
        comparison.duplicate_pairs.merge_pairs(edited_pairs),
    )
    changes: FieldChanges = {}
    details = _find_edited_details(board, comparison, pairs)
    differing_indexes = to_indexes(details.map_to_array(bool) & board_log.is_effective[pairs.matches])
    if comparison.options.changed == "correct":
        changes = {
            int(board_log.ids[pairs.matches[index]]): dict(details[index])
            for index in iter_scalars(differing_indexes)
        }
    elif len(differing_indexes):
        field_names = " or ".join(
            sorted({name for edit in details.take(differing_indexes).values for name in edit})
        )
        notes.append(
            f"Kept the board's {field_names} where "
            f"{format_count(len(differing_indexes), 'row has', 'rows have')} another: "
            f"{comparison.format_pairs(pairs.select_pairs(differing_indexes))}. "
            "Should the file correct them? "
            f"{comparison.options.format_option_hint('changed', only_choice='correct')}"
        )
    for row, match in zip(*map(iter_scalars, edited_pairs), strict=True):
        outcome = file_log.outcomes[row]
        shootout = board_log.details[match].shootout if outcome.winner == DRAW else ""
        existing_shootout = (
            shootout if file_log.left[row] == board_log.left[match] else OTHER_SIDE.get(shootout, "")
        )
        changes.setdefault(int(board_log.ids[match]), {}).update(
            left_id=int(file_log.left[row]),
            right_id=int(file_log.right[row]),
            outcome=DRAW if outcome.winner == SKIP else outcome.winner,
            skipped=outcome.winner == SKIP,
            tie_reason=file_log.details[row].tie_reason,
            left_score=outcome.left_score,
            right_score=outcome.right_score,
            shootout=file_log.details[row].shootout or existing_shootout,
            row_digest=int(file_log.digests[row]),
        )
    return changes


def _find_edited_details(board: Board, comparison: LogComparison, pairs: Matching) -> Column[dict[str, Any]]:
    """Return, for each (row, match) pair in `pairs`, a dictionary of the row's values that differ from the
    stored match: competition, weight, neutral and knockout flags, and shoot-out winner.
    """
    weights = {
        compute_name_key(name): weight for name, weight in board.competitions.values_list("name", "weight")
    }
    flag_names = [name for name in ("neutral", "knockout") if name in comparison.rows.table]

    def find_differences(
        row_details: MatchDetails, match_details: MatchDetails, has_same_sides: bool
    ) -> dict[str, Any]:
        differences = {
            name: getattr(row_details, name)
            for name in flag_names
            if getattr(row_details, name) != getattr(match_details, name)
        }
        if row_details.competition and compute_name_key(row_details.competition) != compute_name_key(
            match_details.competition
        ):
            differences["competition"] = row_details.competition
        # Our match export contains the applied weight.
        applied_weight = (
            weights.get(compute_name_key(match_details.competition), DEFAULT_WEIGHT[board.rule])
            if match_details.weight is None
            else match_details.weight
        )
        if row_details.weight not in (None, applied_weight):
            differences["weight"] = row_details.weight
        if (
            shootout := row_details.shootout if has_same_sides else OTHER_SIDE.get(row_details.shootout)
        ) and shootout != match_details.shootout:
            differences["shootout"] = shootout
        return differences

    file_log, board_log = comparison.file_log, comparison.board_log
    same_sides_column = Column(
        [False, True], (file_log.left[pairs.rows] == board_log.left[pairs.matches]).astype(np.int32)
    )
    return combine_columns(
        find_differences,
        file_log.details.take(pairs.rows),
        board_log.details.take(pairs.matches),
        same_sides_column,
    )
