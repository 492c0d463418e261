"""Options and state shared by the steps of one item import."""

from dataclasses import dataclass

from ratings.ledger.item_validation import validate_items
from ratings.media import ingestion, sources, store
from ratings.models import Board, Import, Item
from ratings.models.content import UNCONVERTED
from ratings.tables import cells
from ratings.tables.options import Options


@dataclass
class ItemImportContext:
    board: Board
    name: str
    options: Options
    dry_run: bool
    defer_conversion: bool  # leave slow conversions to a job
    has_deferred_conversions: bool = False
    record: Import | None = None  # the Import that items created from individual files are attached to

    def ingest_file(self, saver: store.FileSaver, file: sources.SourceFile) -> ingestion.ContentFields:
        """Store `file` through `saver`, and return the content fields for its item."""
        fields = ingestion.ingest_file(file, saver, defer=self.defer_conversion)
        if fields["media"].endswith(UNCONVERTED) and not self.dry_run:
            self.has_deferred_conversions = True
        if text := fields.get("description"):
            validate_items(self.board, [Item(description=text)], ["description"])
        return fields


def derive_name_from_path(path: str) -> str:
    """Return the name for an item that is named after the file at `path`."""
    return sources.derive_item_name(sources.normalize_path(path))[: cells.MAX_NAME_LENGTH]
