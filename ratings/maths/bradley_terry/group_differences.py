"""Significance tests for per-item differences between two disjoint groups of voters."""

from collections.abc import Sequence
from math import erfc, hypot, sqrt
from statistics import fmean
from typing import NamedTuple

FAMILY_WISE_ERROR_RATE = 0.05  # the probability of any false positive if the groups agree


class Estimate(NamedTuple):
    logit: float
    se: float


class GroupDifference(NamedTuple):
    logit: float  # the first group's strength minus the second's, centred over the compared items
    p_value: float  # two-sided
    is_significant: bool


def compute_group_differences(first: Sequence[Estimate], second: Sequence[Estimate]) -> list[GroupDifference]:
    """Return each item's strength difference between two voter groups, with its p-value and significance.

    Significance uses Holm's step-down correction. `first` and `second` must list the same items in the same
    order.
    """
    differences = [
        first_estimate.logit - second_estimate.logit
        for first_estimate, second_estimate in zip(first, second, strict=True)
    ]
    if not differences:
        return []
    # Each group's strengths are centred on all its items, not only the compared ones.
    mean_difference = fmean(differences)
    differences = [difference - mean_difference for difference in differences]
    p_values = [
        erfc(abs(difference) / hypot(first_estimate.se, second_estimate.se) / sqrt(2))
        for difference, first_estimate, second_estimate in zip(differences, first, second, strict=True)
    ]
    max_significant_p_value = -1.0
    for rejected_count, p_value in enumerate(sorted(p_values)):
        if p_value > FAMILY_WISE_ERROR_RATE / (len(p_values) - rejected_count):
            break
        max_significant_p_value = p_value
    return [
        GroupDifference(difference, p_value, p_value <= max_significant_p_value)
        for difference, p_value in zip(differences, p_values, strict=True)
    ]
