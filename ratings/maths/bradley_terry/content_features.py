"""Reduction of item embeddings to low-dimensional features, for the Bradley-Terry fit's prior."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratings.maths.pair_counts import Floats, Integers

COMPONENT_COUNT = 128
MAX_SAMPLE_SIZE = 3000  # maximum number of items used to estimate the principal axes
COMPONENT_WEIGHT_EXPONENT = 0.33  # preferences follow high-variance components more than proportionally
MIN_EMBEDDED_ITEMS = 3  # a model with fewer embedded items is ignored


class ModelEmbeddings(NamedTuple):
    """The embedding `vectors` from one embedding model. `item` holds each vector's item index."""

    item: Integers
    vectors: NDArray[Any]


class Features(NamedTuple):
    values: Floats  # a row for each item. They are centred, and their squared length is about 1 on average.
    has_features: NDArray[np.bool_]  # false for an item with no embedding, whose row is zero


def build_features(item_count: int, embeddings: Sequence[ModelEmbeddings]) -> Features | None:
    """Return a feature matrix with one row per item: every embedding model's principal components.

    Return None if no embeddings differ between items.
    """
    usable_embeddings = [model for model in embeddings if len(model.item) >= MIN_EMBEDDED_ITEMS]
    has_features, feature_blocks = np.zeros(item_count, bool), []
    for item, vectors in usable_embeddings:
        components = _compute_principal_components(vectors, max(1, COMPONENT_COUNT // len(usable_embeddings)))
        if components.any():
            feature_blocks.append(np.zeros((item_count, components.shape[1])))
            feature_blocks[-1][item], has_features[item] = components, True
    return Features(np.hstack(feature_blocks), has_features) if feature_blocks else None


def _compute_principal_components(vectors: NDArray[Any], component_count: int) -> Floats:
    """Return up to `component_count` principal components of `vectors`, after standardising each column.

    Uses the randomised algorithm of Halko, Martinsson and Tropp.
    """
    sample = vectors[:: -(-len(vectors) // MAX_SAMPLE_SIZE)].astype(np.float32)
    column_means, column_sds = sample.mean(axis=0), sample.std(axis=0)
    is_varying = np.ptp(sample, axis=0) > 0
    denominator: NDArray[Any] = column_sds * is_varying.sum() ** 0.5
    column_weights = np.divide(1, denominator, out=np.zeros_like(column_sds), where=is_varying)
    sample = (sample - column_means) * column_weights
    sketch = np.random.default_rng(0).standard_normal(
        (len(sample), min(component_count + 16, *sample.shape)), "f"
    )
    basis = np.linalg.qr(sample.T @ (sample @ (sample.T @ sketch)))[0]
    projected_sample = sample @ basis
    axes = column_weights[:, None] * (
        basis @ np.linalg.eigh(projected_sample.T @ projected_sample)[1][:, ::-1][:, :component_count]
    )
    batches = np.array_split(vectors, -(-len(vectors) // MAX_SAMPLE_SIZE))
    components = np.concatenate(
        [(batch.astype(np.float32) - column_means) @ axes for batch in batches]
    ).astype(np.float64)
    components -= components.mean(axis=0)
    weighted_components = components * components.std(axis=0) ** COMPONENT_WEIGHT_EXPONENT
    return np.asarray(
        weighted_components * np.linalg.norm(components) / (np.linalg.norm(weighted_components) or 1)
    )
