"""Pairs pictures within a burst (a group of near-duplicates) until only one of them is unbeaten.

Every second pair that a voter sees is such an elimination match.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice

from django.db.models import F, QuerySet

from ratings.board_types.pair_source import Pair
from ratings.infra.cache import VersionedCache
from ratings.models import Board, Item, Match, PerceptualHash

MAX_BURSTS_PER_BALLOT = 6
MAX_BURST_SIZE = 400  # further pictures of a larger burst are paired later


class BurstIndex:
    def __init__(self, board: Board) -> None:
        active_hashes = PerceptualHash.objects.filter(item__board=board, item__status=Item.Status.ACTIVE)
        self.burst_by_item = dict(active_hashes.order_by("-item__mean", "pk").values_list("item", "burst"))
        burst_matches = board.matches.filter(left__perceptual_hash__burst=F("right__perceptual_hash__burst"))
        beaten_ids, unbeaten_ids_by_burst = self.find_beaten_ids(burst_matches), defaultdict(list)
        for item, burst in self.burst_by_item.items():
            if item not in beaten_ids:
                unbeaten_ids_by_burst[burst].append(item)
        # Only bursts with several unbeaten items. The highest rated come first, as they matter most.
        self.unbeaten_by_burst = {
            burst: items[:MAX_BURST_SIZE] for burst, items in unbeaten_ids_by_burst.items() if len(items) > 1
        }

    def find_beaten_ids(self, matches: QuerySet[Match]) -> set[int]:
        """Return the ids of the pictures eliminated by `matches`.

        A draw eliminates the picture with the higher id, so that each group of near-duplicates ends with one
        unbeaten picture. Matches with an inactive picture are ignored.
        """
        return {
            {"left": right, "right": left}.get(outcome, max(left, right))
            for left, right, outcome in matches.filter(void=Match.Void.NO).values_list(
                "left", "right", "outcome"
            )
            if left in self.burst_by_item and right in self.burst_by_item
        }

    def contains_burst_pair(self, pairs: Iterable[Pair]) -> bool:
        return any(
            self.burst_by_item.get(left, -1) == self.burst_by_item.get(right, -2) for left, right in pairs
        )


_burst_cache = VersionedCache[BurstIndex](max_size=32, ttl_seconds=20)


def generate_burst_pairs(
    board: Board, *, voter_id: int | None, prefetched_pairs: Sequence[Pair], rng: random.Random
) -> Iterator[Pair]:
    """Yield pairs of unbeaten pictures from the same burst (group of near-duplicates).

    Yield nothing if the voter's previous pair was also from a single burst.
    """
    bursts = _burst_cache.get(board.pk, board.items_version, lambda: BurstIndex(board))
    if not bursts.unbeaten_by_burst or bursts.contains_burst_pair(
        prefetched_pairs[-1:] or _get_last_pair(voter_id)
    ):
        return
    prefetched_ids = {item for pair in prefetched_pairs for item in pair}
    for burst, items in list(bursts.unbeaten_by_burst.items())[:MAX_BURSTS_PER_BALLOT]:
        beaten_ids = bursts.find_beaten_ids(Match.objects.filter(left__in=items, right__in=items))
        unbeaten_ids = [item for item in items if item not in beaten_ids]
        if len(unbeaten_ids) < 2:
            bursts.unbeaten_by_burst.pop(burst, None)
        available_ids = [item for item in unbeaten_ids if item not in prefetched_ids]
        rng.shuffle(available_ids)
        yield from islice(combinations(available_ids, 2), 3)


def _get_last_pair(voter_id: int | None) -> list[Pair]:
    votes = Match.objects.filter(voter=voter_id, sequence__isnull=False).order_by("-sequence")
    return list(votes.values_list("left", "right")[:1]) if voter_id else []
