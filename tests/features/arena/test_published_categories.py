"""Tests of which prompt attributes visitors can filter results by."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from ratings import ledger
from ratings.models import Board
from tests.admin.helpers import get_admin_url
from tests.features.arena.helpers import build_output_rows, make_arena

pytestmark = pytest.mark.django_db
RESULTS_URL = "/b/demo/results/"


def create_arena(category_header="category"):
    rows = build_output_rows()
    for row in rows:
        row |= {
            category_header: row.pop("category"),
            "reference": f"Solution {row['prompt'][-2]}",
            "set": "a",
        }
    board = make_arena(rows)
    left, right, _ = board.items.values_list("pk", flat=True)
    ledger.record_match(board, left_id=left, right_id=right, outcome="left")
    return board


def get_filter_status_code(client, condition):
    return client.get("/api/boards/demo/results", {"where": condition}).status_code


@pytest.mark.parametrize("header", ["category", "Category"])
def test_visitors_can_filter_arena_results_only_by_category_attribute_by_default(
    client, admin_client, header
):
    create_arena(header)
    assert "Solution" not in client.get(RESULTS_URL).text
    assert "Solution" in admin_client.get(RESULTS_URL).text
    assert (
        get_filter_status_code(client, f"{header}=code"),
        get_filter_status_code(client, "reference=Solution 1"),
    ) == (200, 403)


def test_visitors_can_filter_results_only_by_prompt_attributes_that_organiser_published(client, admin_client):
    board = create_arena("Category")
    assert 'value="prompt.Category" checked' in admin_client.get(get_admin_url("breakdowns", board)).text
    admin_client.post(get_admin_url("breakdowns", board), {"publish": ["prompt.reference"]})
    assert (
        get_filter_status_code(client, "Category=code"),
        get_filter_status_code(client, "reference=Solution 1"),
    ) == (403, 200)


def test_migration_publishes_all_prompt_attributes_of_existing_arena_as_result_filters():
    create_arena()
    Board.objects.update(breakdowns="item.size")
    migration = import_module("ratings.migrations.0023_prompt_breakdowns_and_return_links")
    migration.publish_visible_prompt_attributes(apps, SimpleNamespace(connection=connection))
    assert Board.objects.get().breakdowns.split() == ["item.size", "prompt.category", "prompt.reference"]
