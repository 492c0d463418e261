"""Individual votes as NumPy columns, and helpers that index them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratings.maths.bradley_terry.fit import Fit, fit_bradley_terry
from ratings.maths.pair_counts import Floats, Integers, aggregate_pairs

Mask = NDArray[np.bool_]

NO_GROUP = -1  # the group index (such as the voter index) of a match that belongs to no group


class Votes(NamedTuple):
    """Parallel arrays with one element per match.

    `voter`, `left` and `right` are zero-based indexes. `score` is the left item's result: 1, 0.5 or 0.
    """

    voter: Integers
    left: Integers
    right: Integers
    score: Floats

    def select_rows(self, selector: Mask | Integers | slice) -> Votes:
        # An all-true mask, which is the common case, needs no copy.
        if not isinstance(selector, slice) and selector.dtype == bool and selector.all():
            return self
        return Votes(self.voter[selector], self.left[selector], self.right[selector], self.score[selector])

    def fit_strengths(self, item_count: int) -> Fit:
        return fit_bradley_terry(aggregate_pairs(item_count, self.left, self.right, self.score))

    def sum_by_item(self, values: Floats, item_count: int) -> Floats:
        """Return each item's sum of the per-match `values`."""
        return np.asarray(
            np.bincount(self.left, values, item_count) + np.bincount(self.right, values, item_count), float
        )


class GroupItemIndex(NamedTuple):
    """An index of the distinct (group, item) combinations in the votes. A group is, for example, a voter.

    `group` and `item` have one element per combination. `left` and `right` have one element per match: the
    index of the combination on that side.
    """

    group: Integers
    item: Integers
    left: Integers
    right: Integers

    @classmethod
    def from_votes(cls, group: Integers, votes: Votes, item_count: int) -> GroupItemIndex:
        index_bit_count, group_item_keys = (
            item_count.bit_length(),
            np.stack([votes.left, votes.right], dtype=np.int64),
        )
        group_item_keys |= group << index_bit_count
        group_item_keys, index = index_unique_values(group_item_keys.ravel())
        return cls(
            group_item_keys >> index_bit_count,
            group_item_keys & (1 << index_bit_count) - 1,
            *np.split(index, 2),
        )

    def sum_by_entry(self, left: Floats, right: Floats) -> Floats:
        """Return, for each (group, item) combination, the sum of its per-match `left` and `right` values."""
        sums = np.bincount(self.left, left, len(self.item)).astype(float, copy=False)
        np.add.at(sums, self.right, right)
        return sums


def index_unique_values(values: Integers) -> tuple[Integers, Integers]:
    """Return `np.unique(values, return_inverse=True)`, without sorting if the values' range is narrow."""
    index_bit_count = len(values).bit_length()
    minimum, maximum = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if not len(values) or (value_range := maximum - minimum).bit_length() + index_bit_count > 63:
        return np.unique(values, return_inverse=True)
    offsets = values - minimum
    if value_range > 4 * len(values):
        # Pack each value's position into its low bits, because a plain sort is far faster than an argsort.
        packed_values = offsets.astype(np.int64, copy=False)
        packed_values <<= index_bit_count
        packed_values |= (index := np.arange(len(values)))
        packed_values.sort()
        positions = packed_values & (1 << index_bit_count) - 1
        packed_values >>= index_bit_count
        is_first = np.append(True, packed_values[1:] != packed_values[:-1])
        distinct_values = packed_values[is_first]
        distinct_values += minimum
        is_first[0] = False
        index[positions] = np.cumsum(is_first, out=packed_values)
        return distinct_values, index
    is_present = np.zeros(value_range + 1, bool)
    is_present[offsets] = True
    distinct_values = np.flatnonzero(is_present)
    if len(distinct_values) == len(is_present):
        return distinct_values + minimum, offsets
    index = np.empty(len(is_present), np.int64)
    index[distinct_values] = np.arange(len(distinct_values))
    return distinct_values + minimum, index.take(offsets)


def compute_ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Return `numerator / denominator`, or NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
