"""The `BoardType` subclass for learning from embeddings.

Every process loads this module, so it imports the feature's other modules lazily.
"""

from typing import Any

from django.utils.functional import lazy

from ratings.board_types.base import BoardType
from ratings.board_types.options import VOTING_GROUP, SettingField
from ratings.board_types.pair_source import Pair
from ratings.board_types.registry import register_board_type
from ratings.models import Board
lazy from ratings.features.learning import encoders
lazy from ratings.features.learning.content_features import build_content_features
lazy from ratings.features.learning.embedding_status import (
    EmbeddingStatus,
    ensure_embedding_job,
    run_embedding_job,
)
lazy from ratings.features.learning.pair_plans import get_planned_pairs
lazy from ratings.maths.bradley_terry.content_features import Features
lazy from ratings.maths.pair_counts import Integers


@register_board_type
class LearningType(BoardType):
    """A board that predicts item strengths from embeddings of their pictures or texts.

    It can be combined with the other board types.
    """

    new_board_fields = [
        SettingField(
            "learn",
            "Learn my taste from the pictures",
            lazy(lambda: f"Far fewer votes. {encoders.get_missing_extra_message()}", str)(),
            before="rule",
        )
    ]
    settings_fields = [
        SettingField(
            "learn",
            "Learn from the pictures or texts",
            "Items that are alike share their votes, so a large collection is ranked before all of it has "
            "been seen. Best with a pairing that saves votes. Not for a contest, where entries stand alone.",
            "For imported comparisons of pictures or texts. Those that are alike share their results.",
            group=VOTING_GROUP,
            before="quota",
        )
    ]

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        return board.learn

    def get_planned_pairs(self) -> list[Pair]:
        return get_planned_pairs(self.board)

    @property
    def default_settings(self) -> dict[str, Any]:
        return super().default_settings | {"pairing": Board.Pairing.ADAPTIVE}

    def prepare_fit(self, *, wait: bool) -> None:
        super().prepare_fit(wait=wait)
        (run_embedding_job if wait else ensure_embedding_job)(self.board)

    def build_prior_features(self, item_ids: Integers) -> Features | None:
        return build_content_features(self.board, item_ids)

    @property
    def template_slots(self) -> dict[str, str]:
        return super().template_slots | {"job_status": "features/learning/embedding_status.html"}

    def ensure_embedding_job(self) -> EmbeddingStatus:
        """Return the embedding job's status for a template, starting the job if it is due."""
        return ensure_embedding_job(self.board)

    @property
    def extra_fit_columns(self) -> tuple[str, ...]:
        return (*super().extra_fit_columns, "predicted")
