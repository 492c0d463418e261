import numpy as np
import pytest

from ratings.maths.bradley_terry.votes import index_unique_values


@pytest.mark.parametrize("span", [5, 10_000, 2**62])
def test_index_unique_values_matches_numpy_for_any_value_range(span):
    values = np.random.default_rng(0).integers(-1, span, 40).repeat(2)[::-1]
    for actual, expected in zip(
        index_unique_values(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert actual.tolist() == expected.tolist()
