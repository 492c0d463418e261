"""The Bradley-Terry fit with a prior from content: strength = features @ coefficients + residual.

Both terms are normal, with variances estimated from the votes. The residual variance is the
maximum-likelihood estimate. The coefficients' variance is averaged over a grid that starts at zero, so that a
few votes neither exclude the features nor overfit them. Each Newton step eliminates the residuals, which
leaves a small dense system in the coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ratings.maths.bradley_terry.content_features import Features
from ratings.maths.bradley_terry.fit import (
    MAX_DENSE_ITEMS,
    MAX_PRIOR_SD,
    Fit,
    PairLikelihoods,
    compute_damping_factor,
)
from ratings.maths.bradley_terry.hessian import SparseHessian
from ratings.maths.pair_counts import Floats, PairCounts, iter_chunks

DEFAULT_TOTAL_VARIANCE = 2.0  # prior estimate of the feature variance plus the residual variance
FEATURE_VARIANCE_GRID = np.linspace(0, MAX_PRIOR_SD, 41) ** 2  # candidate variances explained by the features
# applies however much variance the features explain
MIN_DEFAULT_RESIDUAL_VARIANCE = DEFAULT_TOTAL_VARIANCE / 4
HYPERPRIOR_WEIGHT = 4  # weight of the default variance, as a number of precisely estimated items
# Convergence limits: the step in standard errors, and the relative change in the residual variance.
STEP_TOLERANCE, VARIANCE_TOLERANCE = 0.01, 0.02
MAX_ITERATIONS = 40


class _CoefficientPosterior(NamedTuple):
    mean: Floats
    covariance_root: Floats
    feature_variance: float  # the expected variance explained by the features


class _ResidualVarianceSearch:
    """A secant-method search for the maximum-likelihood residual variance, on a log scale."""

    def __init__(self) -> None:
        self.previous: tuple[float, float] | None = None
        self.iterations_since_update = 0

    def is_update_due(self) -> bool:
        """Increment the iteration count, and return whether it has reached 2 since the last variance update.

        The strengths need those iterations to adapt to a new residual variance.
        """
        self.iterations_since_update += 1
        return self.iterations_since_update >= 2

    def estimate_variance(self, residual_variance: float, gradient: float, max_curvature: float) -> float:
        """Return the next residual variance to try.

        `max_curvature` is the log-likelihood's curvature under normal errors. With sparse votes the true
        curvature is far lower.
        """
        curvature = max_curvature / 3
        if self.previous:
            curvature = (self.previous[1] - gradient) / np.log(residual_variance / self.previous[0])
        self.previous, self.iterations_since_update = (residual_variance, gradient), 0
        log_step = gradient / np.clip(curvature, max(max_curvature / 20, HYPERPRIOR_WEIGHT), max_curvature)
        return min(residual_variance * float(np.exp(np.clip(log_step, -0.7, 0.7))), MAX_PRIOR_SD**2)


def fit_with_feature_prior(pairs: PairCounts, features: Features) -> Fit:
    feature_matrix, hessian, components = features.values, SparseHessian(pairs), pairs.find_components()
    residual_variance, coefficients = (
        DEFAULT_TOTAL_VARIANCE / 2,
        _CoefficientPosterior(np.zeros(feature_matrix.shape[1]), np.zeros(0), DEFAULT_TOTAL_VARIANCE / 2),
    )
    strength, likelihoods, variance_search = (
        np.zeros(pairs.item_count),
        PairLikelihoods(pairs),
        _ResidualVarianceSearch(),
    )
    gap_variance = 1 / (pairs.games / (2 * DEFAULT_TOTAL_VARIANCE) + likelihoods.weights)
    # Derivative of each strength in the coefficients, which shrinks as the item gets more votes.
    sensitivity = feature_matrix.copy()

    for _ in range(MAX_ITERATIONS):
        prior_variance = residual_variance + coefficients.feature_variance * ~features.has_features
        for chunk in iter_chunks(len(gap_variance)):
            likelihoods.update_chunk(chunk, strength, gap_variance[chunk])
        hessian.update_weights(likelihoods.weights, prior_variance)
        laplacian = pairs.build_laplacian(likelihoods.weights)
        _refine_solution(sensitivity, laplacian, prior_variance, feature_matrix)
        absorbed_features = (feature_matrix - sensitivity) / np.sqrt(prior_variance)[:, None]
        absorbed_information = absorbed_features.T @ absorbed_features
        information = sensitivity.T @ (laplacian @ sensitivity) + absorbed_information

        previous_mean = coefficients.mean
        prior_gradient = (strength - feature_matrix @ previous_mean) / prior_variance
        gradient = hessian.sum_signed_by_item(likelihoods.gradients) - prior_gradient
        coefficients = _compute_coefficient_posterior(
            information,
            information @ previous_mean + feature_matrix.T @ prior_gradient + sensitivity.T @ gradient,
        )
        step = hessian.solve_system(gradient) + sensitivity @ (coefficients.mean - previous_mean)
        damping = compute_damping_factor(pairs, step)
        strength += damping * step
        coefficients = coefficients._replace(
            mean=previous_mean + damping * (coefficients.mean - previous_mean)
        )

        loadings = sensitivity @ coefficients.covariance_root
        gap_variance = hessian.compute_gap_variance(slice(None)) + _compute_shared_gap_variance(
            pairs, loadings
        )
        if (
            np.mean(step**2 / hessian.get_variance()) > STEP_TOLERANCE**2
            or not variance_search.is_update_due()
        ):
            continue
        variance_reduction, default_variance = (
            1 - hessian.get_variance() / prior_variance,
            max(DEFAULT_TOTAL_VARIANCE - coefficients.feature_variance, MIN_DEFAULT_RESIDUAL_VARIANCE),
        )
        observed_sum_of_squares = (
            np.sum((strength - feature_matrix @ coefficients.mean) ** 2 / prior_variance)
            + HYPERPRIOR_WEIGHT * default_variance / residual_variance
        )
        expected_sum_of_squares = (
            variance_reduction.sum()
            - np.sum((absorbed_information @ coefficients.covariance_root) * coefficients.covariance_root)
            + HYPERPRIOR_WEIGHT
        )
        next_variance = variance_search.estimate_variance(
            residual_variance,
            observed_sum_of_squares - expected_sum_of_squares,
            np.sum(variance_reduction**2) + HYPERPRIOR_WEIGHT * max(1, default_variance / residual_variance),
        )
        if abs(next_variance / residual_variance - 1) < VARIANCE_TOLERANCE:
            break
        residual_variance = next_variance

    loadings -= loadings.mean(axis=0)
    variance, covariance = hessian.get_variance() + np.sum(loadings**2, axis=1), None
    if pairs.item_count <= MAX_DENSE_ITEMS:
        covariance = np.linalg.inv(laplacian.toarray() + np.diag(1 / prior_variance))
        covariance -= covariance.mean(axis=0)
        covariance += loadings @ loadings.T - covariance.mean(axis=1, keepdims=True)
        variance = covariance.diagonal()
    return Fit(
        strength - strength.mean(), variance, covariance, residual_variance**0.5, components, True, loadings
    )


def _compute_coefficient_posterior(information: Floats, linear_term: Floats) -> _CoefficientPosterior:
    """Return the posterior of the feature coefficients w, averaged over FEATURE_VARIANCE_GRID.

    The likelihood is exp(linear_term @ w - w @ information @ w / 2).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    projected_linear_term, precision_ratio = (
        linear_term @ eigenvectors,
        np.outer(FEATURE_VARIANCE_GRID, eigenvalues.clip(0)),
    )
    variances = FEATURE_VARIANCE_GRID[:, None] / (1 + precision_ratio)
    means = variances * projected_linear_term
    log_posterior = 0.5 * (
        means @ projected_linear_term
        - np.log1p(precision_ratio).sum(axis=1)
        - FEATURE_VARIANCE_GRID / DEFAULT_TOTAL_VARIANCE
    )
    probability = np.exp(log_posterior - log_posterior.max())
    probability /= probability.sum()
    mean = probability @ means
    variance = probability @ (variances + (means - mean) ** 2)
    return _CoefficientPosterior(
        eigenvectors @ mean, eigenvectors * np.sqrt(variance), float(probability @ FEATURE_VARIANCE_GRID)
    )


