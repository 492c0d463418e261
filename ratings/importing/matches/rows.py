"""Parsing of matches from a table: results sheets, other systems' votes and our own export."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ratings.errors import ApplicationError
from ratings.importing.item_resolver import ItemReference
from ratings.importing.matches.columns import MATCH_SCHEMA
from ratings.importing.matches.mirrored_rows import find_mirrored_rows
from ratings.importing.matches.outcomes import (
    DRAW,
    OTHER_SIDE,
    SKIP,
    Outcome,
    has_winner_loser_columns,
    parse_outcomes,
    parse_tie_reasons,
    parse_winner_column,
)
from ratings.importing.matches.prompt_reference import PromptReference
from ratings.importing.matches.timestamps import SECOND, UNDATED, MatchTimes, is_newest_first, read_times
from ratings.importing.matches.win_loss_column import check_won_or_lost
from ratings.models import Prompt
from ratings.names import compute_header_key, compute_name_key, normalize_text
from ratings.tables import cells
from ratings.tables.column import Array, Column, combine_columns, iter_scalars
from ratings.tables.layout import TableSchema
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import Table, read_table

MAX_WEIGHT = 10_000
MAX_RESPONSE_MS = 2**31 - 1


class MatchDetails(NamedTuple):
    """A match row's metadata, such as its competition and weight. An empty string or None means not given."""

    competition: str
    weight: float | None
    neutral: bool
    knockout: bool
    shootout: str
    tie_reason: str = ""


@dataclass
class MatchRows:
    """The parsed rows of a match table as parallel columns, reversed if the file was newest first. `left` and
    `right` are indexes into `items`.
    """

    table: Table  # kept only for its labels and row numbers
    items: list[ItemReference]
    taken_down: set[int]
    left: Array
    right: Array
    swapped: Array  # true where the row's second item is on the left
    outcomes: Column[Outcome]
    instants: Array
    date_only: Array
    voters: Column[str]
    prompts: Column[PromptReference]
    details: Column[MatchDetails]
    response_ms: Column[int | None]
    # Hashes of the items, time, outcome, voter and prompt, which identify a row in another copy of the file.
    digests: Array
    excluded_counts: Counter[str]
    notes: list[str]
    # The rows add no matches; they give the shoot-out winners of existing ones.
    only_shootouts: bool

    def __len__(self) -> int:
        return len(self.left)


def read_matches(
    data: bytes, filename: str, options: Options = NO_OPTIONS, *, schema: TableSchema = MATCH_SCHEMA
) -> MatchRows:
    table = read_table(data, filename, schema, options)
    if not len(table):
        raise ApplicationError("The table has a header but no rows.")
    _rename_item_columns(table)
    only_shootouts = _is_shootout_table(table, filename)
    excluded_counts = Counter(
        {
            "marked invalid": table.filter_rows(
                cells.parse_boolean_column(table, "valid", default=True).map_to_array(bool)
            )
        }
    )
    parsed_outcomes = (
        parse_winner_column(table, "shootout_winner") if only_shootouts else parse_outcomes(table)
    )
    check_won_or_lost(table, parsed_outcomes)
    table.raise_if_errors()
    excluded_counts["not played yet"] = table.filter_rows(is_played := parsed_outcomes.map_to_array(bool))

    items, left, right = _index_items(table)
    table.raise_if_errors()
    excluded_counts["an item against itself"] = table.filter_rows(has_distinct_items := left != right)
    skipped = cells.parse_boolean_column(table, "skipped", default=False)
    outcomes = combine_columns(
        _apply_skipped_flag, parsed_outcomes.take(is_played).take(has_distinct_items), skipped
    )
    left, right, times = left[has_distinct_items], right[has_distinct_items], read_times(table)
    voters = table.parse_column("voter", cells.parse_identifier, "")
    rows = MatchRows(
        table=table,
        items=items,
        taken_down={
            item_index
            for side, item_indexes in (("left", left), ("right", right))
            for item_index in iter_scalars(
                item_indexes[
                    cells.parse_boolean_column(table, f"{side}_taken_down", default=False).map_to_array(bool)
                ]
            )
        },
        left=left,
        right=right,
        swapped=np.zeros(len(left), bool),
        outcomes=outcomes,
        instants=times.instants,
        date_only=times.date_only,
        voters=voters,
        prompts=combine_columns(
            PromptReference,
            table.parse_column("prompt_id", cells.parse_identifier, ""),
            _parse_prompt_texts(table),
        ),
        details=_parse_details(table, outcomes),
        response_ms=_parse_response_times(table),
        digests=np.arange(0),
        excluded_counts=+excluded_counts,
        notes=table.build_notes(),
        only_shootouts=only_shootouts,
    )
    table.raise_if_errors()
    rows.digests = _compute_row_digests(rows, times)
    if has_winner_loser_columns(table):
        _restore_sides(rows)
    table.cells.clear()
    if (is_mirrored := find_mirrored_rows(table, rows.left, rows.right, rows.outcomes, rows.instants)).any():
        rows.excluded_counts["the same match from the other side"] = int(is_mirrored.sum())
        rows = _select_rows(rows, np.flatnonzero(~is_mirrored))
    if is_newest_first(rows.instants):
        rows.notes.append("The file runs newest first, so rows of one date are played from the bottom up.")
        rows = _select_rows(rows, np.arange(len(rows))[::-1])
    return rows


