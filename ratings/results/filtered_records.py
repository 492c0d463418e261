"""Items' ratings, wins, draws and losses, recomputed from a subset of the matches."""

from itertools import batched

import numpy as np
from django.db.models import QuerySet

from ratings.ledger.replay.rows import RATING_INPUT_COLUMNS, MatchResult
from ratings.ledger.replay.state import ReplayState
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.pair_counts import Floats, Integers
from ratings.models import Board, Match
from ratings.results.questions import build_outcome_expression


def replay_filtered_ratings(
    board: Board, matches: QuerySet[Match], item_ids: Integers, question: int
) -> Floats:
    """Return the rating of each of `item_ids` after replaying only `matches`."""
    replay_state = ReplayState(board, from_start=True)
    columns = (
        RATING_INPUT_COLUMNS
        if question == 1
        else ("played_at", "left_id", "right_id", build_outcome_expression(question))
    )
    rows = matches.order_by("played_at", "id").values_list(*columns).iterator()
    for batch in batched(rows, 2000, strict=False):
        replay_state.apply_results([MatchResult(*row) for row in batch])
    # An item has no state if it was deleted after `item_ids` was read.
    item_states = (replay_state.item_states.get(item_id) for item_id in item_ids.tolist())
    return np.array(
        [item_state.rating if item_state else board.start_rating for item_state in item_states], float
    )


def count_outcomes(votes: Votes, item_count: int) -> list[Integers]:
    """Return three columns: each item's wins, draws and losses."""
    item_indexes, scores = (
        np.concatenate([votes.left, votes.right]),
        np.concatenate([votes.score, 1 - votes.score]),
    )
    return [np.bincount(item_indexes[scores == score], minlength=item_count) for score in (1, 0.5, 0)]
