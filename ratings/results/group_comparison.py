"""Item-by-item comparison of the Bradley-Terry strengths from two groups of voters."""

from math import isnan
from typing import NamedTuple

from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.infra.cache import VersionedCache
from ratings.maths.bradley_terry.group_differences import Estimate, GroupDifference, compute_group_differences
from ratings.models import Board
from ratings.results.filters import get_permitted_results
from ratings.results.fit_result import FitResult
from ratings.results.selection import AttributeFilter, Selection


class ItemComparison(NamedTuple):
    first: int  # the item's index in each group's columns
    second: int
    gap: GroupDifference


class GroupComparison(NamedTuple):
    first: FitResult
    second: FitResult
    # The items that both groups voted on: significant differences by p-value, then the highest ranked.
    items: list[ItemComparison]
    is_testable: bool  # false if a group has one voter, so its within-group variance is unknown

    @property
    def significant_count(self) -> int:
        return sum(item.gap.is_significant for item in self.items)


_comparisons = VersionedCache[GroupComparison](max_size=8)


def build_group_comparison(
    board: Board, selection: Selection, groups: tuple[AttributeFilter, AttributeFilter], *, organiser: bool
) -> GroupComparison:
    """Return each item's strength difference between two voter `groups`, within `selection`.

    Raise ApplicationError unless `groups` are different values of one voter attribute, because the
    significance test needs disjoint groups.
    """
    first_filter, second_filter = groups
    if not (
        first_filter.owner == second_filter.owner == "voter"
        and first_filter.name == second_filter.name
        and first_filter.value != second_filter.value
    ):
        raise ApplicationError(_("Choose two different values of the same attribute of voters."))
    selection = selection.exclude_attribute(first_filter.owner, first_filter.name)
    first_fit, second_fit = (
        get_permitted_results(board, selection.add_filters(group), organiser=organiser) for group in groups
    )
    cache_version = first_fit.computed_at, second_fit.computed_at
    comparison = _comparisons.get(
        (board.pk, selection, groups), cache_version, lambda: _compare_fits(first_fit, second_fit)
    )
    return comparison._replace(first=first_fit, second=second_fit)


def _compare_fits(first_fit: FitResult, second_fit: FitResult) -> GroupComparison:
    first_indexes, second_indexes = _index_played_items(first_fit), _index_played_items(second_fit)
    index_pairs = [
        (index, second_indexes[item_id])
        for item_id, index in first_indexes.items()
        if item_id in second_indexes
    ]
    differences = compute_group_differences(
        [_get_estimate(first_fit, index) for index, _ in index_pairs],
        [_get_estimate(second_fit, index) for _, index in index_pairs],
    )
    is_testable = min(first_fit.voter_count, second_fit.voter_count) > 1
    items = [
        ItemComparison(*index_pair, difference if is_testable else difference._replace(is_significant=False))
        for index_pair, difference in zip(index_pairs, differences, strict=True)
    ]
    items.sort(
        key=lambda item: (item.gap.p_value if item.gap.is_significant else 1, item.first + item.second)
    )
    return GroupComparison(first_fit, second_fit, items, is_testable)


def _index_played_items(results: FitResult) -> dict[int, int]:
    columns = results.columns
    return {item_id: index for index, item_id in enumerate(columns.id) if not isnan(columns.infit[index])}


def _get_estimate(results: FitResult, index: int) -> Estimate:
    return Estimate(results.columns.logit[index], results.columns.se[index])
