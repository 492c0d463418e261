"""Conversion of a CSV, TSV, workbook, JSON, JSON Lines or PGN file to rows of text."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

import chardet
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ratings.errors import ApplicationError
from ratings.tables.options import OptionRequiredError, Options
from ratings.tables.records import PGN_TAG, NumericCell, iter_json_rows, iter_pgn_rows
from ratings.tables.workbook_size import check_sheet_extents

MAX_BYTES = 1_000_000_000
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | JSON_SUFFIXES | {".csv", ".tsv", ".tab", ".pgn"}
SUPPORTED_SUFFIXES = TABLE_SUFFIXES | {".txt"}  # a .txt file may also be a list, or an item's text

# The encodings that Windows, macOS and their spreadsheets write. Rarer ones would cause misdetection.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "cp874"),
    *("cp932", "cp949", "gb18030", "big5", *(f"cp{page}" for page in range(1250, 1258))),
)
# Windows encodes zip entry names in its DOS code page. With more candidates, short names are misdetected.
ZIP_ENCODINGS = ("ascii", "utf-8", "cp850", "cp932", "gb18030")
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{\["])')

# Ignored columns may contain entire conversations.
csv.field_size_limit(MAX_BYTES)


class UnsupportedCell(str):
    """A cell that cannot be imported: a spreadsheet error such as #REF!, or a JSON list or object."""

    __slots__ = ()


@dataclass
class Grid:
    """One candidate interpretation of a file as rows of cells: a workbook sheet, or text split at one
    separator.
    """

    rows: Iterator[list[str]]
    sheet: str = ""
    row_noun: str = "Row"  # or Record or Game, which are counted without the header
    encoding: str = ""
    estimated_row_count: int | None = None  # for a progress bar


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ApplicationError(
            f"The file holds more than {MAX_BYTES // 10**6:,} MB. Split it and import the parts."
        )


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ApplicationError(f"Cannot read {path}: {error.strerror}.") from error


def decode_text(
    data: bytes, options: Options, candidate_encodings: Sequence[str] = ENCODINGS
) -> tuple[str, str]:
    """Return the decoded text and its encoding, which is detected unless `options.encoding` is set."""
    check_size(len(data))
    encoding = (
        options.encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=candidate_encodings)["encoding"]
        or "utf-8"
    )
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except LookupError as error:
        raise ApplicationError(f"“{encoding}” is not a text encoding. Try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise OptionRequiredError(
            f"The file is not text in {encoding}. Save it as CSV UTF-8 or xlsx. "
            f"Is it in another encoding? {options.format_option_hint('encoding')}"
        ) from error


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_grids(data: bytes, filename: str, options: Options) -> list[Grid]:
    """Return the candidate parses of `data`: one per workbook sheet or per separator. The format is detected
    from the content first, then from the suffix of `filename`.
    """
    check_size(len(data))
    if is_workbook(data):
        return _read_sheets(data, options)
    text, encoding = decode_text(data, options)
    if not text or text.isspace():
        raise ApplicationError("The file is empty.")
    suffix = PurePath(filename).suffix.lower()
    if PGN_TAG.match(text):
        return [Grid(iter_pgn_rows(text), row_noun="Game", encoding=encoding)]
    if suffix in JSON_SUFFIXES or (suffix not in SUPPORTED_SUFFIXES and _JSON_START.match(text)):
        return [Grid(_to_text_rows(iter_json_rows(text)), row_noun="Record", encoding=encoding)]
    line_count = text.count("\n") + 2
    return [
        Grid(
            _read_delimited_rows(data, encoding, separator), encoding=encoding, estimated_row_count=line_count
        )
        for separator in NO_SEPARATOR + SEPARATORS
    ]


def _read_delimited_rows(data: bytes, encoding: str, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    first_line = next(lines, "").removeprefix("\ufeff")
    return csv.reader(chain([first_line], lines), delimiter=separator, skipinitialspace=True, strict=True)


def _read_sheets(data: bytes, options: Options) -> list[Grid]:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            archive = zipfile.ZipFile(io.BytesIO(data))
            check_size(sum(member.file_size for member in archive.infolist()))
            check_sheet_extents(archive)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if options.sheet:
            matching_names = [
                sheet.name for sheet in sheets if sheet.name.casefold() == options.sheet.casefold()
            ]
            if not matching_names:
                raise ApplicationError(
                    f"There is no sheet “{options.sheet}”. The workbook has: {', '.join(names)}."
                )
            names = matching_names
        loaded_sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return [Grid(_to_text_rows(_iter_sheet_rows(sheet)), sheet=sheet.name) for sheet in loaded_sheets]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ApplicationError(
            f"The workbook cannot be read ({error}). Save it again as xlsx or CSV."
        ) from error


def _iter_sheet_rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    row_number = 1
    try:
        for row in sheet.iter_rows(preserve_errors=True):
            yield row
            row_number += 1
    except BaseException as error:  # a Rust panic is not an Exception, and its class is not importable
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise ApplicationError(
            f"Row {row_number} of sheet “{sheet.name}” has a number too large for its format, a date or a "
            "duration. Format that column as numbers, or save the sheet as CSV."
        ) from error


def _to_text_rows(rows: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    for row in rows:
        yield [cell if isinstance(cell, str) else _to_cell_text(cell) for cell in row]


def _to_cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, int | float):
        return NumericCell(repr(cell).removesuffix(".0"))
    if isinstance(cell, CellError):
        return UnsupportedCell(cell.value)
    if isinstance(cell, list) and all(isinstance(part, str) for part in cell):
        is_score = len(cell) == 2 and all(isinstance(part, NumericCell) and part.isdigit() for part in cell)
        return "-".join(cell) if is_score else UnsupportedCell(", ".join(cell))
    if isinstance(cell, list | dict):
        return UnsupportedCell("a list" if isinstance(cell, list) else "an object")
    return str(cell)
