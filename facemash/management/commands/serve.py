"""The `facemash serve` command."""

import os
import shutil
import socket
import time
from argparse import ArgumentParser
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from facemash.database.outages import is_outage
from facemash.database.upgrade import acquire_setup_lock
from facemash.onboarding import first_admin, owner_link
from facemash.onboarding.board_for_path import get_or_create_board
from facemash.server import redis_check, web_server, worker
from ratings import ledger
from ratings.errors import ApplicationError
from ratings.features.learning import encoders
from ratings.infra import links
from ratings.infra.compaction import WalResetTimeoutError
from ratings.infra.lock_timeouts import LockTimeouts
from ratings.ledger.erasure_cleanup import vacuum_after_erasures
from ratings.management import base
from ratings.media import conversions, store
from ratings.models import Board
lazy from ratings.demo.board import create_demo_board


class Command(base.Command):
    help = "Run the site."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, help="a folder of pictures, a zip, a table or a list to vote on"
        )
        parser.add_argument("--top", type=int, metavar="N", help="sort it in private, to find the best N")
        parser.add_argument(
            "--learn",
            action="store_true",
            help="sort it in private, and learn your taste to need fewer votes",
        )
        parser.add_argument("--demo", action="store_true", help="add a board of posters to try")
        parser.add_argument(
            "--host", default=settings.HOST, help="0.0.0.0 lets in other devices on the network (%(default)s)"
        )
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (%(default)s)")
        parser.add_argument("--workers", type=int, default=settings.WORKERS, help="processes (%(default)s)")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise ApplicationError("--workers must be 1 or more.")
        sort_settings = _parse_sort_settings(options)
        with _reserve_port(options["host"], options["port"]) as reservation_socket:
            self._run_server(reservation_socket.getsockname()[0], sort_settings, options)

    def _run_server(self, address: str, sort_settings: dict[str, Any], options: dict[str, Any]) -> None:
        port, workers = options["port"], options["workers"]
        if settings.STORAGES["default"].get("OPTIONS"):
            default_storage.check_bucket()  # type: ignore[attr-defined]
        if settings.CACHE_URL:
            redis_check.check_connection()
        try:
            # Use a new connection, which gets the lock timeout, and close it before the imports below.
            connection.close()
            with LockTimeouts(), closing(connection):
                _run_startup_cleanup()
        except Exception as error:  # with a full disk or a blocked write lock, the site can still be read
            if not is_outage(error):
                raise
        board = None
        if options["demo"]:
            with acquire_setup_lock():
                board = create_demo_board()
        if options["path"]:
            with acquire_setup_lock():
                board = self._import_path(options["path"], sort_settings)
        banner = _format_banner(address, port, board)
        connection.close()
        os.environ["FACEMASH_HOST"] = options["host"]  # for the workers, which are new processes
        Thread(target=self._print_banner_when_listening, args=(address, port, banner), daemon=True).start()
        target = "facemash.wsgi:application"
        with worker.run_in_background():
            web_server.run_server(target, host=address, port=port, workers=workers, threads=settings.THREADS)

    def _import_path(self, path: Path, sort_settings: dict[str, Any]) -> Board:
        """Import any new content of `path` into the board named after it, and return that board."""

        if not path.exists():
            raise ApplicationError(f"There is no file or folder at {path}.")
        board, is_new = get_or_create_board(path, sort_settings)
        try:
            call_command(
                "import_outputs" if board.arena else "import_items",
                board.slug,
                str(path),
                stdout=self.stdout,
                stderr=self.stderr,
            )
        except BaseException:
            if is_new and not board.items.exists():
                ledger.delete_board(board)
            raise
        return board

    def _print_banner_when_listening(self, address: str, port: int, banner: str) -> None:
        local_address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        while True:
            try:
                socket.create_connection((local_address, port), timeout=1).close()
                break
            except OSError:
                time.sleep(0.05)
        self.stdout.write(banner)
        self.stdout.flush()


def _parse_sort_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Return the board settings that --learn and --top request, or an empty dict if neither was passed."""
    sort_settings = {"learn": True} if options["learn"] else {}
    if options["top"] is not None:
        sort_settings["top"] = options["top"]
    if sort_settings and not options["path"]:
        raise ApplicationError("--learn and --top need a folder: facemash serve FOLDER --learn --top 50")
    if options["learn"]:
        encoders.require_extra()
    return sort_settings


def _run_startup_cleanup() -> None:
    """Delete expired sessions, orphaned files and stale uploads. Resume conversions and pending vacuums."""
    call_command("clearsessions")
    store.remove_orphaned_files()
    for upload in settings.DATA_DIR.glob("uploads/*"):
        if upload.stat().st_mtime < time.time() - 3600:
            shutil.rmtree(upload) if upload.is_dir() else upload.unlink()
    conversions.resume_conversions()
    with suppress(WalResetTimeoutError):  # it stays pending until the next start
        vacuum_after_erasures()


def _reserve_port(host: str, port: int) -> socket.socket:
    """Return a socket that keeps other Facemash servers off `host` and `port` until it is closed.

    Granian binds with SO_REUSEPORT, so it would silently share a port, and it binds long after this check.
    The UDP port of the same number is the mutex: binding it is atomic and ends with the process, whatever
    the other server's user or data directory. Nothing is read from it.
    """
    if not 0 < port < 65536:
        raise ApplicationError("--port must be between 1 and 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with ExitStack() as stack:
            reservation_socket = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            reservation_socket.bind((host, port))
            socket.create_server((host, port), family=family).close()
            stack.pop_all()
        return reservation_socket
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise ApplicationError(
            f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host."
        ) from None


def _format_banner(address: str, port: int, board: Board | None) -> str:
    is_wildcard_address = address in links.WILDCARD_ADDRESSES
    host = "127.0.0.1" if is_wildcard_address else f"[{address}]" if ":" in address else address
    site_url = settings.SITE_URL or f"http://{host}:{port}"
    path = (owner_link.build_login_link(board) if board.sorting else board.share_path) if board else "/"
    values_by_label = {"Data": str(settings.DATA_DIR), "Vote": site_url + path}
    if is_wildcard_address and not settings.SITE_URL and (network_address := links.get_lan_address()):
        values_by_label["On your network"] = f"http://{network_address}:{port}{path}"
    if board and board.sorting:
        values_by_label["Afterwards"] = (
            f"facemash export_winners {board.slug} NEW-FOLDER --top {board.top} --xmp"
        )
    if first_admin.is_setup_needed():
        values_by_label["Create the admin"] = f"{site_url}{first_admin.build_setup_link()}"
    else:
        values_by_label["Admin"] = f"{site_url}/admin/"
    if connection.vendor != "sqlite" and not settings.GIVEN_KEY:
        values_by_label["Note"] = "before you add a node, give them all this one's key as FACEMASH_SECRET_KEY"
    width = max(map(len, values_by_label)) + 1
    table = "\n".join(f"  {label + ':':{width}} {value}" for label, value in values_by_label.items())
    return f"\nFacemash is running. Ctrl+C stops it.\n\n{table}\n\n"
