"""Import of items from a directory, zip, single file, table or list, shared by all entry points."""

import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from django.db import transaction

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.importing import column_mappings
from ratings.importing.file_resolver import DirectoryFileResolver, FileResolver
from ratings.importing.items.companion_files import find_companion_files
from ratings.importing.items.context import ItemImportContext
from ratings.importing.items.file_import import add_files
from ratings.importing.items.plan import ItemImportPlan
from ratings.importing.items.rows import ItemRow, ItemTable, read_items
from ratings.importing.items.summary import ItemSummary
from ratings.importing.items.table_import import add_table, fill_missing_names
from ratings.infra import storage
from ratings.ledger import audit_log
from ratings.ledger.descriptions import apply_board_terms
from ratings.ledger.match_updates import require_no_bulk_write
from ratings.media import conversions, file_types, ingestion, sources, store
from ratings.media.picture_limits import ORGANISER_PICTURE_LIMITS
from ratings.media.sources import SourceFile
from ratings.models import Board, Item
from ratings.tables import formats
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import InvalidRowsError


class Upload(NamedTuple):
    """A seekable binary file to import. `name` determines the file type, and is never opened as a path."""

    name: str
    file: IO[bytes]
    location: str = ""  # the file's URI, if it is on disk


def import_items(
    board: Board,
    source: Path | Upload,
    *,
    options: Options = NO_OPTIONS,
    dry_run: bool = False,
    text_as_item: bool = False,
    defer_conversion: bool = False,
) -> ItemSummary:
    """Add the items in `source` that the board does not have, and return a summary.

    A table is imported atomically. Invalid individual files are listed in the summary and the rest are
    imported. If nothing is usable, an error is raised. With `text_as_item`, a text file is one item instead
    of a list. With `defer_conversion`, slow conversions are left to a job.
    """
    name = sources.get_display_name(source.name or str(source))
    context = ItemImportContext(
        board,
        name,
        column_mappings.apply_board_options(options, board),
        dry_run=dry_run,
        defer_conversion=defer_conversion,
    )
    if isinstance(source, Upload):
        summary = _import_file(context, source, FileResolver(), text_as_item)
    else:
        summary = _import_path(context, source, text_as_item)
    if context.has_deferred_conversions:
        summary.notes.append(conversions.PENDING_NOTE)
    if not dry_run:
        board.type.finish_item_import()
    return summary


def import_rows(board: Board, rows: Sequence[ItemRow]) -> ItemSummary:
    """Add items from `rows` built by the caller instead of parsed from a file. The returned summary has one
    item id per row.
    """
    with ledger.lock_board(board, items_changed=True) as board:
        require_no_bulk_write(board)
        add_items, complete_items = (
            partial(ledger.add_items, board),
            partial(ledger.update_imported_items, board),
        )
        summary = ItemImportPlan(board, fill_missing_names(rows), {}).apply_changes(
            {}, add_items, complete_items
        )
        if summary.added or summary.completed:
            audit_log.write_entry(board, " ".join(summary.format_lines(apply_board_terms("item", board))))
        return summary


def replace_file(item: Item, upload: Upload) -> None:
    """Replace the file of `item` with `upload`, keeping the item's votes. The new file is stored under a new
    name, so cached copies of the old file are not served.
    """
    with store.open_saver() as saver:
        fields = ingestion.ingest_file(sources.from_stream(*upload), saver)
        with ledger.lock_board(item.board):
            item.refresh_from_db()
            old_files = item.files
            # Keep the first digest, or re-importing the item's directory would restore the old file.
            ledger.update_item(item, **fields | {"digest": item.digest or fields["digest"]})
            for name in set(old_files) - storage.find_referenced_names(old_files):
                transaction.on_commit(partial(storage.delete_files, name), robust=True)


def _import_path(context: ItemImportContext, source: Path, text_as_item: bool) -> ItemSummary:
    try:
        if source.is_dir():
            return _import_directory(context, sources.list_directory_files(source.resolve()))
        file = source.open("rb")
    except OSError as error:
        raise ApplicationError(f"Cannot read {source}: {error.strerror}.") from error
    with file:
        if not file.seekable():
            raise ApplicationError(f"Cannot read {source}: it is not an ordinary file.")
        directory = source.parent.resolve()
        upload = Upload(source.name, file, (directory / source.name).as_uri())
        return _import_file(context, upload, DirectoryFileResolver(directory), text_as_item)


def _import_file(
    context: ItemImportContext, upload: Upload, resolver: FileResolver, text_as_item: bool
) -> ItemSummary:
    source = sources.from_stream(*upload)
    if source.suffix == ".zip":
        return _import_zip(context, upload)
    upload.file.seek(0)
    # Other file types would parse as a garbage list. The NUL check detects a picture without a suffix.
    is_table = source.suffix in formats.SUPPORTED_SUFFIXES or (
        source.suffix in ("", ".md", ".text", ".list") and b"\0" not in upload.file.read(1024)
    )
    if is_table and not (text_as_item and source.suffix in file_types.TEXT_SUFFIXES):
        return add_table(context, _read_table_file(source, context.options), resolver)
    return add_files(context, [source], ItemSummary(context.dry_run))


def _import_zip(context: ItemImportContext, upload: Upload) -> ItemSummary:
    notes = []

    def decode_names(names: bytes) -> str:
        text, encoding = formats.decode_text(names, context.options, formats.ZIP_ENCODINGS)
        notes.extend(context.options.get_encoding_notes(encoding if names else ""))
        return text

    summary = _import_directory(context, sources.list_zip_files(upload.file, decode_names))
    summary.notes += notes
    return summary


def _import_directory(context: ItemImportContext, files: list[SourceFile]) -> ItemSummary:
    """Import the `files` of a directory or zip. If exactly one file is a table whose rows reference other
    files, import the table first and then the unreferenced files.
    """
    summary = ItemSummary(context.dry_run)
    tables = [file for file in files if file.suffix in formats.TABLE_SUFFIXES]
    if len(files) == 1 and tables:
        return add_table(context, _read_table_file(tables[0], context.options), FileResolver())
    if len(tables) == 1 and (table := _read_table_if_it_references_files(tables[0], context.options)):
        resolver = FileResolver(files, posixpath.dirname(tables[0].name))
        summary = add_table(context, table, resolver)
        used_files = {tables[0], *(resolver.resolve_path(row.picture) for row in table.rows if row.picture)}
        files = [file for file in files if file not in used_files]
    companion_files = find_companion_files(files)
    summary.refused += [(file.name, reason) for file, reason in companion_files.items()]
    return add_files(context, [file for file in files if file not in companion_files], summary)


def _read_table_file(table_file: SourceFile, options: Options) -> ItemTable:
    formats.check_size(table_file.size)
    return read_items(table_file.read(), posixpath.basename(table_file.name), options)


def _read_table_if_it_references_files(table_file: SourceFile, options: Options) -> ItemTable | None:
    """Return the parsed `table_file` if any row references a file. Otherwise return None, and the caller
    treats `table_file` as an ordinary file.
    """
    try:
        ORGANISER_PICTURE_LIMITS.check_bytes(table_file.size)
        item_table = _read_table_file(table_file, options)
    except InvalidRowsError as error:
        raise type(error)(f"Correct {table_file.name}, or take it out.\n{error}") from error
    except ApplicationError:
        if options.column:
            raise
        return None
    return item_table if any(row.picture for row in item_table.rows) else None
