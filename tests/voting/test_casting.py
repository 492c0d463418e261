"""Drawing, casting and undoing ballots."""

from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ratings import ledger
from ratings.boards.invitations import create_invitations
from ratings.errors import ApplicationError, RateLimitExceeded
from ratings.infra.database import Database
from ratings.ledger.board_cache import get_current_board
from ratings.models import Item, Match, Voter
from ratings.voting import ballots, cast_vote, next_ballot
from tests.match_log import record_matches

PAIRINGS = ["random", "adaptive", "top"]


@pytest.fixture(autouse=True)
def _disable_rate_limits(settings):
    settings.VOTER_RATE = settings.ADDRESS_RATE = 10**6


def request_ballot(voter="bx", **options):
    return next_ballot.get_next_ballot(get_current_board("demo"), voter, **options)


def cast_ballot(ballot, choice="left", address="127.0.0.1", **options):
    return cast_vote.cast_ballot(
        get_current_board("demo"), ballot["ballot"], choice, address=address, **options
    )


def undo_ballot(ballot, **options):
    return cast_vote.undo_ballot(get_current_board("demo"), ballot["ballot"], address="127.0.0.1", **options)


def get_pair_ids(ballot):
    return frozenset((ballot["left"]["id"], ballot["right"]["id"]))


def vote_on_all_pairs(voter="bx"):
    pairs, current = [], request_ballot(voter)
    while current.ballot:
        pairs.append(get_pair_ids(current.ballot))
        current = cast_ballot(current.ballot).next
    return pairs, current.end


def test_casting_same_ballot_twice_records_only_first_vote(board):
    ballot = request_ballot().ballot
    assert not Voter.objects.exists()
    first, second = cast_ballot(ballot), cast_ballot(ballot, "right")
    assert first.change == {"left": {"rating": 1515, "change": 15}, "right": {"rating": 1485, "change": -15}}
    assert (second.counted, second.reason, second.change) == (False, "repeat", None)
    assert get_pair_ids(second.next.ballot) == get_pair_ids(first.next.ballot) != get_pair_ids(ballot)
    assert Match.objects.get().outcome == "left"


@pytest.mark.parametrize(("skip_is_draw", "draws"), [(True, 2), (False, 0)])
def test_skipped_pair_is_recorded_as_draw_only_when_skip_is_draw_is_set(make_board, skip_is_draw, draws):
    make_board(items=2, skip_is_draw=skip_is_draw)
    assert cast_ballot(request_ballot().ballot, "skip").next.end == "finished"
    assert sum(item.draws for item in Item.objects.all()) == draws


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_every_pair_is_offered_exactly_once(make_board, pairing):
    board = make_board(items=9, pairing=pairing, top=2)
    pairs, end = vote_on_all_pairs()
    assert (len(pairs), len(set(pairs)), end) == (36, 36, "finished")
    ledger.add_items(board, [Item(name="Late")])
    assert len(vote_on_all_pairs()[0]) == 9
    assert ledger.verify_ratings(board) == []


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_voting_with_prefetched_ballots_records_one_vote_for_every_pair(make_board, pairing):
    make_board(items=5, pairing=pairing)
    queue = []
    for _ in range(3):
        queue.append(request_ballot(holding=[ballot["ballot"] for ballot in queue]).ballot)
    while queue:
        receipt = cast_ballot(queue.pop(0), holding=[ballot["ballot"] for ballot in queue])
        assert receipt.counted
        queue += filter(None, [receipt.next.ballot])
    assert Match.objects.count() == 10


def test_second_ballot_for_same_pair_from_same_voter_is_not_counted(make_board):
    board = make_board(items=2)
    first = request_ballot().ballot
    other_tab = {
        "ballot": ballots.sign_ballot(
            board, ballots.parse_ballot(board, first["ballot"])._replace(sequence=7)
        )
    }
    assert [cast_ballot(first).counted, cast_ballot(other_tab).counted] == [True, False]


def test_pair_is_stable_on_reload_and_uniformly_distributed_across_voters(make_board):
    make_board(items=4)
    assert request_ballot().ballot["left"] == request_ballot().ballot["left"]
    pair_counts = Counter(
        (ballot["left"]["id"], ballot["right"]["id"])
        for index in range(1200)
        if (ballot := request_ballot(f"b{index}").ballot)
    )
    assert len(pair_counts) == 12
    assert 45 < min(pair_counts.values()) <= max(pair_counts.values()) < 160


def test_voter_can_vote_on_same_pair_repeatedly_when_allow_repeats_is_set(make_board):
    make_board(items=2, allow_repeats=True)
    first = request_ballot().ballot
    second = request_ballot(holding=[first["ballot"]]).ballot
    assert cast_ballot(first).counted
    assert cast_ballot(cast_ballot(second).next.ballot).counted


