"""The original files of a board's best items, and the names under which they are exported."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from ratings.errors import ApplicationError
from ratings.importing.lookups import filter_in_batches
from ratings.media.file_types import get_suffix
from ratings.media.sources import RAW_SUFFIXES
from ratings.models import Board, Item, Original
from ratings.results.fit_result import FitResult
from ratings.results.ranked_items import list_ranked_items
from ratings.tables.writers import WRITERS

MAX_STARS = 5


class Winner(NamedTuple):
    rank: int
    stars: int
    item: Item
    files: dict[str, Original]  # by a relative path that is safe to write to, and that no other file has


def select_winners(board: Board, fit: FitResult | None, *, top: int, best_of_burst: bool) -> list[Winner]:
    """Return the `top` highest-ranked items with their original files and star ratings.

    Among the returned items, the best fifth gets five stars and the worst fifth gets one star.
    """
    if not board.matches.counted(board).exists():
        raise ApplicationError("This board has no votes yet, so it has no winners.")
    ranked_items = list_ranked_items(board, fit, best_of_burst=best_of_burst)[:top]
    item_ids = [ranked_item.item_id for ranked_item in ranked_items]
    items = {item.pk: item for item in filter_in_batches(Item.objects.all(), "pk", item_ids)}
    originals = defaultdict(list)
    for original in filter_in_batches(Original.objects.order_by("pk"), "item", item_ids):
        originals[original.item_id].append(original)
    used_names: set[str] = set()
    return [
        Winner(
            rank=ranked_item.rank,
            stars=MAX_STARS - MAX_STARS * (ranked_item.rank - 1) // max(len(ranked_items), MAX_STARS),
            item=items[ranked_item.item_id],
            files=_assign_file_names(originals[ranked_item.item_id], used_names),
        )
        for ranked_item in ranked_items
        if ranked_item.item_id in items
    ]


def _assign_file_names(originals: list[Original], used_names: set[str]) -> dict[str, Original]:
    """Return `originals` keyed by unique, sanitized relative paths, and add the paths' sidecar names to
    `used_names`.

    Renaming is needed because two imports may share a path, a zip may hold any path, and some file systems
    ignore case.
    """
    path_parts_per_file = (
        [part for part in original.path.split("/") if part not in ("", ".", "..")] for original in originals
    )
    paths = [PurePosixPath(*(original or ["untitled"])) for original in path_parts_per_file]
    for suffix_number in count(1):
        suffix = f" ({suffix_number})" if suffix_number > 1 else ""
        names = [str(path.with_name(path.stem + suffix + path.suffix)) for path in paths]
        if used_names.isdisjoint(
            casefolded_sidecar_names := {
                sidecar_name.casefold() for name in names for sidecar_name in get_sidecar_names(name)
            }
        ):
            break
    used_names |= casefolded_sidecar_names
    return dict(zip(names, originals, strict=True))


def get_sidecar_names(name: str) -> list[str]:
    """Return the XMP sidecar names for the file `name`.

    The first is NAME.EXT.xmp (darktable, digiKam). A raw file also has NAME.xmp (Lightroom).
    """
    stem = name.rpartition(".")[0]
    return [f"{name}.xmp", *[f"{stem}.xmp"] * (get_suffix(name) in RAW_SUFFIXES)]


def export_path_list(winners: list[Winner]) -> Iterator[str]:
    for winner in winners:
        for original in winner.files.values():
            yield "?".join(original.path.splitlines()) + "\n"


def export_path_table(winners: list[Winner]) -> Iterator[str]:
    """Return CSV chunks with a row per original file of `winners`, and a row for a winner with no file."""
    rows = (
        (winner.rank, winner.stars, winner.item.name, path, winner.item.pk)
        for winner in winners
        for path in [original.path for original in winner.files.values()] or [""]
    )
    return WRITERS["csv"](("rank", "stars", "name", "path", "id"), rows)
