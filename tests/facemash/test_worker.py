"""The job worker, in real processes."""

import json
import os
import signal

import pytest

from tests import servers
from tests.servers import open_url, wait_until

START_JOBS_SCRIPT = (
    "from tests.facemash.sample_jobs import wait_for_file as job; print(job.start(1).id, job.start(2).id)"
)


def test_serve_runs_jobs_of_two_boards_concurrently_and_reruns_job_after_its_process_is_killed(site):
    def get_job_status(job_id):
        return json.load(open_url(f"{server.url}/jobs/{job_id}/"))

    def read_job_runs():
        return [[*map(int, line.split())] for line in (site.data / "runs-1").read_text().splitlines()]

    with site.create_server(workers=1) as server:
        (site.data / "go-2").touch()
        long_job_id, short_job_id = site.run_python(START_JOBS_SCRIPT).split()
        wait_until(lambda: get_job_status(short_job_id)["finished"], "the other board's job")
        wait_until(lambda: get_job_status(long_job_id)["percent"] == 75, "progress")
        [(first_pid, niceness)] = read_job_runs()
        assert niceness > os.nice(0) or niceness == 19

        os.kill(first_pid, signal.SIGKILL)
        wait_until(lambda: len(read_job_runs()) == 2, "the second run")
        server.kill()  # a job that outlived it would never release the queue lock
        server.start()
        wait_until(lambda: len(read_job_runs()) == 3, "the third run")
        (site.data / "go-1").touch()
        wait_until(lambda: get_job_status(long_job_id)["finished"], "the end")
        assert "Traceback" not in server.log


def test_worker_command_resumes_interrupted_board_deletion_and_kills_running_jobs_on_exit(site):
    site.run_python(f"Board.objects.create(pk=3, deleted=True); {START_JOBS_SCRIPT}")
    log = site.data.with_name("worker.log")
    runs_path = site.data / "runs-2"
    with servers.Server([*site.program, "worker"], 0, log, ready=runs_path.exists, env=site.env) as worker:
        wait_until(lambda: site.run_python("print(Board.all_objects.count())") == "0", "the deletion")
    assert (worker.process.returncode, worker.log) == (0, "Waiting for jobs. Ctrl+C stops.\n")
    with pytest.raises(ProcessLookupError):
        os.kill(int(runs_path.read_text().split()[0]), 0)
