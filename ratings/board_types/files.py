"""`BoardType` hooks for importing and exporting files."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ratings.board_types.hook_group import HookGroup

if TYPE_CHECKING:
    from ratings.importing.matches.prompt_reference import PromptReference
    from ratings.importing.table_importers import TableImporter
    from ratings.models import Board, Prompt
    from ratings.tables.layout import TableSchema

type PromptLookup = Callable[[PromptReference], Prompt | None]


class ExtraDownload(NamedTuple):
    label: str
    description: str
    formats: tuple[str, ...]  # of "csv", "json" and "jsonl"
    export: Callable[[Board, str], Iterator[str]]  # takes the board and one of `formats`


class FileHooks(HookGroup):
    item_importer_name = "items"  # the `TableImporter` that creates the board's items
    # Whether a file imported again from the same path is the same item if only its metadata changed.
    recognises_edited_files = False
    exports_voters_without_votes = False  # whether the voters export lists those who have no rated vote

    @classmethod
    def get_table_importers(cls) -> Mapping[str, TableImporter]:
        """Return extra table importers by name. Called on every registered board type, for any board."""
        return {}

    def finish_item_import(self) -> None:
        """Update data that is derived from the items, after an import that was not a dry run."""

    def get_match_schema(self, default: TableSchema) -> TableSchema:
        """Return the column schema used to parse an imported table of matches. `default` is the core's
        schema.
        """
        return default

    def build_prompt_lookup(self, references: list[PromptReference]) -> PromptLookup:
        """Return a function that maps each of a match import's `references` to a Prompt or None.

        A prompt that is not stored yet is returned unsaved.
        """
        return lambda reference: None

    def describe_new_prompts(self, prompt_count: int) -> list[str]:
        """Return notes for the summary of a match import that adds `prompt_count` prompts."""
        return []

    @property
    def extra_fit_columns(self) -> tuple[str, ...]:
        """The names of extra columns appended to the export of the Bradley-Terry results."""
        return ()

    def get_extra_downloads(self) -> dict[str, ExtraDownload]:
        """Return the extra exports to list on the Downloads page, keyed by the name in their URL."""
        return {}