def _rename_item_columns(table: Table) -> None:
    sides = (
        [("winner", "loser")] if has_winner_loser_columns(table) else [("left", "right"), ("home", "away")]
    )
    for pair in sides:
        for role, side in zip(pair, "ab", strict=True):
            for suffix in ("", "_id", "_score"):
                table.rename_column(role + suffix, side + suffix)


def _apply_skipped_flag(outcome: Outcome, skipped: bool) -> Outcome:
    return Outcome(SKIP) if skipped and outcome.winner == DRAW else outcome


def _is_shootout_table(table: Table, filename: str) -> bool:
    if has_winner_loser_columns(table) or table.labels.keys() & {
        "a_score",
        "score",
        "result",
        "left_won",
        "winner_id",
    }:
        return False
    if "shootout_winner" not in table and (
        "first_shooter" in table or compute_header_key(filename).startswith("shootouts")
    ):
        table.rename_column("winner", "shootout_winner")
    return "winner" not in table


def _index_items(table: Table) -> tuple[list[ItemReference], Array, Array]:
    """Return the items in order of first appearance, which fixes their spelling, and each row's left and
    right index.
    """
    sides = [
        combine_columns(
            ItemReference,
            table.parse_column(f"{side}_id", cells.parse_identifier, ""),
            table.parse_column(side, cells.parse_name, ""),
        )
        for side in "ab"
    ]
    for side, column in zip("ab", sides, strict=True):
        if not table.error_count:
            is_unnamed = ~column.map_to_array(any)
            table.add_errors(
                is_unnamed, side if side in table else f"{side}_id", lambda _: "the item has no name."
            )

    def get_identity(item: ItemReference) -> ItemReference:
        return ItemReference(item.source_id, "" if item.source_id else compute_name_key(item.name))

    appearances = (
        (first_row, side, item)
        for side, column in enumerate(sides)
        for first_row, item in zip(
            iter_scalars(np.unique(column.codes, return_index=True)[1]), column.values, strict=True
        )
    )
    items: dict[ItemReference, ItemReference] = {}
    for _, _, item in sorted(appearances):
        if not items.setdefault(get_identity(item), item).name:
            items[get_identity(item)] = item
    item_indexes = {key: item_index for item_index, key in enumerate(items)}
    left, right = (
        column.map_to_array(lambda item: item_indexes[get_identity(item)], np.int32) for column in sides
    )
    return list(items.values()), left, right


def _parse_details(table: Table, outcomes: Column[Outcome]) -> Column[MatchDetails]:
    # The first item gets the home advantage only if the file has a home or neutral column.
    first_header = compute_header_key(table.labels.get("a") or table.labels["a_id"])
    has_home_side = "home" in table.layout.roles or first_header.startswith("home") or "neutral" in table
    shootouts = parse_winner_column(table, "shootout_winner")
    return combine_columns(
        MatchDetails,
        table.parse_column("competition", cells.build_text_parser(cells.MAX_ID_LENGTH), ""),
        cells.parse_number_column(table, "weight", minimum=0, maximum=MAX_WEIGHT),
        cells.parse_boolean_column(
            table, "neutral", default=has_winner_loser_columns(table) or not has_home_side
        ),
        cells.parse_boolean_column(table, "knockout", default=False),
        shootouts.map(
            lambda outcome: outcome.winner if outcome and outcome.winner in OTHER_SIDE else ""
        ).compact(),
        parse_tie_reasons(table, outcomes),
    )


