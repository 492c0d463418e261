"""S3 storage against a server that stops responding."""

import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from threading import Event, Thread

import boto3
import pytest

from facemash.database.outages import is_outage
from facemash.storage import s3
from tests.servers import wait_until


class StallingS3Handler(BaseHTTPRequestHandler):
    """Sends half of a response, and the rest once the server's `resume_event` is set."""

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", 4)
        self.end_headers()

    def do_GET(self):
        self.server.requested_paths.append(self.path)
        self.do_HEAD()
        self.wfile.write(b"da")
        self.server.resume_event.wait(120)
        time.sleep(0.02)
        self.wfile.write(b"ta")


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StallingS3Handler) as server:
        server.requested_paths, server.resume_event, server.handle_error = [], Event(), lambda *_: None
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.resume_event.set()
        server.shutdown()


def build_read_function(server, settings):
    settings.SLOW_THREADS = 2
    endpoint_url = f"http://127.0.0.1:{server.server_port}"
    storage = s3.PrivateS3Storage(
        bucket_name="b", endpoint_url=endpoint_url, access_key="a", secret_key="s", region_name="r"
    )

    def read_picture(_=None):
        try:
            with storage.open("picture") as file:
                return file.read()
        except Exception as error:
            return 503 if is_outage(error) else error

    return read_picture


def test_s3_reads_beyond_slow_thread_limit_fail_as_outage_while_s3_is_unresponsive(
    server, settings, monkeypatch
):
    monkeypatch.setattr(s3, "SLOW_CALL_SECONDS", 0.05)
    monkeypatch.setattr(s3, "READ_TIMEOUT_SECONDS", 120)
    read_picture = build_read_function(server, settings)
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(read_picture) for _ in range(10)]
        assert [future.result() for future in islice(as_completed(futures, 60), 8)] == [503] * 8
        server.resume_event.set()
        assert [future.result() for future in futures].count(b"data") == 2
        monkeypatch.setattr(s3, "SLOW_CALL_SECONDS", 30)
        assert list(pool.map(read_picture, range(9))) == [b"data"] * 9  # calls wait for a free slot


def test_stalled_s3_response_raises_outage_error_after_no_more_than_one_retry(server, settings, monkeypatch):
    monkeypatch.setattr(s3, "READ_TIMEOUT_SECONDS", 0.5)
    read_picture = build_read_function(server, settings)
    assert read_picture() == 503
    assert len(server.requested_paths) <= 2
    server.resume_event.set()
    wait_until(lambda: read_picture() == b"data", "a read to finish within READ_TIMEOUT_SECONDS")


@pytest.mark.filterwarnings("error:The AWS_:DeprecationWarning")
def test_threads_share_one_s3_client(server, settings, monkeypatch):
    sessions, session = [], boto3.Session
    monkeypatch.setattr(
        boto3, "Session", lambda **credentials: sessions.append(credentials) or session(**credentials)
    )
    monkeypatch.setattr(s3, "SLOW_CALL_SECONDS", 30)
    server.resume_event.set()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build_read_function(server, settings), range(8))) == [b"data"] * 8
    assert len(sessions) == 1
