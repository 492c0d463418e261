"""Fixtures for the culling tests."""

from itertools import combinations

import pytest

from ratings import ledger
from ratings.boards.kinds import get_kinds
from ratings.importing.items.importer import import_items
from ratings.models import Item
from tests.features.culling.sample_photos import write_sample_photos

RANKED_PATHS = [
    *("day1/DSC_0001.JPG", "day2/burst1.jpg", "day2/burst0.jpg", "day2/DSC_0001.JPG"),
    *("day1/DSC_0002.DNG", "day2/burst2.jpg", "last.jpg"),
]


def get_item_by_path(path):
    return Item.objects.get(originals__path=path)


@pytest.fixture
def photo_directory(tmp_path):
    return write_sample_photos(tmp_path / "trip")


@pytest.fixture
def culling_board(make_board, photo_directory):
    board = make_board("trip", items=0, top=3, **get_kinds()["sort"].settings)
    import_items(board, photo_directory)
    board.refresh_from_db()
    return board


@pytest.fixture
def ranked_board(culling_board):
    """Return the culling board after each photo has beaten all those after it in RANKED_PATHS."""
    for winner, loser in combinations([get_item_by_path(path).pk for path in RANKED_PATHS], 2):
        ledger.record_match(culling_board, left_id=winner, right_id=loser, outcome="left")
    return culling_board
