"""The default `PairSource`, and `get_pair_source`, which returns the source for a board."""

from bisect import bisect_left, bisect_right
from math import comb

from ratings.board_types.pair_source import DrawnPair, Pair, PairRequest, PairSource
from ratings.boards.active_items import get_active_items
from ratings.boards.captions import strip_caption
from ratings.boards.cards import build_card
from ratings.boards.pairs import sql
from ratings.boards.pairs.selection import select_pair
from ratings.infra.database import Database, Row
from ratings.models import Board, Import, Item


def get_pair_source(board: Board) -> PairSource:
    return board.type.get_pair_source(ItemPairSource(board))


class ItemPairSource(PairSource):
    """Draws pairs from the board's active items, excluding items that the voter submitted."""

    def draw_pair(self, request: PairRequest) -> DrawnPair | None:
        return build_drawn_pair(self.board, select_pair(self.board, request), request.key)

    def redraw_pair(self, pair: Pair, *, prompt: int, key: str) -> DrawnPair | None:
        return build_drawn_pair(self.board, sql.fetch_card_rows(Database(), *pair), key)

    def is_repeat(self, pair: Pair, *, prompt: int, voter_id: int) -> bool:
        return not self.board.allow_repeats and sql.is_pair_judged(Database(), pair, voter_id)

    def has_pairs(self) -> bool:
        return len(get_active_items(self.board).ids) > 1

    def count_pairs(self, voter: str) -> int:
        active_items = get_active_items(self.board)
        ids, own_entry_ids = active_items.ids, active_items.entries.get(voter, set())
        own_entry_count = sum(
            bisect_right(ids, item_id) - bisect_left(ids, item_id) for item_id in own_entry_ids
        )
        own_entry_count += len(own_entry_ids & active_items.unconverted_ids)
        return comb(len(ids) + len(active_items.unconverted_ids) - own_entry_count, 2)

    def has_pending_pairs(self, voter: str) -> bool:
        running_imports = self.board.imports.filter(state=Import.State.WRITING)
        staged_items = Item.all_objects.filter(
            board=self.board, status=Item.STAGED, imported__in=running_imports
        )
        return has_unconverted_items(self.board, voter) or staged_items.exists()

    def is_reproducible(self) -> bool:
        return self.board.pairing == "random" and not self.board.allow_repeats


def has_unconverted_items(board: Board, voter: str) -> bool:
    """Return whether any active item that `voter` did not submit is waiting for media file conversion."""
    active_items = get_active_items(board)
    return not active_items.unconverted_ids <= active_items.entries.get(voter, set())


def build_drawn_pair(board: Board, rows: tuple[Row, Row] | None, key: str) -> DrawnPair | None:
    """Return a DrawnPair with display data for two item rows (CARD_COLUMNS), or None if `rows` is None."""
    if rows is None:
        return None
    left, right = (build_card(board, row, names=not board.blind, key=key) for row in rows)
    if not board.captions:
        left, right = strip_caption(left, rows[0][1]), strip_caption(right, rows[1][1])
    return DrawnPair(rows[0][0], rows[1][0], {"left": left, "right": right})
