"""Timeouts of stalled uploads and downloads."""

import io
import os
import socket
import sys
from select import select
from urllib.request import urlopen

import pytest

from facemash.http import handler
from ratings.infra import transfers
from tests import servers
from tests.stress import samples
from tests.stress.slow import open_stalled_uploads
from tests.stress.voter_pool import BOARD_SLUG, Client, create_board


def test_timeout_input_stream_returns_complete_body_across_readline_and_read_calls():
    data = os.urandom(200_000)
    body = handler.TimeoutInputStream(io.BytesIO(b"line\n" + data))
    assert (body.readline(99), body.read(150_000) + body.read(150_000)) == (b"line\n", data)
    body.close()


def test_upload_times_out_when_client_sends_no_data(monkeypatch):
    monkeypatch.setattr(transfers, "IDLE_TIMEOUT_SECONDS", 0.05)
    read_fd, write_fd = os.pipe()
    with os.fdopen(read_fd, "rb") as stream, os.fdopen(write_fd, "wb"):
        body = handler.TimeoutInputStream(stream)
        assert body.read(10) == b""
        body.close()


def test_excess_stalled_uploads_get_503_while_ballots_load_and_uploads_resume_after_disconnect(site):
    create_board(site, entries="both")
    body, headers = samples.encode_multipart(samples.generate_picture(0), "picture.jpg")
    upload = f"/api/boards/{BOARD_SLUG}/files", body, headers | samples.create_admin_token(site)
    with site.create_server(workers=1) as server, Client(server.port) as client:
        with open_stalled_uploads(server.port, 12, 5_000_000) as senders:
            servers.wait_until(lambda: len(select(senders, [], [], 0)[0]) == 6, "all but 6 to be answered")
            assert {sender.recv(12) for sender in select(senders, [], [], 0)[0]} == {b"HTTP/1.1 503"}
            assert client.send(f"/api/boards/{BOARD_SLUG}/ballot")[0] == 200
        servers.wait_until(lambda: client.send(*upload)[0] == 200, "an upload to be taken again")


INFINITE_RESPONSE_SCRIPT = """
import os
from itertools import count
from facemash.server import web_server

if os.environ["SKIP_FIRST_PASSES"]:
    set_timeout, pass_indexes = web_server._set_tcp_user_timeout, count()
    web_server._set_tcp_user_timeout = lambda *args: next(pass_indexes) < 2 or set_timeout(*args)

def application(environ, start_response):
    start_response("200 OK", [])
    while True:
        yield bytes(65_536)

if __name__ == "__main__":
    import sys
    from ratings.infra import transfers
    transfers.IDLE_TIMEOUT_SECONDS = 0.3
    port = int(sys.argv[1])
    web_server.run_server("endless:application", host="127.0.0.1", port=port, workers=1, threads=1)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux drops a reader who has stalled.")
@pytest.mark.parametrize("skip_first_passes", ["", "1"], ids=["usual", "connected-during-startup"])
def test_single_threaded_server_answers_next_request_after_stalled_download_times_out(
    tmp_path, monkeypatch, skip_first_passes
):
    monkeypatch.setenv("SKIP_FIRST_PASSES", skip_first_passes)
    (script := tmp_path / "endless.py").write_text(INFINITE_RESPONSE_SCRIPT)
    port = servers.find_free_port()
    with (
        servers.Server([sys.executable, script, port], port, tmp_path / "log") as server,
        socket.create_connection(("127.0.0.1", port)) as stalled_socket,
    ):
        stalled_socket.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert stalled_socket.recv(12) == b"HTTP/1.1 200"
        with urlopen(server.url, timeout=60) as next_response:
            assert next_response.read(4) == bytes(4)
