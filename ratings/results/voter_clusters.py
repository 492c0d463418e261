"""Clusters of voters with similar preferences (“camps” on the site): stored form and template context."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from ratings.boards.cards import build_card
from ratings.models import Board, Item

HIGHLIGHT_COUNT = 5  # items in each list


class ItemClusterRanks(NamedTuple):
    item_id: int
    ranks: list[int]  # the item's rank in each voter cluster


class ClusterSummary(NamedTuple):
    """Clusters of voters with similar preferences: each cluster's favourite items, the items that the
    clusters disagree on (`dividing`), and the items that all clusters like (`shared`).

    Clusters are numbered from 1, largest first.
    """

    sizes: list[int]
    favourites: list[list[ItemClusterRanks]]  # each cluster's strongest items
    dividing: list[ItemClusterRanks]
    shared: list[ItemClusterRanks]  # above average in every cluster
    voter_ids: Sequence[int]  # sorted
    cluster_numbers: Sequence[int]  # parallel to `voter_ids`

    def get_cluster_number(self, voter_id: int) -> int | None:
        index = bisect_left(self.voter_ids, voter_id)
        return (
            self.cluster_numbers[index]
            if index < len(self.voter_ids) and self.voter_ids[index] == voter_id
            else None
        )


def build_clusters_context(board: Board, summary: ClusterSummary, *, names: bool) -> dict[str, Any]:
    """Return the template context for the clusters section. If `names` is false, item names are hidden."""
    highlight_lists = [*summary.favourites, summary.dividing, summary.shared]
    item_ids = {entry.item_id for entries in highlight_lists for entry in entries}
    # An item may have been removed since `summary` was computed.
    items = Item.objects.filter(status=Item.Status.ACTIVE).in_bulk(item_ids)

    def build_rows(entries: list[ItemClusterRanks]) -> list[dict[str, Any]]:
        return [
            build_card(board, items[pk], names=names) | {"ranks": ranks}
            for pk, ranks in entries
            if pk in items
        ]

    return {
        "each": [
            {
                "voters": voter_count,
                "share": f"{voter_count / sum(summary.sizes):.0%}",
                "favourites": [row | {"rank": row["ranks"][cluster_index]} for row in build_rows(favourites)],
            }
            for cluster_index, (voter_count, favourites) in enumerate(
                zip(summary.sizes, summary.favourites, strict=True)
            )
        ],
        "dividing": build_rows(summary.dividing),
        "shared": build_rows(summary.shared),
    }
