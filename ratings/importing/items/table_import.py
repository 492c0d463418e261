"""Atomic import of the new items in a table or list."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ratings import ledger
from ratings.importing import column_mappings
from ratings.importing.batch_errors import PREPARING_STEP, READING_STEP, process_files_or_raise
from ratings.importing.file_resolver import FileResolver
from ratings.importing.items import originals
from ratings.importing.items.context import ItemImportContext, derive_name_from_path
from ratings.importing.items.originals import ImportedFile
from ratings.importing.items.plan import ItemImportPlan
from ratings.importing.items.rows import ItemRow, ItemTable
from ratings.importing.items.summary import ItemSummary
from ratings.media import conversions, ingestion, store
from ratings.media.sources import SourceFile
from ratings.tables import cells

_SAMPLE_SIZE = 10


def add_table(context: ItemImportContext, table: ItemTable, resolver: FileResolver) -> ItemSummary:
    rows = fill_missing_names(table.rows)
    first_row_by_picture = {row.picture: row.row for row in reversed(rows) if row.picture}

    def process_pictures[T](
        process: Callable[[SourceFile], T], names: list[str], progress_label: str
    ) -> dict[str, T]:
        return process_files_or_raise(
            lambda name: process(resolver.resolve_path(name)),
            names,
            progress_label,
            message="Some of the table's files cannot be used.",
            get_name=lambda name: f"Row {first_row_by_picture[name]}, file {name}",
        )

    digests = process_pictures(
        ingestion.compute_source_digest,
        sorted(first_row_by_picture, key=first_row_by_picture.__getitem__),
        READING_STEP,
    )
    # Preparing files is slow, so it happens first. The plan is recomputed once the board is locked.
    with store.open_saver(dry_run=context.dry_run) as saver:
        pictures = {}
        if digests or context.dry_run:
            plan = ItemImportPlan(context.board, rows, digests)
            pictures = process_pictures(
                partial(context.ingest_file, saver), plan.get_required_pictures(), PREPARING_STEP
            )
            summary = plan.build_summary(dry_run=True)
        if not context.dry_run:
            with ledger.begin_import(context.board, name=context.name) as batch:
                summary = ItemImportPlan(batch.board, rows, digests).apply_changes(
                    pictures, batch.add_items, batch.update_items
                )
                batch.add_final_callback(partial(conversions.enqueue_conversion, context.board.pk, saver))
            context.record = batch.record if batch.record.pk else None
            imported_files = [
                ImportedFile(resolver.resolve_path(row.picture), digests[row.picture], pk)
                for row, pk in zip(rows, summary.items, strict=True)
                if row.picture
            ]
            originals.save_originals(context.board, originals.filter_current_files(imported_files))
            if table.layout:
                column_mappings.save_mapping(context.board, table.layout, context.options)
    return replace(
        summary, notes=summary.notes + table.notes, layout=table.layout, sample=rows[:_SAMPLE_SIZE]
    )


def fill_missing_names(rows: Sequence[ItemRow]) -> list[ItemRow]:
    """Return `rows` with each empty name replaced by a name derived from the row's `picture` path."""
    return [
        replace(row, name=cells.replace_nonbreaking_spaces(row.name) or derive_name_from_path(row.picture))
        for row in rows
    ]
