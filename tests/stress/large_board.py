"""A site with a large board, and a client that starts and inspects its long jobs."""

import json
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager

from tests import servers
from tests.benchmarks.log import write_votes
from tests.stress import samples
from tests.stress.voter_pool import Client, create_board

JOBS = ("import", "replay", "fit", "export", "delete")
CSRF_TOKEN = "a" * 32
_LOGIN_SCRIPT = """
from django.test import Client
client = Client()
client.force_login(User.objects.get())
print(client.cookies["sessionid"].value)
"""


class OrganiserClient:
    def __init__(self, site, server, votes_path):
        self.site, self.server, self.votes_path = site, server, votes_path
        self.auth_headers = samples.create_admin_token(site)
        self.cookie = f"sessionid={site.run_python(_LOGIN_SCRIPT)}; csrftoken={CSRF_TOKEN}"
        self.k = 30

    def create_board(self, slug):
        """Create the board `slug` with a few items, so that it accepts votes before the import."""
        create_board(self.site, slug=slug)
        self.slug, self.pk = slug, self.query_value(f"SELECT id FROM ratings_board WHERE slug = '{slug}'")

    def query_value(self, sql):
        """Return the first value of the query `sql`. A direct connection avoids a command's startup time."""
        if url := self.site.env.get("FACEMASH_DATABASE_URL"):
            import psycopg

            connection = psycopg.connect(url)
        else:
            connection = sqlite3.connect(self.site.data / "facemash.sqlite3", timeout=60)
        with closing(connection):
            row = connection.execute(sql).fetchone()
        return row and row[0]

    def query_jobs(self, column, queue_type="ledger", states="'READY', 'RUNNING'"):
        """Return the SQL expression `column` over the board's jobs of `queue_type` whose status is in
        `states`.
        """
        condition = f"queue_name = '{queue_type}:{self.pk}' AND status IN ({states})"
        return self.query_value(f"SELECT {column} FROM django_tasks_database_dbtaskresult WHERE {condition}")

    def wait_for_jobs(self, queue_type="ledger"):
        servers.wait_until(
            lambda: not self.query_jobs("count(*)", queue_type), "the board's jobs", 800, interval_seconds=0.2
        )
        assert not self.query_jobs("count(*)", queue_type, "'FAILED'"), self.server.log[-3000:]

    def start_command(self, *arguments):
        command = [*self.site.program, *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.site.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def start_import(self):
        return self.start_command("import_matches", self.slug, self.votes_path)

    def count_imported_rows(self):
        """Return the number of imported matches that are stored, published or not."""
        return self.query_value(
            f"SELECT count(*) FROM ratings_match WHERE board_id = {self.pk} AND sequence IS NULL"
        )

    def update_board(self, **settings):
        with Client(self.server.port) as client:
            headers = self.auth_headers | {"Content-Type": "application/json"}
            client.connection.request("PATCH", f"/api/boards/{self.slug}", json.dumps(settings), headers)
            response = client.connection.getresponse()
            assert response.status == 200, response.read()

    def start_replay(self):
        self.k += 1
        self.update_board(k=self.k)

    def count_fitted_votes(self):
        """Return the number of votes in the board's results, or 0 if there are no results yet."""
        with Client(self.server.port) as client:
            status, response, _ = client.send(f"/api/boards/{self.slug}/results?size=1")
        assert status in (200, 202), (status, response)
        return json.loads(response).get("votes", 0)

    def start_deletion(self):
        with Client(self.server.port) as client:
            headers = {"Cookie": self.cookie, "X-CSRFToken": CSRF_TOKEN}
            status, response, _ = client.send(f"/admin/ratings/board/{self.pk}/delete/", b"", headers)
        assert status == 302, (status, response[:200])

    def count_remaining_rows(self):
        tables = ("ratings_match", "ratings_item", "ratings_voter", "ratings_storedresult")
        row_count = sum(
            self.query_value(f"SELECT count(*) FROM {table} WHERE board_id = {self.pk}") for table in tables
        )
        return row_count + self.query_value(f"SELECT count(*) FROM ratings_board WHERE id = {self.pk}")

    def open_download(self):
        """Request the matches export, and return the unread socket, which has a very small receive buffer."""
        reader = socket.socket()
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.settimeout(600)
        reader.connect(("127.0.0.1", self.server.port))
        path = f"/admin/ratings/board/{self.pk}/downloads/matches.json"
        reader.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {self.cookie}\r\n\r\n".encode())
        return reader


@contextmanager
def run_site_with_organiser(database, match_count):
    """Yield an `OrganiserClient` for a running site that has the small board BOARD_SLUG."""
    with ExitStack() as stack:
        env = servers.NO_RATE_LIMITS_ENV | {"FACEMASH_PROXY": "127.0.0.1"}
        if database == "postgres":
            env["FACEMASH_DATABASE_URL"] = stack.enter_context(servers.run_postgres()).url
        votes_path = stack.enter_context(servers.create_temp_directory()) / "votes.csv"
        write_votes(votes_path, match_count)
        site = stack.enter_context(servers.create_site(env))
        create_board(site)
        yield OrganiserClient(site, stack.enter_context(site.create_server()), votes_path)
