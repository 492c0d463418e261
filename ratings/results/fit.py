"""Access to a board's cached Bradley-Terry fit, and formatting of the fit as rows for pages and exports.

NumPy is imported only when a Bradley-Terry fit has to be computed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from math import isnan
from typing import Any

from ratings.boards.active_items import get_active_items
from ratings.models import Board, Item
from ratings.results.fit_result import FitColumns, FitResult
from ratings.results.leaderboard import (
    PAGE_SIZE,
    LeaderboardEntry,
    LeaderboardPage,
    iter_entries,
    serialize_entry,
)
from ratings.results.quarantine import update_exclusions_if_stale
from ratings.results.result_cache import CachedComputation
from ratings.results.selection import DEFAULT_SELECTION, Selection
lazy from ratings.results.fit_computation import fit_board

CLEAR_LEAD_PROBABILITY = 0.95  # minimum probability of being best for a clear lead


def _compute_bradley_terry_fit(board: Board, prior_sd: float | None = None, **selection: Any) -> FitResult:
    # A closed board's results are final, so they cannot wait for the worker to exclude votes.
    update_exclusions_if_stale(board)
    return fit_board(board, prior_sd, Selection.from_json(selection))


def _has_only_active_items(board: Board, results: FitResult) -> bool:
    return set(get_active_items(board).ids).issuperset(results.columns.id)


fits = CachedComputation(
    "fit", _compute_bradley_terry_fit, progress_label="Fitting", is_servable=_has_only_active_items
)


def get_fit(
    board: Board,
    selection: Selection = DEFAULT_SELECTION,
    *,
    wait: bool = False,
    since: datetime | None = None,
    for_visitor: bool = False,
) -> FitResult:
    """Return the latest cached Bradley-Terry fit of `board` for `selection`.

    On a large board the result may be stale (`current` is false), or ResultsPendingError may be raised.
    `wait`, `since` and `for_visitor` are passed to `CachedComputation.get`.
    """
    board.type.prepare_fit(wait=wait)
    results, current, job = fits.get(
        board, wait=wait, since=since, for_visitor=for_visitor, **selection.to_json()
    )
    return replace(results, current=current, job=job)


def export_fit_rows(
    board: Board, selection: Selection = DEFAULT_SELECTION, *, prior_sd: float | None = None
) -> Iterator[dict[str, Any]]:
    """Return the export rows of an up-to-date Bradley-Terry fit, computing it in this process if needed.

    `prior_sd`, such as FLAT_PRIOR_SD, fixes the prior's standard deviation and bypasses the cache.
    """
    return iter_fit_rows(
        get_fit(board, selection, wait=True)
        if prior_sd is None
        else _compute_bradley_terry_fit(board, prior_sd, **selection.to_json())
    )


def iter_fit_rows(results: FitResult) -> Iterator[dict[str, Any]]:
    """Yield one dictionary per active item in `results`, best first, with the item's leaderboard fields and
    Bradley-Terry statistics.
    """
    for start in range(0, len(results), 900):
        for entry, fit_values in _iter_entries_with_fit_values(
            results, range(len(results))[start : start + 900]
        ):
            row = {"id": entry.id, "rank": fit_values["rank"]} | entry._asdict() | fit_values
            del row["picture"]
            yield row


def get_fit_page(
    board: Board,
    results: FitResult,
    *,
    page_number: int = 1,
    page_size: int = PAGE_SIZE,
    names: bool = True,
    key: str = "",
) -> LeaderboardPage:
    """Return one page of the Bradley-Terry ranking in `results`, as serialised leaderboard rows."""
    indexes = range(len(results))[(page_number - 1) * page_size : page_number * page_size]
    return LeaderboardPage(
        get_fit_rows(board, results, indexes, names=names, key=key), page_number * page_size < len(results)
    )


def get_fit_rows(
    board: Board, results: FitResult, indexes: Sequence[int], *, names: bool = True, key: str = ""
) -> list[dict[str, Any]]:
    return [
        serialize_entry(board, fit_values["rank"], entry, names=names, key=key) | fit_values
        for entry, fit_values in _iter_entries_with_fit_values(results, indexes)
    ]


def _iter_entries_with_fit_values(
    results: FitResult, indexes: Sequence[int]
) -> Iterator[tuple[LeaderboardEntry, dict[str, Any]]]:
    columns = results.columns
    items = Item.objects.filter(pk__in=[columns.id[index] for index in indexes], status=Item.Status.ACTIVE)
    active_entries = {entry.id: entry for entry in iter_entries(items)}
    for index in indexes:
        if entry := active_entries.get(columns.id[index]):  # None if the item was deactivated after fitting
            column_values = (None if isnan(column[index]) else column[index] for column in columns)
            fit_values = dict(zip(FitColumns._fields, column_values, strict=True))
            del fit_values["id"]
            fit_values["predicted"] = bool(fit_values["predicted"])
            yield (
                entry._replace(**{name: column[index] for name, column in results.records.items()}),
                fit_values,
            )
