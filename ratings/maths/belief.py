"""Online estimates of item strength for pairing: a normal posterior (mean, variance) in log-odds.

Each match updates both items' posteriors by moment matching (assumed-density filtering) under the
Bradley-Terry model. Unlike Elo's fixed K-factor, the step size shrinks with the item's variance.
"""

from math import pi, sqrt, tanh

PRIOR_MEAN = 0.0
PRIOR_VARIANCE = 3.0

# Averaged over a normal distribution of variance v, the logistic curve is flatter by a factor of sqrt(1 +
# PROBIT_FACTOR * v).
PROBIT_FACTOR = pi / 8


def update_beliefs(
    left_mean: float, left_variance: float, right_mean: float, right_variance: float, score: float
) -> tuple[float, float, float, float]:
    """Return both items' posterior means and variances after one match, in argument order.

    `score` is the left item's result: 1 for a win, 0.5 for a draw or 0 for a loss.
    """
    slope = 1 / sqrt(1 + PROBIT_FACTOR * (left_variance + right_variance))
    expected_score = 0.5 + 0.5 * tanh(0.5 * slope * (left_mean - right_mean))
    gradient = slope * (score - expected_score)
    information = slope * slope * expected_score * (1 - expected_score)
    return (
        left_mean + left_variance * gradient,
        left_variance * (1 - left_variance * information),
        right_mean - right_variance * gradient,
        right_variance * (1 - right_variance * information),
    )
