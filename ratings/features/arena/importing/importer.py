"""Imports an arena's models, prompts and outputs atomically, skipping records that are already stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.features.arena.importing.columns import OUTPUT_TABLE
from ratings.features.arena.importing.directories import (
    UNUSABLE_FILES_MESSAGE,
    read_directory_tree,
    read_source_table,
    strip_root_directory,
)
from ratings.features.arena.importing.prompt_resolver import (
    PromptResolver,
    compute_prompt_digest,
)
from ratings.features.arena.importing.rows import (
    CONTENT_SUFFIXES,
    OutputRow,
    OutputRows,
    PromptRow,
    read_outputs,
)
from ratings.features.arena.outputs import NewOutput, insert_outputs, require_arena
from ratings.importing import column_mappings
from ratings.importing.batch_errors import PREPARING_STEP, READING_STEP, process_files_or_raise
from ratings.importing.file_resolver import DirectoryFileResolver, FileResolver
from ratings.importing.item_resolver import ItemReference, ItemResolver
from ratings.importing.items.importer import Upload
from ratings.importing.lookups import filter_in_batches
from ratings.importing.matches.prompt_reference import PromptReference
from ratings.infra import jobs
from ratings.ledger.bulk.import_batch import ImportBatch
from ratings.media import conversions, ingestion, sources, store
from ratings.media.sources import SourceFile
from ratings.models import Board, Item, Output, Prompt
from ratings.plurals import format_count
from ratings.tables import formats
from ratings.tables.layout import Layout, find_layout, quote_text
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import InvalidCellError

PromptOrOutputRow = PromptRow | OutputRow
_SAMPLE_SIZE = 10


@dataclass
class OutputSummary:
    dry_run: bool
    added: int = 0
    new_models: int = 0
    new_prompts: int = 0
    completed: int = 0  # prompts that gained a text or an attribute
    repeated: int = 0
    differing: int = 0  # outputs that differ from the stored one, which is kept
    blank: int = 0
    missing: int = 0  # (model, prompt) combinations for which the file has no row
    notes: list[str] = field(default_factory=list)
    layout: Layout | None = None
    sample: Sequence[OutputRow] = ()

    def __str__(self) -> str:
        add_verb, fill_verb = ("Would add", "Would fill") if self.dry_run else ("Added", "Filled")
        models = format_count(self.new_models, "new model", "new models")
        prompts = format_count(self.new_prompts, "new prompt", "new prompts")
        lines = [f"{add_verb} {format_count(self.added, 'output', 'outputs')}, with {models} and {prompts}."]
        for count, singular, plural, suffix in (
            (self.repeated, "was", "were", "in the arena already."),
            (self.blank, "output is", "outputs are", "blank, and will not be shown."),
            (
                self.missing,
                "output is",
                "outputs are",
                "missing: a model meets only the prompts it answered.",
            ),
            (self.differing, "output differs", "outputs differ", _DIFFERING_OUTPUT_NOTE),
        ):
            lines += [f"{format_count(count, singular, plural)} {suffix}"] * bool(count)
        if self.completed:
            lines.append(
                f"{fill_verb} in missing details of {format_count(self.completed, 'prompt', 'prompts')}."
            )
        return "\n".join(lines + self.notes)


_DIFFERING_OUTPUT_NOTE = "from the arena's, which it keeps. Give a model's new version a new name."


def import_outputs(
    board: Board,
    source: Path | Upload,
    *,
    options: Options = NO_OPTIONS,
    dry_run: bool = False,
    defer_conversion: bool = False,
) -> OutputSummary:
    """Import the model outputs in `source` into `board`, and return a summary.

    If `defer_conversion` is true, a background job converts recordings and PDFs, and voters are not shown
    those files until the job finishes.
    """
    require_arena(board)
    name = sources.get_display_name(source.name or str(source))
    import_rows = partial(_import_rows, board, name, options, dry_run, defer_conversion)
    options = column_mappings.apply_board_options(options, board)
    if isinstance(source, Upload):
        return import_rows(_read_upload(source, FileResolver(), options))
    try:
        if source.is_dir():
            return import_rows(read_directory_tree(sources.list_directory_files(source), options))
        if not source.is_file():
            raise ApplicationError(f"There is no file or folder at {source}.")
        file = source.open("rb")
    except OSError as error:
        raise ApplicationError(f"Cannot read {source}: {error.strerror}.") from error
    with file:
        return import_rows(
            _read_upload(Upload(source.name, file), DirectoryFileResolver(source.parent.resolve()), options)
        )


def is_output_table(path: Path) -> bool:
    try:
        is_table = path.is_file() and path.suffix.lower() in formats.SUPPORTED_SUFFIXES
        return is_table and bool(
            find_layout(formats.read_bytes(path), path.name, OUTPUT_TABLE, NO_OPTIONS).roles
        )
    except ApplicationError:
        return False


def _read_upload(upload: Upload, file_resolver: FileResolver, options: Options) -> OutputRows:
    source = sources.from_stream(*upload)
    if source.suffix == ".zip":
        files = sources.list_zip_files(
            upload.file, lambda names: formats.decode_text(names, options, formats.ZIP_ENCODINGS)[0]
        )
        return read_directory_tree(strip_root_directory(files), options)
    if source.suffix in CONTENT_SUFFIXES - formats.SUPPORTED_SUFFIXES:
        raise ApplicationError(
            "One file alone names no model. Zip the folders MODEL/PROMPT.ext, or give a table."
        )
    return read_outputs(read_source_table(source, OUTPUT_TABLE, options), file_resolver)


def _import_rows(
    board: Board, name: str, options: Options, dry_run: bool, defer_conversion: bool, rows: OutputRows
) -> OutputSummary:
    if not any(row.content for row in rows.outputs):
        raise ApplicationError("Every output is blank.")
    if dry_run:
        return _OutputImportPlan(board, rows, dry_run=True).summary
    # Prepare the files first, which may be slow. The plan is rebuilt once the board is locked.
    with store.open_saver() as saver:
        ingest_file = partial(ingestion.ingest_file, saver=saver, defer=defer_conversion)
        plan = (
            _OutputImportPlan(board, rows, dry_run=False)
            if _filter_rows_with_files(rows.prompts, rows.outputs)
            else None
        )
        stored_fields = _process_row_files(
            ingest_file, plan.list_required_files() if plan else [], PREPARING_STEP
        )
        with ledger.begin_import(board, name=name) as batch:
            plan = _OutputImportPlan(batch.board, rows, dry_run=False, digests=plan.digests if plan else None)
            unprocessed_rows = [row for row in plan.list_required_files() if row not in stored_fields]
            plan.write(
                batch, stored_fields | _process_row_files(ingest_file, unprocessed_rows, PREPARING_STEP)
            )
            batch.add_final_callback(partial(conversions.enqueue_conversion, board.pk, saver))
    if conversions.has_unconverted_files(saver):
        plan.summary.notes.append(conversions.PENDING_NOTE)
    if rows.layout:
        column_mappings.save_mapping(board, rows.layout, options)
    return plan.summary


def _filter_rows_with_files(*rows: Sequence[PromptOrOutputRow]) -> list[PromptOrOutputRow]:
    return [row for row_group in rows for row in row_group if row.content.file]


def _process_row_files[T](
    function: Callable[[SourceFile], T], rows: Sequence[PromptOrOutputRow], step_name: str
) -> dict[PromptOrOutputRow, T]:
    """Apply `function` to each row's file, and return the results keyed by row.

    If any file fails, raise one error that names every failed file.
    """
    files = {row: row.content.file for row in rows if row.content.file}
    return process_files_or_raise(
        lambda row: function(files[row]),
        list(files),
        step_name,
        message=UNUSABLE_FILES_MESSAGE,
        get_name=lambda row: files[row].name,
    )


class _OutputImportPlan:
    """The models, prompts and outputs that an import would add or update. Only `write` saves changes."""

    def __init__(
        self,
        board: Board,
        rows: OutputRows,
        *,
        dry_run: bool,
        digests: dict[PromptOrOutputRow, str] | None = None,
    ) -> None:
        files = _filter_rows_with_files(rows.prompts, rows.outputs)
        self.digests = digests or _process_row_files(ingestion.compute_source_digest, files, READING_STEP)
        jobs.report_progress(0, None, "Comparing with the arena")
        self.summary = summary = OutputSummary(dry_run, notes=list(rows.notes), layout=rows.layout)
        non_blank_rows = [row for row in rows.outputs if row.content]
        self.models = _resolve_models(board, list(dict.fromkeys(row.model for row in non_blank_rows)))
        prompt_rows = dict.fromkeys(row.prompt for row in non_blank_rows)
        references = (PromptReference(row.key, row.content.text) for row in prompt_rows)
        self.prompt_resolver = PromptResolver(board, references, map(self._compute_digest, prompt_rows))
        self.prompt_updates: dict[int, dict[str, Any]] = {}
        self.prompts_without_content: list[PromptRow] = []  # prompts whose content is not stored yet
        self.prompts = {row: self._resolve_prompt(row) for row in prompt_rows}

        stored_outputs = Output.objects.filter(
            model__in=[model for model in self.models.values() if model.pk]
        )
        stored_prompt_ids = {prompt.pk for prompt in self.prompts.values() if prompt.pk}
        digests_by_key: dict[tuple[object, object], str] = {
            (model, prompt): digest
            for model, prompt, digest in filter_in_batches(
                stored_outputs.values_list("model", "prompt", "digest"), "prompt", stored_prompt_ids
            )
        }
        self.new_outputs: list[OutputRow] = []
        for row in non_blank_rows:
            model, prompt, digest = (
                self.models[row.model],
                self.prompts[row.prompt],
                self._compute_digest(row),
            )
            output_key = (model.pk or model.name, prompt.pk or prompt.label)
            if output_key not in digests_by_key:
                digests_by_key[output_key] = digest
                self.new_outputs.append(row)
            elif digests_by_key[output_key] == digest:
                summary.repeated += 1
            else:
                summary.differing += 1

        summary.added, summary.sample = len(self.new_outputs), self.new_outputs[:_SAMPLE_SIZE]
        summary.new_models = sum(not model.pk for model in self.models.values())
        summary.new_prompts, summary.completed = (
            len(self.prompt_resolver.new_prompts),
            len(self.prompt_updates),
        )
        summary.blank = len(rows.outputs) - len(non_blank_rows)
        models, prompts = ({row.model for row in rows.outputs}, {row.prompt for row in rows.outputs})
        summary.missing = len(models) * len(prompts) - len(rows.outputs)
        if empty_prompt_count := sum(not prompt.digest for prompt in self.prompts.values()):
            summary.notes.append(
                f"{format_count(empty_prompt_count, 'prompt has', 'prompts have')} only a name, "
                "which voters will see. "
                "To show more, add a column prompt, or a folder prompts beside the models' folders."
            )

    def _compute_digest(self, row: PromptOrOutputRow) -> str:
        return compute_prompt_digest(row.content.text, self.digests[row] if row.content.file else "")

    def _resolve_prompt(self, row: PromptRow) -> Prompt:
        digest = self._compute_digest(row)
        prompt = self.prompt_resolver.find_prompt(row.key, row.content.text, digest)
        if prompt is None:
            prompt = self.prompt_resolver.add_prompt(
                Prompt(key=row.key, digest=digest, attributes=row.attributes)
            )
            self.prompts_without_content.append(row)
            return prompt
        updates: dict[str, Any] = {}
        if row.key and digest and prompt.digest not in ("", digest):
            raise ApplicationError(
                f"The arena's prompt {row} is not the one that this file gives that ID. Nothing was added. "
                "Give the new prompt an ID of its own."
            )
        if digest and not prompt.digest:
            updates["digest"] = digest
            self.prompts_without_content.append(row)
        if row.key not in ("", prompt.label):
            updates["key"] = row.key
        if row.attributes.keys() - prompt.attributes.keys():
            updates["attributes"] = row.attributes | prompt.attributes
        vars(prompt).update(updates)
        self.prompt_resolver.index_prompt(prompt)
        if updates and prompt.pk:
            self.prompt_updates.setdefault(prompt.pk, {}).update(updates)
        return prompt

    def list_required_files(self) -> list[PromptOrOutputRow]:
        return _filter_rows_with_files(self.prompts_without_content, self.new_outputs)

    def write(
        self, batch: ImportBatch, stored_fields: dict[PromptOrOutputRow, ingestion.ContentFields]
    ) -> None:
        def build_fields(row: PromptOrOutputRow) -> ingestion.ContentFields:
            text = {
                "description": row.content.text,
                "markdown": row.content.markdown,
                "digest": self._compute_digest(row),
            }
            return stored_fields[row] | text if row.content.file else text

        for row in self.prompts_without_content:
            prompt = self.prompts[row]
            (self.prompt_updates[prompt.pk] if prompt.pk else vars(prompt)).update(build_fields(row))
        batch.add_items([model for model in self.models.values() if not model.pk])
        batch.add_prompts(self.prompt_resolver.new_prompts)
        insert_outputs(
            batch,
            [
                NewOutput(
                    self.prompts[row.prompt].pk,
                    self.models[row.model].pk,
                    length=0 if row.content.file else len(row.content.text),
                    **build_fields(row),
                )
                for row in self.new_outputs
            ],
        )
        batch.update_prompts(self.prompt_updates)


def _resolve_models(board: Board, names: list[str]) -> dict[str, Item]:
    """Return the model Item for each of `names`, keyed by name. A new model's Item is unsaved."""
    item_resolver, models = ItemResolver(board, [ItemReference("", name) for name in names]), {}
    for name in names:
        try:
            models[name] = Item(pk=item_resolver.resolve_item(ItemReference("", name)), name=name)
        except InvalidCellError:
            raise ApplicationError(
                f"Several of the arena's models are called {quote_text(name)}. Rename them."
            ) from None
    return models
