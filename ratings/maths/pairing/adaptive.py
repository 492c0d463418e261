"""Adaptive pair selection, at a cost that does not depend on the number of items.

Every few ballots, `build_shortlist` lists the high-priority items. For each ballot, `sample_candidates` mixes
them with random items, and `choose_pairs` draws one by priority, then finds the opponents with the highest
expected information gain.
"""

import random
from collections.abc import Sequence
from math import exp, sqrt, tanh
from typing import NamedTuple

from ratings.maths.belief import PRIOR_VARIANCE, PROBIT_FACTOR

Belief = tuple[int, float, float]  # id, mean, variance

UNCERTAIN_ITEM_COUNT = 16  # how many of the highest-variance items a shortlist holds
MIN_SHORTLIST_LIFETIME = 10  # ballots
CANDIDATE_COUNT, LEADER_SAMPLE_SIZE, UNCERTAIN_SAMPLE_SIZE = 32, 16, 4
PROPOSAL_COUNT = 6

# The fraction of pairs drawn uniformly. They expose every item, connect the ends of the scale, and are the
# easy comparisons that reveal a random voter.
ADAPTIVE_EXPLORATION_RATE, TOP_EXPLORATION_RATE = 0.2, 0.04
# Online updates slightly underestimate variances, which would drop a contender too soon.
VARIANCE_INFLATION = 1.5


class Shortlist(NamedTuple):
    leaders: Sequence[int]  # the items most likely to be on the wrong side of the cutoff
    uncertain_ids: Sequence[int]
    cutoff: float  # the strength that divides the top from the rest


def get_leader_count(top: int) -> int:
    """Return how many of the highest-mean items `build_shortlist` needs."""
    return 2 * top + 40


def get_shortlist_lifetime(top: int | None) -> int:
    """Return the number of ballots to serve before the shortlist of high-priority items is rebuilt.

    With a larger `top` (the number of winners), the shortlist costs more to read and changes more slowly.
    """
    return max(MIN_SHORTLIST_LIFETIME, top or 0)


def build_shortlist(
    items_by_mean: Sequence[Belief], uncertain_ids: Sequence[int], top: int | None
) -> Shortlist:
    """Return the items to prioritise in pairing, and the strength cutoff between winners and the rest.

    `items_by_mean` holds (id, mean, variance) tuples, highest mean first. `top` is the number of winners, or
    None to rank all items.
    """
    if top is None or len(items_by_mean) < 2:
        return Shortlist((), uncertain_ids, 0.0)
    top_count = min(top, len(items_by_mean) - 1)
    cutoff = (items_by_mean[top_count - 1][1] + items_by_mean[top_count][1]) / 2
    # Unplayed items all have the same mean and variance. Listing a few would serve those to every concurrent
    # voter.
    played_items = [row for row in items_by_mean if row[2] < PRIOR_VARIANCE]
    items_by_priority = sorted(
        zip(_compute_cutoff_priorities(played_items, cutoff), played_items, strict=True), reverse=True
    )
    return Shortlist(
        [row[0] for _, row in items_by_priority[: max(LEADER_SAMPLE_SIZE, 2 * top)]], uncertain_ids, cutoff
    )


def sample_candidates(item_ids: Sequence[int], shortlist: Shortlist, rng: random.Random) -> list[int]:
    """Return up to CANDIDATE_COUNT item ids for `choose_pairs`: shortlisted items plus random ones."""
    if len(item_ids) <= CANDIDATE_COUNT:
        return list(item_ids)
    ids = _sample_ids(shortlist.leaders, LEADER_SAMPLE_SIZE, rng) + _sample_ids(
        shortlist.uncertain_ids, UNCERTAIN_SAMPLE_SIZE, rng
    )
    ids += rng.choices(item_ids, k=CANDIDATE_COUNT - len(ids))
    return list(dict.fromkeys(ids))


