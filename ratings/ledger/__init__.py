"""The ledger: the only package that writes matches and ratings.

Stored ratings equal a replay of the board's match log, except while `Board.replaying` is set.
"""

from ratings.ledger.boards import create_board, update_board
from ratings.ledger.bulk.deletion import delete_board, delete_items
from ratings.ledger.bulk.import_batch import attach_items_to_import, begin_import
from ratings.ledger.bulk.import_rollback import undo_import
from ratings.ledger.bulk.pending_updates import update_imported_items
from ratings.ledger.competitions import (
    add_competition,
    delete_competition,
    ensure_competitions,
    set_competition_weight,
)
from ratings.ledger.item_statuses import set_item_status
from ratings.ledger.items import add_items, merge_items, update_item
from ratings.ledger.locking import lock_board
from ratings.ledger.matches import (
    correct_match,
    record_match,
    restore_matches,
    restore_voters,
    void_matches,
    void_voters,
)
from ratings.ledger.replay.inline import replay_board
from ratings.ledger.replay.rating_calculator import RatingCalculator
from ratings.ledger.replay.rows import MatchResult
from ratings.ledger.replay.verification import verify_ratings

__all__ = [
    "MatchResult",
    "RatingCalculator",
    "add_competition",
    "add_items",
    "attach_items_to_import",
    "begin_import",
    "correct_match",
    "create_board",
    "delete_board",
    "delete_competition",
    "delete_items",
    "ensure_competitions",
    "lock_board",
    "merge_items",
    "record_match",
    "replay_board",
    "restore_matches",
    "restore_voters",
    "set_competition_weight",
    "set_item_status",
    "undo_import",
    "update_board",
    "update_imported_items",
    "update_item",
    "verify_ratings",
    "void_matches",
    "void_voters",
]
