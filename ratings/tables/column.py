"""A dictionary-encoded column, so that work is done once per distinct value instead of once per row."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_CHUNK_SIZE = 10_000


class ValueEncoder(dict[Any, int]):
    """Assigns integer codes from 0 to values, in order of first lookup."""

    def __missing__(self, value: Hashable) -> int:
        code = self[value] = len(self)
        return code


@dataclass(frozen=True, eq=False)
class Column[T]:
    """A dictionary-encoded column: row i holds `values[codes[i]]`. Every value occurs in some row."""

    values: list[T]
    codes: Array

    @staticmethod
    def from_values[U](cells: Iterable[U]) -> Column[U]:
        encoder = ValueEncoder()
        codes = np.fromiter(map(encoder.__getitem__, cells), np.int32)
        return Column(list(encoder), codes)

    @staticmethod
    def from_constant[U](value: U, row_count: int) -> Column[U]:
        return Column([value] if row_count else [], np.broadcast_to(np.int32(0), row_count))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def __iter__(self) -> Iterator[T]:
        return map(self.values.__getitem__, iter_scalars(self.codes))

    def map[U](self, function: Callable[[T], U]) -> Column[U]:
        return Column(list(map(function, self.values)), self.codes)

    def iter_values_at(self, row_indexes: Array) -> Iterator[T]:
        """Iterate over the values of the rows at `row_indexes`."""
        if len(self.values) == 1:
            return repeat(self.values[0], len(row_indexes))
        return map(self.values.__getitem__, iter_scalars(self.codes[row_indexes]))

    def compact(self) -> Column[T]:
        """Return a column with equal values merged, as is useful after a `map` with few distinct results."""
        distinct_column = Column.from_values(self.values)
        return Column(distinct_column.values, distinct_column.codes[self.codes])

    def map_to_array(self, function: Callable[[T], Any], dtype: DTypeLike = bool) -> Array:
        """Return an array of `function(value)` for each row."""
        results: Array = np.fromiter(map(function, self.values), dtype, len(self.values))[self.codes]
        return results

    def take(self, row_indexes: Array) -> Column[T]:
        """Return the rows selected by `row_indexes`, an index array or a boolean mask."""
        codes = self.codes[row_indexes]
        if len(self.values) == 1:
            return Column.from_constant(self.values[0], len(codes))
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        renumbered_codes = (np.cumsum(is_used, dtype=np.int32) - 1)[codes]
        return Column([self.values[code] for code in iter_scalars(np.flatnonzero(is_used))], renumbered_codes)


def iter_scalars(array: Array) -> Iterator[Any]:
    """Iterate over `array` as Python scalars, converting one chunk at a time to limit memory."""
    return chain.from_iterable(
        array[start : start + _CHUNK_SIZE].tolist() for start in range(0, len(array), _CHUNK_SIZE)
    )


def combine_columns[T](function: Callable[..., T], *columns: Column[Any]) -> Column[T]:
    """Return a column of `function(*row_values)`, calling it once per distinct combination."""
    varying_columns = [column for column in columns if len(column.values) > 1] or [columns[0]]
    codes = varying_columns[0].codes
    for column in varying_columns[1:]:
        codes = np.unique(codes.astype(np.int64) * len(column.values) + column.codes, return_inverse=True)[1]
    sample_rows = np.zeros(codes.max(initial=-1) + 1, np.int32)
    sample_rows[codes] = np.arange(len(codes), dtype=np.int32)
    arguments = (column.iter_values_at(sample_rows) for column in columns)
    return Column(list(map(function, *arguments, strict=True)), codes.astype(np.int32, copy=False))
