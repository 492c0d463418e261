"""`BoardType`, the base class that a feature subclasses to change a board's behaviour."""

from typing import TYPE_CHECKING

from ratings.board_types.admin import AdminHooks
from ratings.board_types.configuration import ConfigurationHooks
from ratings.board_types.files import FileHooks
from ratings.board_types.ledger import LedgerHooks
from ratings.board_types.results import ResultsHooks
from ratings.board_types.voting import VotingHooks

if TYPE_CHECKING:
    from ratings.models import Board


class BoardType(ConfigurationHooks, LedgerHooks, VotingHooks, ResultsHooks, AdminHooks, FileHooks):
    """All hook groups, with the default behaviour. The core calls the hooks through `board.type`.

    A feature subclasses this class. If several subclasses apply to one board, they are combined as mixins, so
    an override that adds to a result must call `super()`.
    """

    @classmethod
    def is_type_of(cls, board: Board) -> bool:
        """Return whether this type applies to `board`. Called often, so it must not query the database."""
        raise NotImplementedError
