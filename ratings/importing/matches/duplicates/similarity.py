"""Detection of overlaps: sets of imported rows that agree with existing matches more often than by chance.

Rows are compared with one origin at a time: the matches of one earlier import, or all manually entered and
voted matches.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ratings.importing.matches.duplicates import overlap_probability
from ratings.importing.matches.duplicates.log_comparison import (
    LONG_RUN_LENGTH,
    SHORT_RUN_LENGTH,
    LogComparison,
    MatchOrigin,
)
from ratings.importing.matches.duplicates.match_log import hash_columns
from ratings.importing.matches.duplicates.row_matching import NO_PAIRS, Matching, match_rows
from ratings.importing.matches.timestamps import MINUTE, SECOND
from ratings.tables.column import Array

# An overlap is certain if its probability of coincidence is below one of these thresholds. Stricter ones
# apply without timestamps or an equal file name, because the estimate is too low for items that often play
# each other.
EVEN_PROBABILITY, HIGH_PROBABILITY, LOW_PROBABILITY, NEGLIGIBLE_PROBABILITY = 0.5, 0.2, 1e-3, 1e-9
ALIGNED_RUN_PROBABILITY = 1e-4  # a run of equal results less probable than this prompts the user


class Overlap(NamedTuple):
    """Rows of an imported file, each paired with the existing match from `origin` that the row probably
    duplicates.
    """

    origin: MatchOrigin
    pairs: Matching
    missing_matches: Array = NO_PAIRS.matches  # the origin's matches that the file would be expected to have
    is_certain: bool = False


class _ComparisonKeys(NamedTuple):
    """A hash for each unpaired row and match, equal where the compared values are equal."""

    rows: Array
    matches: Array


def find_duplicates(comparison: LogComparison, origin: MatchOrigin) -> Iterator[Overlap]:
    """Yield an Overlap for each group of rows that equal matches of `origin` in every field that both have.
    Rows and matches with timestamps are compared first. The remaining rows are compared without timestamps.
    """
    for timed in (False,) if origin.has_duplicates else (True, False):
        if candidates := comparison.get_unpaired(origin, timed=timed):
            pairs = match_rows(
                comparison.file_log,
                comparison.board_log,
                candidates,
                ignored_criteria=() if timed else ["time"],
            )
            if len(pairs.rows) and (
                overlap := (_evaluate_timed_overlap if timed else _evaluate_result_overlap)(
                    comparison, origin, candidates, pairs
                )
            ):
                yield overlap


def find_altered_duplicates(comparison: LogComparison, origin: MatchOrigin) -> Iterator[Overlap]:
    """Yield the overlaps that suggest a copy of `origin` with renamed voters or shifted times. These overlaps
    are never certain.
    """
    if overlap := _find_aligned_overlap(comparison, origin):
        yield overlap
    for timed in (True, False):
        if overlap := _find_renamed_voter_overlap(comparison, origin, timed=timed):
            yield overlap
    for ignored_criteria in (["time"], ["time", "voters"]):
        if overlap := _find_time_shifted_overlap(comparison, origin, ignored_criteria):
            yield overlap


def _evaluate_timed_overlap(
    comparison: LogComparison, origin: MatchOrigin, candidates: Matching, pairs: Matching
) -> Overlap:
    """Return an Overlap for `pairs` of rows and matches with equal timestamps and results. Such pairs are
    never dismissed as coincidence, so this function decides only `is_certain` and `missing_matches`.
    """
    if origin.has_same_rows:
        return Overlap(origin, pairs, is_certain=True)
    remaining_candidates = candidates.exclude_pairs(pairs)
    remaining_candidates = remaining_candidates._replace(
        matches=remaining_candidates.matches[comparison.board_log.is_effective[remaining_candidates.matches]]
    )
    edited_pairs = match_rows(
        comparison.file_log, comparison.board_log, remaining_candidates, ignored_criteria=["result"]
    )
    time_unit = _get_time_unit(comparison, pairs)
    missing_matches = _filter_to_file_time_range(
        comparison, remaining_candidates.exclude_pairs(edited_pairs).matches, time_unit
    )
    are_all_rows_paired = len(pairs.rows) == len(candidates.rows)
    if len(missing_matches) and not are_all_rows_paired:
        return Overlap(origin, pairs, missing_matches)
    if len(edited_pairs.rows):  # edited rows are confirmed separately, but many suggest an unrelated log
        is_certain = (
            len(edited_pairs.rows) <= max(1, len(pairs.rows) // 10) or comparison.options.changed == "correct"
        )
        return Overlap(origin, pairs, missing_matches, is_certain)

    probability_threshold = HIGH_PROBABILITY if are_all_rows_paired else LOW_PROBABILITY
    if origin.record and origin.has_same_file_name:
        covers_entire_import = len(pairs.rows) == origin.record.match_count
        probability_threshold = max(
            probability_threshold,
            EVEN_PROBABILITY if covers_entire_import else HIGH_PROBABILITY / 4 if len(pairs.rows) > 1 else 0,
        )
    keys = _compute_keys(comparison, candidates, pairs)
    is_certain = (
        comparison.has_duplicates
        or _is_continuation(comparison, origin, keys)
        or _estimate_collision_probability(comparison, candidates, pairs, keys) < probability_threshold
    )
    return Overlap(origin, pairs, missing_matches, is_certain)


def _evaluate_result_overlap(
    comparison: LogComparison, origin: MatchOrigin, candidates: Matching, pairs: Matching
) -> Overlap | None:
    """Return an Overlap for `pairs` of rows and matches that were paired without comparing timestamps, or
    None if the agreement could be coincidental.
    """
    missing_matches, keys, shared_row_count = (
        _find_missing_matches(comparison, candidates, pairs),
        _compute_keys(comparison, candidates, pairs),
        len(pairs.rows),
    )
    if origin.has_same_rows or _is_continuation(comparison, origin, keys):
        return Overlap(origin, pairs, missing_matches, is_certain=True)
    coincidence_probability = (
        _estimate_containment_probability(keys)
        if not len(missing_matches) or shared_row_count == len(candidates.rows)
        else 1
    )
    if coincidence_probability < (
        LOW_PROBABILITY if origin.has_same_file_name and not len(missing_matches) else NEGLIGIBLE_PROBABILITY
    ):
        return Overlap(origin, pairs, missing_matches, is_certain=True)
    # A sorted, longer copy is indistinguishable from a log that contains the other by chance.
    if (
        len(missing_matches) <= min(2, shared_row_count // 2)
        or coincidence_probability < LOW_PROBABILITY
        or overlap_probability.is_overlap_significant(*keys)
    ):
        return Overlap(origin, pairs, missing_matches)
    return None


def _find_aligned_overlap(comparison: LogComparison, origin: MatchOrigin) -> Overlap | None:
    """Return an Overlap for the unpaired rows in a run of consecutive results that occurs in both the file
    and `origin`, or None. The file's rows are tried in file order and then in chronological order.
    """
    if not (comparison.is_row_unpaired.any() and comparison.is_match_unpaired[origin.matches].any()):
        return None
    origin_result_keys = comparison.board_log.compute_keys(["result"], origin.matches)
    for order in (np.arange(len(comparison.rows)), np.argsort(comparison.file_log.times, kind="stable")):
        rows, matches = overlap_probability.find_aligned_run(
            comparison.file_log.compute_keys(["result"], order),
            origin_result_keys,
            max_probability=ALIGNED_RUN_PROBABILITY,
        )
        run = Matching(order[rows], origin.matches[matches])
        if (
            is_unpaired := comparison.is_row_unpaired[run.rows] & comparison.is_match_unpaired[run.matches]
        ).any():
            return Overlap(origin, run.select_pairs(is_unpaired))
    return None


def _find_renamed_voter_overlap(
    comparison: LogComparison, origin: MatchOrigin, *, timed: bool
) -> Overlap | None:
    """Return an Overlap of rows that equal matches of `origin` apart from voter names and row order, or None.
    Different voters often cast equal votes, so unless the rows have times of day, nearly all rows must agree.
    """
    candidates = comparison.get_unpaired(origin, timed=timed)
    if not (
        candidates
        and comparison.file_log.voters[candidates.rows].any()
        and comparison.board_log.voters[candidates.matches].any()
    ):
        return None
    pairs = match_rows(
        comparison.file_log,
        comparison.board_log,
        candidates,
        ignored_criteria=["voters"] if timed else ["voters", "time"],
    )
    if not (shared_row_count := comparison.board_log.is_effective[pairs.matches].sum()):
        return None
    missing_matches, time_facets = (
        _find_missing_matches(comparison, candidates, pairs),
        [_get_time_unit(comparison, pairs)] if timed else [],
    )
    missing_matches = (
        _filter_to_file_time_range(comparison, missing_matches, *time_facets) if timed else missing_matches
    )
    keys, has_time_of_day = (
        _compute_keys(comparison, candidates, pairs, ["scores"], time_facets),
        time_facets == ["minute"],
    )
    covers_origin = len(missing_matches) <= shared_row_count // 10 and (
        has_time_of_day or shared_row_count >= SHORT_RUN_LENGTH
    )
    covers_file = (
        len(pairs.rows) == len(candidates.rows) and _estimate_containment_probability(keys) < LOW_PROBABILITY
    )
    if (
        covers_origin
        or covers_file
        or (has_time_of_day and overlap_probability.is_overlap_significant(*keys))
    ):
        return Overlap(origin, pairs, missing_matches)
    return None


def _find_time_shifted_overlap(
    comparison: LogComparison, origin: MatchOrigin, ignored_criteria: list[str]
) -> Overlap | None:
    """Return an overlap if the file repeats all unpaired results of `origin` at other times, as when it is
    read in another time zone, or else None.
    """
    candidates = comparison.get_unpaired(origin, timed=True)
    if not (candidates and len(candidates.rows) >= len(candidates.matches) >= LONG_RUN_LENGTH):
        return None
    pairs = match_rows(comparison.file_log, comparison.board_log, candidates, ignored_criteria)
    if len(pairs.rows) == len(candidates.matches):
        keys = _compute_keys(
            comparison,
            candidates,
            pairs,
            [name for name in ("voters", "scores") if name not in ignored_criteria],
        )
        if (
            _is_continuation(comparison, origin, keys)
            or _estimate_containment_probability(keys) < NEGLIGIBLE_PROBABILITY
        ):
            return Overlap(origin, pairs)
    return None


def _get_time_unit(comparison: LogComparison, pairs: Matching) -> str:
    """Return “days” if any row or match in `pairs` has only a date, or else “minute”."""
    has_date_only = (
        comparison.file_log.date_only[pairs.rows].any() or comparison.board_log.date_only[pairs.matches].any()
    )
    return "days" if has_date_only else "minute"


def _find_missing_matches(comparison: LogComparison, candidates: Matching, pairs: Matching) -> Array:
    unpaired_matches = candidates.exclude_pairs(pairs).matches
    return unpaired_matches[comparison.board_log.is_effective[unpaired_matches]]


def _filter_to_file_time_range(comparison: LogComparison, matches: Array, time_unit: str) -> Array:
    """Return the `matches` played within the time range of the file's rows, at precision `time_unit`."""
    file_times, match_times = (
        comparison.file_log.get_facet(time_unit, comparison.is_row_dated),
        comparison.board_log.get_facet(time_unit, matches),
    )
    return np.compress((file_times.min() <= match_times) & (match_times <= file_times.max()), matches)


