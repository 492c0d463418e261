"""An arena's `VoteHooks`: stores each vote's prompt, and reveals the model names in the vote response."""

from typing import Any

from ratings.board_types.vote_hooks import InsertStatement, VoteHooks
from ratings.features.arena import sql
from ratings.infra.cache import VersionedCache
from ratings.infra.database import Database
from ratings.ledger.votes import NewVote
from ratings.models import Board
from ratings.voting.ballots import Ballot

_model_name_cache = VersionedCache[dict[int, str]](max_size=128)


class ArenaVoteHooks(VoteHooks):
    def is_votable(self, db: Database, vote: NewVote) -> bool:
        has_both_outputs = sql.is_output_pair_votable(db, vote.prompt_id, vote.left_id, vote.right_id)
        return has_both_outputs and super().is_votable(db, vote)

    def build_insert(self, vote: NewVote, voter_id: int | None, default: InsertStatement) -> InsertStatement:
        """Return an INSERT that also stores the prompt id and checks for repeated votes per prompt."""
        pair = vote.left_id, vote.right_id
        repeat_params = vote.prompt_id, voter_id, *pair, *pair[::-1]
        return InsertStatement(sql.INSERT_ON_PROMPT_SQL, (vote.prompt_id, *repeat_params))

    def build_receipt_fields(self, ballot: Ballot, *, is_recorded: bool) -> dict[str, Any]:
        is_revealed = is_recorded and self.board.type.reveals_names
        models = _get_models_by_side(self.board, ballot) if is_revealed else None
        return super().build_receipt_fields(ballot, is_recorded=is_recorded) | {"models": models}


def _get_models_by_side(board: Board, ballot: Ballot) -> dict[str, dict[str, Any]]:
    """Return the id and name of the model on each side of `ballot`."""
    names_by_id = _model_name_cache.get(
        board.pk, board.items_version, lambda: dict(board.items.values_list("pk", "name"))
    )
    return {
        side: {"id": model_id, "name": names_by_id.get(model_id, "")}
        for side, model_id in (("left", ballot.left), ("right", ballot.right))
    }
