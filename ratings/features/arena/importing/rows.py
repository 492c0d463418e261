"""Parses an arena's prompts and model outputs from a table.

Text files that cells reference are read. Other referenced files are located but not read.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from ratings.errors import ApplicationError
from ratings.importing.file_resolver import FileResolver
from ratings.media import file_types, texts
from ratings.media.limits import MAX_TEXT_BYTES, check_bytes
from ratings.media.sources import PICTURE_SUFFIXES, SourceFile, normalize_path
from ratings.models.arena import MAX_TEXT_LENGTH
from ratings.names import compute_name_key, normalize_text
from ratings.tables import cells
from ratings.tables.column import Column, combine_columns
from ratings.tables.layout import ATTRIBUTE, Layout, format_quoted_list, quote_text
from ratings.tables.table import InvalidCellError, Table

CONTENT_SUFFIXES = (
    PICTURE_SUFFIXES | file_types.NON_PICTURE_SUFFIXES | file_types.UNSUPPORTED_SUFFIX_MESSAGES.keys()
)
_FILE_PATH_PATTERN = re.compile(r"[^\n]{1,300}\.\w{1,8}")


class SourceContent(NamedTuple):
    """The content of a prompt or output: a text, a non-text file, or both."""

    text: str = ""
    markdown: bool = False
    file: SourceFile | None = None

    def __bool__(self) -> bool:
        return bool(self.text or self.file)

    def merge_with(self, other: SourceContent) -> SourceContent:
        text = "\n\n".join(filter(None, (self.text, other.text)))
        return SourceContent(text, self.markdown or other.markdown, self.file or other.file)


@dataclass(eq=False)
class PromptRow:
    key: str
    content: SourceContent = field(default_factory=SourceContent)
    attributes: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return quote_text(
            self.key or self.content.text or (self.content.file.name if self.content.file else "")
        )


class OutputRow(NamedTuple):
    model: str
    prompt: PromptRow
    content: SourceContent


@dataclass
class OutputRows:
    """The rows of one import, blank outputs included. No two outputs share a model and a prompt."""

    prompts: list[PromptRow]
    outputs: list[OutputRow]
    notes: list[str]
    layout: Layout | None = None


def read_source_content(file: SourceFile) -> SourceContent:
    if file.suffix not in file_types.TEXT_SUFFIXES:
        return SourceContent(file=file if file.size else None)
    check_bytes(file.size, MAX_TEXT_BYTES)
    try:
        text, markdown = texts.parse_text_file(file.name, file.read())
    except ApplicationError as error:
        if error.code == "empty":
            return SourceContent()
        raise
    if len(text) > MAX_TEXT_LENGTH:
        raise ApplicationError(f"The text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}.")
    return SourceContent(text, markdown)


def read_outputs(table: Table, file_resolver: FileResolver) -> OutputRows:
    if not len(table):
        raise ApplicationError("The table has a header but no rows.")
    models = table.parse_column("model", cells.parse_name, "")
    table.add_errors(
        ~table.get_column("model").map_to_array(bool), "model", lambda _: "the model has no name."
    )
    contents = _read_content_column(table, "output", file_resolver)
    prompts, notes = read_prompts(table, file_resolver)
    spelling_by_key: dict[str, str] = {}
    models = models.map(lambda name: spelling_by_key.setdefault(compute_name_key(name), name))
    outputs: dict[tuple[str, PromptRow], OutputRow] = {}
    for index, row in enumerate(map(OutputRow, models, prompts, contents, strict=True)):
        first_row = outputs.setdefault((row.model, row.prompt), row)
        if not first_row.content:
            outputs[row.model, row.prompt] = row
        elif row.content and row.content != first_row.content:
            advice = "Keep one, or give each sample's prompt its own prompt_id."
            table.add_error(
                index, "", f"{quote_text(row.model)} has another output for {row.prompt} above. {advice}"
            )
    table.raise_if_errors()
    return OutputRows(
        list(dict.fromkeys(prompts)), list(outputs.values()), table.build_notes() + notes, table.layout
    )


def read_prompts(table: Table, file_resolver: FileResolver) -> tuple[list[PromptRow], list[str]]:
    """Return the prompt of each row of `table`, and messages for the import summary.

    Rows with the same ID share a prompt, as do rows with no ID and the same content.
    """
    keys, contents = (
        table.parse_column("prompt_id", cells.parse_identifier, ""),
        _read_content_column(table, "prompt", file_resolver),
    )
    table.raise_if_errors()
    prompts_by_identity: dict[str | SourceContent, PromptRow] = {}
    prompts = []
    for index, (key, content) in enumerate(zip(keys, contents, strict=True)):
        prompt = prompts_by_identity.get(key or content) or prompts_by_identity.setdefault(
            key or content, PromptRow(key, content)
        )
        if not (key or content):
            table.add_error(index, "prompt", "there is no prompt.")
        elif content and prompt.content and content != prompt.content:
            table.add_error(index, "prompt_id", f"{quote_text(key)} is also the ID of another prompt above.")
        prompt.content = prompt.content or content
        prompts.append(prompt)
    kept_names, varying_names = _assign_attributes(table, prompts)
    table.raise_if_errors()
    notes = [f"Kept as the prompts' attributes: {format_quoted_list(kept_names)}."] * bool(kept_names)
    return prompts, notes + [
        f"Not kept, as they differ within one prompt: {format_quoted_list(varying_names)}."
    ] * bool(varying_names)


def _assign_attributes(table: Table, prompts: list[PromptRow]) -> tuple[list[str], list[str]]:
    """Store each attribute column of `table` in `PromptRow.attributes`, if all rows of each prompt agree on
    the value.

    Return the names of the stored columns, and the names of the columns skipped for conflicting values.
    """
    stored_column_names, conflicting_column_names = list[str](), list[str]()
    for name in [name for name in table.labels if name.startswith(f"{ATTRIBUTE} ")]:
        label = "".join(filter(str.isprintable, table.labels[name]))[: cells.MAX_ID_LENGTH].replace("=", " ")
        table.cells[name] = table.cells[name].map(str)  # a list is stored as its string form
        values_by_prompt: dict[PromptRow, str] = {}
        prompt_values = zip(
            prompts, table.parse_column(name, cells.build_text_parser(MAX_TEXT_LENGTH), ""), strict=True
        )
        if any(
            value and values_by_prompt.setdefault(prompt, value) != value for prompt, value in prompt_values
        ):
            conflicting_column_names.append(label)
        elif values_by_prompt:
            stored_column_names.append(label)
            for prompt, value in values_by_prompt.items():
                prompt.attributes[label] = value
    return stored_column_names, conflicting_column_names


def _find_in_same_directory(file_resolver: FileResolver, path: str) -> SourceFile:
    """Return the imported file at `path`.

    Raise ApplicationError if the file name matches only in a different directory, which would hold another
    model's outputs.
    """
    source = file_resolver.resolve_path(path)
    directory_names = {
        PurePosixPath(normalize_path(name)).parent.name.casefold() for name in (path, source.name)
    }
    if len(directory_names - {""}) > 1:
        raise ApplicationError(f"No such file came with the table, only {source.name}.")
    return source


def _read_content_column(table: Table, role: str, file_resolver: FileResolver) -> Column[SourceContent]:
    """Return the parsed text or file of each cell in the column for `role` ("prompt" or "output").

    Cells are treated as file paths only if every non-empty cell looks like a file path, so that a model's
    answer cannot load a file.
    """

    @cache
    def parse_file_cell(cell: str) -> SourceContent:
        try:
            return read_source_content(_find_in_same_directory(file_resolver, cell.strip()))
        except ApplicationError as error:
            raise InvalidCellError(f"cannot be used. {error}") from None

    def parse_text_cell(cell: str) -> SourceContent:
        return SourceContent(cells.build_text_parser(MAX_TEXT_LENGTH)(normalize_text(cell)))

    non_empty_cells = [cell.strip() for cell in table.get_column(role).values if cell]
    are_file_paths = all(
        _FILE_PATH_PATTERN.fullmatch(cell) and file_types.get_suffix(cell) in CONTENT_SUFFIXES
        for cell in non_empty_cells
    )
    main_column = table.parse_column(
        role,
        parse_file_cell if are_file_paths and f"{role}_file" not in table else parse_text_cell,
        SourceContent(),
    )
    if f"{role}_file" not in table:
        return main_column
    return combine_columns(
        SourceContent.merge_with,
        main_column,
        table.parse_column(f"{role}_file", parse_file_cell, SourceContent()),
    )
