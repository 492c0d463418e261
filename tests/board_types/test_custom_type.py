"""A new kind of board is one module: this one."""

import pytest

from ratings.board_types.base import BoardType
from ratings.board_types.options import BoardKind
from ratings.board_types.registry import BOARD_TYPES, register_board_type
from ratings.board_types.vote_hooks import VoteHooks
from ratings.boards.pairs.source import ItemPairSource
from ratings.errors import ApplicationError
from ratings.ledger import add_items
from ratings.models import Board, Item
from tests.commands import run_command


class HouseWinePairSource(ItemPairSource):
    """Always compares the first item with the last."""

    def draw_pair(self, request):
        item_ids = sorted(self.board.items.values_list("pk", flat=True))
        return self.redraw_pair((item_ids[0], item_ids[-1]), prompt=0, key=request.key)


class TastingVoteHooks(VoteHooks):
    def require_undoable(self, voter):
        raise ApplicationError("The glass is empty.", code="no_undo", status=409)


class TastingType(BoardType):
    kinds = {"tasting": BoardKind("People taste wines", "Two glasses at a time.", {"choices": "forced"})}

    @classmethod
    def is_type_of(cls, board):
        return board.choices == "forced"

    @property
    def terms(self):
        return {"an item": "a wine", "item": "wine"}

    def get_pair_source(self, default):
        return HouseWinePairSource(self.board)

    def get_vote_hook_classes(self):
        return [TastingVoteHooks, *super().get_vote_hook_classes()]


@pytest.fixture
def tasting_board(db):
    register_board_type(TastingType)
    try:
        run_command("create_board", "cellar", "--kind", "tasting")
        board = Board.objects.get()
        add_items(board, [Item(name=name) for name in ("House", "Rioja", "Barolo", "Chablis")])
        yield board
    finally:
        BOARD_TYPES.remove(TastingType)


def test_custom_board_type_chooses_pairs_and_runs_its_vote_and_undo_hooks(tasting_board, client):
    ballot = client.get("/api/boards/cellar/ballot").json()
    assert (ballot["left"]["name"], ballot["right"]["name"]) == ("House", "Chablis")
    body = {"ballot": ballot["ballot"]}
    assert client.post("/api/boards/cellar/votes", body | {"choice": "left"}, "application/json").json()[
        "counted"
    ]
    assert (
        client.post("/api/boards/cellar/undo", body, "application/json").json()["detail"]
        == "The glass is empty."
    )
    assert tasting_board.items.get(name="House").rating == 1515


def test_admin_shows_description_and_terminology_of_custom_board_type(tasting_board, admin_client):
    assert "People taste wines" in admin_client.get("/admin/ratings/board/add/").text
    assert ">Wines<" in admin_client.get(f"/admin/ratings/board/{tasting_board.pk}/").text


def test_custom_board_type_does_not_affect_other_boards(tasting_board, make_board):
    assert type(make_board().type) is BoardType
