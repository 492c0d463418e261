"""Ballot-stuffing detection for a board. This module imports NumPy and SciPy, so import it lazily."""

import numpy as np

from ratings.ledger.exclusions import QuarantineCause
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes, index_unique_values
from ratings.maths.voter_quality.stuffing import find_stuffing_groups
from ratings.models import Board, Item, Match
from ratings.results.arrays import VOTER_COLUMN, build_doubled_score, filter_columns, read_integer_columns


def detect_stuffing(board: Board) -> dict[int, QuarantineCause]:
    """Return a dictionary that maps each suspected ballot stuffer's voter id to the targeted item and whether
    the votes favour that item.

    Only votes cast on server-issued ballots are analysed, because the server chose the pairs only for those
    votes. Votes that are already quarantined are included.
    """
    if board.type.stuffing_exemption:
        return {}
    ballot_votes = board.matches.filter(void__in=Match.RATEABLE, sequence__isnull=False)
    columns = read_integer_columns(
        ballot_votes, "id", VOTER_COLUMN, "left_id", "right_id", build_doubled_score()
    )
    [cleared_voter_ids] = read_integer_columns(board.voters.filter(cleared=True), "id")
    vote_columns = filter_columns(columns, (columns[1] != NO_GROUP) & ~np.isin(columns[1], cleared_voter_ids))
    if not len(match_ids := vote_columns[0]):
        return {}
    if (match_ids[1:] < match_ids[:-1]).any():  # a stable sort is fast on nearly sorted ids
        chronological_order = np.argsort(match_ids, kind="stable")
        vote_columns = [column[chronological_order] for column in vote_columns]
    _order, voter_id_column, left, right, doubled_scores = vote_columns
    voter_ids, voter_indexes = index_unique_values(voter_id_column)
    item_ids, item_indexes = index_unique_values(np.concatenate([left, right]))
    votes = Votes(voter_indexes, item_indexes[: len(left)], item_indexes[len(left) :], doubled_scores / 2)
    [active_ids] = read_integer_columns(board.items.filter(status=Item.Status.ACTIVE), "id")
    [merge_targets] = read_integer_columns(
        board.items.filter(status=Item.Status.MERGED, merged_into__isnull=False), "merged_into"
    )
    merge_targets = np.searchsorted(item_ids, merge_targets[np.isin(merge_targets, item_ids)])
    groups = find_stuffing_groups(
        votes,
        active=np.isin(item_ids, active_ids),
        copies=1 + np.bincount(merge_targets, minlength=len(item_ids)),
        adaptive=board.pairing != "random",
    )
    return {
        voter_id: QuarantineCause(int(item_ids[item]), favours)
        for item, favours, member_indexes in groups
        for voter_id in voter_ids[member_indexes].tolist()
    }
