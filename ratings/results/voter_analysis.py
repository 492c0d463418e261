"""Computation of per-voter statistics and flags. This module imports NumPy and SciPy, so import it lazily."""

import numpy as np
from django.db.models import BigIntegerField, Case, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from ratings.maths.bradley_terry.votes import NO_GROUP, Votes, index_unique_values
from ratings.maths.pair_counts import Floats, Integers
from ratings.maths.voter_quality.voter_checks import check_voters
from ratings.models import Board, Match
from ratings.results.arrays import VOTER_COLUMN, build_doubled_score, pack_column, read_integer_columns
from ratings.results.voter_stats import SORT_KEYS, VoterReport

NO_RESPONSE_TIME = -1


def build_voter_report(board: Board) -> VoterReport:
    """Return every voter's statistics and flags for random voting, side bias and promoting an item.

    Voters with void or quarantined votes are still tested, but are excluded from the Bradley-Terry fit
    against which voters are compared.
    """
    now = timezone.now()
    voter_id_column, left, right, doubled_scores, skip_flags, void_reasons, response_ms = _read_votes(board)
    voter_ids, voter_indexes = index_unique_values(voter_id_column)
    item_ids, item_indexes = index_unique_values(np.concatenate([left, right]))
    is_voter = (
        voter_ids != NO_GROUP
    )  # results that an organiser entered inform the fit, and belong to no voter
    vote_counts = np.bincount(voter_indexes)
    voided_counts = np.bincount(
        voter_indexes[void_reasons == Match.Void.WITH_VOTER], minlength=len(voter_ids)
    )
    votes = Votes(
        np.where(is_voter[voter_indexes], voter_indexes, NO_GROUP),
        item_indexes[: len(left)],
        item_indexes[len(left) :],
        doubled_scores / 2,
    )
    voter_test_results = check_voters(
        votes if board.skip_is_draw else votes.select_rows(skip_flags == 0),
        voter_count=len(voter_ids),
        item_count=max(1, len(item_ids)),
        trusted=np.bincount(voter_indexes[void_reasons > 0], minlength=len(voter_ids)) == 0,
    )
    has_response_time = response_ms != NO_RESPONSE_TIME
    median_response_ms = _compute_group_medians(
        voter_indexes[has_response_time], response_ms[has_response_time], len(voter_ids)
    )
    skip_shares = np.bincount(voter_indexes, skip_flags, len(voter_ids)) / vote_counts
    promoted_item_ids = np.where(voter_test_results.pushed >= 0, item_ids[voter_test_results.pushed], 0)

    columns = (
        *(
            voter_ids,
            vote_counts,
            voided_counts,
            median_response_ms,
            voter_test_results.left_share,
            skip_shares,
            voter_test_results.agreement,
            voter_test_results.expected_agreement,
        ),
        *(
            voter_test_results.random,
            voter_test_results.one_sided,
            promoted_item_ids,
            voter_test_results.pushed_wins,
            voter_test_results.pushed_games,
            voter_test_results.infit,
        ),
    )
    sort_columns = (
        -1 * voter_test_results.flagged,
        -vote_counts,
        median_response_ms,
        -np.abs(voter_test_results.left_share - 0.5),
        -skip_shares,
        voter_test_results.agreement,
    )
    return VoterReport(
        columns=[pack_column(column[is_voter]) for column in columns],
        orders={
            name: pack_column(np.lexsort((-vote_counts[is_voter], key[is_voter])))
            for name, key in zip(SORT_KEYS, sort_columns, strict=True)
        },
        suspects=pack_column(
            voter_ids[is_voter & voter_test_results.flagged & (voided_counts < vote_counts)]
        ),
        voided=pack_column(voter_ids[voided_counts > 0]),
        computed_at=now,
    )


def _read_votes(board: Board) -> list[Integers]:
    votes = board.matches.filter(void__in=[*Match.RATEABLE, Match.Void.WITH_VOTER])
    return read_integer_columns(
        votes.exclude(tie_reason=Match.TieReason.CANT_JUDGE),
        *(VOTER_COLUMN, "left_id", "right_id", build_doubled_score()),
        Case(When(skipped=True, then=1), default=0),
        "void",
        Coalesce("response_ms", NO_RESPONSE_TIME, output_field=BigIntegerField()),
    )


def _compute_group_medians(group: Integers, values: Integers, group_count: int) -> Floats:
    values = np.sort(group << 32 | values) & (2**32 - 1)  # by group, then by value
    sizes = np.bincount(group, minlength=group_count)
    is_nonempty = sizes > 0
    starts, sizes = (sizes.cumsum() - sizes)[is_nonempty], sizes[is_nonempty]
    medians = np.full(group_count, np.nan)
    medians[is_nonempty] = (values[starts + (sizes - 1) // 2] + values[starts + sizes // 2]) / 2
    return medians