def _refine_solution(
    solution: Floats, laplacian: csr_array, prior_variance: Floats, feature_matrix: Floats
) -> None:
    """Update `solution` in place with a few conjugate gradient steps.

    The system is (laplacian + 1 / prior_variance) @ solution = feature_matrix / prior_variance. The fit's
    next iteration continues from the result. SciPy's solver would take the columns one at a time.
    """
    prior_precision = (1 / prior_variance)[:, None]
    jacobi_preconditioner = 1 / (laplacian.diagonal()[:, None] + prior_precision)
    residual = (feature_matrix - solution) * prior_precision - laplacian @ solution
    direction = jacobi_preconditioner * residual
    residual_norm = np.vdot(residual, direction)
    for _ in range(4):
        if residual_norm < 1e-8 * len(solution):
            return
        matrix_times_direction = laplacian @ direction + prior_precision * direction
        step_size = residual_norm / np.vdot(direction, matrix_times_direction)
        solution += step_size * direction
        residual -= step_size * matrix_times_direction
        preconditioned_residual = jacobi_preconditioner * residual
        residual_norm, previous_norm = np.vdot(residual, preconditioned_residual), residual_norm
        direction = preconditioned_residual + residual_norm / previous_norm * direction


def _compute_shared_gap_variance(pairs: PairCounts, loadings: Floats) -> Floats:
    """Return the variance of each pair's strength difference that is due to the factor `loadings`."""
    loadings_float32, gap_variance = loadings.astype(np.float32), np.empty(len(pairs.games))
    for start in range(0, len(gap_variance), 2000):
        chunk = slice(start, start + 2000)
        gaps = loadings_float32[pairs.first[chunk]] - loadings_float32[pairs.second[chunk]]
        gap_variance[chunk] = np.einsum("ij,ij->i", gaps, gaps)
    return gap_variance
