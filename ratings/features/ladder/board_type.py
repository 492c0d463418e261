"""The `BoardType` subclass for ladders (entered game results).

Every process loads this module, so it imports the feature's other modules lazily.
"""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from ratings.board_types.base import BoardType
from ratings.board_types.options import VOTING_GROUP, BoardKind, SettingField
from ratings.board_types.registry import register_board_type
from ratings.board_types.results import LeaderboardReader
from ratings.errors import ApplicationError
from ratings.models import Board
lazy from ratings.features.ladder.table import build_table_context


@register_board_type
class LadderType(BoardType):
    """A board that has voting disabled and is rated from entered results, or uses a rule other than Elo."""

    kinds = {
        "results": BoardKind(
            "I enter the results of games",
            "A ladder or league table, with no voting.",
            {"takes_votes": False},
            form_fields=("rule",),
        )
    }
    settings_fields = [
        SettingField(
            "takes_votes",
            "Visitors can vote",
            "Switch off for a board of results that you enter.",
            group=VOTING_GROUP,
            before="pairing",
        )
    ]

    ranks_by_rating = True

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        return board.rule != "elo" or not board.takes_votes

    @property
    def accepts_votes(self) -> bool:
        return self.board.takes_votes

    @property
    def terms(self) -> Mapping[str, str]:
        if self.board.takes_votes:
            return super().terms
        return {"an item": "a player", "item": "player", "matches": "games", "match": "game"}

    @property
    def default_settings(self) -> dict[str, Any]:
        """The default board settings. `takes_votes` is false unless the board has a per-voter vote quota or
        another board type enables voting.
        """
        return super().default_settings | {"takes_votes": bool(self.board.quota)}

    def validate_settings(self, previous: Board | None) -> None:
        """Raise ApplicationError if voting is disabled although another board type requires it.

        A conflict that already existed in `previous` is allowed.
        """
        super().validate_settings(previous)
        required_by = self.voting_required_by
        if self.board.takes_votes or not required_by:
            return
        if previous is None or previous.takes_votes or previous.type.voting_required_by != required_by:
            raise ApplicationError(
                f"{required_by} must take votes (takes_votes, “Visitors can vote”). Close it to stop voting."
            )

    @property
    def item_headings(self) -> tuple[str, str]:
        return super().item_headings if self.board.takes_votes else (_("Player"), _("Players"))

    @property
    def template_slots(self) -> dict[str, str]:
        return super().template_slots | {
            "leaderboard_filters": "features/ladder/leaderboard_filters.html",
            "ranking_explanation": "features/ladder/ranking_explanation.html",
        }

    def get_leaderboard_reader(self, default: LeaderboardReader) -> LeaderboardReader:
        return build_table_context
