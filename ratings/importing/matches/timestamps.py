"""Parsing of the timestamp of each row in a table of matches."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from ratings.tables.cells import MISSING_VALUES
from ratings.tables.column import Array, combine_columns, iter_scalars
from ratings.tables.dates import TIME_OF_DAY_PATTERN, DateParser
from ratings.tables.table import InvalidCellError, Table

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TICK = timedelta(microseconds=1)
SECOND, MINUTE, DAY = 10**6, 60 * 10**6, 86_400 * 10**6
UNDATED = -(2**62)

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_MIN_TICKS = (datetime(1000, 1, 1, tzinfo=UTC) - EPOCH) // TICK
_MIDNIGHT = time()
_TIME_WITHOUT_COLON = re.compile(
    r"([01]?\d|2[0-3])(?:[.h]([0-5]\d)|h)( ?[ap]m)?", re.IGNORECASE
)  # 19.30, 19h30 or 19h


class MatchTimes(NamedTuple):
    """Each row's timestamp in microseconds since the epoch, or UNDATED. `instants` interprets naive times in
    the board's time zone, and `wall_clock_times` interprets them as UTC.
    """

    instants: Array
    wall_clock_times: Array
    date_only: Array


def to_datetime(ticks: int) -> datetime:
    return EPOCH + TICK * ticks


def read_times(table: Table) -> MatchTimes:
    if "date" in table and "time" in table:
        _merge_time_column(table)
    else:
        table.rename_column("time", "date")
    parse_datetime, zone, now = (
        DateParser(table, "date").parse_datetime,
        table.options.zone,
        (datetime.now(UTC) - EPOCH) // TICK,
    )
    undated_value = (UNDATED, UNDATED, False)

    def parse_timestamp(cell: str) -> tuple[int, int, bool]:
        if (parsed_datetime := parse_datetime(cell)) is None:
            return undated_value
        if parsed_datetime.tzinfo:
            instant = wall_clock_time = (parsed_datetime - EPOCH) // TICK
        else:
            wall_clock_time = (parsed_datetime - _NAIVE_EPOCH) // TICK
            instant = (datetime.combine(parsed_datetime, parsed_datetime.time(), zone) - EPOCH) // TICK
        if instant > now:
            raise InvalidCellError("is in the future, but the row has a result.")
        if instant < _MIN_TICKS:
            raise InvalidCellError("is before the year 1000.")
        return instant, wall_clock_time, not parsed_datetime.tzinfo and parsed_datetime.time() == _MIDNIGHT

    distinct_times = np.fromiter(
        table.parse_distinct_values("date", parse_timestamp, undated_value), np.dtype("i8,i8,?")
    )
    # Treat 00:00 as a real time only if other cells have times, because many programs write a plain date as
    # midnight.
    if ((distinct_times["f0"] != UNDATED) & ~distinct_times["f2"]).any():
        cells = table.get_column("date").values
        for code in iter_scalars(np.flatnonzero(distinct_times["f2"])):
            distinct_times["f2"][code] = ":" not in cells[code]
    return MatchTimes(
        *(distinct_times[field][table.get_column("date").codes] for field in ("f0", "f1", "f2"))
    )


def _merge_time_column(table: Table) -> None:
    """Append each cell of the `time` column to the row's `date` cell. If the `time` column holds no times of
    day, mark that column as unused instead.
    """
    time_cells = [cell for cell in table.get_column("time").values if cell.casefold() not in MISSING_VALUES]
    if all(TIME_OF_DAY_PATTERN.match(_normalize_time_separator(cell)) for cell in time_cells):
        table.cells["time"] = table.get_column("time").map(_normalize_time_separator)
    elif not any(map(TIME_OF_DAY_PATTERN.match, time_cells)):
        del table.layout.roles["time"]
        return

    def parse_time_cell(cell: str) -> str:
        if TIME_OF_DAY_PATTERN.match(cell) or cell.casefold() in MISSING_VALUES:
            return cell
        raise InvalidCellError("is not a time of day. Write it like 18:30, or leave it empty.")

    table.cells["date"] = combine_columns(
        _join_date_and_time, table.cells["date"], table.parse_column("time", parse_time_cell, "")
    )


def _normalize_time_separator(cell: str) -> str:
    match = _TIME_WITHOUT_COLON.fullmatch(cell)
    return f"{match[1]}:{match[2] or '00'}{match[3] or ''}" if match else cell


def _join_date_and_time(date_text: str, time_text: str) -> str:
    date_text = date_text.removesuffix(" 00:00:00")
    return (
        f"{date_text} {time_text}"
        if date_text and TIME_OF_DAY_PATTERN.match(time_text) and ":" not in date_text
        else date_text
    )


def is_newest_first(instants: Array) -> bool:
    """Return whether `instants` are in descending order, apart from a few outliers."""
    differences = np.diff(instants[instants != UNDATED])
    return bool((differences < 0).sum() > 4 * (differences > 0).sum())


def compute_day_ordinals(instants: Array, zone: tzinfo) -> Array:
    """Return each instant's date ordinal in `zone`, assuming that UTC offsets change only on the quarter
    hour.
    """
    quarter_hours, quarter_hour_indexes = np.unique(
        np.maximum(instants, _MIN_TICKS) // (15 * MINUTE), return_inverse=True
    )
    quarter_ordinals = (
        to_datetime((quarter + 1) * 15 * MINUTE - 1).astimezone(zone).toordinal()
        for quarter in iter_scalars(quarter_hours)
    )
    ordinals: Array = np.fromiter(quarter_ordinals, np.int32)[quarter_hour_indexes]
    return ordinals
