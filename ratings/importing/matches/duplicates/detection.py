"""Detection of the rows in an imported file that duplicate a board's matches.

Rows are compared with each origin: the matches of one earlier import, or all matches that were entered
manually or voted. An overlap is a set of rows that agree with an origin's matches more often than chance
explains. The rows of a certain overlap are skipped. For an uncertain overlap, the user must set an import
option.
"""

from collections.abc import Iterator

from ratings.importing.matches.duplicates.log_comparison import (
    LONG_RUN_LENGTH,
    LogComparison,
    MatchOrigin,
    compute_fingerprint,
)
from ratings.importing.matches.duplicates.similarity import Overlap, find_altered_duplicates, find_duplicates
from ratings.models import Import
from ratings.plurals import format_count
from ratings.tables.options import OptionRequiredError


def match_duplicate_rows(comparison: LogComparison) -> list[str]:
    """Add the rows that duplicate existing matches to `comparison.duplicate_pairs`, and return notes for the
    user. Raise OptionRequiredError if an overlap is uncertain and no import option resolves it.
    """
    notes = []
    for overlap in _iter_uncertain_overlaps(comparison, _match_certain_overlaps(comparison)):
        if _is_confirmed_duplicate(comparison, overlap):
            comparison.add_pairs(overlap.origin, overlap.pairs)
            if overlap.origin.record and len(overlap.missing_matches):
                notes.append(
                    f"This file lacks {format_count(len(overlap.missing_matches), 'match')} {overlap.origin} "
                    f"(no. {comparison.format_match_ids(overlap.missing_matches)}), which still count. "
                    "Void any that were corrected or removed."
                )
    return notes


def _match_certain_overlaps(comparison: LogComparison) -> list[Overlap]:
    """Record the rows that certainly duplicate existing matches in `comparison`, and return the overlaps
    (groups of possibly duplicate rows) that remain uncertain. Certain duplicates are paired first, so that a
    coincidentally equal match cannot claim a row that belongs to another import.
    """
    while True:
        previous_duplicate_count, uncertain_overlaps = len(comparison.duplicate_pairs.rows), []
        for origin in comparison.origins:
            for overlap in find_duplicates(comparison, origin):
                if overlap.is_certain:
                    comparison.add_pairs(origin, overlap.pairs)
                else:
                    uncertain_overlaps.append(overlap)
        # Repeat until no duplicate is added, because new duplicates can make other overlaps certain.
        if len(comparison.duplicate_pairs.rows) == previous_duplicate_count:
            return uncertain_overlaps


def _iter_uncertain_overlaps(comparison: LogComparison, initial_overlaps: list[Overlap]) -> Iterator[Overlap]:
    """Yield the overlaps (groups of possibly duplicate rows) that need confirmation, most probable first.
    Each overlap is recomputed from the rows still unpaired after the caller has handled the previous
    overlaps.
    """
    incremental_origins = {
        overlap.origin
        for overlap in initial_overlaps
        if _is_small_incremental_import(comparison, overlap.origin)
    }
    initial_overlaps.sort(
        key=lambda overlap: (overlap.origin in incremental_origins, -len(overlap.pairs.rows))
    )
    for origin in dict.fromkeys(overlap.origin for overlap in initial_overlaps):
        if (
            origin not in incremental_origins
            or comparison.has_duplicates
            or comparison.options.undated == "version"
        ):
            yield from find_duplicates(comparison, origin)
    for origin in comparison.origins:
        yield from find_altered_duplicates(comparison, origin)


def _is_small_incremental_import(comparison: LogComparison, origin: MatchOrigin) -> bool:
    """Return whether `origin` is an import of undated matches that added only a few rows of its file, because
    the other rows were already on the board. Agreement with so few matches is weak evidence of duplication.
    """
    record = origin.record
    if not (record and origin.undated and len(origin.matches) < LONG_RUN_LENGTH):
        return False
    undone_imports = record.board.imports.filter(state__in=[Import.State.UNDOING, Import.State.UNDONE])
    return (
        record.fingerprint != compute_fingerprint(comparison.board_log.digests[origin.matches])
        and not undone_imports.exists()
    )


def _is_confirmed_duplicate(comparison: LogComparison, overlap: Overlap) -> bool:
    """Return whether the rows in `overlap` should be skipped as duplicates, according to the import options
    or to an earlier import of an identical file. Raise OptionRequiredError if the user must decide.
    """
    options, rows = comparison.options, overlap.pairs.rows
    are_rows_undated, is_first_overlap = (
        not comparison.is_row_dated[rows].any(),
        not comparison.has_duplicates,
    )
    if options.undated == "version" and (is_first_overlap or (are_rows_undated and not options.repeats)):
        return True
    if options.repeats:
        return options.repeats == "skip"
    if any(
        origin.has_same_rows for origin in comparison.origins
    ):  # the user decided at the file's first import
        return True
    missing_matches_note = (
        f" But this file lacks {format_count(len(overlap.missing_matches), 'match')} of those."
    )
    raise OptionRequiredError(
        f"{format_count(len(rows), 'row')} of this file's {len(comparison.rows):,} may be "
        f"{'a match' if len(rows) == 1 else 'matches'} {overlap.origin} already: "
        f"{comparison.format_pairs(overlap.pairs)}."
        f"{missing_matches_note * bool(len(overlap.missing_matches) and overlap.origin.record)}\n"
        "Are they the same matches, or new ones? "
        + options.format_option_hint(
            "undated"
            if are_rows_undated and is_first_overlap and options.entry_point == "command"
            else "repeats"
        )
    )
