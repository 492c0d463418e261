import pytest

from ratings.maths.bradley_terry.group_differences import Estimate, compute_group_differences
from ratings.maths.disclosure import check_disclosure_safety
from tests.benchmarks.groups import CrowdDesign, measure_detection_rate, measure_false_positive_rate


@pytest.mark.parametrize(("items", "is_significant"), [(4, True), (20, False)])
def test_group_difference_needs_lower_p_value_when_there_are_more_items(items, is_significant):
    # A gap of 2.6 standard errors has a p-value of 0.0093: under 0.05 / 4, and over 0.05 / 20.
    first = [Estimate(logit + 7, 0.6) for logit in (2.6, -2.6, *[0] * (items - 2))]
    one, other, *rest = compute_group_differences(first, [Estimate(0, 0.8)] * items)
    assert one == (pytest.approx(2.6), pytest.approx(0.0093, abs=0.0001), is_significant)
    assert other.is_significant == is_significant
    assert not any(gap.is_significant for gap in rest)


def test_group_comparison_has_low_false_positive_rate_and_detects_simulated_difference():
    assert measure_false_positive_rate(CrowdDesign(), 60) <= 0.07
    assert (
        measure_detection_rate(CrowdDesign(), 60) >= 0.7
    )  # two standard errors of so few runs below the benchmark's target


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([range(10), range(10, 15), range(15, 20)], [True, True, True]),
        ([range(4)], [False]),
        ([range(17)], [False]),  # the complement has three people
        ([range(10), range(10, 18)], [True, False]),  # the complement of both has two people
        ([range(10), range(11)], [True, False]),  # the groups differ by one person
        ([range(10), range(5, 15), range(20)], [True, True, True]),
        ([range(5), range(5, 10), range(11)], [True, True, False]),
    ],
)
def test_disclosure_check_fails_when_group_or_set_difference_has_fewer_than_five_voters(groups, expected):
    assert list(check_disclosure_safety(range(20), map(set, groups))) == expected