def _compute_keys(
    comparison: LogComparison,
    candidates: Matching,
    pairs: Matching,
    optional_facets: Sequence[str] = ("voters", "scores"),
    required_facets: Sequence[str] = (),
) -> _ComparisonKeys:
    """Return a hash for each row and match in `candidates`. The hash covers the result, the properties in
    `required_facets`, and the properties in `optional_facets` that both the file and the board have. Each
    match in `pairs` gets the hash of its paired row.
    """
    sides = ((comparison.file_log, candidates.rows), (comparison.board_log, candidates.matches))
    facets = [
        name
        for name in optional_facets
        if not any(log.is_facet_missing(name, indexes).all() for log, indexes in sides)
    ]
    rows, matches = (
        log.compute_keys(["result", *facets, *required_facets], indexes) for log, indexes in sides
    )
    matches[np.searchsorted(candidates.matches, pairs.matches)] = rows[
        np.searchsorted(candidates.rows, pairs.rows)
    ]
    return _ComparisonKeys(rows, matches)


def _is_continuation(comparison: LogComparison, origin: MatchOrigin, keys: _ComparisonKeys) -> bool:
    """Return whether the file's rows and the matches of `origin`, as hashed in `keys`, are the same sequence
    apart from one inserted or appended block of rows.
    """
    prefix_length, suffix_length = overlap_probability.count_common_prefix_and_suffix(*keys)
    if prefix_length + suffix_length >= min(map(len, keys)) >= LONG_RUN_LENGTH:
        return True
    has_supporting_evidence = (
        prefix_length >= SHORT_RUN_LENGTH
        or prefix_length == len(keys.rows)
        or origin.has_same_file_name
        or comparison.has_duplicates
    )
    return prefix_length == len(keys.matches) and has_supporting_evidence


