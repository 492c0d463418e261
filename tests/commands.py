"""Helpers that run management commands in the test process."""

import io
import json

from django.core.management import call_command


def run_command(*args):
    """Run a management command, and return its stdout and stderr."""
    stdout, stderr = io.StringIO(), io.StringIO()
    call_command(*map(str, args), stdout=stdout, stderr=stderr)
    return stdout.getvalue(), stderr.getvalue()


def get_leaderboard(slug, *args):
    return json.loads(run_command("leaderboard", slug, "--format", "json", *args)[0])


def get_ratings(slug):
    """Return the rating of each item on the board `slug`, by item name."""
    return {row["name"]: row["rating"] for row in get_leaderboard(slug)}
