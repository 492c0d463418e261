"""Deletes copies of an erased voter's data from uploads, cached results, job rows and database files."""

from contextlib import suppress

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import Max
from django_tasks_db.models import DBTaskResult

from ratings.infra import compaction, jobs
from ratings.infra.database import Database, write_transaction
from ratings.infra.jobs import QueueType
from ratings.infra.upload_store import list_uploads
from ratings.models import Erasure, StoredResult


def delete_erased_data_copies(board_id: int, *, requested_at: float) -> None:
    """Delete the uploads, cached results, job rows and upgrade backups that may hold erased data.

    Call from a job in the ledger queue. `requested_at` is the Unix time at which the erasure was requested.
    """
    _delete_uploads(board_id, requested_at)
    # A running Bradley-Terry fit may have read the erased votes, so wait until it has stored its result.
    with (
        jobs.acquire_queue_lock(board_id, QueueType.RESULTS),
        jobs.acquire_queue_lock(board_id, QueueType.VARIANTS),
        write_transaction() as db,
    ):
        StoredResult.objects.filter(board=board_id).delete()
        _delete_job_records(board_id)
        Erasure.objects.create(needs_vacuum=db.is_sqlite)
    delete_outdated_upgrade_copies()


def compact_database() -> None:
    """Empty SQLite's WAL, and vacuum the database if it is small.

    Raise WalResetTimeoutError if a long-running reader prevents the WAL reset.
    """
    db = Database()
    if db.is_sqlite and not db.connection.in_atomic_block:
        if compaction.can_vacuum_online(db):
            vacuum_after_erasures()
        else:
            compaction.reset_wal(db)


def describe_residual_data() -> str:
    """Return a warning that the database files may still hold erased data, or an empty string."""
    if not Database().is_sqlite:
        return "PostgreSQL keeps deleted rows in its own files and log until it overwrites them."
    if Erasure.objects.filter(needs_vacuum=True).exists():
        return "Unused space in the database file may hold fragments until the server is next started."
    return ""


def vacuum_after_erasures() -> None:
    """Run VACUUM on SQLite if a voter was erased since the last vacuum. Writers block meanwhile."""
    db = Database()
    if db.is_sqlite and (
        erasure_ids := list(Erasure.objects.filter(needs_vacuum=True).values_list("pk", flat=True))
    ):
        compaction.reset_wal(db)  # first, so that a long reader does not cause a VACUUM at every retry
        compaction.vacuum_database(db)
        compaction.reset_wal(db)
        with write_transaction():
            Erasure.objects.filter(pk__in=erasure_ids).update(needs_vacuum=False)


def delete_outdated_upgrade_copies() -> None:
    """Delete this node's pre-upgrade database backups that are older than the latest voter erasure."""
    paths = list(settings.DATA_DIR.glob("*before-upgrade-*.sqlite3*"))
    if paths and (latest_erasure_time := Erasure.objects.aggregate(at=Max("erased_at"))["at"]):
        for path in paths:
            with suppress(FileNotFoundError):  # another process has deleted it
                if path.stat().st_mtime <= latest_erasure_time.timestamp():
                    path.unlink()


def _delete_uploads(board_id: int, requested_at: float) -> None:
    """Delete the board's files uploaded up to `requested_at`, except those that a media job still needs."""
    media_tokens = {
        job.arguments.get("token") for job in jobs.list_unfinished_jobs(board_id, QueueType.MEDIA)
    }
    for upload in list_uploads(before=requested_at):
        if upload.board_id == board_id and upload.token not in media_tokens:
            default_storage.delete(upload.path)


def _delete_job_records(board_id: int) -> None:
    """Delete or redact the board's job rows, whose arguments, results and errors may hold personal data."""
    fit_queues = [
        queue_type.get_queue_name(board_id) for queue_type in (QueueType.RESULTS, QueueType.VARIANTS)
    ]
    DBTaskResult.objects.filter(queue_name__in=fit_queues).delete()
    ledger_jobs = DBTaskResult.objects.filter(queue_name=QueueType.LEDGER.get_queue_name(board_id))
    ledger_jobs.filter(status="SUCCESSFUL").delete()
    ledger_jobs.filter(status="FAILED").update(traceback="")  # the row is needed to retry a long write
