"""The board on which entry points are timed, with helpers to prepare it."""

import gc
import subprocess
from contextlib import ExitStack
from datetime import timedelta
from secrets import token_hex

from django.contrib import messages
from django.contrib.auth.models import User
from django.test import Client, RequestFactory

from ratings import ledger
from ratings.boards.access import Visitor
from ratings.features.studies.identity import parse_identity
from ratings.infra import jobs
from ratings.infra.cache import VersionedCache
from ratings.models import Board, Item, StoredResult, Token
from ratings.results.leaderboard import PAGE_SIZE, select_ranked_items
from tests import servers
from tests.admin.helpers import get_form_values


def build_url_prefixes(slug, pk):
    return {
        "page": f"/b/{slug}",
        "api": f"/api/boards/{slug}",
        "screen": f"/admin/ratings/board/{pk}",
        "items": f"/admin/ratings/item/?board={pk}",
        "matches": f"/admin/ratings/match/?board={pk}",
    }


class BoardFixture:
    """A board and two clients. `visitor` is the voter with the most votes.

    `placeholders` holds the values for the braces in an entry point's template.
    """

    def __init__(self, slug, temp_directory):
        self.board = board = Board.objects.get(slug=slug)
        self.temp_directory, self.cleanups = temp_directory, ExitStack()
        self.user, _ = User.objects.get_or_create(username="bench", is_staff=True, is_superuser=True)
        Token.objects.get_or_create(user=self.user, name="bench", digest=Token.compute_digest("bench"))
        self.visitor = Client(headers={"Host": "localhost"})
        self.organiser = Client(headers={"Host": "localhost", "Authorization": "Bearer bench"})
        self.organiser.force_login(self.user)

        heaviest_voter, self.visitor.cookies["voter"] = board.voters.order_by("pk").first(), "heavy"
        request = RequestFactory().get("/?id=P0", headers={"Cookie": "voter=heavy"})
        key = (
            parse_identity(board, request.GET, voter="").voter
            if board.is_study
            else Visitor(request, board).voter
        )
        board.voters.filter(pk=heaviest_voter and heaviest_voter.pk).update(key=key)

        item_count, matches = select_ranked_items(board).count(), board.matches.order_by("played_at")
        self.placeholders = build_url_prefixes(slug, board.pk) | {
            "leader": select_ranked_items(board)[0].pk,
            "middling": select_ranked_items(board)[item_count // 2].pk,
            "last_page": (item_count - 1) // PAGE_SIZE + 1,
            "match": matches.last().pk,
            "past_day": matches.first().played_at.date() + timedelta(60),
            "voter": heaviest_voter and heaviest_voter.pk,
            "prompt": matches.first().prompt_id,
            "user": self.user.pk,
        }

    def send_request(self, template, body=None, *, as_organiser=False):
        """Send the request in `template`. For a GET, `body` holds the headers.

        An API body is JSON unless it has a file. A form gets a new CSRF token, so that the admin does not
        treat it as a duplicate.
        """
        method, url = template.format_map(self.placeholders).split()
        client, body = self.organiser if as_organiser else self.visitor, body or {}
        client.cookies.pop("messages", None)  # no page is opened that would consume them
        if method == "GET":
            response = client.get(url, headers=body)
            for _block in response.streaming_content if response.streaming else ():
                pass
            return response
        if url.startswith("/api/") and "file" not in body:
            return getattr(client, method.lower())(url, body, "application/json")
        response = client.post(url, body | {"csrfmiddlewaretoken": token_hex()})
        for message in messages.get_messages(response.wsgi_request):
            if message.level > messages.SUCCESS:
                raise RuntimeError(f"POST {url} returned the message: {message}")
        return response

    def run_command(self, *arguments):
        command = [*servers.FACEMASH_COMMAND, *arguments]
        process = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if process.returncode:
            raise RuntimeError(process.stderr[-2000:])

    def build_form_data(self, url, **edits):
        """Return the current values of the admin form at `url`, updated with `edits`."""
        return get_form_values(self.organiser, url.format_map(self.placeholders)) | edits

    def register_new_row(self, row):
        """Set the {new} placeholder to the primary key of `row`, and return `row`."""
        self.placeholders["new"] = row.pk
        return row

    def create_item(self, **fields):
        [item] = ledger.add_items(self.board, [Item(name=f"New {token_hex()}", **fields)])
        return self.register_new_row(item)

    def create_match(self, **fields):
        pair = {"left_id": self.placeholders["leader"], "right_id": self.placeholders["middling"]}
        return self.register_new_row(ledger.record_match(self.board, outcome="tie", **pair | fields)[0])

    def fetch_ballot(self):
        return self.send_request("GET {api}/ballot").json()["ballot"]

    def add_cleanup(self, callback):
        self.cleanups.callback(callback)

    def finish_jobs(self):
        jobs.run_unfinished_jobs(queue_type=None)

    def undo_import(self):
        ledger.undo_import(self.board.imports.latest("pk"))

    def delete_new_items_on_cleanup(self):
        """Register a cleanup that deletes the items added after this call."""
        new_items = self.board.items.filter(pk__gt=Item.all_objects.latest("pk").pk)
        self.add_cleanup(lambda: ledger.delete_items(self.board, new_items))

    def clear_caches(self):
        """Clear the in-process caches and the stored results. A cleanup restores the stored results."""
        for cache in filter(lambda instance: type(instance) is VersionedCache, gc.get_objects()):
            cache.entries.clear()
        stored = list(self.board.stored_results.all())
        self.board.stored_results.all().delete()
        self.add_cleanup(lambda: StoredResult.objects.bulk_create(stored, ignore_conflicts=True))
