"""Schedules and scores attention checks: pairs with a known better item, shown like any other ballot."""

import random
from collections.abc import Sequence

from ratings.board_types.pair_source import Pair
from ratings.boards.active_items import get_active_items
from ratings.boards.cards import CARD_COLUMNS
from ratings.boards.quota import count_pairs, count_required_votes
from ratings.features.studies.plan import AttentionCheck, get_study_plan
from ratings.infra.database import Database, Row
from ratings.infra.signing import compute_hmac
from ratings.ledger.votes import get_voter_progress
from ratings.models import Board, Item, Match

DEFAULT_VOTES_PER_ATTENTION_CHECK = 10  # on a board with no quota


def get_attention_check_pairs(board: Board) -> list[Pair]:
    """Return the item ids of each attention check, in both orders, to exclude from rated pairs."""
    return [
        pair
        for better, worse, _extra in get_study_plan(board).checks
        for pair in ((better, worse), (worse, better))
    ]


def get_due_attention_check(
    board: Board,
    *,
    voter: str,
    voter_id: int | None,
    prefetched_pairs: Sequence[Pair],
    ignore_schedule: bool = False,
) -> tuple[Row, Row] | None:
    """Return the two item rows (CARD_COLUMNS) of the attention check due for `voter`, or None.

    The voter's votes are divided into equal segments, each with one attention check at a random index. With
    `ignore_schedule`, return any attention check that the voter has not seen.
    """
    own_item_ids = get_active_items(board).entries.get(voter, set())
    eligible_attention_checks = [
        attention_check
        for attention_check in get_study_plan(board).checks
        if own_item_ids.isdisjoint((attention_check.better, attention_check.worse))
    ]
    if not eligible_attention_checks or len(get_active_items(board).ids) < 2:
        return None
    votes = Match.objects.filter(voter=voter_id or 0).exclude(void=Match.Void.UNDONE)
    check_item_ids = {
        item
        for attention_check in eligible_attention_checks
        for item in (attention_check.better, attention_check.worse)
    }
    seen_pairs = {
        *votes.filter(left__in=check_item_ids, right__in=check_item_ids).values_list("left", "right"),
        *prefetched_pairs,
    }
    vote_index = (
        get_voter_progress(Database(), board, voter_id, 0).vote_count if board.quota else votes.count()
    ) + len(prefetched_pairs)
    if board.quota:
        segment_length = count_required_votes(board, voter) / len(eligible_attention_checks)
    else:
        segment_length = min(
            count_pairs(board, voter) / len(eligible_attention_checks), DEFAULT_VOTES_PER_ATTENTION_CHECK
        )

    rng = random.Random(int.from_bytes(compute_hmac("checks", f"{board.pk}:{voter}")))
    rng.shuffle(eligible_attention_checks)
    for check_index, attention_check in enumerate(eligible_attention_checks):
        segment_start, segment_end = (
            int(check_index * segment_length),
            int((check_index + 1) * segment_length),
        )
        due_index, (left, right) = (
            rng.randrange(segment_start, max(segment_end, segment_start + 1)),
            _shuffle_sides(attention_check, rng),
        )
        if (ignore_schedule or vote_index >= due_index) and not seen_pairs & {(left, right), (right, left)}:
            return read_attention_check_rows(left, right)
    return None


def read_attention_check_rows(left: int, right: int) -> tuple[Row, Row] | None:
    """Return the rows (CARD_COLUMNS) of an attention check's two items, or None if either is hidden.

    Retired items are allowed.
    """
    visible_items = Item.objects.filter(pk__in=[left, right], status__in=Item.SHOWN)
    rows_by_id = {row[0]: row for row in visible_items.values_list(*CARD_COLUMNS)}
    return (rows_by_id[left], rows_by_id[right]) if len(rows_by_id) == 2 else None


def get_attention_check_result(board: Board, left: int, right: int, choice: str) -> Match.Void:
    """Return CHECK_PASSED or CHECK_FAILED for a vote on an attention check, or NO for any other pair.

    The vote passes only if `choice` selects the better item.
    """
    for attention_check in get_study_plan(board).checks:
        if {left, right} == {attention_check.better, attention_check.worse}:
            is_passed = {"left": left, "right": right}.get(choice) == attention_check.better
            return Match.Void.CHECK_PASSED if is_passed else Match.Void.CHECK_FAILED
    return Match.Void.NO


def _shuffle_sides(attention_check: AttentionCheck, rng: random.Random) -> Pair:
    return (
        (attention_check.better, attention_check.worse)
        if rng.random() < 0.5
        else (attention_check.worse, attention_check.better)
    )
