"""One-to-one pairing of a file's rows with the board's matches that have equal values."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ratings.importing.matches.duplicates.match_log import ComparedLog
from ratings.tables.column import Array


class Matching(NamedTuple):
    """Indexes of a file's rows and of a board's matches: either two independent sets of candidates, or pairs
    in which row `rows[i]` corresponds to match `matches[i]`.
    """

    rows: Array
    matches: Array

    def merge_pairs(self, other_pairs: Matching) -> Matching:
        return Matching(np.append(self.rows, other_pairs.rows), np.append(self.matches, other_pairs.matches))

    def exclude_pairs(self, pairs: Matching) -> Matching:
        return Matching(
            self.rows[~np.isin(self.rows, pairs.rows)], self.matches[~np.isin(self.matches, pairs.matches)]
        )

    def select_pairs(self, mask: Array) -> Matching:
        return Matching(self.rows[mask], self.matches[mask])


def to_indexes(mask: Array) -> Array:
    """Return the indexes of the true elements of `mask` as int32, which needs half the memory of int64."""
    return np.flatnonzero(mask).astype(np.int32)


NO_PAIRS = Matching(np.zeros(0, np.int32), np.zeros(0, np.int32))


class _MatchRule(NamedTuple):
    """A condition under which a file row and a board match agree: both have the same value for the property
    named by `facet`, the row lacks the property `missing_row_facet`, and the match lacks the property
    `missing_match_facet`. An empty field imposes no condition.
    """

    facet: str = ""
    missing_row_facet: str = ""
    missing_match_facet: str = ""


_MATCH_RULES: Mapping[str, Sequence[_MatchRule]] = {
    "time": [
        _MatchRule("second"),
        *(
            rule
            for unit in ("minute", "days")
            for rule in (_MatchRule(unit, unit), _MatchRule(unit, "", unit))
        ),
    ],
    **{
        name: [_MatchRule(name), _MatchRule("", name), _MatchRule("", "", name)]
        for name in ("voters", "scores", "prompts")
    },
}


def match_rows(
    file_log: ComparedLog,
    board_log: ComparedLog,
    candidates: Matching,
    ignored_criteria: Collection[str] = (),
) -> Matching:
    """Return one-to-one pairs of the file rows and board matches in `candidates`, preferring the most exact
    agreement.

    A row and its match must agree in every field that both have, with times compared at the coarser
    precision. `ignored_criteria` may contain “time”, “voters” and “result”.
    """
    row_by_match = np.full(len(board_log.left), -1, np.int32)
    is_row_paired = np.zeros(len(file_log.left), bool)
    requires_same_result = "result" not in ignored_criteria

    def filter_unpaired(subset: Matching) -> Matching:
        return Matching(
            subset.rows[~is_row_paired[subset.rows]], subset.matches[row_by_match[subset.matches] < 0]
        )

    def match_by_facets(subset: Matching, facets: Sequence[str]) -> None:
        rows, matches = filter_unpaired(subset)
        if len(rows) and len(matches):
            equal_pairs = _match_equal_keys(
                file_log.compute_keys(facets, rows), board_log.compute_keys(facets, matches)
            )
            is_row_paired[rows[equal_pairs.rows]], row_by_match[matches[equal_pairs.matches]] = (
                True,
                rows[equal_pairs.rows],
            )

    def match_by_criteria(criteria: Sequence[str], subset: Matching, facets: Sequence[str]) -> None:
        if not criteria:
            match_by_facets(subset, facets)
            return
        for rule in _MATCH_RULES[criteria[0]]:
            rows, matches = filter_unpaired(subset)
            if len(rows) and len(matches):
                eligible_subset = Matching(
                    rows[file_log.is_facet_missing(rule.missing_row_facet, rows)]
                    if rule.missing_row_facet
                    else rows,
                    matches[board_log.is_facet_missing(rule.missing_match_facet, matches)]
                    if rule.missing_match_facet
                    else matches,
                )
                match_by_criteria(
                    criteria[1:], eligible_subset, [*facets, rule.facet] if rule.facet else facets
                )

    if requires_same_result:
        match_by_facets(candidates, ["digests", "competition"])
        match_by_facets(candidates, ["digests"])
    criteria = (
        ["time", "voters"] + ["scores"] * requires_same_result + ["prompts"] * bool(file_log.prompts.any())
    )
    match_by_criteria(
        [criterion for criterion in criteria if criterion not in ignored_criteria],
        candidates,
        ["result" if requires_same_result else "meeting"],
    )
    matches = to_indexes(row_by_match >= 0)
    return Matching(row_by_match[matches], matches)


def _match_equal_keys(row_keys: Array, match_keys: Array) -> Matching:
    """Return the index pairs of equal keys, pairing the nth occurrence of a key in `row_keys` with its nth
    occurrence in `match_keys`. Sorts both arrays in place.
    """
    sort_order = Matching(
        *(np.argsort(keys, kind="stable").astype(np.int32) for keys in (row_keys, match_keys))
    )
    row_keys.sort()
    match_keys.sort()
    match_positions = np.arange(len(row_keys))
    match_positions -= np.searchsorted(row_keys, row_keys)
    match_positions += np.searchsorted(match_keys, row_keys)
    has_match = match_positions < np.searchsorted(match_keys, row_keys, side="right")
    return Matching(sort_order.rows[has_match], sort_order.matches[match_positions[has_match]])
