"""A TCP proxy in front of the test server that simulates network outages.

Playwright's offline mode lets requests through while a page unloads, which a real outage does not.
"""

import socket
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

ALL_REQUESTS, API_REQUESTS = b"", b" /api/"


class Relay(ThreadingTCPServer):
    """Closes the connection of each request that contains the bytes `drop_pattern`, unless that is None."""

    daemon_threads = True
    drop_pattern = None

    def __init__(self, live_server):
        super().__init__(("127.0.0.1", 0), _RelayHandler)
        self.target = (live_server.thread.host, live_server.thread.port)
        self.url = f"http://localhost:{self.server_address[1]}"
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class _RelayHandler(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            Thread(target=self.forward_responses, args=[upstream], daemon=True).start()
            while data := self.request.recv(65_536):
                drop_pattern = self.server.drop_pattern
                if drop_pattern is not None and drop_pattern in data:
                    break
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)

    def forward_responses(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(65_536):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
