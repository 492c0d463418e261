"""Recording of imported files' source paths, and pairing of camera raw files with their JPEGs."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ratings import ledger
from ratings.importing.lookups import filter_in_batches
from ratings.ledger import batching
from ratings.media.file_types import get_suffix
from ratings.media.sources import RAW_SUFFIXES, SourceFile, parse_file_url
from ratings.models import Board, Item, Original
lazy from ratings.media import perceptual_hash

_CAMERA_SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".hif"}
_FORMAT_DIRECTORIES = {
    "raw",
    "raws",
    "jpg",
    "jpgs",
    "jpeg",
    "jpegs",
    *(suffix[1:] for suffix in RAW_SUFFIXES),
}


class ImportedFile(NamedTuple):
    file: SourceFile
    digest: str
    item_id: int


def compute_shot_key(path: str) -> str:
    """Return a hash of `path` that identifies one photograph in any format. It is equal for `day1/DSC_1.JPG`,
    `day1/DSC_1.NEF` and `day1/RAW/DSC_1.NEF`.
    """
    name = PurePosixPath(path.casefold())
    parts = [part for part in name.parent.parts if part not in _FORMAT_DIRECTORIES]
    return hashlib.sha256("/".join([*parts, name.stem]).encode()).hexdigest()[:32]


def find_raw_jpeg_pairs(files: Sequence[SourceFile]) -> dict[SourceFile, SourceFile]:
    """Map each camera raw file in `files` to the JPEG or HEIF file of the same photograph. Omit unpaired raw
    files.
    """
    raw_files = [file for file in files if file.suffix in RAW_SUFFIXES]
    jpegs_by_shot = {
        compute_shot_key(file.name): file
        for file in reversed(files)
        if raw_files and file.suffix in _CAMERA_SUFFIXES
    }
    return {raw: jpeg for raw in raw_files if (jpeg := jpegs_by_shot.get(compute_shot_key(raw.name)))}


def find_items_by_digest(board: Board, digests: Iterable[str]) -> dict[str, int]:
    """Return a dictionary that maps each of the content hashes in `digests` to the id of the item on `board`
    that was imported from a file with that hash.
    """
    rows = filter_in_batches(Original.objects.values_list("digest", *_ITEM_FIELDS), "digest", digests)
    return {
        digest: merged_into or pk
        for digest, pk, merged_into, board_id, status in rows
        if board_id == board.pk and status not in (Item.STAGED, Item.DELETED)
    }


# Rows are fetched by their own index and filtered in Python, so that the query planner does not scan the
# board's items.
_ITEM_FIELDS = ("item", "item__merged_into", "item__board", "item__status")


def find_items_by_shot(board: Board, items_by_file: Mapping[SourceFile, Item]) -> dict[str, int]:
    """Map each new picture's content hash to the id of an existing item that shows the same photograph,
    judged by file path (`compute_shot_key`) and perceptual hash.

    This matches a camera raw file with a previously imported JPEG, or the reverse. If
    `board.type.recognises_edited_files` is true, it also matches a previously imported file whose metadata,
    such as star ratings or keywords, has since been edited.
    """
    files_by_shot = {
        compute_shot_key(file.name): file for file, item in items_by_file.items() if item.picture
    }
    originals = Original.objects.values_list("shot", "path", "location", "item__picture", *_ITEM_FIELDS)
    recognises_edited_files = board.type.recognises_edited_files
    item_ids = {}
    for shot, path, location, picture, pk, merged_into, board_id, status in filter_in_batches(
        originals, "shot", files_by_shot
    ):
        if board_id != board.pk or status in (Item.STAGED, Item.DELETED) or not picture:
            continue
        file = files_by_shot[shot]
        suffixes = {file.suffix, get_suffix(path)}
        is_raw_jpeg_pair = bool(suffixes & RAW_SUFFIXES and suffixes & _CAMERA_SUFFIXES)
        if is_raw_jpeg_pair or (recognises_edited_files and location and location == file.location):
            old_hash, new_hash = (
                perceptual_hash.compute_stored_signature(picture),
                perceptual_hash.compute_stored_signature(items_by_file[file].picture),
            )
            if perceptual_hash.is_similar(old_hash, new_hash) if is_raw_jpeg_pair else old_hash == new_hash:
                item_ids[items_by_file[file].digest] = merged_into or pk
    return item_ids


def filter_current_files(imported_files: Sequence[ImportedFile]) -> list[ImportedFile]:
    """Return the `imported_files` that are the current content of their items, by comparing content hashes.
    The hashes differ if a table row references a new file for an existing item, because the item keeps its
    old file.
    """
    current_digests = set(
        filter_in_batches(
            Item.objects.values_list("pk", "digest"), "pk", {imported.item_id for imported in imported_files}
        )
    )
    return [imported for imported in imported_files if (imported.item_id, imported.digest) in current_digests]


def save_originals(board: Board, imported_files: Sequence[ImportedFile]) -> None:
    """Save the source paths of `imported_files` as Original rows, one per item and file format. An existing
    row is pointed at the new copy if its recorded file no longer exists.
    """
    if len(imported_files) > batching.MIN_BATCH_SIZE:
        for batch in (batch_sizer := batching.BatchSizer()).split_rows(imported_files, "Noting the files"):
            with batch_sizer.run_batch(len(batch)):
                _save_original_batch(board, batch)
    elif imported_files:
        _save_original_batch(board, imported_files)


def _save_original_batch(board: Board, imported_files: Sequence[ImportedFile]) -> None:
    with ledger.lock_board(board):
        item_ids = {imported.item_id for imported in imported_files}
        originals_by_item: dict[int, list[Original]] = defaultdict(list)
        for original in filter_in_batches(Original.objects.all(), "item", item_ids):
            originals_by_item[original.item_id].append(original)
        existing_ids, new_originals = (
            set(filter_in_batches(Item.objects.values_list("pk", flat=True), "pk", item_ids)),
            [],
        )
        for file, digest, item_id in imported_files:
            fields = {"path": file.name, "location": file.location, "shot": compute_shot_key(file.name)}
            matching_originals = (
                existing_original
                for existing_original in originals_by_item[item_id]
                if _is_same_format_or_content(existing_original, file, digest)
            )
            if (existing_original := next(matching_originals, None)) is None:
                new_originals.append(Original(item_id=item_id, digest=digest, **fields))
                originals_by_item[item_id].append(new_originals[-1])
            elif existing_original.pk and _should_update_original(existing_original, file, digest):
                Original.objects.filter(pk=existing_original.pk).update(digest=digest, **fields)
                existing_original.location = file.location
        Original.objects.bulk_create(
            original for original in new_originals if original.item_id in existing_ids
        )


def _is_same_format_or_content(existing_original: Original, file: SourceFile, digest: str) -> bool:
    return get_suffix(existing_original.path) == file.suffix or existing_original.digest == digest != ""


def _should_update_original(existing_original: Original, file: SourceFile, digest: str) -> bool:
    if existing_original.location == file.location:
        return bool(existing_original.location) and (existing_original.digest, existing_original.path) != (
            digest,
            file.name,
        )
    location = existing_original.location
    return bool(file.location) and not (location and os.path.isfile(parse_file_url(location)))  # noqa: PTH113
