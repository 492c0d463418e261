"""The Hessian of a Bradley-Terry fit: dense and exact for few items, sparse and approximate for many."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from ratings.maths.pair_counts import Floats, PairCounts, iter_chunks


class _Hessian:
    """The posterior precision matrix: the Laplacian of the pair weights, plus the prior precision."""

    def __init__(self, pairs: PairCounts) -> None:
        self.pairs = pairs
        self.upper = pairs.build_adjacency_matrix(pairs.games)
        self.lower = self.upper.T
        self.ones = np.ones(pairs.item_count)

    def _fill_triangles(self, upper_triangle: Floats, lower_triangle: Floats) -> tuple[csr_array, csr_array]:
        self.upper.data, self.lower.data = upper_triangle, lower_triangle
        return self.upper, self.lower

    def sum_by_item(self, first: Floats, second: Floats) -> Floats:
        """Return each item's total of per-pair values.

        Each pair adds its value in `first` to its first item, and its value in `second` to its second item.
        """
        upper_triangle, lower_triangle = self._fill_triangles(first, second)
        return np.asarray(upper_triangle @ self.ones + lower_triangle @ self.ones)

    def sum_signed_by_item(self, values: Floats) -> Floats:
        """Return each item's total of per-pair `values`, negated where it is the pair's second item."""
        upper_triangle, lower_triangle = self._fill_triangles(values, values)
        return np.asarray(upper_triangle @ self.ones - lower_triangle @ self.ones)

    def set_weights(self, weights: Floats, prior_variance: Floats | float) -> None:
        self.weights = weights
        self.diagonal = self.sum_by_item(weights, weights) + 1 / prior_variance


class DenseHessian(_Hessian):
    def update_weights(self, weights: Floats, prior_variance: Floats | float) -> None:
        self.set_weights(weights, prior_variance)
        precision = np.diag(self.diagonal)
        first, second = self.pairs.first, self.pairs.second
        precision[first, second] = precision[second, first] = -weights
        self.inverse = np.asarray(np.linalg.inv(precision), dtype=np.float64)

    def solve_system(self, gradient: Floats) -> Floats:
        return np.asarray(self.inverse @ gradient)

    def get_variance(self) -> Floats:
        return self.inverse.diagonal()

    def compute_gap_variance(self, chunk: slice) -> Floats:
        first, second, variance = self.pairs.first[chunk], self.pairs.second[chunk], self.get_variance()
        return np.asarray(variance[first] + variance[second] - 2 * self.inverse[first, second])

    def compute_centred_covariance(self) -> tuple[Floats, Floats | None]:
        covariance = self.inverse - self.inverse.mean(axis=0)
        covariance -= covariance.mean(axis=1, keepdims=True)
        return np.maximum(covariance.diagonal(), 0), covariance


class SparseHessian(_Hessian):
    """A sparse Hessian whose variances are approximated by Gaussian belief propagation.

    Each `update_weights` call runs one iteration of the propagation.
    """

    def __init__(self, pairs: PairCounts) -> None:
        super().__init__(pairs)
        # The precision that each pair gives its first item and its second, and each item's sum of those.
        self.messages = np.stack([pairs.games, pairs.games]) / 8
        self.message_sums = self.sum_by_item(*self.messages)

    def _compute_cavity_precisions(self, chunk: slice) -> tuple[Floats, Floats]:
        """Return the precisions of the first and second items in `chunk`, excluding that pair's games."""
        return (
            self.marginal_precision.take(self.pairs.first[chunk]) - self.messages[0, chunk],
            self.marginal_precision.take(self.pairs.second[chunk]) - self.messages[1, chunk],
        )

    def update_weights(self, weights: Floats, prior_variance: Floats | float) -> None:
        self.set_weights(weights, prior_variance)
        self.marginal_precision: Floats = self.message_sums + 1 / prior_variance
        for chunk in iter_chunks(len(weights)):
            weight = weights[chunk]
            for messages, opponent_precision in zip(
                self.messages, reversed(self._compute_cavity_precisions(chunk)), strict=True
            ):
                # An opponent with a high variance gives less information.
                messages[chunk] = weight * opponent_precision / (weight + opponent_precision)
        self.message_sums = self.sum_by_item(*self.messages)
        self.marginal_precision = self.message_sums + 1 / prior_variance

    def solve_system(self, gradient: Floats, tolerance: float = 0.05) -> Floats:
        upper_triangle, lower_triangle = self._fill_triangles(self.weights, self.weights)
        precision = LinearOperator(
            upper_triangle.shape,
            lambda x: self.diagonal * x - upper_triangle @ x - lower_triangle @ x,
            dtype=float,
        )
        jacobi_preconditioner = LinearOperator(upper_triangle.shape, lambda x: x / self.diagonal, dtype=float)
        return np.asarray(
            cg(precision, gradient, rtol=tolerance, atol=1e-10, maxiter=200, M=jacobi_preconditioner)[0]
        )

    def get_variance(self) -> Floats:
        return 1 / self.marginal_precision

    def compute_gap_variance(self, chunk: slice) -> Floats:
        first_precision, second_precision = self._compute_cavity_precisions(chunk)
        precision_product: Floats = first_precision * second_precision
        cavity_gap_precision: Floats = precision_product / (first_precision + second_precision)
        precision: Floats = cavity_gap_precision + self.weights[chunk]
        return 1 / precision

    def compute_centred_covariance(self) -> tuple[Floats, Floats | None]:
        return self.get_variance(), None
