"""SIGKILL of a job process, the server or a command, at increasing delays into each long job, under votes."""

import json
import os
import signal
import time
from contextlib import suppress

from tests.servers import wait_until
from tests.stress.large_board import JOBS, run_site_with_organiser
from tests.stress.voter_pool import VoterPool

KILL_TARGETS = {
    "import": ("command",),
    "replay": ("worker", "server", "command"),
    "fit": ("server", "worker", "command"),
    "export": ("server", "command"),
    "delete": ("worker", "server", "command"),
}


def run_scenario(database, short, jobs=JOBS):
    match_count = 20_000 if short else 100_000
    delays = (0.05,) if short else (0, 0.3, 1, 2.5, 5)  # seconds into each new attempt
    with (
        run_site_with_organiser(database, match_count) as organiser,
        VoterPool(organiser.server.port, 2, 0.1) as other_voters,
    ):
        for round_index in range(1 if short else max(len(KILL_TARGETS[job]) for job in jobs)):
            organiser.create_board(f"large-{round_index}")
            trial = _KillTrial(organiser, match_count, delays)
            targets_by_job = {
                job: KILL_TARGETS[job][round_index] for job in jobs if round_index < len(KILL_TARGETS[job])
            }
            with VoterPool(organiser.server.port, 4, 0.1, board=organiser.slug) as voter_pool:
                voter_pool.wait_for_votes(10)
                if "import" not in targets_by_job:
                    assert organiser.start_import().wait() == 0
                for job in [job for job in targets_by_job if job != "delete"]:
                    yield trial.run_job(job, targets_by_job[job])
            yield voter_pool.verify_stored_votes(organiser.site)
            if "delete" in targets_by_job:
                yield trial.run_job("delete", targets_by_job["delete"])
        other_voters.stop_event.set()
        for voter in other_voters.threads:
            voter.join()
        yield f"the other board: {other_voters.verify_stored_votes(organiser.site)}"


class _KillTrial:
    def __init__(self, organiser, match_count, delays):
        self.organiser = organiser
        self.server = organiser.server
        self.match_count = match_count
        self.delays = delays

    def run_job(self, job, target):
        kill_count = getattr(self, f"_kill_during_{job}")(target)
        assert kill_count, f"the {job} was over before its {target} could be killed"
        return f"{job}: its {target} was killed {kill_count} times before the end, and nothing is half done"

    def _kill_during_import(self, target):
        organiser, kill_count = self.organiser, 0
        completed_import_sql = (
            f"SELECT count(*) FROM ratings_import WHERE board_id = {organiser.pk} AND state = 'done'"
        )
        for delay in self.delays:
            command = organiser.start_import()
            wait_until(organiser.count_imported_rows, "the first rows")
            kill_count += _kill_after_delay(command, delay)
            organiser.wait_for_jobs()
            assert organiser.count_imported_rows() == (
                self.match_count if organiser.query_value(completed_import_sql) else 0
            )
            if organiser.count_imported_rows():
                break
        assert organiser.start_import().wait() == 0
        assert organiser.count_imported_rows() == self.match_count
        return kill_count

    def _kill_during_replay(self, target):
        organiser = self.organiser
        kill_count = self._kill_job_attempts(target, organiser.start_replay, "ledger")
        replayed_k_sql = f"SELECT k FROM ratings_board WHERE id = {organiser.pk} AND NOT replaying"
        assert organiser.query_value(replayed_k_sql) == organiser.k
        return kill_count

    def _kill_during_fit(self, target):
        organiser = self.organiser
        if target == "command":
            arguments = ("leaderboard", organiser.slug, "--by", "fit")
            kill_count = sum(
                _kill_after_delay(organiser.start_command(*arguments), 0.7 + delay)
                for delay in self.delays[:3]
            )
        else:
            kill_count = self._kill_job_attempts(target, organiser.count_fitted_votes, "results")
        wait_until(
            lambda: organiser.count_fitted_votes() >= self.match_count, "the results", interval_seconds=0.2
        )
        return kill_count

    def _kill_during_export(self, target):
        organiser, kill_count = self.organiser, 0
        for delay in self.delays[:3]:
            if target == "command":
                kill_count += _kill_after_delay(
                    organiser.start_command("export_matches", organiser.slug), 0.5 + delay
                )
                continue
            with organiser.open_download():  # which is never read, so it cannot have ended
                time.sleep(0.2 + delay)
                self.server.kill()
            self.server.start()
            kill_count += 1
        assert not list(organiser.site.data.glob("uploads/*"))
        assert organiser.site.run("export_matches", organiser.slug).stdout.count("\n") > self.match_count
        return kill_count

    def _kill_during_delete(self, target):
        kill_count = self._kill_job_attempts(target, self.organiser.start_deletion, "ledger")
        assert not self.organiser.count_remaining_rows()
        return kill_count

    def _kill_job_attempts(self, target, start_job, queue_type):
        """Call `start_job`, kill `target` later in each attempt, and return how many attempts were killed."""
        organiser, kill_count, last_killed_pid = self.organiser, 0, None

        def get_job_pid():
            """Return the PID that runs the job, None between attempts, or 0 once the job has finished."""
            if worker_ids := organiser.query_jobs("worker_ids", queue_type, "'RUNNING'"):
                last_worker_id = (json.loads(worker_ids) if isinstance(worker_ids, str) else worker_ids)[-1]
                return pid if (pid := int(last_worker_id.rpartition(":")[2])) != last_killed_pid else None
            return None if organiser.query_jobs("count(*)", queue_type) else 0

        start_job()
        if target == "command":
            self.server.kill()
        for delay in self.delays:
            command = organiser.start_command("verify") if target == "command" else None
            if command:  # the server may have begun it
                wait_until(lambda: get_job_pid() in (0, command.pid), "the command to take the job")  # noqa: B023
            wait_until(lambda: get_job_pid() is not None, "the job to be taken up", 30)
            time.sleep(delay)
            pid = get_job_pid()
            if command:
                _kill_after_delay(command, 0)
            elif pid and target == "server":
                self.server.kill()
                self.server.start()
            elif pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if not pid:
                break
            kill_count, last_killed_pid = kill_count + 1, pid
        if target == "command":
            self.server.start()
        organiser.wait_for_jobs(queue_type)
        return kill_count


def _kill_after_delay(command, delay):
    """Kill `command` after `delay` seconds, and return whether it was still running."""
    time.sleep(delay)
    command.kill()
    return command.wait() == -signal.SIGKILL
