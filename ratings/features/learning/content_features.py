"""Builds feature vectors for the Bradley-Terry prior from stored embeddings. This module imports NumPy."""

from collections import defaultdict

import numpy as np

from ratings.maths.bradley_terry.content_features import Features, ModelEmbeddings, build_features
from ratings.maths.pair_counts import Integers
from ratings.models import Board


def build_content_features(board: Board, item_ids: Integers) -> Features | None:
    """Return a feature vector for each of the sorted `item_ids`.

    Return None if learning is disabled or the board has no usable embeddings.
    """
    if not board.learn:
        return None
    index_by_id = {item_id: index for index, item_id in enumerate(item_ids.tolist())}
    vectors_by_model: defaultdict[tuple[str, int], tuple[list[int], bytearray]] = defaultdict(
        lambda: ([], bytearray())
    )
    for item_id, model, vector in (
        board.embeddings.order_by("pk").values_list("pk", "model", "vector").iterator()
    ):
        if item_id in index_by_id:
            indexes, vectors = vectors_by_model[model, len(vector)]
            indexes.append(index_by_id[item_id])
            vectors.extend(vector)
    model_embeddings = [
        ModelEmbeddings(np.array(indexes), np.frombuffer(vectors, "<f2").reshape(len(indexes), -1))
        for indexes, vectors in vectors_by_model.values()
    ]
    return build_features(len(item_ids), model_embeddings)
