"""Statistical tests of whether two match logs overlap by chance. A log is an array of one hash per row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc

Keys = NDArray[Any]

_Z_SCORE_THRESHOLD = 2.5
_MAX_COMPARED_ROWS = 100  # further aligned rows add no useful evidence


def is_overlap_significant(first_log: Keys, second_log: Keys) -> bool:
    """Return whether the two logs share significantly more rows, or runs of three rows, than random splits of
    their pooled rows do (a permutation test).
    """
    return _is_shared_count_significant(first_log, second_log) or _is_shared_count_significant(
        _hash_trigrams(first_log), _hash_trigrams(second_log)
    )


def _hash_trigrams(keys: Keys) -> Keys:
    partial_hashes: Keys = keys[:-2] * np.uint64(0x9E3779B97F4A7C15) + keys[1:-1] * np.uint64(
        0xC2B2AE3D27D4EB4F
    )
    return partial_hashes + keys[2:]


def _is_shared_count_significant(first_log: Keys, second_log: Keys) -> bool:
    _, codes, pooled_counts = np.unique(
        np.concatenate([first_log, second_log]), return_inverse=True, return_counts=True
    )
    first_log_counts = np.bincount(codes[: len(first_log)], minlength=len(pooled_counts))
    shared_count = np.minimum(first_log_counts, pooled_counts - first_log_counts).sum()
    if not shared_count:
        return False
    # A row that occurs once is never shared, so all such rows are sampled as one category.
    category_sizes = np.append(pooled_counts[pooled_counts > 1], (pooled_counts == 1).sum())
    sample_count = int(np.clip(2_000_000 // len(category_sizes), 10, 400))
    random_generator = np.random.default_rng(0)
    samples = (
        random_generator.multivariate_hypergeometric(category_sizes, len(first_log))[:-1]
        for _ in range(sample_count)
    )
    null_shared_counts = np.array(
        [np.minimum(sample, category_sizes[:-1] - sample).sum() for sample in samples]
    )
    return bool(
        shared_count - 0.5 > null_shared_counts.mean() + _Z_SCORE_THRESHOLD * null_shared_counts.std()
    )


def compute_containment_probability(keys: Keys, expected_counts: Keys) -> float:
    """Return the probability that an unrelated match log contains all the row hashes in `keys` by chance.
    `expected_counts[i]` is the mean number of rows with hash `keys[i]` in such a log.
    """
    _, first_indexes, counts = np.unique(keys, return_index=True, return_counts=True)
    return float(
        np.prod(gammainc(counts, expected_counts[first_indexes]))
    )  # the upper tails of Poisson distributions


def count_occurrences(keys: Keys, log: Keys) -> Keys:
    sorted_log = np.sort(log)
    return np.searchsorted(sorted_log, keys, side="right") - np.searchsorted(sorted_log, keys)


def count_common_prefix_and_suffix(first_log: Keys, second_log: Keys) -> tuple[int, int]:
    """Return the lengths of the two logs' common prefix and common suffix."""
    length = min(len(first_log), len(second_log))
    start, end = (
        np.append(first_log[::step][:length] == second_log[::step][:length], False).argmin()
        for step in (1, -1)
    )
    return int(start), int(end)


def find_aligned_run(first_log: Keys, second_log: Keys, *, max_probability: float) -> tuple[Keys, Keys]:
    """Return the indexes in `first_log` and in `second_log` of a shared run of consecutive rows. The run
    starts at the first row of one log and continues to the end of either log.

    Both arrays are empty unless the probability of such a run in unrelated logs is below `max_probability`.
    """
    for is_swapped, (earlier_log, later_log) in enumerate([(first_log, second_log), (second_log, first_log)]):
        for start in _find_start_indexes(earlier_log, later_log):
            run = later_log[: len(earlier_log) - start]
            if not np.array_equal(run, earlier_log[start : start + len(run)]):
                continue
            pooled_keys = np.concatenate([first_log, second_log])
            differs_from_previous: Keys = (
                run[1:] != run[:-1]
            )  # count adjacent equal rows once, as sorting groups them
            differs_from_previous = np.append(True, differs_from_previous)
            informative_keys: Keys = run[differs_from_previous][:_MAX_COMPARED_ROWS]
            if (
                len(pooled_keys)
                * np.prod(count_occurrences(informative_keys, pooled_keys) / len(pooled_keys))
                < max_probability
            ):
                run_indexes = (start + np.arange(len(run)), np.arange(len(run)))
                return run_indexes[is_swapped], run_indexes[1 - is_swapped]
    return np.arange(0), np.arange(0)


def _find_start_indexes(earlier_log: Keys, later_log: Keys) -> Keys:
    """Return up to three indexes in `earlier_log` at which `later_log` could start."""
    start_indexes = np.flatnonzero(earlier_log == later_log[0])
    for step, key in enumerate(later_log[:_MAX_COMPARED_ROWS]):
        start_indexes = start_indexes[
            (earlier_log.take(start_indexes + step, mode="clip") == key)
            | (start_indexes + step >= len(earlier_log))
        ]
    return start_indexes[:3]
