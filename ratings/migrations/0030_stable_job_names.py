"""Replace the dotted paths in the job rows of 0.2.0 with stable names. Their arguments are still valid."""

from typing import Any

from django.db import migrations

TASK_PATH = "ratings.infra.jobs.runner.call"
STABLE_NAMES = {
    "ratings.imports.uploaded.import_file": "import_file",
    "ratings.imports.uploaded.preview": "preview_import",
    "ratings.imports.uploaded.replace_later": "replace_item_file",
    "ratings.ledger.bulk.change_many": "update_matches_in_batches",
    "ratings.ledger.bulk.move_days": "shift_dates_in_batches",
    "ratings.ledger.catching_up.catch_up": "replay_ratings",
    "ratings.ledger.erasure.erase_votes": "erase_votes",
    "ratings.ledger.removal.clear_away": "purge_deleted_rows",
    "ratings.ledger.statuses.move_many": "set_status_in_batches",
    "ratings.media.conversions.convert": "convert_media",
    "ratings.media.embedding.learn": "embed_items",
}


def rename_jobs(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("django_tasks_database", "DBTaskResult").objects.using(
        schema_editor.connection.alias
    )
    # Fits store the dotted path of a computation too. A request restarts them.
    rows.filter(queue_name__regex=r"^(results|variants):").delete()
    for row in list(rows.only("args_kwargs", "finished_at")):
        old_name, board_id = row.args_kwargs["args"]
        name = STABLE_NAMES.get(old_name, old_name)
        if name == "preview_import" and row.finished_at:
            row.delete()  # its result is in the old format, and a request recomputes it
        else:
            args_kwargs = row.args_kwargs | {"args": [name, board_id]}
            rows.filter(pk=row.pk).update(task_path=TASK_PATH, args_kwargs=args_kwargs)


def delete_stored_results(apps: Any, schema_editor: Any) -> None:
    """Delete the values stored under dotted paths, which would never be read or replaced."""
    apps.get_model("ratings", "StoredResult").objects.using(schema_editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0029_standard_names"),
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
    ]

    operations = [
        migrations.RunPython(rename_jobs, migrations.RunPython.noop),
        migrations.RunPython(delete_stored_results, migrations.RunPython.noop),
    ]
