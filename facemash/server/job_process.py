"""The entry point of the child process that runs one job."""

import logging
import multiprocessing
import os
import signal
import sys
from multiprocessing.connection import Connection
from threading import Thread

from ratings.infra.jobs import QueueType, progress_reports, runner

log = logging.getLogger(__name__)

# Ledger jobs hold locks that votes wait for, so they must not be starved of CPU time.
NICENESS = {
    QueueType.LEDGER: 3,
    QueueType.CHECKS: 3,
    QueueType.RESULTS: 15,
    QueueType.VARIANTS: 19,
    QueueType.MEDIA: 19,
}


def main(queue_name: str, progress_pipe: Connection) -> None:
    os.setpgid(0, 0)  # a new process group, so that the job's children can be killed with it
    Thread(target=_kill_group_when_worker_exits, daemon=True).start()
    os.nice(NICENESS[QueueType.from_queue_name(queue_name)])
    try:
        with progress_reports.subscribe_to_progress(progress_pipe.send):
            runner.run_next_job(queue_name)
    except Exception:
        log.exception("A job in the queue %s failed", queue_name)
        sys.exit(1)


def _kill_group_when_worker_exits() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        os.killpg(os.getpid(), signal.SIGKILL)
