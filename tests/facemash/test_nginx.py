"""deploy/nginx.conf, in a real nginx."""

import json
import shutil
import socket
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests import servers
from tests.facemash.conftest import start_or_skip
from tests.stress import samples
from tests.stress.voter_pool import BOARD_SLUG, Client, create_board

UPLOAD_PATH = f"/api/boards/{BOARD_SLUG}/files"


@pytest.fixture(scope="module")
def proxy(migrated_data_directory, tmp_path_factory):
    site = servers.Site(shutil.copytree(migrated_data_directory, tmp_path_factory.mktemp("nginx") / "data"))
    create_board(site, entries="both")
    token = samples.create_admin_token(site)
    session = site.run_python(
        "from django.test import Client; client = Client(); client.force_login(User.objects.get())\n"
        "print(client.cookies['sessionid'].value)"
    )
    with site.create_server(workers=1) as node:
        for nginx in start_or_skip(servers.run_nginx(node.port)):
            nginx.headers_by_sender = {
                "anonymous": {},
                "token": token,
                "admin": {"Cookie": f"sessionid={session}"},
            }
            yield nginx


@pytest.mark.parametrize(
    ("sender", "path", "megabytes", "status"),
    [
        ("anonymous", "/admin/ratings/board/1/", 4000, 413),
        ("anonymous", UPLOAD_PATH, 250, 413),
        ("anonymous", f"/b/{BOARD_SLUG}/enter/", 42, 413),
        ("anonymous", f"/b/{BOARD_SLUG}/enter/?key=k", 40, 100),
        ("token", UPLOAD_PATH, 2000, 100),
        ("token", UPLOAD_PATH, 2002, 413),
        ("admin", "/admin/ratings/board/1/", 4000, 100),
        ("admin", "/admin/ratings/board/1/", 4002, 413),
    ],
)
def test_nginx_accepts_large_body_only_from_authorized_sender(proxy, sender, path, megabytes, status):
    headers = {"Host": "localhost", "Content-Length": megabytes * 10**6}
    headers |= {"Expect": "100-continue"} if status == 100 else {}
    lines = "".join(
        f"{name}: {value}\r\n" for name, value in (headers | proxy.headers_by_sender[sender]).items()
    )
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=20) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode())
        assert connection.recv(12) == f"HTTP/1.1 {status}".encode()


def test_large_upload_succeeds_through_nginx(proxy):
    body, headers = samples.encode_multipart(samples.generate_picture(0, (1600, 1300)), "large.jpg")
    assert len(body) > 2**20
    with Client(proxy.port) as client:
        status, response_body, _ = client.send(UPLOAD_PATH, body, headers | proxy.headers_by_sender["token"])
    assert (status, json.loads(response_body)["added"]) == (200, 1)


class HeaderEchoHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.headers.items()).encode())


def test_nginx_overwrites_client_forwarding_headers():
    client_headers = {
        "X_Forwarded_For": "192.0.2.1",
        "X-Forwarded-For": "192.0.2.2",
        "X-Request-Start": "t=1",
    }
    with HTTPServer(("127.0.0.1", 0), HeaderEchoHandler) as node:
        Thread(target=node.handle_request, daemon=True).start()
        for nginx in start_or_skip(servers.run_nginx(node.server_port)):
            with Client(nginx.port) as client:
                start_time = time.time()
                received_headers = dict(json.loads(client.send("/", headers=client_headers)[1]))
    assert "X_Forwarded_For" not in received_headers
    assert received_headers["X-Forwarded-For"] == "127.0.0.1"
    assert start_time - 0.1 < float(received_headers["X-Request-Start"].removeprefix("t=")) <= time.time()
