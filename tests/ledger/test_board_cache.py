"""The per-worker board cache."""

import pytest

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.ledger import board_cache
from ratings.ledger.board_cache import get_current_board
from ratings.models import Board

pytestmark = pytest.mark.django_db


def test_board_cache_reflects_ledger_edits_and_ignores_mutation_of_returned_board(board):
    get_current_board(board.slug).title = "Unsaved title"
    assert get_current_board(board.slug).title == board.title
    ledger.update_board(board, access="link")
    assert get_current_board(board.slug).access == "link"
    ledger.delete_board(board)
    with pytest.raises(ApplicationError, match="no board"):
        get_current_board(board.slug)


def test_board_cache_expires_within_one_second_when_edit_bypasses_ledger(board, monkeypatch):
    get_current_board(board.slug)
    Board.objects.update(status="closed")
    later = board_cache._field_values_cache.entries[board.slug][1] + 1.01
    monkeypatch.setattr("ratings.infra.cache.time.monotonic", lambda: later)
    assert get_current_board(board.slug).status == "closed"
