"""Jobs for a real worker to run."""

import os
import time

from django.conf import settings

from ratings.infra import jobs


@jobs.job(f"{__name__}.wait_for_file")
def wait_for_file(board_id):
    """Append the PID and niceness to the file `runs-ID`, then wait for the file `go-ID`, where ID is
    `board_id`.
    """
    with (settings.DATA_DIR / f"runs-{board_id}").open("a") as runs:
        print(os.getpid(), os.nice(0), file=runs)
    while not (settings.DATA_DIR / f"go-{board_id}").exists():
        jobs.report_progress(3, 4, "Waiting")
        time.sleep(0.02)
