"""The `BoardType` subclass for photo culling.

Every process loads this module, so it imports the feature's other modules lazily.
"""

from collections.abc import Iterable
from random import Random
from typing import Any

lazy from django.templatetags.static import static

from ratings.board_types.admin import AdminTab
from ratings.board_types.base import BoardType
from ratings.board_types.options import BoardKind
from ratings.board_types.pair_source import Pair, PairRequest
from ratings.board_types.registry import register_board_type
from ratings.board_types.results import GalleryView
from ratings.board_types.voting_layout import VotingLayout
from ratings.models import Board
lazy from ratings.features.culling.burst_pairs import generate_burst_pairs
lazy from ratings.features.culling.bursts import update_bursts
lazy from ratings.features.culling.gallery import show_culling_gallery


@register_board_type
class CullingType(BoardType):
    """A board on which the owner sorts their own pictures."""

    kinds = {
        "sort": BoardKind(
            "Sorting my own pictures",
            "In private. Reject, zoom in, and take the winners back to your files.",
            {"sorting": True, "access": "link", "pairing": "top"},
            form_fields=("top", "learn"),
        )
    }

    expects_single_voter = True

    offers_text_items = False
    recognises_edited_files = True  # photo programs write stars and keywords into the files
    # Any board whose items came from files can export its winners.
    shared_template_slots = {"downloads": "features/culling/admin/winners_download.html"}

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        return board.sorting

    def generate_priority_pairs(self, request: PairRequest, rng: Random) -> Iterable[Pair]:
        return generate_burst_pairs(
            self.board, voter_id=request.voter_id, prefetched_pairs=request.prefetched_pairs, rng=rng
        )

    @property
    def default_settings(self) -> dict[str, Any]:
        return super().default_settings | {"takes_votes": True}

    @property
    def is_bound_to_source(self) -> bool:
        return True

    @property
    def is_rate_limited(self) -> bool:
        return self.board.access == Board.Access.PUBLIC

    @property
    def identifies_organisers_by_account(self) -> bool:
        return True

    def get_gallery_view(self, default: GalleryView) -> GalleryView:
        return show_culling_gallery

    @property
    def voting_layout(self) -> VotingLayout:
        layout = super().voting_layout
        return layout._replace(
            stylesheets=("features/culling/culling.css", *layout.stylesheets),
            script_config={**layout.script_config, "rejectModule": static("features/culling/culling.js")},
        )

    def get_admin_tabs(self) -> list[AdminTab]:
        return [AdminTab("Winners", "winners"), *super().get_admin_tabs()]

    def finish_item_import(self) -> None:
        super().finish_item_import()
        update_bursts(self.board)

    @property
    def template_slots(self) -> dict[str, str]:
        return super().template_slots | {
            "side_tools": "features/culling/reject_button.html",
            "voting_controls": "features/culling/controls.html",
            "overview_actions": "features/culling/admin/sort_button.html",
        }
