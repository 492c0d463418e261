"""Match results summed by pair of items: the sufficient statistics of a Bradley-Terry fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

CHUNK_SIZE = 16_384


def iter_chunks(length: int) -> Iterator[slice]:
    """Yield slices of `range(length)` that fit in the CPU cache, which speeds up long array expressions."""
    return (slice(start, start + CHUNK_SIZE) for start in range(0, length, CHUNK_SIZE))


class PairCounts(NamedTuple):
    """Match totals for each pair of items that has played, sorted by item indexes (first < second)."""

    item_count: int
    first: Integers
    second: Integers
    games: Floats
    wins: Floats  # wins by the first item; a draw counts as half a win
    draws: Floats

    def compute_gaps(self, strength: Floats, chunk: slice = slice(None)) -> Floats:
        """Return the first item's strength minus the second's, for each pair in `chunk`."""
        return strength.take(self.first[chunk]) - strength.take(self.second[chunk])

    def build_adjacency_matrix(self, weights: Floats) -> csr_array:
        """Return the sparse upper triangular matrix with one of `weights` for each pair."""
        row_offsets = np.searchsorted(self.first, np.arange(self.item_count + 1)).astype(np.int32)
        return csr_array(
            (weights, self.second.astype(np.int32), row_offsets), shape=(self.item_count, self.item_count)
        )

    def build_laplacian(self, weights: Floats) -> csr_array:
        """Return the Laplacian matrix of the graph whose edges are the item pairs, weighted by `weights`."""
        adjacency = self.build_adjacency_matrix(weights) + self.build_adjacency_matrix(weights).T
        return csr_array(diags_array(adjacency.sum(axis=1)) - adjacency)

    def find_components(self) -> Integers:
        """Return each item's connected component label, in the graph whose edges are the matches."""
        return np.asarray(
            connected_components(self.build_adjacency_matrix(self.games), directed=False)[1], dtype=np.int64
        )

    def build_head_to_head_tables(self, selected_items: Integers) -> tuple[Floats, Floats]:
        """Return square matrices of win counts (row beats column) and match counts among `selected_items`."""
        table_index = np.full(self.item_count, -1)
        table_index[selected_items] = np.arange(len(selected_items))
        pair_index = np.flatnonzero((table_index[self.first] >= 0) & (table_index[self.second] >= 0))
        rows, columns = table_index[self.first[pair_index]], table_index[self.second[pair_index]]
        wins = np.zeros((len(selected_items), len(selected_items)))
        wins[rows, columns] = self.wins[pair_index]
        wins[columns, rows] = self.games[pair_index] - self.wins[pair_index]
        return wins, wins + wins.T


def aggregate_pairs(item_count: int, left: Integers, right: Integers, score: Floats) -> PairCounts:
    """Return match, win and draw totals for each pair of items.

    `left` and `right` hold each match's item indexes, and `score` the left item's result (1, 0.5 or 0).
    """
    return (_aggregate_by_counting if item_count**2 <= len(score) else _aggregate_by_sorting)(
        item_count, left, right, score
    )


def _aggregate_by_counting(item_count: int, left: Integers, right: Integers, score: Floats) -> PairCounts:
    """Return the per-pair totals in one pass, using a dense table of every possible pair of items."""
    cell_indexes = left.astype(np.int64) * item_count
    cell_indexes += right
    cell_indexes *= 3
    cell_indexes += (2 * score).astype(np.int8)
    left_losses, draw_counts, left_wins = (
        np.bincount(cell_indexes, minlength=3 * item_count**2)
        .reshape(item_count, item_count, 3)
        .transpose(2, 0, 1)
    )
    wins, draws = left_wins + left_losses.T, (draw_counts + draw_counts.T).astype(np.float64)
    games = wins + wins.T + draws
    pair_index = first, second = np.divmod(np.flatnonzero(np.triu(games)), item_count)
    return PairCounts(
        item_count,
        first,
        second,
        games[pair_index],
        wins[pair_index] + draws[pair_index] / 2,
        draws[pair_index],
    )


def _aggregate_by_sorting(item_count: int, left: Integers, right: Integers, score: Floats) -> PairCounts:
    # Pair and result are packed into one integer, because a plain sort is far faster than an argsort.
    index_bit_count = item_count.bit_length()
    doubled_scores = (2 * score).astype(np.int8)
    packed_matches = np.minimum(left, right).astype(np.int64, copy=False)
    packed_matches <<= index_bit_count
    packed_matches |= np.maximum(left, right)
    packed_matches <<= 2
    packed_matches |= np.where(left < right, doubled_scores, 2 - doubled_scores)
    packed_matches.sort()
    pair_keys = packed_matches >> 2
    pair_offsets = np.flatnonzero(np.append(len(pair_keys) > 0, pair_keys[1:] != pair_keys[:-1]))
    pair_keys, doubled_scores = pair_keys[pair_offsets], packed_matches.astype(np.int8) & 3
    pair_index_by_match = np.repeat(
        np.arange(len(pair_offsets)), games := np.diff(pair_offsets, append=len(packed_matches))
    )
    return PairCounts(
        item_count=item_count,
        first=pair_keys >> index_bit_count,
        second=pair_keys & ((1 << index_bit_count) - 1),
        games=games.astype(np.float64),
        wins=np.bincount(pair_index_by_match, doubled_scores) / 2,
        draws=np.bincount(pair_index_by_match[doubled_scores == 1], minlength=len(pair_keys)).astype(
            np.float64
        ),
    )
