"""The voting page, the API, the admin and the downloads agree on who has finished, and on check results."""

import re
from importlib import import_module
from itertools import cycle
from types import SimpleNamespace

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client

from ratings import ledger
from ratings.admin.activity import get_recent_activity
from ratings.boards.invitations import create_invitations
from ratings.features.studies import steps as study_steps
from ratings.features.studies.configuration import add_check_pair
from ratings.ledger import batching
from ratings.ledger.erasure import erase_voter
from ratings.models import Board, Import, Item, Match, Participant, Voter
from ratings.voting import cast_vote
from tests.admin.helpers import get_admin_url, record_win
from tests.features.arena.helpers import make_arena
from tests.features.studies.helpers import (
    API,
    add_attention_checks,
    cast_participant_votes,
    configure_study,
    export_rows,
    get_ballot,
    post_ballot,
)

UNCONVERTED_MEDIA = "0123.mp4_upload"


def cast_votes(choices, **query):
    """Cast one vote for each of `choices` while there are ballots, and return the last response."""
    ballot, receipt = Client().get(f"{API}/ballot", query).json(), None
    for choice in choices:
        receipt = post_ballot("votes", ballot, choice=choice)
        assert receipt["counted"]
        if not (ballot := receipt["next"]):
            break
    return receipt


def get_voter_name(row):
    return row["voter"].partition(" (")[0]  # the label of an invited voter ends in their id


def get_finished_names():
    """Return the names of the finished voters in the download, and assert that the Overview agrees."""
    finished = [get_voter_name(row) for row in export_rows() if row["finished"]]
    assert get_recent_activity(Board.objects.get()).finished == len(finished)
    return finished


def get_check_counts():
    return {get_voter_name(row): (row["checks_passed"], row["checks_failed"]) for row in export_rows()}


def get_visible_end_states(page):
    return re.findall(r'data-end="(\w+)" tabindex="-1">', page.text)


def set_media(board, names, media):
    with ledger.lock_board(board, items_changed=True):
        board.items.filter(name__in=names).update(media=media)


@pytest.mark.parametrize("quota", [6, None])
def test_completion_code_is_withheld_while_item_media_awaits_conversion(make_board, client, quota):
    board = configure_study(make_board(items=4, quota=quota))
    set_media(board, ["C", "D"], UNCONVERTED_MEDIA)
    receipt = cast_votes(["left"], PID="p")
    assert (receipt["end"], "completion" in receipt) == ("preparing", False)
    assert receipt["progress"] == (quota and {"done": 1, "quota": 6})
    assert get_ballot("p")["code"] == "preparing"
    assert get_visible_end_states(client.get("/b/demo/?PID=p")) == ["preparing"]
    assert get_finished_names() == []
    set_media(board, ["C", "D"], "")
    assert cast_votes(["left"] * 5, PID="p")["completion"]["code"] == "C0DE"
    assert get_finished_names() == ["p"]


def test_waiting_participant_gets_completion_code_when_unconverted_item_is_removed(make_board):
    board = configure_study(make_board(items=4, quota=6))
    set_media(board, ["D"], UNCONVERTED_MEDIA)
    assert cast_votes(["left"] * 3, PID="p")["end"] == "preparing"
    ledger.set_item_status(board, board.items.filter(name="D"), "removed")
    assert get_ballot("p")["completion"]["code"] == "C0DE"


def test_no_ballot_is_issued_while_attention_check_media_awaits_conversion(make_board):
    board = add_attention_checks(configure_study(make_board(items=4, quota=2)), 1)
    set_media(board, ["Bad 0"], UNCONVERTED_MEDIA)
    assert get_ballot("p").get("code") == "preparing"
    set_media(board, ["Bad 0"], "")
    cast_participant_votes("p", 2)
    assert get_check_counts() == {"p": (1, 0)}


def test_completion_code_is_withheld_while_item_import_is_running(make_board):
    board = configure_study(make_board(quota=6))
    running_import = Import.objects.create(board=board, name="more.csv")
    ledger.add_items(board, [Item(name="D", status="pending", imported=running_import)])
    Item.objects.filter(name="D").update(status=Item.STAGED)
    assert cast_votes(["left"] * 3, PID="p")["end"] == "preparing"
    assert get_finished_names() == []


@pytest.mark.parametrize(("quota", "required_count"), [(8, 8), (20, 12)])
def test_arena_voter_is_marked_finished_only_after_last_required_vote(db, quota, required_count):
    board = make_arena(quota=quota, access="invite")
    key = create_invitations(board, ["Ann"])[0].invitation
    assert cast_votes(["left"] * (required_count - 1), key=key)["progress"]["quota"] == required_count
    assert get_finished_names() == []
    cast_votes(["left"], key=key)
    assert get_finished_names() == ["Ann"]