@pytest.mark.parametrize("pairing", ["adaptive", "top"])
def test_adaptive_pairing_prefers_new_item(make_board, pairing):
    board = make_board(items=100, pairing=pairing)
    ids = list(board.items.values_list("pk", flat=True))
    played_at = timezone.now()
    record_matches(
        board,
        [
            ledger.MatchResult(played_at, ids[index % 100], ids[(index + 1 + index // 100) % 100], "tie")
            for index in range(3000)
        ],
    )
    [new_item] = ledger.add_items(board, [Item(name="New")])
    assert (
        sum(new_item.pk in get_pair_ids(request_ballot(f"b{index}").ballot) for index in range(200)) > 12
    )  # 4 by chance


def test_undoing_vote_reverts_ratings_and_issues_new_ballot_for_same_pair(board):
    ballot = request_ballot().ballot
    prefetched = cast_ballot(ballot).next.ballot
    reissued = undo_ballot(ballot, holding=[prefetched["ballot"]]).ballot
    assert (reissued["left"], reissued["right"]) == (ballot["left"], ballot["right"])
    assert {item.rating for item in Item.objects.all()} == {1500}
    assert not cast_ballot(ballot).counted
    assert cast_ballot(reissued, "right").counted
    assert cast_ballot(prefetched).counted


def test_undo_applies_only_to_last_vote_within_one_minute(board, monkeypatch):
    first = request_ballot().ballot
    second = cast_ballot(first).next.ballot
    with pytest.raises(ApplicationError, match="nothing to undo"):
        undo_ballot(second)
    cast_ballot(second)
    with pytest.raises(ApplicationError, match="last vote"):
        undo_ballot(first)
    later = timezone.now() + timedelta(seconds=61)
    monkeypatch.setattr(timezone, "now", lambda: later)
    with pytest.raises(ApplicationError, match="a minute"):
        undo_ballot(second)


def test_voided_vote_does_not_allow_voting_again_on_same_pair_or_ballot(make_board):
    board = make_board(items=2)
    ballot = request_ballot().ballot
    cast_ballot(ballot)
    ledger.void_matches(board, Match.objects.all())
    assert (request_ballot().end, cast_ballot(ballot).counted) == ("finished", False)


def test_vote_timestamp_is_never_earlier_than_last_match_of_its_items(make_board):
    make_board(items=2)
    future_time = timezone.now() + timedelta(seconds=30)
    Item.objects.update(last_played_at=future_time)
    cast_ballot(request_ballot().ballot)
    assert Match.objects.get().played_at == future_time


def test_voter_gets_no_ballot_and_no_counted_vote_beyond_quota(make_board):
    make_board(items=6, quota=2)
    first = request_ballot().ballot
    second = request_ballot(holding=[first["ballot"]]).ballot
    assert request_ballot(holding=[first["ballot"], second["ballot"]]).end == "quota"
    third = request_ballot(holding=[second["ballot"]]).ballot
    assert cast_ballot(first).next.progress == {"done": 1, "quota": 2}
    assert cast_ballot(second).next.end == "quota"
    assert (cast_ballot(third).reason, cast_ballot(second).reason) == ("quota", "repeat")
    assert undo_ballot(second).progress == {"done": 1, "quota": 2}


def test_voter_is_never_offered_own_entry(make_board):
    board = make_board(items=3)
    [own_entry] = ledger.add_items(board, [Item(name="Mine", entered_by=board.voters.create(key="bx"))])
    pairs, _ = vote_on_all_pairs("bx")
    assert (len(pairs), any(own_entry.pk in pair for pair in pairs)) == (3, False)
    assert len(vote_on_all_pairs("by")[0]) == 6


@pytest.mark.parametrize("withdrawal", ["retired", "deleted"])
def test_vote_on_retired_or_deleted_item_is_not_counted_and_returns_next_pair(board, withdrawal):
    ballot = request_ballot().ballot
    items = Item.objects.filter(pk=ballot["left"]["id"])
    if withdrawal == "retired":
        ledger.set_item_status(board, items, Item.Status.RETIRED)
    else:
        ledger.delete_items(board, items)
    receipt = cast_ballot(ballot)
    assert (receipt.counted, receipt.reason) == (False, "withdrawn")
    assert ballot["left"]["id"] not in get_pair_ids(receipt.next.ballot)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"status": "closed"}, "closed"),
        ({"closes_at": timezone.now()}, "closed"),
        ({"status": "draft"}, "draft"),
        ({"opens_at": timezone.now() + timedelta(days=1)}, "draft"),
        ({"takes_votes": False}, "no_votes"),
        ({"access": "invite"}, "bad_ballot"),
        ({"secret": "replaced"}, "bad_ballot"),
    ],
)
@pytest.mark.features
def test_transaction_rejects_vote_when_board_changed_after_request_read_it(board, change, code):
    stale_board, ballot = get_current_board("demo"), request_ballot().ballot
    ledger.update_board(board, **change)
    with pytest.raises(ApplicationError) as error:
        cast_vote.cast_ballot(stale_board, ballot["ballot"], "left", address="127.0.0.1")
    assert (error.value.code, Match.objects.count()) == (code, 0)


