"""The `TableImporter` that previews and imports model outputs uploaded in the admin."""

from ratings.features.arena.importing.columns import OUTPUT_OPTION_NAMES, OUTPUT_TABLE
from ratings.features.arena.importing.importer import OutputSummary, import_outputs
from ratings.features.arena.importing.rows import SourceContent
from ratings.features.arena.outputs import require_arena
from ratings.importing.items.importer import Upload
from ratings.importing.previews import Preview, build_layout_preview, build_sample_table
from ratings.importing.table_importers import TableImporter
from ratings.models import Board
from ratings.tables.layout import TableSchema
from ratings.tables.options import Options


class OutputImporter(TableImporter):
    option_names = OUTPUT_OPTION_NAMES
    help_template = "features/arena/admin/output_import_help.html"
    extra_format = "a zip"

    def validate_board(self, board: Board) -> None:
        require_arena(board)

    def get_schema(self, board: Board) -> TableSchema:
        return OUTPUT_TABLE

    def run_import(
        self, board: Board, upload: Upload, *, token: str, options: Options, dry_run: bool
    ) -> Preview:
        summary = import_outputs(board, upload, options=options, dry_run=dry_run, defer_conversion=True)
        return _build_output_preview(summary)


def _build_output_preview(summary: OutputSummary) -> Preview:
    def describe_content(content: SourceContent) -> str:
        return content.file.name if content.file else content.text

    rows = [
        (row.model, row.prompt.key, describe_content(row.prompt.content), describe_content(row.content))
        for row in summary.sample
    ]
    preview = Preview(
        lines=str(summary).splitlines(), changes_something=bool(summary.added or summary.completed)
    )
    return (
        preview
        | build_sample_table(("Model", "Prompt’s ID", "Prompt", "Output"), rows)
        | build_layout_preview(summary.layout)
    )
