"""A board's items in rank order, for the gallery and for exporting the winners."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ratings.infra.cache import VersionedCache
from ratings.models import Board, Item, PerceptualHash
from ratings.models.item import IS_PICTURE_CONDITION
from ratings.results import leaderboard
from ratings.results.fit import get_fit
from ratings.results.fit_result import FitResult


class RankedItem(NamedTuple):
    item_id: int
    rank: int  # shared by tied items
    burst_sibling_count: int = 0  # near-duplicate items omitted in favour of this one


_rankings_cache = VersionedCache[list[RankedItem]](max_size=8)
_has_pictures_cache = VersionedCache[bool](max_size=512)


def has_pictures(board: Board) -> bool:
    items_with_pictures = board.items.filter(IS_PICTURE_CONDITION, status="active")
    return board.type.links_to_gallery and _has_pictures_cache.get(
        board.pk, board.items_version, items_with_pictures.exists
    )


def get_deciding_fit(board: Board, *, wait: bool = False, since: datetime | None = None) -> FitResult | None:
    """Return the Bradley-Terry fit that decides the ranking, or None if `board` ranks by Elo rating.

    On a large board, raise ResultsPendingError while a job is still computing the fit.
    """
    return None if board.type.ranks_by_rating else get_fit(board, wait=wait, since=since)


def list_ranked_items(
    board: Board, fit: FitResult | None, *, best_of_burst: bool = False
) -> list[RankedItem]:
    """Return the items best first, ranked by the Bradley-Terry `fit`, or by rating if `fit` is None.

    `best_of_burst` keeps only the best item of each burst (a group of near-duplicate pictures).
    """
    build_ranking = partial(_build_ranking, board, fit, best_of_burst=best_of_burst)
    return (
        _rankings_cache.get((board.pk, best_of_burst), (board.items_version, fit.computed_at), build_ranking)
        if fit
        else build_ranking()
    )


def _build_ranking(board: Board, fit: FitResult | None, *, best_of_burst: bool) -> list[RankedItem]:
    item_scores: Iterable[tuple[int, float]]
    if fit is None:
        item_scores = leaderboard.select_ranked_items(board).values_list("pk", "rating")
    else:
        item_scores = zip(fit.columns.id, fit.columns.rank, strict=True)
    perceptual_hashes = PerceptualHash.objects.filter(item__board=board, item__status=Item.Status.ACTIVE)
    burst_by_item = dict(perceptual_hashes.values_list("item", "burst")) if best_of_burst else {}
    unranked_burst_sizes = Counter(burst_by_item.values())
    ranking: list[RankedItem] = []
    previous_score = None
    for item_id, score in item_scores:
        if (
            burst_size := unranked_burst_sizes.pop(burst_by_item[item_id], 0)
            if item_id in burst_by_item
            else 1
        ):
            ranking.append(
                RankedItem(
                    item_id, ranking[-1].rank if score == previous_score else len(ranking) + 1, burst_size - 1
                )
            )
            previous_score = score
    return ranking