def _estimate_containment_probability(keys: _ComparisonKeys) -> float:
    """Return the probability that the longer of `keys.rows` and `keys.matches` contains every hash of the
    shorter array by chance.
    """
    shorter_keys, longer_keys = sorted(keys, key=len)
    occurrence_counts = overlap_probability.count_occurrences(
        shorter_keys, keys.rows
    ) + overlap_probability.count_occurrences(shorter_keys, keys.matches)
    return overlap_probability.compute_containment_probability(
        shorter_keys, occurrence_counts * (len(longer_keys) / (len(shorter_keys) + len(longer_keys)))
    )


def _estimate_collision_probability(
    comparison: LogComparison, candidates: Matching, pairs: Matching, keys: _ComparisonKeys
) -> float:
    """Return the probability that every row in `pairs` has an equal match by chance, estimated from the
    number of rows at the same time and the frequency of the row's result.
    """
    file_log, board_log, time_unit = (
        comparison.file_log,
        comparison.board_log,
        _get_time_unit(comparison, pairs),
    )
    sides = (
        file_log.left,
        file_log.right,
        board_log.left[candidates.matches],
        board_log.right[candidates.matches],
    )
    item_count = len(np.unique(np.concatenate([np.unique(side) for side in sides])))
    del sides
    time_buckets, paired_row_keys = (
        file_log.get_facet(time_unit, pairs.rows),
        keys.rows[np.searchsorted(candidates.rows, pairs.rows)],
    )
    expected_counts = overlap_probability.count_occurrences(paired_row_keys, keys.rows) - 1.0
    expected_counts += overlap_probability.count_occurrences(paired_row_keys, keys.matches)
    expected_counts /= len(keys.rows) + len(keys.matches) - 2 + item_count * (item_count - 1)
    expected_counts *= np.maximum(
        overlap_probability.count_occurrences(time_buckets, file_log.get_facet(time_unit, candidates.rows)),
        overlap_probability.count_occurrences(
            time_buckets, board_log.get_facet(time_unit, candidates.matches)
        ),
    )
    expected_counts[
        (file_log.times[pairs.rows] % MINUTE >= SECOND) & (board_log.times[pairs.matches] % MINUTE >= SECOND)
    ] /= 60
    return overlap_probability.compute_containment_probability(
        hash_columns([paired_row_keys, time_buckets]), expected_counts
    )
