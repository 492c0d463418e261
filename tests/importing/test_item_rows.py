"""Parsing of item tables and lists."""

import io
import json

import openpyxl
import pytest

from ratings.errors import ApplicationError
from ratings.importing.items.rows import ItemRow, read_items
from ratings.tables import formats, table
from ratings.tables.options import Options


def read_names_and_ratings(text, filename="items.csv", **options):
    data = text if isinstance(text, bytes) else text.encode()
    return [(row.name, row.rating) for row in read_items(data, filename, Options(**options)).rows]


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


CANONICAL_CSV = "name,rating\nCuraçao,1500.5\nSão Tomé,900\n"
EXPECTED_ITEMS = [("Curaçao", 1500.5), ("São Tomé", 900)]
RECORDS = [{"name": name, "rating": rating} for name, rating in EXPECTED_ITEMS]


@pytest.mark.parametrize(
    "content",
    [
        *(
            CANONICAL_CSV.encode(encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        CANONICAL_CSV.replace("\n", "\r"),
        CANONICAL_CSV.replace("\n", "\r\n\r\n"),
        CANONICAL_CSV.replace(",", "\t"),
        CANONICAL_CSV.replace(",", " | "),
        CANONICAL_CSV.replace("ç", "c\u0327"),
        "sep=;\nName ;RATING\nCuraçao;1.500,5\nSão Tomé;900\n;\n",
        'Teams, as of May\n\n"Name", "Starting rating",\n"Curaçao", "1,500.5",\n"São Tomé", 9e2,\n',
        "Team\n\nrating,name\n1 500.5,Curaçao\nrating,name\n９００,São Tomé",
        f"```csv\n{CANONICAL_CSV}# checked\n```\n",
        build_workbook(
            Notes=[["Read me"]],
            Teams=[["Teams"], [], [None, "Name", "Rating"], *([None, *r] for r in EXPECTED_ITEMS)],
        ),
    ],
    ids=lambda content: "xlsx" if content[:2] == b"PK" else ascii(content[:40]),
)
def test_table_parses_identically_across_encodings_and_formats(content):
    assert read_names_and_ratings(content) == EXPECTED_ITEMS


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps({"items": RECORDS, "next": None}),
        "\n\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_item_names_and_ratings_are_parsed_from_json_array_wrapped_array_and_json_lines(text):
    assert read_names_and_ratings(text, "items.json") == EXPECTED_ITEMS


@pytest.mark.parametrize(
    ("name", "encoding"), [("Спартак Москва", "cp1251"), ("北京国安队", "gbk"), ("Śląsk Wrocław", "cp1250")]
)
def test_item_names_are_decoded_from_cp1251_gbk_and_cp1250_without_encoding_option(name, encoding):
    assert read_names_and_ratings(f"name\n{name}\n".encode(encoding)) == [(name, None)]


def test_encoding_option_overrides_detection():
    assert read_names_and_ratings("name\né\n".encode("cp850"), encoding="cp850") == [("é", None)]


def test_id_name_description_link_picture_rating_and_retired_columns_are_parsed_into_item_row():
    text = 'ID,Name,Description,Link,Picture,Elo,Retired\n7,A,"two\nlines",www.example.org,a.jpg,-3,yes\n'
    assert read_items(text.encode(), "x.csv").rows == [
        ItemRow(2, "A", "two\nlines", "https://www.example.org", "a.jpg", -3, "7", True)
    ]


@pytest.mark.parametrize(
    ("text", "filename"),
    [
        ("name\nNA\n007\n1e5\nSmith, Jo\n'=1+1\n na \n", "a.csv"),
        ("NA\n\n007\r\n1e5\nSmith, Jo\n=1+1\n na ", "a.txt"),
        ('["NA", "007", 1e5, "Smith, Jo", "=1+1"]', "a.json"),
    ],
)
def test_item_names_resembling_numbers_or_formulas_stay_text_and_duplicate_names_are_merged(text, filename):
    assert [name for name, _ in read_names_and_ratings(text, filename)] == [
        "NA",
        "007",
        "1e5",
        "Smith, Jo",
        "=1+1",
    ]


@pytest.mark.parametrize("text", [",name\n0,A\n", "name,\n,\nA,\n", "name;\nA;\n", "item,name\n1,A\n"])
def test_item_name_is_read_from_name_column_when_header_has_blank_or_index_column(text):
    assert read_names_and_ratings(text) == [("A", None)]


def test_first_line_of_pasted_text_is_header_only_when_text_has_several_columns():
    assert read_names_and_ratings('Player\n"Weird Al" Yankovic', "") == [
        ("Player", None),
        ('"Weird Al" Yankovic', None),
    ]
    assert read_names_and_ratings("name\telo\nA\t3", "") == [("A", 3)]


def test_decimal_separator_is_inferred_from_other_ratings_in_column_or_set_by_decimal_option():
    assert read_names_and_ratings("name;elo\nA;1,500\nB;2,5") == [("A", 1.5), ("B", 2.5)]
    assert read_names_and_ratings("name;rating\nA;1,500\nB;2.5") == [("A", 1500), ("B", 2.5)]
    assert read_names_and_ratings("name;rating\nA;1.500", decimal="comma") == [("A", 1500)]
    assert read_names_and_ratings(build_workbook(S=[["name", "elo"], [7, 1.234]])) == [("7", 1.234)]


TWO_SHEET_WORKBOOK = build_workbook(Old=[["name"], ["A"]], New=[["name"], ["B"]])


def test_sheet_option_reads_items_from_named_workbook_sheet_ignoring_case():
    assert read_names_and_ratings(TWO_SHEET_WORKBOOK, sheet="new") == [("B", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("name\n", "no items"),
        ("Alien\nHeat\nUp\nPlayer\nJaws\n", "needs a column called name"),
        ("name;rating\nA;1.500", "Row 2, column “rating”: “1.500” could .*--decimal point"),
        ("name,rating\nA,1000\n\nB,inf\nC,x", "Row 4, column “rating”.*\nRow 5, column “rating”"),
        ("name,rating\nA,1e999", "not a number from"),
        ("name,rating\nA,1500,5", "Row 2: there are 3 cells"),
        ('name,rating\nA,1\n"B,2\nC,3', "Row 3 has a quotation mark"),
        ("name,rating\n,1", "Row 2, column “name”: the item has no name"),
        ("name,rating\nA,1\nB,2\nTotal,3", "Row 4.*totals"),
        ("id,name,elo\n7,A,1\n7,a,2", "“7” is also in row 2, with other details"),
        ("id,name\n1,A\n1,B", "also the ID of “A”"),
        ("name,Name\nA,B", "Two columns"),
        ("name,link\nA,javascript:alert(1)", "not a web address"),
        ("name\nA long enough name\0\n", "NUL"),
        ("name\n" + "x" * 301, "the limit is 300"),
        (TWO_SHEET_WORKBOOK, "“Old”, “New”.*--sheet"),
        (build_workbook(S=[["name"], ["#REF!"]]), "Row 2.*#REF!"),
        (TWO_SHEET_WORKBOOK[:500], "workbook cannot be read"),
    ],
    ids=lambda value: ascii(value[:30]) if isinstance(value, str) else "xlsx",
)
def test_invalid_item_table_error_gives_location_and_reason(content, message):
    with pytest.raises(ApplicationError, match=message):
        read_names_and_ratings(content)


@pytest.mark.parametrize(
    ("text", "message"),
    [('[{"name": "A"},]', "Line 1, column"), ('[{"name": ["A"]}]', "Record 1"), ("[1, {}]", "not a table")],
)
def test_invalid_json_is_rejected(text, message):
    with pytest.raises(ApplicationError, match=message):
        read_names_and_ratings(text, "a.json")


def test_file_is_rejected_when_over_row_or_size_limit(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    assert read_names_and_ratings(CANONICAL_CSV) == EXPECTED_ITEMS
    with pytest.raises(ApplicationError, match="more than 2 rows"):
        read_names_and_ratings(CANONICAL_CSV + "C,1")
    compressed_workbook = build_workbook(S=[["name"], ["A" * 30_000]])
    monkeypatch.setattr(formats, "MAX_BYTES", len(compressed_workbook) + 1)
    with pytest.raises(ApplicationError, match="Split it"):
        read_names_and_ratings(compressed_workbook)


def test_all_our_ideas_export_is_parsed_into_items_with_source_ids_and_retired_flags(shared_data):
    rows = read_items((shared_data / "votes/allourideas-ideas.csv").read_bytes(), "ideas.csv").rows
    assert (len(rows), sum(row.retired for row in rows)) == (109, 70)
    assert (rows[0].name, rows[0].source_id) == ("Mother's substance abuse", "680204")


@pytest.mark.parametrize("filename", ["a.csv", "a.txt"])
@pytest.mark.parametrize("name", ["Ann\xa0Lee", "Ann\u202fLee", "\u200bAnn Lee\u200b", "\ufeffAnn Lee"])
def test_non_breaking_and_zero_width_spaces_are_normalized_in_item_names(name, filename):
    header = "name\n" * (filename == "a.csv")
    assert read_names_and_ratings(f"{header}Bo\n{name}\n\u200b\nAnn Lee", filename) == [
        ("Bo", None),
        ("Ann Lee", None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Team,Player\nReds,Ann Lee\nReds,Bo",
        "Team name,Player name\nReds,Ann Lee\nReds,Bo",
        "Full name,Team,Start\nAnn Lee,Reds,2024-01-31\nBo,Reds,",
        "Last name,First name,Team\nLee,Ann,Reds\n,Bo,Reds",
        "Name,First name,Last name\nAnn Lee,Annabel,Lee\nBo,Robert,Li",
    ],
)
def test_person_name_column_takes_priority_over_team_column(text):
    assert read_names_and_ratings(text) == [("Ann Lee", None), ("Bo", None)]


@pytest.mark.parametrize(
    "text",
    [
        "- Apple\n- Pear",
        "•\tApple\n•\tPear",
        "# Fruit\n\n* Apple\n* Pear",
        "1. Apple\n\n2. Pear",
        "| name | rating |\n|:--|--:|\n| Apple | |\n| Pear | |",
    ],
)
def test_bullets_numbering_and_markdown_table_syntax_are_stripped_from_item_names(text):
    assert read_names_and_ratings(text, "a.txt") == [("Apple", None), ("Pear", None)]


@pytest.mark.parametrize("names", [["1. FC Köln", "1. FC Nürnberg"], ["1. FC Köln"], ["- 5", "# 9", "Bo"]])
def test_names_resembling_list_markers_are_preserved(names):
    assert [name for name, _ in read_names_and_ratings("\n".join(names), "a.txt")] == names


def test_json_object_with_name_is_parsed_as_item_only_when_it_wraps_no_list_of_records():
    assert read_names_and_ratings(json.dumps({"name": "Teams", "items": RECORDS}), "a.json") == EXPECTED_ITEMS
    assert read_names_and_ratings('{"name": "Apple", "tags": ["red"]}', "a.json") == [("Apple", None)]
