"""The background job that computes an embedding of each item's picture, or of the item's text if there is no
picture.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import batched
from typing import Any, NamedTuple

from ratings import ledger
from ratings.features.learning.encoders import Encoder, PictureEncoder, TextEncoder
from ratings.infra import jobs
from ratings.media import store
from ratings.media.parallel import map_in_parallel
from ratings.models import PICTURE_SIZES, Board, Embedding, Item

BATCH_SIZE = 8
SAVE_BATCH_SIZE = 128  # each save makes the board's results out of date
MAX_TEXT_LENGTH = 4000  # characters, which is more than a model reads

logger = logging.getLogger(__name__)


class _EmbeddingSource(NamedTuple):
    item_id: int
    source: str  # a picture's name, or a text
    digest: str


def get_embedding_version(board: Board) -> list[Any]:
    """Return a value that changes whenever an item may need a new embedding."""
    return [str(board.items_version), PictureEncoder.get_model_name(), TextEncoder.get_model_name()]


@jobs.job("embed_items", jobs.QueueType.MEDIA)
def embed_items(board_id: int) -> dict[str, Any]:
    """Compute and store the missing embeddings of the board's items.

    Return `read` (items embedded), `lost` (items skipped) and `stamp` (the `get_embedding_version` value
    covered, or None if learning is disabled).
    """
    board = Board.objects.filter(pk=board_id, learn=True).first()
    if board is None:
        return {"read": 0, "lost": 0, "stamp": None}
    pending_sources, embedded_count = _find_pending_sources(board), 0
    pending_count = sum(map(len, pending_sources.values()))
    for encoder_class, embedding_sources in pending_sources.items():
        jobs.report_progress(0, None, "Loading the model, which is downloaded the first time")
        encoder, unsaved_rows = encoder_class(_get_pinned_revision(board, encoder_class)), []
        with closing(
            map_in_parallel(lambda job: _embed_batch(board, *job), _iter_batches(encoder, embedding_sources))
        ) as batches:
            for embedding_rows in batches:
                unsaved_rows += embedding_rows
                jobs.report_progress(
                    embedded_count := embedded_count + len(embedding_rows), pending_count, "Reading the items"
                )
                if len(unsaved_rows) >= SAVE_BATCH_SIZE:
                    if not _save_embeddings(board, unsaved_rows):
                        return {"read": embedded_count, "lost": 0, "stamp": None}
                    unsaved_rows = []
        _save_embeddings(board, unsaved_rows)
    return {
        "read": embedded_count,
        "lost": pending_count - embedded_count,
        "stamp": get_embedding_version(board),
    }


def _get_pinned_revision(board: Board, encoder_class: type[Encoder]) -> str:
    """Return the model's commit hash from the board's stored embeddings, or an empty string.

    New embeddings must use the same commit to be comparable.
    """
    embeddings = board.embeddings.filter(model=encoder_class.get_model_name()[-200:]).exclude(revision="")
    return embeddings.values_list("revision", flat=True).first() or ""


def _find_pending_sources(board: Board) -> dict[type[Encoder], list[_EmbeddingSource]]:
    """Return the pictures and texts that need an embedding, keyed by encoder class.

    Each list is in random order, so that a partial run covers an unbiased sample.
    """
    stored_keys = set(board.embeddings.values_list("item", "model", "content"))
    visible_items = board.items.filter(status__in=Item.SHOWN).order_by("number")
    pending_sources: dict[type[Encoder], list[_EmbeddingSource]] = {}
    for pk, picture, name, text in visible_items.values_list(
        "pk", "picture", "name", "description"
    ).iterator():
        encoder_class = PictureEncoder if picture else TextEncoder
        # On a blind board the name is no part of what is judged.
        source = picture or (text if board.blind else f"{name}\n{text}".strip())[:MAX_TEXT_LENGTH]
        digest = store.compute_digest(source.encode())
        if source and (pk, encoder_class.get_model_name()[-200:], digest) not in stored_keys:
            pending_sources.setdefault(encoder_class, []).append(_EmbeddingSource(pk, source, digest))
    return pending_sources


def _iter_batches(
    model: Encoder, items: Sequence[_EmbeddingSource]
) -> Iterator[tuple[Encoder, list[_EmbeddingSource], dict[str, Any]]]:
    for save_batch in batched(items, SAVE_BATCH_SIZE, strict=False):
        sorted_items = sorted(save_batch, key=lambda item: len(item.source))
        for batch in batched(sorted_items, BATCH_SIZE, strict=False):
            loaded_contents = {item: _load_content(model, item) for item in batch}
            if contents := {item: content for item, content in loaded_contents.items() if content}:
                yield model, list(contents), model.prepare_batch(list(contents.values()))


def _load_content(model: Encoder, item: _EmbeddingSource) -> bytes | str | None:
    if not isinstance(model, PictureEncoder):
        return item.source
    try:
        return store.read_picture(item.source, PICTURE_SIZES[0])
    except FileNotFoundError:
        logger.warning("The picture of item %s is gone, so nothing is learnt from it.", item.item_id)
        return None


def _embed_batch(
    board: Board, model: Encoder, items: list[_EmbeddingSource], batch: dict[str, Any]
) -> list[Embedding]:
    return [
        Embedding(
            item_id=item.item_id,
            board=board,
            model=model.get_model_name()[-200:],
            revision=model.revision,
            content=item.digest,
            vector=vector,
        )
        for item, vector in zip(items, model.embed_batch(batch), strict=True)
    ]


def _save_embeddings(board: Board, rows: list[Embedding]) -> bool:
    """Insert or update the Embedding `rows`. Return False if `board.learn` was found to be disabled, or else
    True.
    """
    if not rows:
        return True
    with ledger.lock_board(Board(pk=board.pk)) as locked_board:
        existing_ids = set(
            locked_board.items.filter(pk__in=[row.pk for row in rows]).values_list("pk", flat=True)
        )
        Embedding.objects.bulk_create(
            [row for row in rows if row.pk in existing_ids],
            update_conflicts=True,
            unique_fields=["item"],
            update_fields=["model", "revision", "content", "vector"],
        )
        return locked_board.learn
