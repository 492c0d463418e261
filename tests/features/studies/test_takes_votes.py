"""No entry point makes a study or an arena that takes no votes."""

import pytest
from django.core.management import CommandError, call_command

from ratings import ledger
from ratings.boards.kinds import get_kinds
from ratings.errors import ApplicationError
from ratings.features.studies.configuration import update_study
from ratings.models import Board
from tests.admin.helpers import get_admin_url, submit_form

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "options",
    [
        *({"kind": kind} for kind in get_kinds() if kind not in ("vote", "results")),
        {"code": "C"},
        {"quota": 5},
    ],
    ids=str,
)
def test_create_board_enables_voting_despite_fifa_rule_when_options_require_votes(options):
    call_command("create_board", "demo", rule="fifa", **options)
    assert Board.objects.get().takes_votes


def test_create_board_rejects_completion_code_for_results_only_board():
    with pytest.raises(CommandError, match="must take votes"):
        call_command("create_board", "demo", kind="results", code="C")


@pytest.mark.parametrize("type_field", ["is_study", "arena"])
def test_disabling_voting_is_rejected_for_study_and_arena_boards(type_field, organiser, staff_client):
    with pytest.raises(ApplicationError, match="must take votes"):
        ledger.create_board(slug="demo", takes_votes=False, **{type_field: True})
    board = ledger.create_board(slug="demo", organiser=organiser, **{type_field: True})
    assert "must take votes" in submit_form(staff_client, get_admin_url("change", board), takes_votes="").text
    assert Board.objects.get().takes_votes


def test_converting_ladder_board_to_study_enables_voting(make_board):
    update_study(make_board(rule="fifa"), code="C")
    assert Board.objects.get().takes_votes


def test_existing_arena_with_voting_disabled_accepts_title_change(make_board):
    board = make_board(arena=True, items=0)
    Board.objects.update(takes_votes=False)
    ledger.update_board(board, title="Imported votes")
    assert (board.title, board.takes_votes) == ("Imported votes", False)
