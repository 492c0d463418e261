"""Fixtures shared by all tests."""

from pathlib import Path

import pytest

from ratings import ledger
from ratings.infra import jobs, rate_limit
from ratings.models import Item

pytest_plugins = ["tests.speedups"]


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return directory


@pytest.fixture(autouse=True)
def _reset_rate_limits(settings):
    (settings.DATA_DIR / "limits").unlink(missing_ok=True)
    rate_limit._get_slot_table.cache_clear()


@pytest.fixture
def run_jobs():
    """Return a function that runs all queued jobs synchronously."""
    return lambda: jobs.run_unfinished_jobs(queue_type=None)


@pytest.fixture
def make_board(db):
    """Return a factory `make_board(slug, items, **settings)` for a board with text items.

    `items` is a list of names, or a count of items to name A, B, C and so on.
    """

    def create_board(slug="demo", items=3, **settings):
        board = ledger.create_board(slug=slug, **settings)
        names = (
            [chr(65 + i) if i < 26 else f"Item {i}" for i in range(items)]
            if isinstance(items, int)
            else items
        )
        ledger.add_items(board, [Item(name=name) for name in names])
        return board

    return create_board


@pytest.fixture
def board(make_board):
    return make_board()
