"""Rejection of workbooks with large, sparse sheets."""

import io

import openpyxl
import pytest
from openpyxl.styles import Font

from ratings.errors import ApplicationError
from tests.importing.test_item_rows import read_names_and_ratings
from tests.media.samples import build_zip

CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
EMPTY_ROWS = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
EMPTY_CELLS = '<table:table-cell table:number-columns-repeated="26"/>'


def build_xlsx(cell_reference, value):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["B2"], sheet["B3"], sheet[cell_reference] = "name", "A", value
    sheet[cell_reference].font = Font(bold=True)
    book.save(file := io.BytesIO())
    return file.getvalue()


def build_ods(last_cell):
    rows = [f"<table:table-row>{cells}</table:table-row>" for cells in map(CELL.format, ("name", "A"))]
    sheet = f"{''.join(rows)}{EMPTY_ROWS}<table:table-row>{EMPTY_CELLS}{last_cell}</table:table-row>"
    return build_zip(
        {
            "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": b"<manifest/>",
            "content.xml": f'<doc><table:table table:name="S">{sheet}</table:table></doc>'.encode(),
        }
    )


@pytest.mark.parametrize(
    ("content", "expected_position"),
    [
        (build_xlsx("XFD1048576", "x"), "1,048,576 and column XFD"),
        (build_ods(CELL.format("x")), "1,000,003 and column AA"),
    ],
    ids=["xlsx", "ods"],
)
def test_workbook_with_value_in_distant_cell_is_rejected_with_cell_position(content, expected_position):
    with pytest.raises(ApplicationError, match=f"as far as row {expected_position}. Delete the stray cells"):
        read_names_and_ratings(content)


@pytest.mark.parametrize(
    "content",
    [build_xlsx("XFD1048576", None), build_xlsx("Z900", "note"), build_ods("")],
    ids=["formatted", "near", "ods"],
)
def test_workbook_with_distant_empty_cells_or_nearby_stray_value_is_accepted(content):
    assert read_names_and_ratings(content) == [("A", None)]


def test_row_number_in_workbook_error_includes_leading_empty_rows():
    with pytest.raises(ApplicationError, match="Row 5, column “name”"):
        read_names_and_ratings(build_xlsx("B5", "#REF!"))