def choose_pairs(
    candidates: Sequence[Belief], *, cutoff: float | None, recent_ids: Sequence[int], rng: random.Random
) -> list[tuple[int, int]]:
    """Return up to PROPOSAL_COUNT pairs of item ids from `candidates`, most informative first.

    `cutoff` is the strength that separates the winners, or None to rank all items. `recent_ids` are the items
    last shown to the voter, newest last.
    """
    cooldown_ids = _get_cooldown_items(recent_ids, len(candidates))
    eligible_items = [row for row in candidates if row[0] not in cooldown_ids]
    if len(eligible_items) < 2:
        return []
    if rng.random() < (ADAPTIVE_EXPLORATION_RATE if cutoff is None else TOP_EXPLORATION_RATE):
        first, *opponents = rng.sample(eligible_items, min(len(eligible_items), PROPOSAL_COUNT + 1))
        return [(first[0], opponent[0]) for opponent in opponents]

    priorities = (
        _compute_ranking_priorities(eligible_items)
        if cutoff is None
        else _compute_cutoff_priorities(eligible_items, cutoff)
    )
    [drawn_index] = rng.choices(range(len(eligible_items)), [priority * priority for priority in priorities])
    (item, mean, variance), item_priority = eligible_items.pop(drawn_index), priorities.pop(drawn_index)
    information_gains = []
    for (opponent, opponent_mean, opponent_variance), opponent_priority in zip(
        eligible_items, priorities, strict=True
    ):
        # A vote reduces each variance by its square times this information (see `belief.update_beliefs`).
        attenuation = 1 / (1 + PROBIT_FACTOR * (variance + opponent_variance))
        expected_margin = tanh(0.5 * (mean - opponent_mean) * sqrt(attenuation))
        information_gains.append(
            (
                (item_priority + opponent_priority) * attenuation * (1 - expected_margin * expected_margin),
                opponent,
            )
        )
    # Sorted by gain alone, and shuffled first when nothing is known, so that no id is favoured.
    if variance >= PRIOR_VARIANCE:
        rng.shuffle(information_gains)
    information_gains.sort(key=lambda gain: gain[0], reverse=True)
    return [(item, opponent) for _, opponent in information_gains[:PROPOSAL_COUNT]]


def get_plan_lifetime(vote_count: int) -> int:
    """Return the number of ballots to serve before the precomputed list of pairs is rebuilt.

    The number grows with `vote_count`, as each new vote changes the estimates less.
    """
    return min(max(4, vote_count // 16), 96)


def get_plan_size(lifetime: int) -> int:
    """Return how many pairs to precompute for the next `lifetime` ballots.

    The count exceeds `lifetime`, as each ballot samples independently and a voter may have seen some pairs.
    """
    return 16 + lifetime


def sample_planned_pairs(
    plan: Sequence[tuple[int, int]], item_count: int, *, recent_ids: Sequence[int], rng: random.Random
) -> list[tuple[int, int]]:
    """Return a random sample of the pairs in `plan`, omitting those with the last few of `recent_ids`."""
    cooldown_ids = _get_cooldown_items(recent_ids, item_count)
    sampled_pairs = rng.sample(plan, min(len(plan), 2 * PROPOSAL_COUNT))
    return [
        (left, right)
        for left, right in sampled_pairs
        if left not in cooldown_ids and right not in cooldown_ids
    ]


def _get_cooldown_items(recent_ids: Sequence[int], item_count: int) -> Sequence[int]:
    """Return the ids not to show again yet: the last 4 of `recent_ids`, or fewer if `item_count` < 12."""
    return recent_ids[-4:] if item_count >= 12 else recent_ids[-2:] if item_count >= 6 else ()


def _sample_ids(ids: Sequence[int], count: int, rng: random.Random) -> list[int]:
    return list(ids) if len(ids) <= count else rng.choices(ids, k=count)


def _compute_ranking_priorities(rows: Sequence[Belief]) -> list[float]:
    """Return each item's priority for a full ranking: (variance * item density at its mean) squared.

    An error shifts more ranks where the items' strengths are close together.
    """
    total_variance = sum([mean * mean + variance for _, mean, variance in rows]) / len(rows)
    return [variance * variance * exp(-mean * mean / total_variance) for _, mean, variance in rows]


def _compute_cutoff_priorities(rows: Sequence[Belief], cutoff: float) -> list[float]:
    """Return each item's priority: its variance weighted by the likelihood of its crossing `cutoff`.

    An item that still has the prior variance gets a weight of 1.
    """
    return [
        variance
        if variance >= PRIOR_VARIANCE
        else variance * (exp(-0.5 * (mean - cutoff) ** 2 / (VARIANCE_INFLATION * variance)) + 1e-9)
        for _, mean, variance in rows
    ]
