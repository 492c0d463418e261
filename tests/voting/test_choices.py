"""The choices that a board allows, and how each is counted."""

import csv
import re

import pytest

from ratings import ledger
from ratings.admin.activity import get_recent_activity
from ratings.errors import ApplicationError
from ratings.exporting.board_data import export_matches
from ratings.models import Item, Match
from ratings.results.fit import get_fit
from tests.voting.test_casting import cast_ballot, request_ballot, undo_ballot

ALL_CHOICES = ["left", "right", "skip", "tie", "both_bad", "cant_judge"]


@pytest.mark.parametrize(
    ("choices", "offered"),
    [
        ("forced", {"left", "right"}),
        ("skip", {"left", "right", "skip"}),
        ("equal", {"left", "right", "tie", "cant_judge"}),
        ("both_bad", {"left", "right", "tie", "both_bad", "cant_judge"}),
    ],
)
def test_page_and_api_accept_only_allowed_choices(make_board, client, choices, offered):
    make_board(items=5, choices=choices)
    page = client.get("/b/demo/").text
    assert set(re.findall(r'name="choice" value="(\w+)"', page)) == offered | {"undo"}
    for choice in ALL_CHOICES:
        vote = {"ballot": request_ballot().ballot["ballot"], "choice": choice}
        body = client.post("/api/boards/demo/votes", vote, content_type="application/json").json()
        assert body.get("counted") is True if choice in offered else body["code"] == "bad_choice"
    assert Match.objects.count() == len(offered)


@pytest.mark.parametrize("skip_is_draw", [True, False])
def test_tie_and_both_bad_choices_are_rated_as_draws_and_cant_judge_choice_changes_no_rating(
    make_board, skip_is_draw
):
    board = make_board(items=5, choices="both_bad", quota=5, skip_is_draw=skip_is_draw, pairing="adaptive")
    for choice in ("left", "tie", "both_bad"):
        cast_ballot(request_ballot().ballot, choice)
    before = list(Item.objects.order_by("pk").values_list("rating", "draws", "mean", "variance"))
    receipt = cast_ballot(request_ballot().ballot, "cant_judge")
    assert (receipt.counted, receipt.change) == (True, None)
    assert list(Item.objects.order_by("pk").values_list("rating", "draws", "mean", "variance")) == before
    assert sum(item.draws for item in Item.objects.all()) == 4
    assert receipt.next.progress == request_ballot().progress == {"done": 3, "quota": 5}
    assert get_fit(board).vote_count == get_recent_activity(board).votes == 3
    rows = csv.DictReader("".join(export_matches(board, "csv")).lstrip("\ufeff").splitlines())
    assert [(row["winner"], row["skipped"].lower(), row["both_bad"].lower()) for row in rows] == [
        ("left", "false", "false"),
        ("tie", "false", "false"),
        ("tie", "false", "true"),
    ]
    ledger.update_board(board, choices="skip", skip_is_draw=not skip_is_draw)
    assert list(Item.objects.order_by("pk").values_list("rating", "draws", "mean", "variance")) == before


def test_pair_answered_with_cant_judge_is_not_offered_again_until_undone(make_board):
    make_board(items=2, choices="equal")
    ballot = request_ballot().ballot
    assert cast_ballot(ballot, "cant_judge").next.end == "finished"
    assert cast_ballot(undo_ballot(ballot).ballot, "tie").counted
    assert [item.draws for item in Item.objects.all()] == [1, 1]


def test_editing_tied_match_into_win_clears_its_tie_reason(make_board):
    make_board(items=2, choices="both_bad")
    cast_ballot(request_ballot().ballot, "cant_judge")
    ledger.correct_match(match := Match.objects.get(), outcome="left")
    assert (match.tie_reason, match.skipped, match.left_after) == ("", False, 1515)
    with pytest.raises(ApplicationError):
        ledger.correct_match(match, outcome="tie", tie_reason="so_so")
