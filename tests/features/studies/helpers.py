"""Helpers that configure a study and participate in it without a browser."""

import json
from io import StringIO

from django.core.management import call_command
from django.test import Client

from ratings import ledger
from ratings.features.studies.configuration import add_check_pair, update_study
from ratings.models import Item
from tests.admin.helpers import FormValuesParser

API = "/api/boards/demo"
QUESTIONS = "hand: Which hand do you write with?\nLeft\nRight"


def configure_study(board, **fields):
    ledger.update_board(board, is_study=True, access=board.access, hide_standings=board.hide_standings)
    update_study(board, **{"participant": "PID", "code": "C0DE"} | fields)
    return board


def add_attention_checks(board, count=2):
    """Add `count` check pairs of retired items, with “Good N” better than “Bad N”, and return `board`."""
    for number in range(count):
        good, bad = (Item(name=f"{word} {number}", status="retired") for word in ("Good", "Bad"))
        ledger.add_items(board, [good, bad])
        add_check_pair(board, better=good, worse=bad)
    return board


def get_ballot(participant_id, **query):
    return Client().get(f"{API}/ballot", {"PID": participant_id, **query}).json()


def post_ballot(endpoint, ballot, **fields):
    """Post `ballot` and `fields` to the demo board's API `endpoint`, and return the response's JSON."""
    return (
        Client().post(f"{API}/{endpoint}", {"ballot": ballot["ballot"], **fields}, "application/json").json()
    )


def choose_better(ballot):
    """Return the choice that passes an attention check, or “left” for any other ballot."""
    return "right" if ballot["right"]["name"].startswith("Good") else "left"


def cast_participant_votes(participant_id, vote_count, choose=choose_better):
    """Cast `vote_count` votes, each chosen by `choose(ballot)`, and return the (ballot, receipt) pairs."""
    ballot, ballots_and_receipts = get_ballot(participant_id), []
    for _ in range(vote_count):
        ballots_and_receipts.append((ballot, post_ballot("votes", ballot, choice=choose(ballot))))
        ballot = ballots_and_receipts[-1][1]["next"]
    return ballots_and_receipts


def submit_first_form(client, page, **button):
    """Post the first form of `page` to the page's own URL, with `button` added, and return the response."""
    url = f"{page.wsgi_request.path}?{page.wsgi_request.GET.urlencode()}"
    fields = FormValuesParser(page.text[page.text.index("<form") : page.text.index("</form>")]).values
    return client.post(url, fields | button, follow=True)


def export_rows(export_name="voters"):
    stdout = StringIO()
    call_command(f"export_{export_name}", "demo", format="json", stdout=stdout)
    return json.loads(stdout.getvalue())
