import numpy as np
import pytest
from scipy.special import expit

from ratings.maths.belief import PRIOR_MEAN, PRIOR_VARIANCE, update_beliefs


@pytest.mark.parametrize("score", [1, 0.5, 0])
@pytest.mark.parametrize("before", [(0, 1, 0, 1), (1, 0.3, -0.5, 1), (-1, 0.1, 1, 0.2)])
def test_update_beliefs_approximates_exact_posterior_mean_and_variance(before, score):
    grid = np.linspace(-8, 8, 401)
    left, right = np.meshgrid(grid, grid)
    weight = np.exp(-((left - before[0]) ** 2) / before[1] / 2 - (right - before[2]) ** 2 / before[3] / 2)
    weight *= expit(left - right) ** score * expit(right - left) ** (1 - score)
    exact = []
    for side in left, right:
        mean = np.average(side, weights=weight)
        exact += [mean, np.average((side - mean) ** 2, weights=weight)]
    assert update_beliefs(*before, score) == pytest.approx(exact, abs=0.04)


def test_update_beliefs_gives_same_result_when_sides_are_swapped():
    after = update_beliefs(0.4, 1.2, -0.3, 0.5, 1)
    assert update_beliefs(-0.3, 0.5, 0.4, 1.2, 0) == pytest.approx(after[2:] + after[:2])


def test_posterior_mean_and_variance_stay_finite_after_long_win_streak_and_extreme_upset():
    state = (PRIOR_MEAN, PRIOR_VARIANCE) * 2
    for _ in range(20_000):
        state = update_beliefs(*state, 1)
    assert 0 < state[0] < 20
    assert 0 < state[1] < PRIOR_VARIANCE
    assert update_beliefs(-5000, 1, 5000, 1, 1)[0] > -5000
