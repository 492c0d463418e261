"""A restore migrates the backup under FILE_ALIAS, while the default alias is the live site."""

from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from facemash.database import table_copy
from ratings.models import Voter


def reject_ratings_query(execute, sql, params, many, context):
    """Allow other apps' tables: a migration of django-tasks ignores the alias."""
    assert "ratings_" not in sql, f"A migration of the backup queried the default database: {sql}"
    return execute(sql, params, many, context)


def test_migrating_backup_file_does_not_query_default_database(db, tmp_path):
    with (
        table_copy.open_sqlite_file(tmp_path / "backup.sqlite3"),
        connection.execute_wrapper(reject_ratings_query),
    ):
        executor = MigrationExecutor(connections[table_copy.FILE_ALIAS])
        old_apps = executor.migrate([("ratings", "0022_indexes_for_entries_and_pictures")]).apps

        def create_row(model_name, **fields):
            return (
                old_apps.get_model("ratings", model_name)
                ._base_manager.using(table_copy.FILE_ALIAS)
                .create(**fields)
            )

        board = create_row("Board", slug="demo", title="Demo", quota=1)
        left, right = (
            create_row("Item", board=board, name=name, name_key=name, rating=1500) for name in "ab"
        )
        voter = create_row("Voter", board=board, key="bann")
        ratings = dict.fromkeys(("left_before", "left_after", "right_before", "right_after"), 1500)
        sides = {"left": left, "right": right, "outcome": "left", **ratings}
        create_row("Match", board=board, voter=voter, sequence=1, played_at=timezone.now(), **sides)
        table_copy.migrate_file()
        assert Voter.objects.using(table_copy.FILE_ALIAS).get().finished_quota == 1
