"""Simulated voters. Like the voting page, each retries a vote until it gets a response."""

import json
import random
import threading
import time
from collections import Counter
from http.client import HTTPConnection, HTTPException

from tests.servers import wait_until

BOARD_SLUG = "stress"
OUTCOMES = {"left": "left", "right": "right", "skip": "tie"}
NO_RESPONSE = 0


def create_board(site, items=40, slug=BOARD_SLUG, **settings):
    site.run_python(
        "from ratings import ledger\n"
        f"board = ledger.create_board(slug={slug!r}, allow_repeats=True, **{settings!r})\n"
        f"ledger.add_items(board, [Item(name=f'Item {{n}}') for n in range({items})])"
    )


def get_stored_votes(site, board=BOARD_SLUG):
    """Return a Counter of the stored votes on `board`, as (voter key, sequence, left, right, outcome)."""
    fields = "'voter__key', 'sequence', 'left', 'right', 'outcome'"
    votes = f"Match.objects.filter(board__slug={board!r}).exclude(sequence=None)"
    code = f"import json; print(json.dumps(list({votes}.values_list({fields}))))"
    return Counter(map(tuple, json.loads(site.run_python(code))))


def compute_percentile(values, fraction):
    return sorted(values)[min(int(len(values) * fraction), len(values) - 1)]


class Client:
    def __init__(self, port):
        self.connection = HTTPConnection("127.0.0.1", port, timeout=30)

    def send(self, path, body=None, headers=None):
        """Return the response's status, body and headers. The status is NO_RESPONSE on failure."""
        try:
            self.connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = self.connection.getresponse()
            return response.status, response.read(), response.headers
        except OSError, HTTPException:
            self.connection.close()
            return NO_RESPONSE, b"", {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()


class _VoterRejectedError(Exception):
    pass


class VoterPool:
    """A context manager whose threads vote until the block ends, and then finish their pending votes.

    A voter that receives `stop_status` stops, and the time of its request is added to `rejection_times`.
    """

    def __init__(self, port, voter_count=8, interval_seconds=0.0, board=BOARD_SLUG, stop_status=None):
        self.port = port
        self.interval_seconds = interval_seconds
        self.board = board
        self.stop_status = stop_status
        self.rejection_times = []
        self.acknowledged_votes, self.statuses, self.latencies, self.errors = [], [], [], []
        self.stop_event, self.abort_event = threading.Event(), threading.Event()
        self.threads = [
            threading.Thread(target=self._run_voter, args=[n], daemon=True) for n in range(voter_count)
        ]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, exception_type, *exception_details):
        self.stop_event.set()
        try:
            if not exception_type:
                wait_until(lambda: not any(thread.is_alive() for thread in self.threads), "the last votes")
        finally:
            self.abort_event.set()

    def wait_for_votes(self, count=30):
        """Wait for `count` more acknowledged votes, and return the elapsed seconds."""
        start_time, target_count = time.monotonic(), len(self.acknowledged_votes) + count
        wait_until(lambda: len(self.acknowledged_votes) >= target_count or self.errors, f"{count} more votes")
        assert not self.errors, self.errors[:3]
        return time.monotonic() - start_time

    def verify_stored_votes(self, site, *other_pools):
        """Assert that exactly the acknowledged votes are stored, once each, and that ratings match the log.
        Return a summary line. `other_pools` voted on the same board.
        """
        assert not self.errors, self.errors[:3]
        assert self.acknowledged_votes
        acknowledged = Counter(
            vote for voter_pool in (self, *other_pools) for vote in voter_pool.acknowledged_votes
        )
        stored = get_stored_votes(site, self.board)
        assert not acknowledged - stored, f"lost: {list(acknowledged - stored)[:5]}"
        assert not stored - acknowledged, f"never cast, or stored twice: {list(stored - acknowledged)[:5]}"
        site.run("verify")
        return f"{acknowledged.total():,} votes acknowledged, each stored exactly once; verify is clean"

    def _run_voter(self, voter_index):
        rng, loaded_urls = random.Random(voter_index), {None}
        self.stop_event.wait(rng.random() * self.interval_seconds)
        try:
            with Client(self.port) as client:
                ballot = json.loads(self._send_with_retry(client, f"/api/boards/{self.board}/ballot"))
                while not self.stop_event.is_set():
                    next_vote_time = time.monotonic() + self.interval_seconds
                    for url in {ballot["left"]["picture"], ballot["right"]["picture"]} - loaded_urls:
                        self._send_with_retry(client, url)
                        loaded_urls.add(url)
                    ballot = self._cast_vote(client, ballot, rng.choice(list(OUTCOMES)))
                    self.stop_event.wait(next_vote_time - time.monotonic())
        except _VoterRejectedError:
            pass
        except Exception as error:
            self.errors.append(error)

    def _cast_vote(self, client, ballot, choice):
        start_time = time.monotonic()
        body = json.dumps({"ballot": ballot["ballot"], "choice": choice}).encode()
        receipt = json.loads(self._send_with_retry(client, f"/api/boards/{self.board}/votes", body))
        self.latencies.append(time.monotonic() - start_time)
        # "repeat" means that the first response was lost. `verify_stored_votes` checks that it was stored.
        assert receipt["counted"] or receipt["reason"] == "repeat", receipt
        voter, sequence = ballot["ballot"].split(".")[1:3]
        pair = ballot["left"]["id"], ballot["right"]["id"]
        self.acknowledged_votes.append((voter, int(sequence), *pair, OUTCOMES[choice]))
        if receipt["end"] == "closed" and self.stop_status:
            # The vote arrived in time, and was stored after the board closed.
            self.rejection_times.append(time.time())
            raise _VoterRejectedError
        return receipt["next"]

    def _send_with_retry(self, client, path, body=None):
        while not self.abort_event.is_set():
            sent_at = time.time()
            status, response_body, headers = client.send(path, body, {"Content-Type": "application/json"})
            self.statuses.append(status)
            if status == 200:
                return response_body
            if status == self.stop_status:
                self.latencies.append(time.time() - sent_at)
                self.rejection_times.append(sent_at)
                raise _VoterRejectedError
            assert status == NO_RESPONSE or (status == 503 and headers["Retry-After"]), (
                status,
                response_body[:200],
            )
            time.sleep(0.1)
        raise TimeoutError("the vote was never answered")
