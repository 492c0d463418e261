"""Starts the background job that embeds a board's items, and reports the job's status."""

import logging
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import OperationalError
from django.utils import timezone

from ratings.errors import ApplicationError
from ratings.features.learning.embedding import embed_items, get_embedding_version
from ratings.infra import jobs
from ratings.infra.lock_timeouts import shorten_lock_timeout
from ratings.models import Board

RETRY_DELAY = timedelta(minutes=1)  # before retrying a failed job, such as one whose model was missing

logger = logging.getLogger(__name__)


class EmbeddingStatus(NamedTuple):
    job: jobs.JobStatus | None = None  # the running job
    problem: str = ""  # the error to show to organisers


def ensure_embedding_job(board: Board) -> EmbeddingStatus:
    """Return the embedding job's status, starting a job if the items have changed since the last run.

    Do not call inside a transaction.
    """
    if not board.learn:
        return EmbeddingStatus()
    last_job = embed_items.get_latest_status(board.pk)
    if last_job and not last_job.finished_at:
        return EmbeddingStatus(last_job)
    if last_job and last_job.finished_at and last_job.error:
        if timezone.now() > last_job.finished_at + RETRY_DELAY:
            _try_start_embedding_job(board)
        return EmbeddingStatus(problem=str(last_job.error))
    return (
        EmbeddingStatus()
        if last_job and last_job.result["stamp"] == get_embedding_version(board)
        else EmbeddingStatus(_try_start_embedding_job(board))
    )


def _try_start_embedding_job(board: Board) -> jobs.JobStatus | None:
    # With a full disk or a blocked write lock, pages can still be read.
    with suppress(OperationalError), shorten_lock_timeout():
        return embed_items.start(board.pk)
    return None


def run_embedding_job(board: Board) -> None:
    """Run the embedding job synchronously, for commands.

    If the `learn` extra or the pretrained model is missing, log a warning instead of raising.
    """
    if board.learn:
        try:
            embed_items.run(board.pk)
        except ApplicationError as error:
            logger.warning("%s", error)
        board.refresh_from_db(fields=["revision"])
