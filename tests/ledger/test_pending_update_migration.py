from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from ratings.models import Import, PendingUpdate


def test_migration_renames_the_tie_reason_in_pending_updates(board):
    record = Import.objects.create(board=board, name="votes.csv")
    old_values = {"outcome": "tie", "said": "both_bad"}
    PendingUpdate.objects.create(imported=record, model="ratings.Match", row_id=1, new_values=old_values)
    migration = import_module("ratings.migrations.0031_pending_update_field_names")
    migration.rename_tie_reason(apps, SimpleNamespace(connection=connection))
    assert PendingUpdate.objects.get().new_values == {"outcome": "tie", "tie_reason": "both_bad"}
