"""Parsing of a column of dates and times in any common format."""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cache, cached_property

from dateutil import parser as dateutil

from ratings.names import compute_header_key
from ratings.tables.cells import MISSING_VALUES
from ratings.tables.table import AmbiguousCellError, InvalidCellError, Table

_NUMBER_PATTERN = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?", re.ASCII)
_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?,? ?(.*)", re.ASCII)
_YEAR_FIRST_PATTERN = re.compile(
    r"(\d{4}) ?[/.年년-] ?(\d\d?) ?[/.月월-] ?(\d\d?)(?:[日일.]|\b),? ?(.*)", re.ASCII
)
_WEEKDAY_PATTERN = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
# dateutil would read the GMT+0100 that browsers write as UTC-1.
_ZONE_WORDS = re.compile(r"(GMT|UTC)(?=[+-])| \(.*\)$")
TIME_OF_DAY_PATTERN = re.compile(r"\d\d?(:\d\d| ?[ap]m)", re.IGNORECASE)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_DEFAULT_DATES = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_INVALID_DATE_MESSAGE = "is not a date. Write it like 2024-01-31 or 2024-01-31 18:30."


class DateParser:
    """Parses one column's cells to datetimes, which are naive unless the cell has a UTC offset."""

    def __init__(self, table: Table, column_name: str) -> None:
        self.table, self.column_name = table, column_name
        header = compute_header_key(table.labels.get(column_name, ""))
        self.is_unix_time = header == "tstamp"
        # The lowest number to accept as a spreadsheet serial date. Below 3,000 (the year 1908) it is more
        # likely a year or a round; in a “time” column, below 37,000 (the year 2001) it is more likely
        # milliseconds.
        self.min_serial_day = 37_000 if header == "time" else 3_000
        self.parse_time_of_day = cache(_parse_time_of_day)
        self.current_year = datetime.now(UTC).year

    def parse_datetime(self, cell: str) -> datetime | None:
        try:
            if cell[4:5] == "-" and len(cell) >= 10:
                try:
                    return datetime.fromisoformat(cell.replace(" UTC", "Z"))
                except ValueError:
                    pass
            if _NUMBER_PATTERN.fullmatch(cell):
                return self._parse_numeric(cell)
            return None if cell.casefold() in MISSING_VALUES else self._parse_text(_normalize_date_text(cell))
        except (ValueError, OverflowError) as error:
            raise InvalidCellError(_INVALID_DATE_MESSAGE) from error

    def _parse_numeric(self, cell: str) -> datetime:
        """Parse Unix time (in seconds or a smaller unit), YYYYMMDD or a spreadsheet serial date."""
        number = float(cell.replace(",", "."))
        if "+" in cell and len(cell.partition("+")[0]) < 10:
            raise InvalidCellError("was rounded by a spreadsheet. Import the original file.")
        if self.is_unix_time or number >= 1e8:
            units_per_second = next((unit for unit in (1, 1e3, 1e6) if number < 1e11 * unit), 1e9)
            return _UNIX_EPOCH + timedelta(seconds=number / units_per_second)
        if len(cell) == 8 and cell.isdigit():
            return datetime.fromisoformat(cell)
        if not self.min_serial_day < number < 100_000:
            raise ValueError(cell)
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))

    def _parse_text(self, cell: str) -> datetime:
        if match := _YEAR_FIRST_PATTERN.fullmatch(cell):
            year, month, day = map(int, match.group(1, 2, 3))
            return datetime.combine(
                _DEFAULT_DATES[0].replace(year, month, day), self.parse_time_of_day(match[4])
            )
        if match := _YEAR_LAST_PATTERN.fullmatch(cell):
            day, month, year = map(int, match.group(1, 3, 4))
            if day != month and not self._is_day_first(match[2]):
                day, month = month, day
            if year < 100:
                year = self.current_year - (self.current_year - year) % 100
            return datetime.combine(
                _DEFAULT_DATES[0].replace(year, month, day), self.parse_time_of_day(match[5])
            )
        # dateutil fills omitted components, such as the year, from the default date. Parsing with two
        # different defaults detects an incomplete date.
        first, second = (_parse_free_form_datetime(cell, default) for default in _DEFAULT_DATES)
        if first != second or not re.search("[A-Za-z]{3}", cell):
            raise ValueError(cell)
        if first.year > self.current_year and str(first.year) not in cell:
            return first.replace(year=first.year - 100)
        return first

    def _is_day_first(self, separator: str) -> bool:
        date_orders = self._date_orders or ({"day-first"} if separator == "." else set())
        if not date_orders:
            raise AmbiguousCellError(
                f"could have its day or its month first. {self.table.options.format_option_hint('dates')}"
            )
        if len(date_orders) > 1:
            raise InvalidCellError(
                "is in a column that has dates with the day first and with the month first."
            )
        return "day-first" in date_orders

    @cached_property
    def _date_orders(self) -> set[str]:
        """The day/month orders implied by the `dates` option, or else by dates with a day above 12."""
        if self.table.options.dates:
            return {self.table.options.dates}
        date_orders = set()
        for cell in self.table.get_column(self.column_name).values:
            if match := _YEAR_LAST_PATTERN.fullmatch(_normalize_date_text(cell)):
                first, second = int(match[1]), int(match[3])
                if (first > 12) != (second > 12):
                    date_orders.add("day-first" if first > 12 else "month-first")
        return date_orders


def _normalize_date_text(cell: str) -> str:
    return _WEEKDAY_PATTERN.sub("", unicodedata.normalize("NFKC", cell[:100]))


def _parse_time_of_day(text: str) -> time:
    if not text:
        return time()
    if ":" not in text and not text.lower().endswith("m"):
        raise ValueError(text)
    return _parse_free_form_datetime(text, _DEFAULT_DATES[0]).timetz()


def _parse_free_form_datetime(text: str, default: datetime) -> datetime:
    parsed_datetime: datetime = dateutil.parse(
        _ZONE_WORDS.sub("", text), default=default, tzinfos=_resolve_time_zone
    )
    parsed_datetime.utcoffset()  # raises ValueError if the offset is a day or more
    return parsed_datetime


def _resolve_time_zone(name: str | None, offset: int | None) -> tzinfo | int | None:
    if name and offset is None:
        raise InvalidCellError(
            f"has the time zone {name}, which is not exact. Write its offset, such as +01:00."
        )
    return offset
