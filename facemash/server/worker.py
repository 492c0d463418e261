"""The background worker, which polls the job queues and runs each job in a separate process.

Threads would share the GIL, so a Bradley-Terry fit would delay a rating replay that holds SQLite's write
lock.
"""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from django.db import connection

from facemash.server import job_process
from ratings.infra.jobs import QueueType, queue_locks, runner
from ratings.infra.jobs.job_status import get_unfinished_rows
from ratings.infra.jobs.progress_reports import JobProgress
from ratings.ledger.erasure_cleanup import delete_outdated_upgrade_copies
from ratings.ledger.recovery import restart_failed_writes
from ratings.media import conversions, temp_directories
from ratings.results.quarantine import schedule_exclusion_checks

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.2
RETRY_DELAY_SECONDS = 1
CLEANUP_INTERVAL_SECONDS = 60
SCHEDULE_INTERVAL_SECONDS = 5
MAX_JOBS_PER_QUEUE_TYPE = 4  # each for a different board

# Jobs are forked from a fork server that preloads the site, and which starts with the first job.
_process_context = multiprocessing.get_context("forkserver")
_process_context.set_forkserver_preload(
    ["facemash.wsgi", "ratings.maths.bradley_terry.fit", "ratings.maths.voter_quality.voter_checks"]
)


class _JobProcess:
    """A job's process, and the pipe on which it reports progress."""

    def __init__(self, queue_name: str) -> None:
        self.progress_pipe, child_pipe = _process_context.Pipe(duplex=False)
        self.process = _process_context.Process(target=job_process.main, args=(queue_name, child_pipe))
        with child_pipe:
            self.process.start()
        self.last_progress: JobProgress | None = None

    def poll_progress(self) -> JobProgress | None:
        """Return the job's latest progress report, or None if it is unchanged since the last call."""
        previous_progress = self.last_progress
        with suppress(EOFError):
            while self.progress_pipe.poll():
                self.last_progress = self.progress_pipe.recv()
        return None if self.last_progress == previous_progress else self.last_progress

    def kill_processes(self) -> None:
        """Kill the job's process group. Jobs are safe to kill at any point, so this does not wait."""
        assert self.process.pid
        self.process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()
        self.process.close()
        self.progress_pipe.close()


class Worker:
    def __init__(self) -> None:
        self.running_jobs: dict[str, _JobProcess] = {}
        self.retry_times: dict[str, float] = {}  # monotonic time, by queue name
        self.next_cleanup_time = self.next_schedule_time = 0.0

    def run(self, stop_event: Event) -> None:
        delay_seconds = POLL_INTERVAL_SECONDS
        try:
            while not stop_event.wait(delay_seconds):
                try:
                    self._poll_running_jobs()
                    self._start_queued_jobs()
                    self._run_periodic_cleanup()
                    self._schedule_checks()
                    delay_seconds = POLL_INTERVAL_SECONDS
                except Exception:
                    if delay_seconds == POLL_INTERVAL_SECONDS:
                        log.exception("The worker cannot go on for now")
                    connection.close()
                    delay_seconds = RETRY_DELAY_SECONDS
        finally:
            for job in self.running_jobs.values():
                job.kill_processes()
            connection.close()

    def _poll_running_jobs(self) -> None:
        for queue_name, job in list(self.running_jobs.items()):
            if (exit_code := job.process.exitcode) is not None:
                self.running_jobs.pop(queue_name).kill_processes()
                if exit_code:
                    self.retry_times[queue_name] = time.monotonic() + RETRY_DELAY_SECONDS
            elif progress := job.poll_progress():
                runner.save_progress(queue_name, progress)

    def _start_queued_jobs(self) -> None:
        self.retry_times = {
            queue_name: retry_time
            for queue_name, retry_time in self.retry_times.items()
            if retry_time > time.monotonic()
        }
        for queue_name in dict.fromkeys(get_unfinished_rows().values_list("queue_name", flat=True)):
            running_count = sum(
                QueueType.from_queue_name(running_queue_name) == QueueType.from_queue_name(queue_name)
                for running_queue_name in self.running_jobs
            )
            if (
                queue_name in self.running_jobs
                or queue_name in self.retry_times
                or running_count >= MAX_JOBS_PER_QUEUE_TYPE
            ):
                continue
            with queue_locks.lock_queue(queue_name, wait=False) as is_unlocked:
                pass  # a command or another node may be processing this queue
            if is_unlocked:
                self.running_jobs[queue_name] = _JobProcess(queue_name)

    def _schedule_checks(self) -> None:
        if time.monotonic() >= self.next_schedule_time:
            self.next_schedule_time = time.monotonic() + SCHEDULE_INTERVAL_SECONDS
            schedule_exclusion_checks()

    def _run_periodic_cleanup(self) -> None:
        if time.monotonic() >= self.next_cleanup_time:
            self.next_cleanup_time = time.monotonic() + CLEANUP_INTERVAL_SECONDS
            restart_failed_writes()  # before failed jobs are pruned
            runner.prune_finished_jobs()
            temp_directories.remove_abandoned()
            conversions.resume_conversions()
            delete_outdated_upgrade_copies()  # after an erasure on another node


@contextmanager
def run_in_background() -> Iterator[None]:
    """Run a `Worker` in a thread of this process for the duration of the block."""
    stop_event = Event()
    thread = Thread(target=Worker().run, args=(stop_event,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join(5)  # it may be blocked on the database; jobs exit with this process anyway