@pytest.mark.parametrize("quota", [6, None])
@pytest.mark.parametrize(("vote_count", "is_finished"), [(0, False), (2, False), (3, True)])
@pytest.mark.parametrize("abstention", ["cant_judge", "skip"])
def test_participant_who_skips_remaining_pairs_finishes_only_if_half_of_required_votes_were_cast(
    make_board, client, quota, vote_count, is_finished, abstention
):
    choices = "equal" if abstention == "cant_judge" else "skip"
    configure_study(make_board(items=4, quota=quota, choices=choices, skip_is_draw=False))
    receipt = cast_votes(["left"] * vote_count + [abstention] * 6, PID="p")
    assert ("completion" in receipt) == is_finished
    assert receipt["end"] == get_ballot("p")["code"] == ("finished" if is_finished else "incomplete")
    page = client.get("/b/demo/?PID=p")
    assert ("C0DE" in page.text) == is_finished
    assert get_visible_end_states(page) == ([] if is_finished else ["incomplete"])
    assert get_finished_names() == ["p"] * is_finished


@pytest.mark.parametrize("is_study", [True, False])
@pytest.mark.parametrize("change", ["lower_quota", "retire_items"])
def test_voter_is_marked_finished_on_next_visit_after_quota_or_item_count_drops(
    make_board, client, is_study, change
):
    board = make_board(items=4, quota=6, access="invite", is_study=is_study)
    key = create_invitations(board, ["Ann"])[0].invitation
    cast_votes(["left"], key=key)
    if change == "lower_quota":
        ledger.update_board(board, quota=1)
    else:
        match = Match.objects.get()
        ledger.set_item_status(board, board.items.exclude(pk__in=[match.left_id, match.right_id]), "retired")
    assert get_finished_names() == []
    ledger.update_board(board, status="closed")
    assert get_visible_end_states(client.get("/b/demo/", {"key": key}, follow=True)) in ([], ["closed"])
    assert get_finished_names() == []
    ledger.update_board(board, status="open")
    assert client.get(f"{API}/ballot", {"key": key}).status_code == 409
    assert get_finished_names() == ["Ann"]


def test_undo_or_higher_quota_clears_finished_status_on_non_study_board(make_board):
    board = make_board(items=4, quota=1, access="invite")
    key = create_invitations(board, ["Ann"])[0].invitation
    ballot = Client().get(f"{API}/ballot", {"key": key}).json()
    post_ballot("votes", ballot, choice="left")
    assert get_finished_names() == ["Ann"]
    ballot = post_ballot("undo", ballot)["next"]
    assert not Voter.objects.filter(finished_quota__isnull=False).exists()
    post_ballot("votes", ballot, choice="left")
    ledger.update_board(board, quota=2)
    assert get_finished_names() == []
    cast_votes(["left"], key=key)
    assert get_finished_names() == ["Ann"]


def test_undo_is_rejected_when_completion_code_is_issued_during_lock_wait(make_board, monkeypatch):
    board = make_board(items=4, quota=1, access="invite", is_study=True)
    [voter] = create_invitations(board, ["Ann"])
    ballot = Client().get(f"{API}/ballot", {"key": voter.invitation}).json()
    with monkeypatch.context() as patch:  # the vote has committed, and its request has yet to issue the code
        patch.setattr(study_steps, "issue_completion", lambda *args: None)
        post_ballot("votes", ballot, choice="left")
    undo_vote = cast_vote.undo_vote

    def issue_completion_and_undo(*args, **kwargs):
        assert study_steps.issue_completion(board, voter.pk)
        undo_vote(*args, **kwargs)

    monkeypatch.setattr(cast_vote, "undo_vote", issue_completion_and_undo)
    assert post_ballot("undo", ballot).get("code") == "no_undo"
    assert Match.objects.get().void == Match.Void.NO


def test_overview_vote_goal_excludes_own_entries_and_uninvited_voters(make_board, organiser, staff_client):
    board = make_board(items=4, quota=6, access="invite", organiser=organiser)
    voters = create_invitations(board, list("WXYZ"))
    for voter, item in zip(voters, board.items.all(), strict=True):
        ledger.update_item(item, entered_by=voter)
    cast_votes(["left"] * 3, key=voters[0].invitation)
    record_win(board, "A", "B", voter="imported")
    assert "3 of the 12 votes that you asked for" in staff_client.get(get_admin_url("overview", board)).text


def test_overview_vote_goal_includes_attention_check_votes(make_board, organiser, staff_client):
    board = make_board(items=3, quota=40, access="invite", is_study=True, organiser=organiser)
    add_attention_checks(board, 1)
    ann, ben = create_invitations(board, ["Ann", "Ben"])
    ledger.update_item(board.items.get(name="Good 0"), entered_by=ben)  # so Ben does not get the check
    for voter, required_count in (ann, 4), (ben, 3):
        receipt = cast_votes(cycle(["left"]), key=voter.invitation)
        assert receipt["progress"] == {"done": required_count, "quota": required_count}
    assert "7 of the 7 votes that you asked for" in staff_client.get(get_admin_url("overview", board)).text
    assert get_finished_names() == ["Ann", "Ben"]


