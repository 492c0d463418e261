"""Cluster-robust standard errors for groups of correlated matches, such as those of one voter.

The Bradley-Terry fit assumes independent matches. If a group's residuals for an item are correlated, the
item's sampling variance is larger. The excess variance is the cluster sandwich estimator (Liang and Zeger)
minus its single-match terms, so it is exactly zero for groups of one match. With few groups the estimator is
noisy, so each item's estimate is shrunk towards the estimate pooled over all items, and the pooled estimate
towards DEFAULT_GROUP_VARIANCE.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from ratings.maths.bradley_terry.fit import Z_95, Fit
from ratings.maths.bradley_terry.votes import NO_GROUP, GroupItemIndex, Mask, Votes
from ratings.maths.pair_counts import CHUNK_SIZE, Floats, Integers

DEFAULT_GROUP_VARIANCE = 0.5  # prior estimate of an item's between-group variance in strength
DEFAULT_VARIANCE_WEIGHT = 0.5  # weight of DEFAULT_GROUP_VARIANCE, as a number of groups
POOLED_VARIANCE_WEIGHT = 12.0  # the weight of the estimate pooled over items, as a number of groups
POOLED_DEGREES_OF_FREEDOM = 3  # below POOLED_VARIANCE_WEIGHT, as the pooled estimate reuses the same groups
EPSILON = 1e-12


def add_clustered_errors(fit: Fit, votes: Votes, groupings: Sequence[Integers]) -> Fit:
    """Return a copy of `fit` whose variances include the between-group variance of each of `groupings`.

    A grouping is an array of each match's group index (such as its voter), or NO_GROUP for an independent
    match. A grouping that puts every match in the same group adds no variance, so the standard errors then
    describe that group alone.
    """
    variance, covariance = fit.variance, fit.covariance
    for group in groupings:
        if not len(group) or group.min() == group.max():
            continue
        excess_variance, correlation = _compute_excess_variance(fit, votes, group)
        variance = variance + excess_variance
        if covariance is not None and correlation is not None:
            covariance = covariance + correlation * np.sqrt(np.outer(excess_variance, excess_variance))
        if fit.shared_loadings is not None:
            excess_loadings = fit.shared_loadings @ _compute_excess_feature_covariance(
                fit, fit.shared_loadings, votes, group
            )
            variance = variance + np.sum(excess_loadings**2, axis=1)
            covariance = None if covariance is None else covariance + excess_loadings @ excess_loadings.T
    return replace(fit, variance=variance, covariance=covariance)


def _compute_excess_variance(fit: Fit, votes: Votes, group: Integers) -> tuple[Floats, Floats | None]:
    """Return each item's extra variance due to correlation within groups, and a correlation matrix.

    The matrix correlates the items' extra errors, and is None if `fit.covariance` is None.
    """
    item_count = len(fit.strength)
    residual, weight = fit.compute_residuals(votes.left, votes.right, votes.score)
    information, has_group = votes.sum_by_item(weight, item_count), group != NO_GROUP
    sandwich_sums = _SandwichSums(
        information + fit.prior_sd**-2, with_cross_products=fit.covariance is not None
    )
    votes = votes._replace(voter=group)
    for batch in _split_into_batches(
        group,
        has_group & _find_repeat_voter_votes(votes, item_count)
        if sandwich_sums.cross_products is None
        else has_group,
    ):
        sandwich_sums.add_votes(votes.select_rows(batch), residual[batch], weight[batch])

    # Degrees of freedom: the effective number of groups that voted on the item, and did so repeatedly.
    exposure, squared_weights = sandwich_sums.exposure, votes.sum_by_item(weight**2 * has_group, item_count)
    degrees_of_freedom = np.minimum(
        information**2 / (squared_weights + exposure + EPSILON) - 1,
        exposure**2 / (sandwich_sums.squared_exposure + EPSILON),
    ).clip(0)
    if fit.covariance is None or sandwich_sums.cross_products is None:
        observed_excess = fit.variance**2 * sandwich_sums.squares
        return _estimate_moderated_variance(
            observed_excess, fit.variance**2 * exposure, degrees_of_freedom, fit.variance
        ), None

    residual_covariance = sandwich_sums.cross_products + sandwich_sums.cross_products.T
    np.fill_diagonal(residual_covariance, sandwich_sums.squares)
    sandwich_covariance = fit.covariance @ residual_covariance @ fit.covariance
    excess_variance = _estimate_moderated_variance(
        sandwich_covariance.diagonal(), fit.covariance**2 @ exposure, degrees_of_freedom, fit.variance
    )
    excess_variance[information == 0] = 0  # no votes; only the centring correlates it with other items
    eigenvalues, eigenvectors = np.linalg.eigh(sandwich_covariance)
    sandwich_weight = degrees_of_freedom.mean() / (degrees_of_freedom.mean() + POOLED_DEGREES_OF_FREEDOM)
    sandwich_correlation = _to_correlation(
        (eigenvectors * eigenvalues.clip(0)) @ eigenvectors.T + EPSILON * fit.covariance
    )
    return excess_variance, sandwich_weight * sandwich_correlation + (1 - sandwich_weight) * _to_correlation(
        fit.covariance
    )


def _find_repeat_voter_votes(votes: Votes, item_count: int) -> Mask:
    """Return a mask of the votes by voters who voted on some item at least twice.

    Only those votes contribute to the between-voter variance.
    """
    voter_item_keys = np.stack([votes.left, votes.right], dtype=np.int64)
    voter_item_keys += votes.voter * item_count
    voter_item_keys = voter_item_keys.ravel()
    voter_item_keys.sort()
    return np.isin(
        votes.voter, voter_item_keys[1:][voter_item_keys[1:] == voter_item_keys[:-1]] // item_count
    )


def _split_into_batches(group: Integers, mask: Mask) -> list[Integers]:
    """Return the indexes of the matches in `mask`, in batches of whole groups that fit in the CPU cache."""
    order = np.argsort(group, kind="stable")
    order = order[mask[order]]
    sorted_groups = group[order]
    return np.split(order, np.unique(np.searchsorted(sorted_groups, sorted_groups[::CHUNK_SIZE])))[1:]


class _SandwichSums:
    """Per-item sums for the cluster-robust (sandwich) variance estimator, without single-match terms."""

    def __init__(self, precision: Floats, *, with_cross_products: bool) -> None:
        self.precision = precision
        self.squares = np.zeros(len(precision))  # sums of squared residuals
        self.exposure = np.zeros(len(precision))  # `squares` expected for a between-group variance of 1
        self.squared_exposure = np.zeros(len(precision))  # the sum of each group's exposure, squared
        # `cross_products` plus its transpose gives the products of two items' residuals.
        self.cross_products = np.zeros((len(precision), len(precision))) if with_cross_products else None

    def _correct_for_leverage(self, residual: Floats, weight: Floats, item: Integers) -> Floats:
        """Return `residual` divided by sqrt(1 - leverage), as fitting shrinks in-sample residuals."""
        return residual / np.sqrt(np.maximum(1 - weight / self.precision.take(item), EPSILON))

    def add_votes(self, votes: Votes, residual: Floats, weight: Floats) -> None:
        """Add `votes` to the sums. The batch must contain every match of each group in it.

        `votes.voter` holds the group indexes, sorted.
        """
        item_count = len(self.precision)
        group_items = GroupItemIndex.from_votes(votes.voter - votes.voter[0], votes, item_count)
        entry_weight = group_items.sum_by_entry(weight, weight)
        weight_cross_terms = np.maximum(entry_weight**2 - group_items.sum_by_entry(*[weight**2] * 2), 0)
        np.add.at(self.exposure, group_items.item, weight_cross_terms)
        np.add.at(self.squared_exposure, group_items.item, weight_cross_terms**2)

        entry_residual = self._correct_for_leverage(
            group_items.sum_by_entry(residual, -residual), entry_weight, group_items.item
        )
        left_residual = self._correct_for_leverage(residual, weight, votes.left)
        right_residual = self._correct_for_leverage(-residual, weight, votes.right)
        for item, squares in (
            (group_items.item, entry_residual**2),
            (votes.left, -(left_residual**2)),
            (votes.right, -(right_residual**2)),
        ):
            np.add.at(self.squares, item, squares)
        if self.cross_products is None:
            return
        group_count = group_items.group[-1] + 1
        if len(entry_residual) > 0.1 * group_count * item_count:  # then a dense product is far faster
            group_residuals = np.zeros((group_count, item_count))
            group_residuals.ravel()[group_items.group * item_count + group_items.item] = entry_residual
            self.cross_products += group_residuals.T @ group_residuals / 2
        else:
            sparse_group_residuals = csr_array(
                (entry_residual, (group_items.group, group_items.item)), shape=(group_count, item_count)
            )
            self.cross_products += (sparse_group_residuals.T @ sparse_group_residuals).toarray() / 2
        np.subtract.at(
            self.cross_products.ravel(), votes.left * item_count + votes.right, left_residual * right_residual
        )


def _compute_excess_feature_covariance(fit: Fit, loadings: Floats, votes: Votes, group: Integers) -> Floats:
    """Return a matrix square root of the feature weights' extra covariance due to differences between groups.

    This covariance is detectable even if no group votes on an item twice. It is estimated as one scale
    factor: the sum of the groups' squared score vectors, divided by the same sum over single matches.
    """
    votes, group = votes.select_rows(group != NO_GROUP), group[group != NO_GROUP]
    residual, _ = fit.compute_residuals(votes.left, votes.right, votes.score)
    shape, match_indexes = (len(group), len(loadings)), np.tile(np.arange(len(group)), 2)
    item_indexes = np.concatenate([votes.left, votes.right])
    match_residuals = csr_array(
        (np.concatenate([residual, -residual]), (match_indexes, item_indexes)), shape=shape
    )
    group_sizes = np.bincount(group)
    group_scores = (
        csr_array((np.ones(len(group)), (group, np.arange(len(group))))) @ match_residuals @ loadings
    )
    # Correct for leverage: the fit absorbs the mean score, and most of all the largest groups' scores.
    group_fraction = group_sizes / group_sizes.sum()
    group_scores = (group_scores - np.outer(group_fraction, group_scores.sum(axis=0))) / np.sqrt(
        np.maximum(1 - group_fraction, EPSILON)
    )[:, None]
    independent_covariance, gram_matrix = (
        loadings.T @ (match_residuals.T @ match_residuals @ loadings),
        loadings.T @ loadings,
    )
    inflation_factor = np.sum(group_scores @ gram_matrix * group_scores) / (
        np.sum(independent_covariance * gram_matrix) + EPSILON
    )
    eigenvalues, eigenvectors = np.linalg.eigh(independent_covariance)
    return np.asarray(eigenvectors * np.sqrt(eigenvalues.clip(0) * max(0.0, inflation_factor - 1)))


def _estimate_moderated_variance(
    observed_excess: Floats, unit_excess: Floats, degrees_of_freedom: Floats, variance: Floats
) -> Floats:
    """Return each item's excess variance: `observed_excess` shrunk towards the estimate over all items.

    The result is inflated by the squared ratio of the Student's t quantile for `degrees_of_freedom` to the
    normal quantile.
    """
    item_weight = degrees_of_freedom / (degrees_of_freedom + POOLED_VARIANCE_WEIGHT) / (variance + EPSILON)
    total_weight = float(item_weight @ unit_excess)
    group_count = float(item_weight * unit_excess @ degrees_of_freedom) / (total_weight + EPSILON)
    pooled_variance = max(0.0, float(item_weight @ observed_excess)) / (total_weight + EPSILON)
    group_variance = (group_count * pooled_variance + DEFAULT_VARIANCE_WEIGHT * DEFAULT_GROUP_VARIANCE) / (
        group_count + DEFAULT_VARIANCE_WEIGHT
    )
    excess_variance = (
        degrees_of_freedom * observed_excess + POOLED_VARIANCE_WEIGHT * group_variance * unit_excess
    ) / (degrees_of_freedom + POOLED_VARIANCE_WEIGHT)
    degrees_of_freedom_grid = np.arange(200)
    t_inflation = (stdtrit(degrees_of_freedom_grid + POOLED_DEGREES_OF_FREEDOM, 0.975) / Z_95) ** 2
    return np.asarray(
        excess_variance.clip(0) * np.interp(degrees_of_freedom, degrees_of_freedom_grid, t_inflation)
    )


def _to_correlation(covariance: Floats) -> Floats:
    standard_error = np.sqrt(covariance.diagonal().clip(EPSILON**2))
    return np.asarray(covariance / np.outer(standard_error, standard_error))