def _parse_prompt_texts(table: Table) -> Column[str]:
    if "prompt" in table:
        table.cells["prompt"] = table.cells["prompt"].map(str)  # keep a list of turns as text
    return table.parse_column(
        "prompt",
        lambda cell: cells.build_text_parser(Prompt.MAX_DESCRIPTION_LENGTH)(normalize_text(cell)),
        "",
    )


def _parse_response_times(table: Table) -> Column[int | None]:
    column, ms_per_unit = ("response_ms", 1) if "response_ms" in table else ("response_s", 1000)

    def parse_response_time(cell: str) -> int | None:
        # Discard negative or huge values, which come from a clock change or a tab left open.
        value = cells.parse_duration(cell)
        return (
            round(value * ms_per_unit)
            if value is not None and 0 <= value * ms_per_unit <= MAX_RESPONSE_MS
            else None
        )

    return table.parse_column(column, parse_response_time, None)


def _compute_row_digests(rows: MatchRows, times: MatchTimes) -> Array:
    """Return a 64-bit digest of each row. Digests are stored with the matches, so the hashed format must not
    change: re-imports would no longer recognize rows whose matches were edited.
    """
    item_keys = [
        f"#{item.source_id}" if item.source_id else f"={compute_name_key(item.name)}" for item in rows.items
    ]
    outcome_strings = rows.outcomes.map(lambda outcome: "\0".join(map(str, outcome)))
    timestamp_seconds = (
        "" if ticks == UNDATED else ticks // SECOND for ticks in iter_scalars(times.wall_clock_times)
    )
    voter_prompt_keys = combine_columns(
        lambda voter, prompt: f"{voter}\0{prompt.key or prompt.text}" if any(prompt) else voter,
        rows.voters,
        rows.prompts,
    )
    digests = bytearray()
    for a, b, score, time, voter in zip(
        iter_scalars(rows.left),
        iter_scalars(rows.right),
        outcome_strings,
        timestamp_seconds,
        voter_prompt_keys,
        strict=True,
    ):
        digests += blake2b(
            f"{item_keys[a]}\0{item_keys[b]}\0{score}\0{time}\0{voter}".encode(), digest_size=8
        ).digest()
    return np.frombuffer(digests, ">i8").astype(np.int64)


def _restore_sides(rows: MatchRows) -> None:
    """Swap the sides of the winner/loser rows in which the voter saw the winner on the right.

    If the table has voters but no `left_id` column, choose the side from the row's digest, so that voters do
    not appear to always choose the left item.
    """
    if "left_id" in rows.table:
        item_indexes = {
            item.source_id: item_index for item_index, item in enumerate(rows.items) if item.source_id
        }
        left_source_ids = rows.table.parse_column("left_id", cells.parse_identifier, "")
        rows.table.raise_if_errors()
        swap_mask = (
            left_source_ids.map_to_array(lambda source_id: item_indexes.get(source_id, -1), np.int32)
            == rows.right
        )
    elif "voter" in rows.table:
        swap_mask = rows.digests >> 56 & 1 == 1
    else:
        return
    rows.swapped, swap_column = swap_mask, Column.from_values(iter_scalars(swap_mask))
    rows.left, rows.right = (
        np.where(swap_mask, rows.right, rows.left),
        np.where(swap_mask, rows.left, rows.right),
    )
    rows.outcomes = combine_columns(
        lambda outcome, swap: outcome.swap_sides() if swap else outcome, rows.outcomes, swap_column
    )
    rows.details = combine_columns(
        lambda details, swap: (
            details._replace(shootout=OTHER_SIDE.get(details.shootout, "")) if swap else details
        ),
        rows.details,
        swap_column,
    )


def _select_rows(rows: MatchRows, row_indexes: Array) -> MatchRows:
    rows.table.row_numbers = rows.table.row_numbers[row_indexes]
    columns = {field.name: getattr(rows, field.name) for field in fields(rows)}
    return replace(
        rows,
        **{name: column.take(row_indexes) for name, column in columns.items() if hasattr(column, "take")},
    )
