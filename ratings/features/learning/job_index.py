"""The dotted paths of this feature's background work, by stable name. See `ratings.job_index`."""

JOB_PATHS = {
    "embed_items": "ratings.features.learning.embedding.embed_items",
}

COMPUTATION_PATHS = {
    "learning_guide": "ratings.features.learning.pair_plans.guides",
}
