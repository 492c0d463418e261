"""Selects a voter's next pair, in a constant number of queries."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, count, islice

from ratings.board_types.pair_source import Pair, PairRequest
from ratings.boards.active_items import get_active_items
from ratings.boards.pairs import chained_pairs, sql
from ratings.infra.cache import VersionedCache
from ratings.infra.database import Database, Row
from ratings.infra.signing import compute_hmac
from ratings.maths.pairing import adaptive
from ratings.models import Board

RANDOM_ATTEMPTS = 12

# A shortlist expires after a number of draws, as a second can have hundreds. The TTL only accounts for other
# workers' votes.
_shortlist_cache = VersionedCache[adaptive.Shortlist](max_size=128, ttl_seconds=1)
_draw_counters: defaultdict[int, Iterator[int]] = defaultdict(count)  # this worker's ballots, by board


def create_pair_rng(board: Board, request: PairRequest) -> random.Random:
    """Return a random generator seeded by a keyed hash of the board, voter and `request.seed`.

    Draws are reproducible, but the voter cannot predict them.
    """
    return random.Random(int.from_bytes(compute_hmac("pair", f"{board.pk}:{request.voter}:{request.seed}")))


def select_pair(board: Board, request: PairRequest) -> tuple[Row, Row] | None:
    """Return two item rows (CARD_COLUMNS) for the voter's next pair, or None if no pair is left.

    Pairs that the voter has judged or prefetched, or that contain their own submission, are skipped.
    """
    db, active_items = Database(), get_active_items(board)
    voter_id, prefetched_pairs = request.voter_id, request.prefetched_pairs
    own_entry_ids = active_items.entries.get(request.voter, set())
    if len(active_items.ids) < 2:
        return None
    rng = create_pair_rng(board, request)
    dedupe_voter_id = None if board.allow_repeats else voter_id
    informative_pairs = (
        ()
        if board.pairing == "random"
        else select_informative_pairs(db, board, voter_id, prefetched_pairs, rng)
    )
    chained_candidates = (
        chained_pairs.generate_chained_pairs(
            board,
            active_items.ids,
            voter_id=voter_id,
            prefetched_pairs=prefetched_pairs,
            preferred_ids=chain(*informative_pairs),
            rng=rng,
        )
        if board.walking
        else ()
    )
    candidates = chain(
        board.type.generate_priority_pairs(request, rng),
        chained_candidates,
        informative_pairs,
        (rng.sample(active_items.ids, 2) for _ in range(RANDOM_ATTEMPTS)),
        _iter_remaining_pairs(db, active_items.ids, own_entry_ids, dedupe_voter_id, rng),
    )
    for pair in candidates:
        left, right = pair
        # Draw before filtering, so that `rng` advances alike for a prefetched and a judged pair. A chained
        # pair keeps its order.
        if not isinstance(pair, chained_pairs.ChainedPair) and rng.random() < 0.5:
            left, right = right, left
        if (
            left in own_entry_ids
            or right in own_entry_ids
            or (left, right) in prefetched_pairs
            or (right, left) in prefetched_pairs
        ):
            continue
        if (left, right) not in request.excluded_pairs and (
            card_rows := sql.fetch_card_rows(db, left, right, unless_seen_by=dedupe_voter_id)
        ):
            return card_rows
    # With repeats allowed and very few items, the prefetched pair may be the only one.
    return (
        sql.fetch_card_rows(db, *prefetched_pairs[0][::-1])
        if board.allow_repeats and prefetched_pairs
        else None
    )


def select_informative_pairs(
    db: Database, board: Board, voter_id: int | None, prefetched_pairs: Sequence[Pair], rng: random.Random
) -> list[Pair]:
    """Return the candidate item id pairs that adaptive pairing expects to be most informative."""
    recent_pairs = [*sql.fetch_recent_pairs(db, voter_id), *prefetched_pairs][-3:]
    recent_item_ids = [item for pair in recent_pairs for item in pair]
    if planned_pairs := board.type.get_planned_pairs():
        return adaptive.sample_planned_pairs(
            planned_pairs, len(get_active_items(board).ids), recent_ids=recent_item_ids, rng=rng
        )
    top_count = board.top if board.pairing == "top" else None
    cache_version = (
        board.revision,
        next(_draw_counters[board.pk]) // adaptive.get_shortlist_lifetime(top_count),
    )
    shortlist = _shortlist_cache.get(board.pk, cache_version, lambda: _build_shortlist(db, board, top_count))
    candidate_ids = adaptive.sample_candidates(get_active_items(board).ids, shortlist, rng)
    top_cutoff = shortlist.cutoff if top_count else None
    return adaptive.choose_pairs(
        sql.fetch_posteriors(db, candidate_ids), cutoff=top_cutoff, recent_ids=recent_item_ids, rng=rng
    )


def _build_shortlist(db: Database, board: Board, top_count: int | None) -> adaptive.Shortlist:
    highest_mean_rows = (
        sql.fetch_top_posteriors(db, board, "mean", adaptive.get_leader_count(top_count)) if top_count else []
    )
    highest_variance_rows = sql.fetch_top_posteriors(db, board, "variance", adaptive.UNCERTAIN_ITEM_COUNT)
    return adaptive.build_shortlist(highest_mean_rows, [row[0] for row in highest_variance_rows], top_count)


def _iter_remaining_pairs(
    db: Database, ids: Sequence[int], own_entry_ids: set[int], voter_id: int | None, rng: random.Random
) -> Iterator[Pair]:
    """Yield up to 10,000 of the voter's unjudged pairs in random order, for when random sampling fails."""
    judged_pairs = sql.fetch_judged_pairs(db, voter_id)
    unjudged_pairs = (
        pair
        for pair in combinations((item_id for item_id in ids if item_id not in own_entry_ids), 2)
        if pair not in judged_pairs
    )
    pairs = list(islice(unjudged_pairs, 10_000))
    rng.shuffle(pairs)
    yield from pairs
