"""Chained pairs (`Board.walking`): each pair's left item is carried over from the voter's previous pair."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from django.db.models import Q

from ratings.board_types.pair_source import Pair
from ratings.models import Board, Match

RANDOM_ATTEMPTS, MAX_ENUMERATED_ITEMS = 12, 1000


class ChainedPair(NamedTuple):
    carried_id: int
    new_id: int


def generate_chained_pairs(
    board: Board,
    ids: Sequence[int],
    *,
    voter_id: int | None,
    prefetched_pairs: Sequence[Pair],
    preferred_ids: Iterable[int],
    rng: random.Random,
) -> Iterator[ChainedPair]:
    """Yield pairs that share an item with the voter's last pair, trying `preferred_ids` first."""
    votes = Match.objects.filter(voter=voter_id).exclude(void=Match.Void.UNDONE)
    last_pair = (
        prefetched_pairs[-1]
        if prefetched_pairs
        else voter_id and votes.order_by("pk").values_list("left", "right").last()
    )
    if not last_pair:
        return
    preferred_ids = list(dict.fromkeys(preferred_ids))
    for carried_id in filter(ids.__contains__, reversed(last_pair)):
        candidate_ids = [*preferred_ids, *rng.choices(ids, k=RANDOM_ATTEMPTS)]
        yield from (ChainedPair(carried_id, item_id) for item_id in candidate_ids if item_id not in last_pair)
        compared_ids = set(last_pair)
        if voter_id and not board.allow_repeats:
            compared_ids.update(
                *votes.filter(Q(left=carried_id) | Q(right=carried_id)).values_list("left", "right")
            )
        remaining_ids = list(
            islice((item_id for item_id in ids if item_id not in compared_ids), MAX_ENUMERATED_ITEMS)
        )
        rng.shuffle(remaining_ids)
        yield from (ChainedPair(carried_id, item_id) for item_id in remaining_ids)
