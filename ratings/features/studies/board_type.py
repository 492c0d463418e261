"""The `BoardType` subclass for research studies.

Every process loads this module, so it imports the feature's other modules lazily.
"""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import Q
from django.http import HttpResponse

from ratings.board_types.admin import AdminTab
from ratings.board_types.base import BoardType
from ratings.board_types.options import ANSWERS_GROUP, BoardKind, SettingField
from ratings.board_types.pair_source import PairSource
from ratings.board_types.registry import register_board_type
from ratings.board_types.vote_hooks import VoteHooks
from ratings.models import Board
lazy from ratings.boards.check_results import build_no_failed_check_condition
lazy from ratings.features.studies.pair_source import StudyPairSource
lazy from ratings.features.studies.plan import get_study_plan
lazy from ratings.features.studies.views import handle_study_request
lazy from ratings.features.studies.vote_hooks import StudyVoteHooks

# Anyone who can open a study can earn its completion code, and its standings reveal the check pairs.
DEFAULT_SETTINGS = {"access": Board.Access.LINK, "hide_standings": True, "takes_votes": True}


@register_board_type
class StudyType(BoardType):
    """A board run as a research study, with participant IDs, consent and completion codes.

    It can be combined with the other board types.
    """

    kinds = {
        "study": BoardKind(
            "A study with recruited participants",
            "IDs, consent, check pairs and a completion code.",
            {"is_study": True},
            access_hint="Unless you choose, a study has a secret link and other boards are for anyone. ",
        )
    }
    settings_fields = [
        SettingField(
            "is_study",
            "Run it as a study",
            "Adds a Study tab, for IDs, consent, check pairs and a completion code. "
            "It hides the standings, and gives a board for anyone a secret link.",
            group=ANSWERS_GROUP,
        )
    ]

    links_to_own_ranking = False  # participants may be identified only by their personal link

    exports_voters_without_votes = True

    # Failed checks outlive the study, so the Voters page of any board may need this link.
    shared_template_slots = {"unlisted_voters": "features/studies/admin/unlisted_voters.html"}

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        return board.is_study

    def get_pair_source(self, default: PairSource) -> PairSource:
        return StudyPairSource(super().get_pair_source(default))

    @property
    def default_settings(self) -> dict[str, Any]:
        return super().default_settings | DEFAULT_SETTINGS

    def get_conversion_settings(self, previous: Board) -> dict[str, Any]:
        """Return the settings to apply when the board changes type.

        A board that becomes a study gets DEFAULT_SETTINGS, but keeps `previous.access` unless that access is
        public.
        """
        settings = super().get_conversion_settings(previous)
        if previous.is_study:
            return settings
        kept_access = {} if previous.access == Board.Access.PUBLIC else {"access": previous.access}
        return settings | DEFAULT_SETTINGS | kept_access

    def describe_side_effects(self, changes: Mapping[str, Any]) -> list[str]:
        messages = super().describe_side_effects(changes)
        if changes.get("is_study") and self.board.access == Board.Access.LINK:
            messages.append("A study is for those who have its secret link, which is below.")
        return messages

    @property
    def voting_required_by(self) -> str:
        return "A study"

    def get_vote_hook_classes(self) -> list[type[VoteHooks]]:
        return [StudyVoteHooks, *super().get_vote_hook_classes()]

    @property
    def issues_completions(self) -> bool:
        return True

    @property
    def shows_rating_changes(self) -> bool:
        """Always false, because the absence of a rating change would identify an attention check."""
        return False

    @property
    def voter_id_parameter(self) -> str:
        return get_study_plan(self.board).participant

    def build_participation_conditions(self) -> dict[str, Q]:
        return super().build_participation_conditions() | {"passed_checks": build_no_failed_check_condition()}

    @property
    def has_personal_voting_url(self) -> bool:
        return True

    def get_voting_view(self, default: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        return handle_study_request

    def get_admin_tabs(self) -> list[AdminTab]:
        return [AdminTab("Study", "study"), *super().get_admin_tabs()]

    @property
    def template_slots(self) -> dict[str, str]:
        return super().template_slots | {
            "overview_notices": "features/studies/admin/setup_notice.html",
            "overview_share": "features/studies/admin/share.html",
        }