def choose_worse(ballot):
    return "right" if ballot["right"]["name"].startswith("Bad") else "left"


@pytest.mark.parametrize("change", ["delete", "delete_in_job", "merge", "merge_and_delete", "merge_other"])
def test_attention_check_pass_and_fail_totals_persist_when_items_are_deleted_or_merged(
    make_board, run_jobs, monkeypatch, change
):
    board = add_attention_checks(configure_study(make_board(items=3, quota=4)))
    cast_participant_votes("careful", 4)
    cast_participant_votes("careless", 4, choose_worse)
    expected = {"careful": (2, 0), "careless": (0, 2)}
    if change == "delete_in_job":
        monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 1)
    if "merge" in change:
        keep = board.items.get(name="A" if change == "merge_other" else "Good 0")
        ledger.merge_items(keep=keep, duplicate=board.items.get(name="Bad 0"))
    if "delete" in change:
        for name in "Good 0", "Good 1":
            ledger.delete_items(board, board.items.filter(name=name))
            run_jobs()
        assert not Match.objects.filter(void__in=Match.CHECKS).exists()
    assert get_check_counts() == expected
    assert get_finished_names() == ["careful", "careless"]
    assert not ledger.verify_ratings(board)
    erase_voter(board, board.voters.get(name="careless").pk)
    run_jobs()
    assert [participant.voter.name for participant in Participant.objects.all()] == ["careful"]


def test_failed_attention_check_total_persists_when_the_only_match_of_a_voter_is_deleted(make_board):
    board = make_board(items=2, quota=5, allow_repeats=True, access="invite", is_study=True)
    add_check_pair(board, better=board.items.get(name="A"), worse=board.items.get(name="B"))
    cast_votes(["skip"], key=create_invitations(board, ["Ann"])[0].invitation)
    ledger.delete_items(board, board.items.filter(name="A"))
    assert get_check_counts() == {"Ann": (0, 1)}


def test_voters_page_shows_and_filters_by_failed_attention_checks(make_board, organiser, staff_client):
    board = add_attention_checks(configure_study(make_board(items=3, quota=4, organiser=organiser)))
    cast_participant_votes("careful", 4)
    cast_participant_votes("careless", 4, choose_worse)
    page = staff_client.get(get_admin_url("voters", board)).text
    assert "with no rated vote" not in page
    assert page.count("Failed 2 of 2 checks.") == 1
    assert "1 voter failed a check" in page
    assert "No voter needs a look" not in page
    for view in "voters", "voters_preview":
        rows = staff_client.get(get_admin_url(view, board), {"failed_check": "on", "matching": 1}).context[
            "rows"
        ]
        assert [row["voter"].name for row in rows] == ["careless"]
    ledger.update_board(board, choices="equal")
    cast_votes(cycle(["cant_judge"]), PID="unrated")
    page = staff_client.get(get_admin_url("voters", board)).text
    assert "2 voters failed a check" in page
    assert "1 with no rated vote is listed only under" in page


def test_item_delete_confirmation_shows_number_of_affected_attention_check_pairs(
    make_board, organiser, staff_client
):
    board = add_attention_checks(configure_study(make_board(organiser=organiser)))
    for name, is_listed in ("Bad 0", True), ("A", False):
        page = staff_client.get(get_admin_url("delete_items", board), {"item": board.items.get(name=name).pk})
        assert ("1 check pair;" in page.text) == is_listed


def test_erased_voter_is_not_counted_as_finished(make_board):
    board = make_board(quota=1, access="invite")
    [ann] = create_invitations(board, ["Ann"])
    cast_votes(["left"], key=ann.invitation)
    erase_voter(board, ann.pk)
    assert get_finished_names() == []


def build_legacy_app_registry():
    """Return an app registry in which `Match.tie_reason` is named `said`, as migration 0026 expects."""
    state = MigrationLoader(None).project_state()
    fields = state.models["ratings", "match"].fields
    fields["said"] = fields.pop("tie_reason").clone()
    fields["said"].db_column = "tie_reason"
    return state.apps


def test_migration_sets_finished_quota_only_for_voters_who_cast_all_required_votes(make_board):
    board = make_board(items=4, quota=5, access="invite")
    ann, ben, cat = create_invitations(board, ["Ann", "Ben", "Cat"])
    ledger.update_item(board.items.get(name="A"), entered_by=cat)
    for voter, vote_count in (ann, 5), (ben, 3), (cat, 3):
        cast_votes(["left"] * vote_count, key=voter.invitation)
    Voter.objects.update(finished_quota=None)
    import_module("ratings.migrations.0026_finished_quota_and_archived_checks").mark_finished_voters(
        build_legacy_app_registry(), SimpleNamespace(connection=connection)
    )
    assert dict(board.voters.values_list("name", "finished_quota")) == {"Ann": 5, "Ben": None, "Cat": 3}
