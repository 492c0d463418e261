"""Helpers that drive the admin's pages through the test client."""

from html.parser import HTMLParser

from django.urls import reverse

from ratings import ledger
from ratings.models import AuditLogEntry, Voter


def get_admin_url(name, board, *args):
    return reverse(f"admin:ratings_board_{name}", args=[board.pk, *args])


class FormValuesParser(HTMLParser):
    """Collects in `values` what the page's form controls would submit unchanged."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open_control = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        is_submitted = attrs.get("type") not in ("checkbox", "radio", "file") or "checked" in attrs
        if tag == "input" and "name" in attrs and is_submitted:
            self.values[attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "")
        elif tag in ("select", "textarea"):
            self.open_control = (tag, attrs["name"])
            self.values[attrs["name"]] = ""
        elif tag == "option" and "selected" in attrs:
            self.values[self.open_control[1]] = attrs["value"]

    def handle_data(self, data):
        if self.open_control and self.open_control[0] == "textarea":
            self.values[self.open_control[1]] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open_control = None


def get_form_values(client, path):
    return FormValuesParser(client.get(path).text).values


def submit_form(client, path, form=None, **overrides):
    """Post the form at `path` with `overrides` applied. A value of None omits the field, like an unchecked
    box.
    """
    values = (form or get_form_values(client, path)) | overrides
    return client.post(
        path, {name: value for name, value in values.items() if value is not None}, follow=True
    )


def run_admin_action(client, board, model, action, rows, query="", **extra_data):
    path = f"/admin/ratings/{model}/?board={board.pk}{query}"
    data = {"action": action, "index": 0, "_selected_action": [row.pk for row in rows], **extra_data}
    return client.post(path, data, follow=True, headers={"Referer": f"http://testserver{path}"})


def record_win(board, winner, loser, voter=None, **match_fields):
    left, right = (board.items.get(name=name) for name in (winner, loser))
    if voter:
        match_fields["voter"] = Voter.objects.get_or_create(board=board, key=f"n{voter}", name=voter)[0]
    return ledger.record_match(board, left=left, right=right, outcome="left", **match_fields)[0]


def get_verified_ratings(board):
    """Assert that the stored ratings equal a replay, and return them by item name."""
    board.refresh_from_db()
    assert not ledger.verify_ratings(board)
    return {item.name: round(item.rating, 1) for item in board.items.filter(merged_into=None)}


def get_last_audit_entry():
    entry = AuditLogEntry.objects.latest("pk")
    return f"{entry.actor_label}: {entry.text}"
