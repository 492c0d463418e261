"""Import of individual files as items. Each item is named after its file and deduplicated by content hash."""

from collections.abc import Iterable

from django.db.models import BigIntegerField
from django.db.models.functions import Coalesce

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.importing.batch_errors import (
    PREPARING_STEP,
    RejectedFileError,
    build_batch_error,
    process_files,
)
from ratings.importing.items import originals
from ratings.importing.items.context import ItemImportContext, derive_name_from_path
from ratings.importing.items.originals import ImportedFile
from ratings.importing.items.summary import ItemSummary
from ratings.importing.lookups import filter_in_batches
from ratings.ledger import audit_log
from ratings.ledger.descriptions import apply_board_terms
from ratings.media import conversions, ingestion, store
from ratings.media.sources import SourceFile
from ratings.models import Import, Item
from ratings.plurals import format_count

BATCH_SIZE = 100  # files per transaction, so that an interrupted import can resume


def add_files(context: ItemImportContext, files: list[SourceFile], summary: ItemSummary) -> ItemSummary:
    """Add an item for each valid file in `files`, and return `summary` updated with the counts and rejected
    files. Raise ApplicationError if `summary` then has neither added nor already existing items.
    """
    initial_added_count, importer = summary.added, _FileImporter(context, summary)
    if len(files) > 1:
        context.record = context.record or Import(
            board=context.board, name=context.name, state=Import.State.DONE
        )
    jpeg_by_raw = originals.find_raw_jpeg_pairs(files)
    item_ids = importer.add_files([file for file in files if file not in jpeg_by_raw])
    # A raw file is read only if its JPEG was rejected.
    importer.add_files([raw for raw, jpeg in jpeg_by_raw.items() if jpeg not in item_ids])
    if raw_files := [
        ImportedFile(raw, "", item_ids[jpeg]) for raw, jpeg in jpeg_by_raw.items() if jpeg in item_ids
    ]:
        summary.notes.append(
            f"Kept {format_count(len(raw_files), 'raw file')} with the JPEG of the same name."
        )
        if not context.dry_run:
            originals.save_originals(context.board, raw_files)
    if summary.added > initial_added_count and not context.dry_run:
        added_count_text = format_count(
            summary.added - initial_added_count, apply_board_terms("item", context.board)
        )
        audit_log.write_entry(context.board, f"Added {added_count_text} from “{context.name}”.")
    if summary.added or summary.repeated:
        return summary
    if len(summary.refused) == 1:
        raise RejectedFileError(*summary.refused[0])
    raise build_batch_error("There is no file that can be used.", summary.refused)


class _FileImporter:
    def __init__(self, context: ItemImportContext, summary: ItemSummary) -> None:
        self.context, self.summary = context, summary
        self.item_ids_by_digest: dict[str, int] = {}

    def add_files(self, files: list[SourceFile]) -> dict[SourceFile, int]:
        """Import `files` in batches, and return the item id of each accepted file."""
        item_ids: dict[SourceFile, int] = {}
        for start in range(0, len(files), BATCH_SIZE):
            try:
                imported_files = self._add_batch(files[start : start + BATCH_SIZE], start, len(files))
            except store.StorageError as storage_error:
                if not self.summary.added:
                    raise
                progress_note = f"Added before that: {self.summary.added:,}. Import again to add the rest."
                raise store.StorageError(f"{storage_error} {progress_note}") from storage_error
            if not self.context.dry_run:
                originals.save_originals(self.context.board, imported_files)
            item_ids |= {imported.file: imported.item_id for imported in imported_files}
        return item_ids

    def _add_batch(
        self, files: list[SourceFile], progress_offset: int, progress_total: int
    ) -> list[ImportedFile]:
        context, summary, item_ids_by_digest = self.context, self.summary, self.item_ids_by_digest
        with store.open_saver(dry_run=context.dry_run) as saver:
            items_by_file = self._prepare_items(files, saver, progress_offset, progress_total)
            if not context.dry_run:
                item_ids_by_digest |= originals.find_items_by_shot(context.board, items_by_file)
            new_items = self._filter_new_items(items_by_file.values())
            if new_items and not context.dry_run:
                with ledger.lock_board(context.board) as board:
                    # a concurrent import may have added them
                    self._load_item_ids([item.digest for item in new_items])
                    new_items = ledger.add_items(board, self._filter_new_items(new_items))
                    conversions.enqueue_conversion(board.pk, saver)
                    if context.record and new_items:
                        ledger.attach_items_to_import(context.record, new_items)
        item_ids_by_digest |= {item.digest: item.pk for item in new_items}
        summary.added += len(new_items)
        summary.repeated += len(items_by_file) - len(new_items)
        if not context.dry_run:
            summary.items += [item_ids_by_digest[item.digest] for item in items_by_file.values()]
        return [
            ImportedFile(file, item.digest, item_ids_by_digest[item.digest])
            for file, item in items_by_file.items()
        ]

    def _prepare_items(
        self, files: list[SourceFile], saver: store.FileSaver, progress_offset: int, progress_total: int
    ) -> dict[SourceFile, Item]:
        """Return an unsaved Item for each valid file. For a file that was imported before, the Item is a
        placeholder with only `digest` set.
        """
        digests = dict(zip(files, process_files(ingestion.compute_source_digest, files), strict=True))
        valid_digests = [digest for digest in digests.values() if isinstance(digest, str)]
        self.item_ids_by_digest |= originals.find_items_by_digest(self.context.board, valid_digests)
        self._load_item_ids(valid_digests)

        def prepare_item(file: SourceFile) -> Item:
            if isinstance(digest := digests[file], ApplicationError):
                raise digest
            if digest in self.item_ids_by_digest:
                return Item(digest=digest)
            return Item(name=derive_name_from_path(file.name), **self.context.ingest_file(saver, file))

        items_by_file: dict[SourceFile, Item] = {}
        for file, result in zip(
            files,
            process_files(
                prepare_item,
                files,
                PREPARING_STEP,
                progress_offset=progress_offset,
                progress_total=progress_total,
            ),
            strict=True,
        ):
            if isinstance(result, ApplicationError):
                self.summary.refused.append((file.name, str(result)))
            else:
                items_by_file[file] = result
        return items_by_file

    def _load_item_ids(self, digests: list[str]) -> None:
        canonical_id = Coalesce("merged_into", "pk", output_field=BigIntegerField())
        self.item_ids_by_digest.update(
            filter_in_batches(self.context.board.items.values_list("digest", canonical_id), "digest", digests)
        )

    def _filter_new_items(self, items: Iterable[Item]) -> list[Item]:
        """Return the first item for each digest that is not on the board."""
        first_item_by_digest: dict[str, Item] = {}
        for item in items:
            if item.digest not in self.item_ids_by_digest:
                first_item_by_digest.setdefault(item.digest, item)
        return list(first_item_by_digest.values())
