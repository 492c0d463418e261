"""The serve command: startup, ports and signals."""

import json
import os
import re
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from facemash.server.web_server import SHUTDOWN_TIMEOUT_SECONDS
from ratings.infra.disk import acquire_file_lock
from tests import servers
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, create_board, get_stored_votes


def parse_banner(server):
    servers.wait_until(lambda: "is running" in server.log, "the links")
    lines = (line.strip().partition(": ") for line in server.log.splitlines() if line.startswith("  "))
    return {label: value.strip() for label, _, value in lines}


def test_serve_creates_board_from_text_file_and_restart_adds_no_duplicate_items(site, tmp_path):
    (tmp_path / "Team names.txt").write_text("Otters\nHerons\nVoles\n")
    site.env["FACEMASH_LOG_LEVEL"] = "info"
    with site.create_server(tmp_path / "Team names.txt", workers=1) as server, Client(server.port) as client:
        banner = parse_banner(server)
        assert banner["Data"] == str(site.data)
        assert banner["Vote"] == f"{server.url}/b/team-names/"
        assert b"Team names" in client.send("/b/team-names/")[1]
        assert client.send(banner["Create the admin"].removeprefix(server.url))[0] == 200
        assert server.log.count(banner["Create the admin"].partition("key=")[2]) == 1
        assert "GET '/setup/' 200" in server.log

        second = site.run("serve", tmp_path / "Team names.txt", "--port", server.port, check=False)
        assert "Address already in use. Try another --port" in second.stderr

        server.process.kill()  # its workers must exit too
        servers.wait_until(lambda: not servers.is_listening(server.port), "the workers to stop")
        server.start()
        client.connection.close()
        assert len(json.loads(client.send("/api/boards/team-names/leaderboard")[1])["items"]) == 3


STOP_BEFORE_BINDING = """
import os, signal
from facemash import cli
from facemash.server import web_server
web_server.run_server = lambda *args, **kwargs: os.kill(os.getpid(), signal.SIGSTOP)
cli.main()
"""


def test_serve_fails_when_another_server_is_starting_on_port(make_site):
    first_site, second_site = make_site(), make_site()
    first_site.program = second_site.program = [sys.executable, "-c", STOP_BEFORE_BINDING]
    first, second = first_site.create_server(cwd=servers.ROOT), second_site.create_server(cwd=servers.ROOT)
    second.command = first.command
    with ExitStack() as stack:
        states = []
        for server in first, second:
            server.start(wait=False)
            stack.callback(server.kill)
            states.append(os.waitid(os.P_PID, server.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT))
    assert [state.si_code for state in states] == [os.CLD_STOPPED, os.CLD_EXITED]
    assert "Address already in use. Try another --port" in second.log


@pytest.mark.parametrize(("name", "message"), [("absent", "There is no file or folder"), ("bad.zip", "zip")])
def test_serve_creates_no_board_when_path_is_invalid(site, tmp_path, name, message):
    (tmp_path / "bad.zip").write_text("not a zip")
    result = site.run("serve", tmp_path / name, "--port", servers.find_free_port(), check=False)
    assert result.returncode == 1
    assert message in result.stderr
    assert site.run_python("print(Board.objects.count())") == "0"


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGHUP])
def test_sigint_or_sighup_stops_all_processes_cleanly(site, stop_signal):
    with site.create_server(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as server:
        parse_banner(server)
        os.killpg(server.process.pid, stop_signal)
        # Exit must precede the timeout, at which a hung worker would be killed.
        assert server.process.wait(SHUTDOWN_TIMEOUT_SECONDS - 1) == 0
        assert "Traceback" not in server.log


def find_worker_pid(server):
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in samples.list_process_ids(server)}
    [pid] = [pid for pid, command in commands.items() if b"spawn_main" in command]
    return pid


def test_worker_stops_when_any_thread_receives_sigterm(site):
    with site.create_server(workers=1) as server, Client(server.port) as client:
        assert client.send("/healthz")[0] == 200
        task_directory = Path(f"/proc/{(pid := find_worker_pid(server))}/task")
        time.sleep(0.2)  # for the main thread to block
        thread_id = max(int(task.name) for task in task_directory.iterdir() if int(task.name) != pid)
        os.kill(thread_id, signal.SIGTERM)
        servers.wait_until(lambda: not task_directory.exists(), "the worker to stop")


def test_server_ignores_sighup_under_nohup_and_logs_to_stderr(site, tmp_path):
    site.program = ["sh", "-c", f'exec nohup "$@" >{tmp_path}/out', "sh", *site.program]
    with site.create_server(workers=1) as server, Client(server.port) as client:
        assert client.send("/healthz")[0] == 200
        os.killpg(server.process.pid, signal.SIGHUP)
        time.sleep(0.3)
        assert client.send("/healthz")[0] == 200
        os.kill(find_worker_pid(server), signal.SIGKILL)
        servers.wait_until(lambda: "Unexpected exit" in server.log, "the server to miss its worker")
    assert "Unexpected exit" not in (tmp_path / "out").read_text()


def test_in_flight_vote_completes_after_sigterm(site):
    create_board(site)
    with site.create_server(workers=1) as server, Client(server.port) as client:
        ballot = json.loads(client.send(f"/api/boards/{BOARD_SLUG}/ballot")[1])["ballot"]
        with acquire_file_lock(lock_path := site.data / "facemash.sqlite3-queue"):  # blocks the vote
            vote = json.dumps({"ballot": ballot, "choice": "left"}).encode()
            client.connection.request("POST", f"/api/boards/{BOARD_SLUG}/votes", vote)
            lock_wait_pattern = re.compile(
                rf"-> FLOCK .* {find_worker_pid(server)} \S+:{lock_path.stat().st_ino} "
            )
            servers.wait_until(
                lambda: lock_wait_pattern.search(Path("/proc/locks").read_text()), "the vote to arrive"
            )
            server.process.send_signal(signal.SIGTERM)
            servers.wait_until(lambda: not servers.is_listening(server.port), "the shutdown to begin")
        assert json.load(client.connection.getresponse())["counted"]
        assert server.process.wait(SHUTDOWN_TIMEOUT_SECONDS - 1) == 0
    assert get_stored_votes(site).total() == 1
