"""Reading prompts and outputs from a directory or zip: MODEL/PROMPT.ext files, or a table and its files."""

import posixpath
from dataclasses import replace

from ratings.errors import ApplicationError
from ratings.features.arena.importing.columns import OUTPUT_TABLE, PROMPT_TABLE
from ratings.features.arena.importing.rows import (
    CONTENT_SUFFIXES,
    OutputRow,
    OutputRows,
    PromptRow,
    SourceContent,
    read_outputs,
    read_prompts,
    read_source_content,
)
from ratings.importing.batch_errors import build_batch_error
from ratings.importing.file_resolver import FileResolver
from ratings.media.sources import SourceFile
from ratings.names import compute_name_key
from ratings.tables import cells, formats
from ratings.tables.layout import TableSchema, format_quoted_list
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import Table, read_table

PROMPT_SOURCE_NAMES = ("prompts", "_prompts")  # of a directory or table that holds the prompts
UNUSABLE_FILES_MESSAGE = "Some of the files cannot be used."


def read_source_table(file: SourceFile, schema: TableSchema, options: Options) -> Table:
    formats.check_size(file.size)
    return read_table(file.read(), posixpath.basename(file.name), schema, options)


def strip_root_directory(files: list[SourceFile]) -> list[SourceFile]:
    """Return `files` with their shared top-level directory, if a zip added one, removed from each name."""
    top_directories = {file.name.partition("/")[0] for file in files}
    if len(top_directories) == 1 and any(file.name.count("/") > 1 or _is_table(file) for file in files):
        return [replace(file, name=file.name.partition("/")[2] or file.name) for file in files]
    return files


def read_directory_tree(files: list[SourceFile], options: Options) -> OutputRows:
    table_files = [file for file in files if "/" not in file.name and _is_table(file)]
    prompt_tables = [
        file for file in table_files if _strip_suffix(file.name).casefold() in PROMPT_SOURCE_NAMES
    ]
    if len(table_files) - len(prompt_tables) > 1 or len(prompt_tables) > 1:
        names = format_quoted_list([file.name for file in table_files])
        raise ApplicationError(
            f"There are several tables: {names}. Import them one at a time, or take them out."
        )
    prompts, notes = dict[str, PromptRow](), list[str]()
    for file in prompt_tables:
        table_prompts, notes = read_prompts(
            read_source_table(file, PROMPT_TABLE, NO_OPTIONS), FileResolver(files)
        )
        prompts = {prompt.key: prompt for prompt in table_prompts}
    if output_tables := [file for file in table_files if file not in prompt_tables]:
        rows = read_outputs(read_source_table(output_tables[0], OUTPUT_TABLE, options), FileResolver(files))
        for prompt in rows.prompts:
            if table_prompt := prompts.get(prompt.key):
                prompt.content, prompt.attributes = (
                    prompt.content or table_prompt.content,
                    table_prompt.attributes | prompt.attributes,
                )
        return rows
    rows = _read_model_directories([file for file in files if file not in table_files], prompts)
    rows.notes += notes
    return rows


def _read_model_directories(files: list[SourceFile], prompts: dict[str, PromptRow]) -> OutputRows:
    outputs: dict[tuple[str, str], OutputRow] = {}
    errors, ignored_names = [], []
    for file in files:
        directory, _, relative_path = file.name.partition("/")
        if not relative_path or file.suffix not in CONTENT_SUFFIXES:
            ignored_names.append(file.name)
            continue
        try:
            prompt_key, content = _strip_suffix(relative_path), read_source_content(file)
            if (
                max(len(prompt_key), len(directory)) > cells.MAX_ID_LENGTH
                or not (directory + prompt_key).isprintable()
            ):
                raise ApplicationError(
                    f"A name may have {cells.MAX_ID_LENGTH} characters, all of them printable."
                )
            prompt = prompts.setdefault(prompt_key, PromptRow(prompt_key))
            if directory.casefold() in PROMPT_SOURCE_NAMES:
                prompt.content = _merge_contents(prompt.content, content)
            elif (compute_name_key(directory), prompt_key) in outputs:
                raise ApplicationError("The model has another file of this name. Keep one of them.")
            else:
                outputs[compute_name_key(directory), prompt_key] = OutputRow(
                    directory.strip(), prompt, content
                )
        except ApplicationError as error:
            errors.append((file.name, str(error)))
    if errors:
        raise build_batch_error(UNUSABLE_FILES_MESSAGE, errors)
    if not outputs:
        raise ApplicationError(
            "There are no outputs here. Give each model a folder with a file for each prompt, "
            "as in model-a/greeting.wav and model-b/greeting.wav, or add a table of model, prompt and output."
        )
    notes = [
        f"Left out, as they are not outputs in a model's folder: {format_quoted_list(ignored_names)}."
    ] * bool(ignored_names)
    return OutputRows(list(prompts.values()), list(outputs.values()), notes)


def _merge_contents(first_content: SourceContent, second_content: SourceContent) -> SourceContent:
    if first_content.file and second_content.file and first_content.file != second_content.file:
        raise ApplicationError("A prompt can have a text and one other file, and this one has two files.")
    return (
        first_content
        if second_content.text in first_content.text and second_content.file in (None, first_content.file)
        else first_content.merge_with(second_content)
    )


def _is_table(file: SourceFile) -> bool:
    return file.suffix in formats.TABLE_SUFFIXES


def _strip_suffix(path: str) -> str:
    return posixpath.splitext(path)[0]
