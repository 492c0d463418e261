"""Tests of filtering results by participant completion and attention checks."""

import pytest
from django.test import Client

from ratings import ledger
from ratings.features.studies.configuration import update_study
from tests.commands import get_leaderboard
from tests.features.studies.helpers import (
    add_attention_checks,
    cast_participant_votes,
    choose_better,
    configure_study,
    export_rows,
    submit_first_form,
)

RESULTS_URL = "/b/demo/results/"


def choose_worse(ballot):
    return "left" if choose_better(ballot) == "right" else "right"


@pytest.fixture
def study(make_board):
    """Two participants finish with 4 rated votes each, and one of them fails the check. A third leaves."""
    board = configure_study(make_board(items=6, quota=5))
    cast_participant_votes("left early", 1)
    add_attention_checks(board, 1)
    cast_participant_votes("careful", 5)
    cast_participant_votes("careless", 5, choose_worse)
    return board


@pytest.mark.parametrize(
    ("conditions", "expected_votes"),
    [
        ([], 9),
        (["finished=yes"], 8),
        (["finished=no"], 1),
        (["finished=yes", "finished=no"], 9),
        (["passed_checks=yes"], 5),
        (["passed_checks=no"], 4),
        (["finished=yes", "passed_checks=yes"], 4),
    ],
)
def test_results_filtered_by_participant_status_include_only_votes_of_matching_participants(
    study, conditions, expected_votes
):
    options = [argument for condition in conditions for argument in ("--where", f"participant.{condition}")]
    assert sum(int(row["wins"]) for row in get_leaderboard("demo", "--by", "fit", *options)) == expected_votes


def test_only_organisers_can_see_and_use_participant_status_filters_on_results_page(
    study, client, admin_client
):
    ledger.update_board(study, status="closed")
    pages = [visitor.get(RESULTS_URL).text for visitor in (admin_client, client)]
    assert ["participant.finished=yes" in page for page in pages] == [True, False]
    query = {"where": "participant.passed_checks=no"}
    assert [visitor.get(RESULTS_URL, query).status_code for visitor in (admin_client, client)] == [200, 403]


def test_voter_export_contains_consent_text_that_each_participant_accepted(board):
    configure_study(board)
    for participant, wording in ("first", "I agree."), ("second", "I agree, and am over 18."):
        update_study(board, consent=wording)
        browser = Client()
        submit_first_form(browser, browser.get("/b/demo/", {"PID": participant}))
    assert [row["consented_to"] for row in export_rows()] == ["I agree.", "I agree, and am over 18."]
