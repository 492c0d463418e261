"""The background job queue."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.infra.database import write_transaction
from ratings.infra.jobs import progress_reports, runner


@jobs.job(f"{__name__}.compute_quotient")
def compute_quotient(board_id, *, by):
    jobs.report_progress(1, 4, "Dividing")
    if by < 0:
        raise ApplicationError("Not by that.", code="negative")
    return board_id / by


@jobs.job(f"{__name__}.raise_interrupt", jobs.QueueType.RESULTS)
def raise_interrupt(board_id):
    raise KeyboardInterrupt


def test_identical_pending_job_is_not_queued_twice_and_finished_job_stores_result_or_error(db, run_jobs):
    first = compute_quotient.start(6, by=2)
    duplicate = compute_quotient.start(6, by=2)
    failing = compute_quotient.start(6, by=-1)
    assert first.id == duplicate.id
    assert [job.id for job in jobs.list_unfinished_jobs(6)] == [first.id, failing.id]
    run_jobs()
    assert jobs.get_job_status(first.id).result == 3
    assert (
        str(compute_quotient.get_latest_status(6).error),
        compute_quotient.get_latest_status(6).error.code,
    ) == (
        "Not by that.",
        "negative",
    )
    assert compute_quotient.start(6, by=2).id != first.id
    assert jobs.get_job_status("nonsense") is None


def test_job_is_discarded_when_transaction_rolls_back(db):
    def start_and_raise():
        with write_transaction():
            compute_quotient.start(6, by=2)
            raise ApplicationError("No.")

    with pytest.raises(ApplicationError):
        start_and_raise()
    assert jobs.list_unfinished_jobs(6) == []


def test_job_run_inline_reports_progress_and_returns_result_or_raises_error(db):
    progress_updates = []
    with progress_reports.subscribe_to_progress(progress_updates.append):
        assert compute_quotient.run(6, by=3) == 2
    assert progress_updates == [("Dividing", 25)]
    with pytest.raises(ApplicationError, match="Not by that"):
        compute_quotient.run(6, by=-1)
    with pytest.raises(ZeroDivisionError):
        compute_quotient.run(6, by=0)
    assert compute_quotient.get_latest_status(6).error.code == "job_failed"


def test_interrupted_job_fails_after_max_attempts(db, run_jobs):
    queued_job = raise_interrupt.start(1)
    for _ in range(runner.MAX_ATTEMPTS):
        with pytest.raises(KeyboardInterrupt):
            run_jobs()
    run_jobs()
    assert jobs.get_job_status(queued_job.id).error.code == "job_failed"


def test_queue_lock_blocks_jobs_of_locked_board_but_not_jobs_of_other_boards(transactional_db):
    def run_next_jobs():
        try:
            return [
                runner.run_next_job(jobs.QueueType.LEDGER.get_queue_name(board_id)) for board_id in (1, 2)
            ]
        finally:
            connection.close()

    locked_job, unlocked_job = compute_quotient.start(1, by=1), compute_quotient.start(2, by=1)
    with jobs.acquire_queue_lock(1), ThreadPoolExecutor(1) as pool:
        assert pool.submit(run_next_jobs).result() == [False, True]
    assert [jobs.get_job_status(job.id).finished for job in (locked_job, unlocked_job)] == [False, True]


def test_prune_deletes_only_old_finished_jobs(db):
    compute_quotient.run(1, by=1)
    DBTaskResult.objects.update(finished_at=timezone.now() - timedelta(days=2))
    compute_quotient.run(2, by=1)
    compute_quotient.start(3, by=1)
    runner.prune_finished_jobs()
    assert [compute_quotient.get_latest_status(board_id) is not None for board_id in (1, 2, 3)] == [
        False,
        True,
        True,
    ]


def test_job_status_endpoint_shows_progress_but_not_result(db, client, run_jobs):
    queued_job = compute_quotient.start(6, by=2)
    DBTaskResult.objects.update(status="RUNNING")
    runner.save_progress(
        jobs.QueueType.LEDGER.get_queue_name(6), progress_reports.JobProgress("Dividing", 40)
    )
    assert 'value="40"' in render_to_string("parts/job.html", {"job": jobs.get_job_status(queued_job.id)})
    assert client.get(f"/jobs/{queued_job.id}/").json() == {
        "finished": False,
        "step": "Dividing",
        "percent": 40,
    }
    run_jobs()
    assert client.get(f"/jobs/{queued_job.id}/").json() == {"finished": True}


def test_queue_lock_raises_busy_error_when_held_and_waiting_is_disabled(transactional_db):
    def try_queue_lock():
        try:
            with jobs.disable_queue_waiting(), jobs.acquire_queue_lock(6):
                return "acquired"
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with jobs.acquire_queue_lock(6), pytest.raises(ApplicationError, match="busy"):
            pool.submit(try_queue_lock).result(timeout=30)
        assert pool.submit(try_queue_lock).result() == "acquired"
