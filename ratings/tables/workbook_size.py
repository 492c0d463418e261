"""Rejection of a workbook with a large, sparse sheet before it is loaded.

The reader allocates every cell in the bounding rectangle of a sheet's values, so one distant value in a small
file could exhaust memory. Sheets in the old xls format are too small for that.
"""

from contextlib import suppress
from functools import lru_cache
from xml.parsers import expat
from zipfile import ZipFile

from ratings.errors import ApplicationError

MAX_UNCHECKED_CELLS = 5_000_000
MAX_CELLS_PER_VALUE = 20
_DIGITS = "0123456789"


def check_sheet_extents(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.lower().endswith("workbook.bin"):
            raise ApplicationError("A binary workbook (xlsb) cannot be read. Save it as xlsx or CSV.")
        if name.lower().endswith(".xml") and not name.endswith(("sharedStrings.xml", "styles.xml")):
            extent, parser = _SheetExtent(), expat.ParserCreate()
            parser.StartElementHandler = (
                extent.handle_ods_element if name == "content.xml" else extent.handle_xlsx_element
            )
            with archive.open(name) as member, suppress(expat.ExpatError):  # the reader reports corruption
                parser.ParseFile(member)
            extent.check_density()


class _SheetExtent:
    """Tracks a sheet's extent while its XML is parsed. `row` and `column` locate the current cell."""

    def __init__(self) -> None:
        self.row = self.column = self.max_row = self.max_column = self.value_count = 0

    def handle_xlsx_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            letters = (cell_reference := attributes.get("r", "")).rstrip(_DIGITS)
            self.row = int(cell_reference[len(letters) :] or self.row)
            self.column = _to_column_number(letters) or self.column + 1
        elif tag in ("v", "is"):
            self._record_value()
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0

    def handle_ods_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self._record_value()
        elif tag == "table:table-row":
            self.row, self.column = self.row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            self.check_density()
            self.row = self.max_row = self.max_column = self.value_count = 0

    def _record_value(self) -> None:
        self.value_count += 1
        self.max_row, self.max_column = max(self.max_row, self.row), max(self.max_column, self.column)

    def check_density(self) -> None:
        if self.max_row * self.max_column > max(MAX_UNCHECKED_CELLS, MAX_CELLS_PER_VALUE * self.value_count):
            raise ApplicationError(
                f"A sheet is nearly empty, yet has values as far as row {self.max_row:,} and column "
                f"{_to_column_letters(self.max_column)}. Delete the stray cells, or save it as CSV."
            )


@lru_cache(maxsize=1024)
def _to_column_number(letters: str) -> int:
    return sum(
        (ord(letter) - 64) * 26**exponent for exponent, letter in enumerate(reversed(letters[:4].upper()))
    )


def _to_column_letters(number: int) -> str:
    return _to_column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""
