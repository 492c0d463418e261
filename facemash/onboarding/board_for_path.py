"""Finds or creates the board for `serve PATH`. A private board is reused only for its original source."""

import os
from itertools import count
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from ratings import ledger
from ratings.board_types.registry import BOARD_TYPES
from ratings.boards.kinds import get_kinds
from ratings.errors import ApplicationError
from ratings.media import ingestion
from ratings.media.sources import from_path, get_import_root
from ratings.models import Board, Original

FILE_SAMPLE_SIZE = 20


def get_or_create_board(path: Path, sort_settings: dict[str, Any]) -> tuple[Board, bool]:
    """Return the board for `path`, and whether it was created.

    Non-empty `sort_settings` are applied to the board, together with the settings of the `sort` board kind.
    """
    name = path.resolve().name if path.is_dir() else path.stem
    base_slug = slugify(name)[:60] or f"board-{name.encode(errors='replace').hex()[-12:]}"
    for number in count(1):
        slug = f"{base_slug[:55]}-{number}" if number > 1 else base_slug
        board = Board.objects.filter(slug=slug).first()
        if board is None:
            break
        is_bound = board.type.is_bound_to_source
        if not (sort_settings or is_bound) or _is_imported_from(board, path):
            if sort_settings:
                ledger.update_board(
                    board, **(sort_settings if is_bound else _add_kind_settings(sort_settings))
                )
            return board, False
    title = name.encode(errors="replace").decode().replace("_", " ").replace("-", " ").strip()[:200]
    settings = _add_kind_settings(sort_settings) if sort_settings else _detect_settings(path)
    return ledger.create_board(slug=slug, title=title[:1].upper() + title[1:], **settings), True


def _add_kind_settings(sort_settings: dict[str, Any]) -> dict[str, Any]:
    if not (kind := get_kinds().get("sort")):
        raise ApplicationError("No feature in settings.FEATURES provides the board kind “sort”.")
    return {**kind.settings, **sort_settings}


def _detect_settings(path: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for board_type in reversed(BOARD_TYPES):
        settings |= board_type.detect_settings(path)
    return settings


def _is_imported_from(board: Board, path: Path) -> bool:
    """Return whether `board` was imported from `path`.

    Compares the recorded location, and then a sample of file digests in case the directory has moved.
    """
    if not path.is_dir():  # for a zip or a table, only the file name is recorded
        return board.type.is_bound_to_source and board.imports.filter(name=path.name).exists()
    originals = Original.objects.filter(item__board=board).exclude(digest="")
    locations = originals.exclude(location="").values_list("location", "path")
    if path.resolve() in {get_import_root(*row).resolve() for row in locations}:
        return True
    return board.type.is_bound_to_source and any(
        _contains_original(path, original) for original in originals.order_by("pk")[:FILE_SAMPLE_SIZE]
    )


def _contains_original(directory: Path, original: Original) -> bool:
    file = directory / original.path
    try:
        return (
            os.path.isfile(file)  # noqa: PTH113
            and ingestion.compute_source_digest(from_path(file, original.path)) == original.digest
        )
    except ApplicationError:
        return False
