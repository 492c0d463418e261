"""Chooses informative pairs for a board that learns from embeddings.

A background job stores the Bradley-Terry posterior, from which each worker plans a few ballots at a time.
This module imports NumPy and SciPy, so import it lazily.
"""

import time
from dataclasses import dataclass, field
from datetime import datetime
from threading import Lock
from typing import NamedTuple

import numpy as np
from django.utils import timezone

from ratings.board_types.pair_source import Pair
from ratings.boards.active_items import get_active_items
from ratings.errors import ApplicationError
from ratings.features.learning.content_features import build_content_features
from ratings.features.learning.embedding_status import ensure_embedding_job
from ratings.infra.cache import VersionedCache
from ratings.infra.signing import compute_hmac
from ratings.maths.bradley_terry.feature_prior import fit_with_feature_prior
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.elo.rules import SCORE_BY_OUTCOME
from ratings.maths.pair_counts import aggregate_pairs
from ratings.maths.pairing import adaptive, planning
from ratings.models import Board
from ratings.results.fit_computation import read_vote_log
from ratings.results.result_cache import CachedComputation

PLAN_TTL_SECONDS = 1  # also for the cached fit, as other workers take votes too
# After this many votes, a plan that is exhausted within its TTL is followed by a longer one.
MIN_VOTES_FOR_LONG_PLAN, LONG_PLAN_BALLOT_COUNT = 1000, 256
# The limit on votes newer than the stored posterior that a plan includes. A refit is due before it is
# exceeded.
MAX_RECENT_VOTES = 400


class SerializedGuide(NamedTuple):
    """The Bradley-Terry posterior used for pairing, with its arrays serialized as bytes.

    The arrays are empty until some items have embeddings.
    """

    as_of: datetime
    votes: int = 0
    item_ids: bytes = b""
    mean: bytes = b""
    own: bytes = b""  # the residual variances
    shared: bytes = b""  # the loadings, in half precision, as they are most of the size

    def to_posterior(self) -> planning.LowRankPosterior:
        mean, residual_variance = np.frombuffer(self.mean, "<f4"), np.frombuffer(self.own, "<f4")
        return planning.LowRankPosterior(
            mean, residual_variance, np.frombuffer(self.shared, "<f2").reshape(len(mean), -1)
        )


def _fit_posterior(board: Board) -> SerializedGuide:
    as_of, vote_log = timezone.now(), read_vote_log(board)
    if (features := build_content_features(board, vote_log.item_ids)) is None:
        return SerializedGuide(as_of)
    _, left, right, score = vote_log.votes
    posterior = planning.LowRankPosterior.from_fit(
        fit_with_feature_prior(aggregate_pairs(len(vote_log.item_ids), left, right, score), features)
    )
    return SerializedGuide(
        as_of,
        len(score),
        item_ids=vote_log.item_ids.astype("<i8").tobytes(),
        mean=posterior.mean.astype("<f4").tobytes(),
        own=posterior.residual_variance.astype("<f4").tobytes(),
        shared=posterior.loadings.astype("<f2").tobytes(),
    )


guides = CachedComputation(
    "learning_guide", _fit_posterior, progress_label="Fitting", is_inline=lambda board: False
)


@dataclass
class _PairPlan:
    pairs: list[Pair] = field(default_factory=list)
    remaining_ballots: int = 0
    expires_at: float = 0
    revision: int = 0
    lock: Lock = field(default_factory=Lock)


_plan_cache = VersionedCache[_PairPlan](max_size=128)
_posterior_cache = VersionedCache[SerializedGuide | None](max_size=16, ttl_seconds=PLAN_TTL_SECONDS)


def get_planned_pairs(board: Board) -> list[Pair]:
    """Return informative item id pairs for the next ballot, recomputing the cached list when it expires.

    The list is empty until embeddings and a Bradley-Terry posterior exist.
    """
    plan = _plan_cache.get(board.pk, board.created_at, _PairPlan)
    plan.remaining_ballots -= 1
    is_expired = (
        plan.remaining_ballots < 0 or time.monotonic() > plan.expires_at or plan.revision != board.revision
    )
    # One thread computes the next plan, while the others keep using the previous one.
    if is_expired and plan.lock.acquire(blocking=False):
        try:
            stored_posterior = _posterior_cache.get(board.pk, board.revision, lambda: _load_posterior(board))
            vote_count = stored_posterior.votes if stored_posterior else 0
            is_high_traffic = (
                vote_count >= MIN_VOTES_FOR_LONG_PLAN
                and plan.remaining_ballots < 0
                and time.monotonic() < plan.expires_at
            )
            plan_ballot_count = (
                LONG_PLAN_BALLOT_COUNT if is_high_traffic else adaptive.get_plan_lifetime(vote_count)
            )
            plan.pairs = (
                _select_informative_pairs_from_posterior(
                    board, stored_posterior, adaptive.get_plan_size(plan_ballot_count)
                )
                if stored_posterior and stored_posterior.mean
                else []
            )
            plan.remaining_ballots, plan.expires_at, plan.revision = (
                plan_ballot_count - 1,
                time.monotonic() + PLAN_TTL_SECONDS,
                board.revision,
            )
        finally:
            plan.lock.release()
    return plan.pairs


def _load_posterior(board: Board) -> SerializedGuide | None:
    ensure_embedding_job(board)
    try:
        return guides.get(board).value
    except ApplicationError:  # the first fit is under way, or failed
        return None


def _select_informative_pairs_from_posterior(
    board: Board, stored_posterior: SerializedGuide, pair_count: int
) -> list[Pair]:
    item_ids = np.frombuffer(stored_posterior.item_ids, "<i8")
    active_indexes = np.flatnonzero(np.isin(item_ids, np.asarray(get_active_items(board).ids)))
    if len(active_indexes) < 2:
        return []
    recent_matches = (
        board.matches.counted(board)
        .filter(played_at__gt=stored_posterior.as_of)
        .order_by("-played_at", "-id")
    )
    rows = list(recent_matches.values_list("left", "right", "outcome")[:MAX_RECENT_VOTES])
    item_id_pairs = np.array([row[:2] for row in rows], np.int64).reshape(-1, 2)
    left, right = np.searchsorted(item_ids, item_id_pairs).T
    score = np.array([SCORE_BY_OUTCOME[outcome] for *_, outcome in rows])
    recent_votes = Votes(np.zeros_like(left), left, right, score).select_rows(
        np.flatnonzero(np.isin(item_id_pairs, item_ids).all(axis=1))
    )
    # While nobody votes the plan stays the same, so that reloading the page brings no other pair.
    rng = np.random.default_rng(list(compute_hmac("plan", f"{board.pk}:{stored_posterior.votes}:{rows[:1]}")))
    top_count = board.top if board.pairing == "top" else None
    pairs = planning.plan_pairs(
        stored_posterior.to_posterior(),
        recent_votes,
        active=active_indexes,
        top=top_count,
        count=pair_count,
        rng=rng,
    )
    return [(int(item_ids[left]), int(item_ids[right])) for left, right in pairs]
