"""One voter with several tabs or devices, which know nothing of each other's ballots."""

import pytest

from ratings import ledger
from ratings.models import Item, Match
from tests.voting.test_casting import PAIRINGS, cast_ballot, get_pair_ids, request_ballot, undo_ballot


def prefetch_ballots(count):
    queue = []
    for _ in range(count):
        queue.append(request_ballot(holding=[ballot["ballot"] for ballot in queue]).ballot)
    return queue


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_prefetched_ballots_are_counted_unless_another_device_voted_on_same_pair(make_board, pairing):
    board = make_board(items=8, pairing=pairing)
    phone = prefetch_ballots(3)
    ledger.add_items(board, [Item(name=f"New {n}") for n in range(30)])
    judged = set()
    for _ in range(5):
        judged.add(get_pair_ids(ballot := request_ballot().ballot))
        assert cast_ballot(ballot).counted
    assert [cast_ballot(ballot).counted for ballot in phone] == [
        get_pair_ids(ballot) not in judged for ballot in phone
    ]
    assert ledger.verify_ratings(board) == []


def test_vote_from_second_tab_is_counted_after_vote_on_same_pair_is_undone_in_first_tab(board):
    first_tab, second_tab = request_ballot().ballot, request_ballot().ballot
    cast_ballot(first_tab)
    undo_ballot(first_tab)
    assert (cast_ballot(first_tab).counted, cast_ballot(second_tab).counted) == (False, True)


def test_resent_flag_is_true_for_retried_ballot_and_false_for_same_pair_from_another_tab(board):
    first_tab, second_tab = request_ballot().ballot, request_ballot().ballot
    cast_ballot(first_tab)
    assert [(result.reason, result.resent) for result in map(cast_ballot, (first_tab, second_tab))] == [
        ("repeat", True),
        ("repeat", False),
    ]


def test_each_ballot_is_counted_once_and_undo_voids_only_its_own_vote_when_repeats_are_allowed(make_board):
    make_board(allow_repeats=True)
    first_tab, second_tab = request_ballot().ballot, request_ballot().ballot
    assert [
        cast_ballot(first_tab).counted,
        cast_ballot(second_tab, "right").counted,
        cast_ballot(first_tab).counted,
    ] == [True, True, False]
    undo_ballot(second_tab)
    assert Match.objects.effective().get().outcome == "left"
