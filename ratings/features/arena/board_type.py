"""The `BoardType` subclass for arenas (model comparisons).

Every process loads this module, so it imports the feature's other modules lazily.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.db.models import Expression, Q, QuerySet
from django.utils.translation import gettext as _

from ratings.board_types.admin import AdminTab
from ratings.board_types.base import BoardType
from ratings.board_types.files import ExtraDownload, PromptLookup
from ratings.board_types.options import BoardKind
from ratings.board_types.pair_source import PairSource
from ratings.board_types.registry import register_board_type
from ratings.board_types.vote_hooks import VoteHooks
from ratings.board_types.voting_layout import VotingLayout
from ratings.models import Board, Import, Item, Match, Prompt
lazy from ratings.boards.access import Visitor
lazy from ratings.features.arena import configuration, outputs
lazy from ratings.features.arena.exports import DOWNLOADS
lazy from ratings.features.arena.importing.importer import is_output_table
lazy from ratings.features.arena.importing.prompt_resolver import PromptResolver
lazy from ratings.features.arena.importing.table_importer import OutputImporter
lazy from ratings.features.arena.importing.votes import add_prompt_roles, describe_new_prompts
lazy from ratings.features.arena.outputs import build_length_columns
lazy from ratings.features.arena.pair_source import OutputPairSource
lazy from ratings.features.arena.prompts import get_prompt_categories, select_prompts
lazy from ratings.features.arena.views import build_best_and_worst_context, build_length_switch_context
lazy from ratings.features.arena.vote_hooks import ArenaVoteHooks
lazy from ratings.importing.matches.prompt_reference import PromptReference
lazy from ratings.importing.table_importers import TableImporter
lazy from ratings.results.fit_result import FitResult
lazy from ratings.tables.layout import TableSchema


@register_board_type
class ArenaType(BoardType):
    """A board whose items are models, compared by their outputs for one prompt."""

    kinds = {
        "arena": BoardKind(
            "People compare what models make of the same prompts",
            "An arena for answers, pictures or voices.",
            {"arena": True},
        )
    }
    conversion_error = "A board is an arena, or is not, from the start. Create another board."

    links_to_gallery = False
    # Models are hidden from voters, and those with more outputs appear more often.
    stuffing_exemption = Q(arena=True)

    item_importer_name = "outputs"

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        return board.arena

    @property
    def terms(self) -> Mapping[str, str]:
        return {"Add items": "Add outputs", "an item": "a model", "item": "model"}

    def get_pair_source(self, default: PairSource) -> PairSource:
        return OutputPairSource(self.board)

    @classmethod
    def detect_settings(cls, path: Path) -> dict[str, Any]:
        return {"arena": is_output_table(path)}

    @property
    def default_settings(self) -> dict[str, Any]:
        return super().default_settings | configuration.DEFAULT_SETTINGS

    def validate_settings(self, previous: Board | None) -> None:
        configuration.reject_unsupported_settings(self.board)
        super().validate_settings(previous)

    @property
    def unavailable_settings(self) -> Collection[str]:
        return (*super().unavailable_settings, *configuration.UNAVAILABLE_SETTINGS)

    @property
    def voting_required_by(self) -> str:
        return "An arena"

    def get_vote_hook_classes(self) -> list[type[VoteHooks]]:
        return [ArenaVoteHooks, *super().get_vote_hook_classes()]

    @property
    def side_labels(self) -> dict[str, str]:
        return {"left": "A", "right": "B"}

    @property
    def shows_rating_changes(self) -> bool:
        """False on a blind arena, where rating changes would identify the models."""
        return not self.board.blind and super().shows_rating_changes

    def prepare_merge(self, *, keep: Item, duplicate: Item) -> None:
        super().prepare_merge(keep=keep, duplicate=duplicate)
        outputs.transfer_outputs(keep=keep, duplicate=duplicate)

    def find_voted_output_ids(self, record: Import, matches: QuerySet[Match]) -> list[int]:
        return outputs.find_voted_output_ids(record, matches)

    @property
    def has_prompts(self) -> bool:
        return True

    def build_length_columns(self) -> Sequence[Expression]:
        return build_length_columns()

    def select_prompts(self) -> QuerySet[Prompt]:
        return select_prompts(self.board)

    def get_prompt_categories(self) -> dict[str, list[str]]:
        return get_prompt_categories(self.board)

    @property
    def item_headings(self) -> tuple[str, str]:
        return _("Model"), _("Models")

    @property
    def template_slots(self) -> dict[str, str]:
        return super().template_slots | {
            "pair_header": "features/arena/prompt.html",
            "vote_outcome": "features/arena/revealed_models.html" if self.reveals_names else "",
            "voting_messages": "features/arena/messages.html",
            "too_few": "features/arena/too_few.html",
            "overview_imports": "features/arena/admin/output_import_link.html",
            "results_head": "features/arena/stylesheet.html",
            "results_header": "features/arena/results_header.html",
            "item_head": "features/arena/item_head.html",
            "item_details": "features/arena/best_and_worst_outputs.html",
        }

    def build_results_context(self, results: FitResult) -> dict[str, Any]:
        length_switch = build_length_switch_context(self.board, results)
        return super().build_results_context(results) | {"length": length_switch}

    def build_item_context(self, visitor: Visitor, item: Item) -> dict[str, Any]:
        return super().build_item_context(visitor, item) | {
            "extremes": build_best_and_worst_context(visitor, item)
        }

    @property
    def voting_layout(self) -> VotingLayout:
        layout = super().voting_layout
        return layout._replace(
            stylesheets=("features/arena/arena.css", *layout.stylesheets), card_layout="essay"
        )

    def get_admin_tabs(self) -> list[AdminTab]:
        return [
            AdminTab("Prompts", "prompts", before="Matches", subpaths=("import/outputs/",)),
            *super().get_admin_tabs(),
        ]

    def get_extra_downloads(self) -> dict[str, ExtraDownload]:
        return super().get_extra_downloads() | DOWNLOADS

    @classmethod
    def get_table_importers(cls) -> Mapping[str, TableImporter]:
        return {"outputs": OutputImporter()}

    def get_match_schema(self, default: TableSchema) -> TableSchema:
        return add_prompt_roles(super().get_match_schema(default))

    def build_prompt_lookup(self, references: list[PromptReference]) -> PromptLookup:
        return PromptResolver.from_vote_prompts(self.board, references).get_or_create_prompt

    def describe_new_prompts(self, prompt_count: int) -> list[str]:
        return [*super().describe_new_prompts(prompt_count), describe_new_prompts(prompt_count)]
