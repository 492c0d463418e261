"""Automatic voiding of votes on an item that the voter submitted, and of votes by quarantined voters.

A voter is quarantined when suspected of ballot stuffing. Both void reasons derive from the items' current
owners and `Voter.quarantine_item`, so a vote is restored when its void reason no longer applies. This module
never changes a vote with any other void reason.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When

from ratings.infra import jobs
from ratings.ledger import audit_log, batching
from ratings.ledger.locking import lock_board
from ratings.ledger.replay.background import replay_ratings
from ratings.ledger.replay.inline import edit_matches
from ratings.models import Board, Item, Match, Voter
from ratings.models.item import HAS_ENTRANT_CONDITION
from ratings.plurals import format_count

Void = Match.Void


class QuarantineCause(NamedTuple):
    item_id: int
    favours: bool  # false if the voter voted against the item


def find_owner_ids(board: Board, items: QuerySet[Item]) -> set[int]:
    """Return the ids of the voters who own any of `items`.

    A voter owns an item if `Item.entered_by` is the voter, or `Item.entered_in` equals the voter's key.
    """
    submitted_items = items.filter(HAS_ENTRANT_CONDITION)
    browser_owner_ids = board.voters.filter(key__in=submitted_items.values("entered_in")).values_list(
        "pk", flat=True
    )
    return {
        *submitted_items.exclude(entered_by=None).values_list("entered_by", flat=True),
        *browser_owner_ids,
    }


def reclassify_votes(board: Board, voter_ids: Collection[int]) -> None:
    """Void or restore the votes of `voter_ids` according to current item ownership and voter quarantine.

    If more than MAX_INLINE_ROWS votes change, a background job updates the votes.
    """
    match_ids = _find_misclassified_ids(board, voter_ids)
    if len(match_ids) > batching.MAX_INLINE_ROWS:
        reclassify_in_batches.start(board.pk)
    elif match_ids:
        _update_void_reasons(board, match_ids)


@jobs.job("reclassify_in_batches")
def reclassify_in_batches(board_id: int) -> None:
    if board := Board.objects.filter(pk=board_id).first():
        reclassify_board(board)
        replay_ratings(board_id)


def reclassify_board(board: Board) -> None:
    """Void or restore all votes on `board` according to current item ownership and voter quarantine.

    Votes are updated in batches. No lock is taken if no vote needs a change.
    """
    excluded_matches = Match.all_objects.filter(board=board, void__gt=0, void__in=Match.EXCLUDED)
    voter_ids = {
        *find_owner_ids(board, board.items.all()),
        *get_quarantine_causes(board),
        *excluded_matches.values_list("voter", flat=True).distinct(),
    }
    sizer = batching.BatchSizer()
    # Newest first: each batch then rewinds a short suffix of the log for as long as possible.
    match_ids = sorted(_find_misclassified_ids(board, voter_ids), reverse=True)
    for batch in sizer.split_rows(match_ids, "Changing the matches"):
        with sizer.run_batch(len(batch)):
            _update_void_reasons(board, batch)


def get_quarantine_causes(board: Board) -> dict[int, QuarantineCause]:
    """Return, by voter id, the item that each quarantined voter is suspected of voting for or against."""
    voters = board.voters.filter(quarantine_item__isnull=False)
    rows = voters.values_list("pk", "quarantine_item", "quarantine_favours")
    return {voter_id: QuarantineCause(item_id, favours) for voter_id, item_id, favours in rows if item_id}


def set_quarantine_causes(board: Board, causes: Mapping[int, QuarantineCause]) -> None:
    """Quarantine the voter ids in `causes` as suspected ballot stuffers, and release all other voters.

    The caller must then call `reclassify_board` to void or restore the votes.
    """
    stored_causes = get_quarantine_causes(board)
    voter_ids_by_cause = defaultdict[QuarantineCause | None, list[int]](list)
    for voter_id in sorted(stored_causes.keys() | causes.keys()):
        if stored_causes.get(voter_id) != causes.get(voter_id):
            voter_ids_by_cause[causes.get(voter_id)].append(voter_id)
    sizer = batching.BatchSizer()
    for cause, voter_ids in voter_ids_by_cause.items():
        item_id, favours = cause or (None, False)
        for batch in sizer.split_rows(voter_ids, "Changing the voters"):
            with sizer.run_batch(len(batch)), lock_board(board):
                # An organiser may have cleared a voter since `causes` was computed.
                voters = Voter.objects.filter(pk__in=batch, cleared=False)
                voters.update(quarantine_item=item_id, quarantine_favours=favours)


def _build_ownership_condition(side: str) -> Exists:
    """Return a condition that a match's voter owns its `side` item, or a duplicate merged into that item.

    `ledger.votes` has the same condition in raw SQL.
    """
    same_item_condition = Q(pk=OuterRef(side)) | Q(merged_into=OuterRef(side))
    owner_condition = Q(entered_by=OuterRef("voter")) | Q(entered_in=OuterRef("voter__key"))
    return Exists(Item.objects.filter(same_item_condition, owner_condition))


def _select_misclassified_matches(board: Board, matches: QuerySet[Match]) -> Iterable[tuple[int, int, int]]:
    """Return (id, stored void reason, expected void reason) for each match where the two reasons differ."""
    if board.type.has_prompts:  # its items are models, which voters do not see and which no voter enters
        return []
    expected_void = Case(
        When(
            _build_ownership_condition("left") | _build_ownership_condition("right"),
            then=Void.OWN_ENTRY.value,
        ),
        When(voter__quarantine_item__isnull=False, then=Void.QUARANTINED.value),
        default=Void.NO.value,
    )
    candidates = matches.filter(void__in=Match.NOT_VOIDED).annotate(expected_void=expected_void)
    return candidates.exclude(void=F("expected_void")).values_list("pk", "void", "expected_void")


def _find_misclassified_ids(board: Board, voter_ids: Collection[int]) -> list[int]:
    return [
        match_id
        for batch in batching.split_ids(sorted(voter_ids))
        for match_id, _void, _expected in _select_misclassified_matches(
            board, Match.objects.filter(voter__in=batch)
        )
    ]


def _update_void_reasons(board: Board, match_ids: Sequence[int]) -> None:
    """Recompute and save the void reasons of `match_ids` under the board's lock, and update ratings."""
    with lock_board(board) as board:
        misclassified_rows = list(
            _select_misclassified_matches(board, Match.objects.filter(pk__in=match_ids))
        )
        if not misclassified_rows:
            return
        with edit_matches(
            board, Match.objects.filter(pk__in=[match_id for match_id, _old, _new in misclassified_rows])
        ):
            for void in Match.NOT_VOIDED:
                changed_ids = [
                    match_id
                    for match_id, _old, new_void_reason in misclassified_rows
                    if new_void_reason == void
                ]
                Match.all_objects.filter(pk__in=changed_ids).update(void=void)
        if count := sum(
            new_void_reason == Void.OWN_ENTRY for _id, _old, new_void_reason in misclassified_rows
        ):
            audit_log.write_entry(
                board, f"Stopped counting {format_count(count, 'vote')} on the voter's own entry."
            )
        if count := sum(
            (old_void_reason, new_void_reason) == (Void.OWN_ENTRY, Void.NO)
            for _id, old_void_reason, new_void_reason in misclassified_rows
        ):
            audit_log.write_entry(
                board, f"Counted {format_count(count, 'vote')} again: the entry is not the voter's own."
            )
