"""Configuration and signal handling of the Granian WSGI server."""

import multiprocessing
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

lazy from granian import Granian
lazy from granian.constants import HTTPModes, Interfaces
lazy from granian.log import LogLevels

from ratings.infra import transfers

SHUTDOWN_TIMEOUT_SECONDS = 20  # for requests in flight after SIGTERM
# Granian's own handlers write to standard output.
_LOGGING = {
    "formatters": {"redacting": {"()": "facemash.server.log_formatter.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "loggers": {"_granian": {"handlers": ["stderr"], "propagate": False}},
}


def run_server(target: str, *, host: str, port: int, workers: int, threads: int) -> None:
    """Serve the WSGI application `module:name` until SIGTERM, SIGINT or SIGHUP."""
    server = Granian(
        target,
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=threads,
        blocking_threads_idle_timeout=600,  # each holds a database connection, which is slow to replace
        backlog=2048,
        backpressure=1024,  # requests that may queue in a worker; later ones wait, then get a 503
        backpressure_timeout=5000,
        respawn_failed_workers=True,
        workers_kill_timeout=SHUTDOWN_TIMEOUT_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig=_LOGGING,
    )
    # Granian reloads on SIGHUP, and so would outlive its terminal. That is intended only under nohup.
    ignores_hangup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    hangup_handler = signal.SIG_IGN if ignores_hangup else server.signal_handler_interrupt
    server.on_startup(lambda: signal.signal(signal.SIGHUP, hangup_handler))
    server.serve(target_loader=partial(_load_application, port=port, timeout=transfers.IDLE_TIMEOUT_SECONDS))


def _load_application(target: str, *, port: int, timeout: float) -> Any:
    # The parent handles SIGINT and SIGHUP, and forwards them as SIGTERM. New threads inherit this mask.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP, signal.SIGTERM])
    Thread(target=_stop_on_sigterm, daemon=True).start()
    Thread(target=_stop_when_parent_exits, daemon=True).start()
    application = resolve_name(target)
    if sys.platform == "linux":
        Thread(target=_drop_stalled_readers, args=(port, timeout), daemon=True).start()
    return application


def _drop_stalled_readers(port: int, timeout: float) -> None:
    """Keep TCP_USER_TIMEOUT set on the sockets on `port`, so that the kernel drops clients that stop reading.

    Granian has no write timeout, and such a client would occupy a thread. Granian opens its socket after the
    application is loaded, with no hook. Connections inherit the option from the listening socket. One that
    arrives before it is set lacks it, and has no descriptor until Granian accepts it, so the scan is
    repeated.
    """
    while True:
        time.sleep(timeout if _set_tcp_user_timeout(port, timeout) else 0.01)


def _set_tcp_user_timeout(port: int, timeout_seconds: float) -> bool:
    """Set TCP_USER_TIMEOUT on this process's sockets bound to `port`. Return whether there are any."""
    has_socket = False
    for file in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # no socket, or closed since
            sock = socket.socket(fileno=int(file.name))
            try:
                if sock.getsockname()[1:2] == (port,):
                    sock.setsockopt(
                        socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * timeout_seconds)
                    )
                    has_socket = True
            finally:
                sock.detach()
    return has_socket


def _stop_on_sigterm() -> None:
    """Wait for SIGTERM in this thread, and call Granian's shutdown handler.

    Python would run the handler in the main thread, which blocks inside Granian and may not wake.
    """
    while signal.sigwait([signal.SIGTERM]):
        if callable(granian_handler := signal.getsignal(signal.SIGTERM)):
            granian_handler(signal.SIGTERM, None)
        else:  # still loading, with no request to finish
            os._exit(0)


def _stop_when_parent_exits() -> None:
    """Send this process SIGTERM when its parent exits.

    An orphaned worker would keep serving old code on the port of a new server.
    """
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
