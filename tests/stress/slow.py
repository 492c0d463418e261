"""Uploads that never finish, while people vote."""

import socket
from contextlib import ExitStack, contextmanager

from tests import servers
from tests.stress.voter_pool import BOARD_SLUG, VoterPool, compute_percentile, create_board

CSRF_TOKEN = "a" * 32


def run_scenario(short):
    # The short form shares its machine. A blocked thread would delay a vote by 60 s.
    limit_ms = 1000 if short else 250
    with servers.create_site(servers.NO_RATE_LIMITS_ENV | {"FACEMASH_PROXY": "127.0.0.1"}) as site:
        create_board(site, entries="both")
        with site.create_server(workers=1) as server, servers.run_nginx(server.port) as proxy:
            for description, port, count, content_length in (
                ("uploads straight to one worker", server.port, 20, 5_000_000),
                ("uploads through nginx", proxy.port, 300, 5_000_000),
                ("small bodies through nginx", proxy.port, 300, 2000),
            ):
                with (
                    open_stalled_uploads(port, count, content_length),
                    VoterPool(port, voter_count=4) as voter_pool,
                ):
                    voter_pool.wait_for_votes(200 if short else 2000)
                assert set(voter_pool.statuses) == {200}
                p99 = compute_percentile(voter_pool.latencies, 0.99) * 1000
                yield f"{count} stalled {description}: no vote failed, p99 {p99:.0f} ms (limit {limit_ms})"
                assert p99 < limit_ms


@contextmanager
def open_stalled_uploads(port, count, content_length):
    request_head = (
        f"POST /b/{BOARD_SLUG}/enter/ HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: csrftoken={CSRF_TOKEN}\r\n"
        f"Content-Type: multipart/form-data; boundary=edge\r\n"
        f"Content-Length: {content_length}\r\n\r\n--edge\r\n"
    )
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(count)]
        for upload_socket in sockets:
            upload_socket.sendall(request_head.encode())
        yield sockets
