"""A vote on the voter's own entry does not count, whenever the entry was tied to them."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse

from ratings import ledger
from ratings.boards.invitations import create_invitations
from ratings.boards.ownership import claim_entries
from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.ledger import batching
from ratings.ledger.exclusions import QuarantineCause, reclassify_board, set_quarantine_causes
from ratings.models import Board, Item, Match
from ratings.voting import cast_vote, next_ballot
from tests.admin.helpers import record_win

ADDRESS = "192.0.2.1"


@pytest.fixture
def board(make_board):
    return make_board(items=3, access="invite")


@pytest.fixture
def ann(board):
    return create_invitations(board, ["Ann"])[0]


def get_item(name):
    return Item.objects.get(name=name)


def fetch_ballots(voter_key):
    """Return every ballot that the voter can get, by the sorted names of its pair."""
    board, ballots = Board.objects.get(), {}
    while ballot := next_ballot.get_next_ballot(board, voter_key, holding=list(ballots.values())).ballot:
        ballots["".join(sorted(ballot[side]["name"] for side in ("left", "right")))] = ballot["ballot"]
    return ballots


def submit_vote(token):
    return cast_vote.cast_ballot(Board.objects.get(), token, "left", address=ADDRESS)


def vote_on_all_pairs(voter_key):
    for token in fetch_ballots(voter_key).values():
        assert submit_vote(token).counted


def get_played_counts():
    jobs.run_unfinished_jobs()
    assert ledger.verify_ratings(Board.objects.get()) == []
    return {item.name: item.played for item in Item.objects.filter(status="active")}


@pytest.mark.parametrize("max_transaction_rows", [batching.MAX_INLINE_ROWS, 1])
def test_changing_item_owner_voids_new_owners_votes_on_item_and_restores_previous_owners_votes(
    board, ann, monkeypatch, max_transaction_rows
):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", max_transaction_rows)
    [bo] = create_invitations(board, ["Bo"])
    vote_on_all_pairs(ann.key)
    ledger.update_item(get_item("A"), entered_by=ann)
    assert get_played_counts() == {"A": 0, "B": 1, "C": 1}
    ledger.update_item(get_item("A"), entered_by=bo)
    assert get_played_counts() == {"A": 2, "B": 2, "C": 2}


@pytest.mark.parametrize("is_merged", [False, True])
def test_ballot_is_rejected_when_voter_became_owner_of_its_item_after_issue(client, board, ann, is_merged):
    ballots = fetch_ballots(ann.key)
    if is_merged:
        ledger.update_item(get_item("A"), entered_by=create_invitations(board, ["Bo"])[0])
        [entry] = ledger.add_items(board, [Item(name="Mine", entered_by=ann)])
        ledger.merge_items(keep=get_item("A"), duplicate=entry)
    else:
        ledger.update_item(get_item("A"), entered_by=ann)
    body = {"ballot": ballots["AB"], "choice": "left"}
    response = client.post("/api/boards/demo/votes", body, content_type="application/json").json()
    assert (response["counted"], response["reason"]) == (False, "own_entry")
    page = client.post(f"/b/demo/?key={ann.invitation}", body | {"ballot": ballots["AC"]}, follow=True)
    assert "Your vote was not counted. One of the two is your own entry." in page.text
    assert submit_vote(ballots["BC"]).counted
    assert get_played_counts() == {"A": 0, "B": 1, "C": 1}


def test_merging_own_entry_voids_entrants_earlier_votes_on_kept_item(board, ann):
    vote_on_all_pairs(ann.key)
    [entry] = ledger.add_items(board, [Item(name="Mine", entered_by=ann)])
    ledger.merge_items(keep=get_item("A"), duplicate=entry)
    assert get_played_counts() == {"A": 0, "B": 1, "C": 1}
    ledger.update_item(get_item("A"), entered_by=None)
    assert get_played_counts() == {"A": 2, "B": 2, "C": 2}


def test_claiming_entry_submitted_in_browser_voids_claimants_earlier_votes_on_it(board, ann):
    ledger.update_item(get_item("A"), entered_in="bphone")
    vote_on_all_pairs(ann.key)
    claim_entries(Board.objects.get(), browser="bphone", voter=ann.key, voter_name=ann.name)
    assert get_played_counts() == {"A": 0, "B": 1, "C": 1}


def test_restoring_voters_votes_does_not_restore_votes_on_their_own_entry(board, ann):
    vote_on_all_pairs(ann.key)
    ledger.update_item(get_item("A"), entered_by=ann)
    ledger.void_voters(board, [ann.pk])
    ledger.update_item(get_item("A"), entered_by=None)
    ledger.update_item(get_item("B"), entered_by=ann)
    assert get_played_counts() == {"A": 0, "B": 0, "C": 0}
    ledger.restore_voters(board, [ann.pk])
    assert get_played_counts() == {"A": 1, "B": 0, "C": 1}


def test_voided_own_entry_vote_cannot_be_undone_and_is_not_counted_when_resent(board, ann):
    token = fetch_ballots(ann.key)["AB"]
    submit_vote(token)
    ledger.update_item(get_item("A"), entered_by=ann)
    result = submit_vote(token)
    assert (result.counted, result.resent, result.reason) == (False, False, "own_entry")
    with pytest.raises(ApplicationError, match="was not counted"):
        cast_vote.undo_ballot(Board.objects.get(), token, address=ADDRESS)


@pytest.mark.parametrize("tie", ["entered_by", "entered_in"])
def test_results_request_voids_existing_own_entry_votes(client, board, ann, tie):
    vote_on_all_pairs(ann.key)
    Item.objects.filter(name="A").update(**{tie: ann if tie == "entered_by" else ann.key})
    assert client.get("/api/boards/demo/results", {"key": ann.invitation}).json()["votes"] == 1
    assert get_played_counts() == {"A": 0, "B": 1, "C": 1}
    assert board.matches.filter(void=Match.Void.OWN_ENTRY).count() == 2


@pytest.mark.parametrize(
    ("kept_fields", "entry_fields", "expected_entrant"),
    [
        ({}, {}, "Ann"),
        ({}, {"entrant": "Annie"}, "Annie"),
        ({}, {"entrant": "Annie", "entrant_hidden": True}, ""),
        ({"entered_in": "banonymous"}, {}, "Ann"),
        ({"entrant": "Bo"}, {}, "Bo"),
    ],
)
def test_podium_shows_entrant_name_after_entry_is_merged_into_another_item(
    client, board, ann, kept_fields, entry_fields, expected_entrant
):
    Item.objects.filter(name="A").update(**kept_fields)
    [entry] = ledger.add_items(board, [Item(name="Mine", entered_by=ann, **entry_fields)])
    record_win(board, "A", "B")
    ledger.merge_items(keep=get_item("A"), duplicate=entry)
    ledger.update_board(board, status="closed")
    page = client.get("/b/demo/results/", {"key": ann.invitation})
    assert page.context["podium"][0]["entrant"] == expected_entrant
    assert get_item("A").entered_by == ann


def test_migration_moves_entrant_from_merged_item_to_kept_item(board, ann):
    Item.objects.filter(name="C").update(
        status="merged", merged_into=get_item("A"), entered_by=ann, entrant="Annie"
    )
    migration = import_module("ratings.migrations.0025_quarantine")
    migration.transfer_merged_entrants(apps, SimpleNamespace(connection=connection))
    rows = Item.objects.order_by("name").values_list("entered_by", "entrant")
    assert list(rows) == [(ann.pk, "Annie"), (None, ""), (None, "")]


def test_own_ranking_page_reports_own_entry_and_quarantined_vote_counts(client, board, ann):
    def get_page():
        return client.get(reverse("my_ranking", args=[board.slug]), {"key": ann.invitation}, follow=True).text

    vote_on_all_pairs(ann.key)
    assert "not count, because" not in get_page()
    ledger.update_item(get_item("A"), entered_by=ann)
    set_quarantine_causes(board, {ann.pk: QuarantineCause(get_item("B").pk, favours=True)})
    reclassify_board(board)
    page = get_page()
    assert "2 of your votes do not count, because they are on your own entry." in page
    assert "1 of your votes does not count for now, because it looks like ballot stuffing." in page
