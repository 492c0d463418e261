import time
from concurrent.futures import ThreadPoolExecutor

from ratings.boards import active_items
from ratings.models import Board


def test_concurrent_cache_misses_load_active_items_once(monkeypatch):
    board, reads = Board(pk=-1), []

    def load_items(board):
        reads.append(board.pk)
        time.sleep(0.05)
        return active_items.ActiveItems([1, 2], {}, {})

    monkeypatch.setattr(active_items, "_load_active_items", load_items)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(active_items.get_active_items, [board] * 8))
    assert (reads, [result.ids for result in results]) == ([-1], [[1, 2]] * 8)
