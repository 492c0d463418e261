"""Tests of the preferences export, which is used as training data."""

import json

import pytest
from django.core.management import CommandError

from ratings.voting import cast_vote, next_ballot
from tests.admin.helpers import get_admin_url
from tests.commands import run_command
from tests.features.arena.helpers import make_arena

pytestmark = pytest.mark.django_db


def test_preferences_export_is_available_as_json_and_jsonl_but_not_csv(admin_client):
    outputs = {"- one\n- two", "=1+1"}
    board = make_arena([{"model": f"m{n}", "prompt": "+?", "output": text} for n, text in enumerate(outputs)])
    cast_vote.cast_ballot(
        board, next_ballot.get_next_ballot(board, "bone").ballot["ballot"], "left", address="127.0.0.1"
    )
    page = admin_client.get(get_admin_url("downloads", board)).text
    assert [f'preferences.{file_format}"' in page for file_format in ("csv", "json", "jsonl")] == [
        False,
        True,
        True,
    ]
    [row] = json.loads(admin_client.get(get_admin_url("download", board, "preferences", "json")).text)
    assert (row["prompt"], {row["chosen"], row["rejected"]}) == ("+?", outputs)
    assert admin_client.get(get_admin_url("download", board, "preferences", "csv")).status_code == 404
    with pytest.raises(CommandError, match="invalid choice"):
        run_command("export_preferences", "demo", "--format", "csv")