@pytest.mark.parametrize("later_change", ["closed", "retired"])
def test_resent_vote_is_reported_as_duplicate_after_board_closes_or_item_is_retired(board, later_change):
    ballot = request_ballot().ballot
    cast_ballot(ballot)
    if later_change == "closed":
        ledger.update_board(board, status="closed")
    else:
        ledger.set_item_status(board, board.items.filter(pk=ballot["left"]["id"]), "retired")
    receipt = cast_ballot(ballot)
    assert (receipt.counted, receipt.reason) == (False, "repeat")
    assert receipt.next.end == ("closed" if later_change == "closed" else None)


def test_ballot_is_rejected_when_invitation_revoked_or_account_disabled(make_board, django_user_model):
    board = make_board(access="invite")
    [guest] = create_invitations(board, ["Guest", " guest ", ""])
    ballot = request_ballot(guest.key).ballot
    Voter.objects.update(revoked=True)
    with pytest.raises(ApplicationError, match="by invitation"):
        cast_ballot(ballot)

    ledger.update_board(board, access="login")
    user = django_user_model.objects.create(username="member")
    ballot = cast_ballot(request_ballot(f"u{user.pk}").ballot).next.ballot
    assert Match.objects.get().voter.name == "member"
    django_user_model.objects.update(is_active=False)
    with pytest.raises(ApplicationError, match="Log in"):
        cast_ballot(ballot)


def test_voter_rate_limit_does_not_affect_other_voters(make_board, settings):
    make_board(items=20)
    settings.VOTER_RATE = 3
    for _ in range(3):
        cast_ballot(request_ballot().ballot)
    with pytest.raises(RateLimitExceeded) as error:
        cast_ballot(request_ballot().ballot)
    assert 15 <= error.value.retry_after <= 20
    assert cast_ballot(request_ballot("by").ballot).counted


def test_new_voters_consume_more_address_rate_limit_tokens_than_existing_voters(make_board, settings):
    make_board(items=20)
    settings.ADDRESS_RATE = 10
    for index in range(5):
        cast_ballot(request_ballot(f"b{index}").ballot, address=f"2001:db8::{index}")
    with pytest.raises(RateLimitExceeded):
        cast_ballot(request_ballot("b5").ballot, address="2001:db8::ffff")
    assert all(cast_ballot(request_ballot("b0").ballot, address="127.0.0.2").counted for _ in range(10))


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_vote_query_count_is_independent_of_board_size(make_board, pairing, monkeypatch):
    monkeypatch.setattr(
        Database, "execute_prepared", Database.execute_sql
    )  # through Django's cursor, where they can be counted
    board, counts = make_board(items=300, pairing=pairing), []
    for _ in range(2):
        ledger.add_items(board, [Item(name="More") for _ in range(600)])
        query_counts = []
        for _ in range(5):
            ballot = request_ballot().ballot
            with CaptureQueriesContext(connection) as queries:
                cast_ballot(ballot)
            query_counts.append(len(queries))
        counts.append(min(query_counts))
    assert counts[0] == counts[1] <= 12


def test_skipped_pair_does_not_count_towards_vote_quota_when_skip_is_not_a_draw(make_board):
    make_board(items=6, quota=1, skip_is_draw=False)
    skipped = cast_ballot(request_ballot().ballot, "skip").next
    assert skipped.progress == request_ballot().progress == {"done": 0, "quota": 1}
    assert cast_ballot(skipped.ballot).next.end == "quota"


def test_undone_vote_does_not_count_towards_quota_after_its_items_are_merged(make_board):
    board = make_board(items=2, quota=3)
    cast_ballot(ballot := request_ballot().ballot)
    undo_ballot(ballot)
    keep, duplicate = board.items.all()
    ledger.merge_items(keep=keep, duplicate=duplicate)
    assert request_ballot().progress["done"] == 0


def test_reload_after_vote_returns_same_pair_as_prefetched_ballot(make_board):
    make_board(items=4)
    for voter in (f"b{index}" for index in range(40)):
        first = request_ballot(voter).ballot
        prefetched = request_ballot(voter, holding=[first["ballot"]]).ballot
        cast_ballot(first)
        reloaded = request_ballot(voter).ballot
        assert (reloaded["left"], reloaded["right"]) == (prefetched["left"], prefetched["right"])


@pytest.mark.parametrize("board_settings", [{"allow_repeats": True}, {"pairing": "adaptive"}])
def test_prefetched_ballots_of_one_voter_get_different_sequence_numbers(make_board, board_settings):
    board = make_board(items=30, **board_settings)
    prefetched_tokens = [request_ballot().ballot["ballot"]]
    sequences = {
        ballots.parse_ballot(board, request_ballot(holding=prefetched_tokens).ballot["ballot"]).sequence
        for _ in range(10)
    }
    assert len(sequences) > 5
