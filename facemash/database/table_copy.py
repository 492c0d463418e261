"""Copying of all tables between the site's database and an SQLite file."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
lazy from django.db.migrations.executor import MigrationExecutor

from ratings.infra.database import Database, read_snapshot
from ratings.infra.disk import FSYNC_INTERVAL_BYTES, sync_to_disk

FILE_ALIAS = "backup"
_PORTABLE_FIELD_TYPES = (
    models.IntegerField,
    models.FloatField,
    models.BooleanField,
    models.CharField,
    models.TextField,
)
# Queries that return (table, DROP statement, CREATE statement) for each non-unique index, and on PostgreSQL
# for each foreign key.
_DROP_AND_CREATE_SQL = {
    "sqlite": """SELECT tbl_name, 'DROP INDEX "' || name || '"', sql FROM sqlite_master
        WHERE sql LIKE 'CREATE INDEX %'""",
    "postgresql": """SELECT indrelid::regclass::text, 'DROP INDEX ' || indexrelid::regclass,
            pg_get_indexdef(indexrelid)
        FROM pg_index WHERE NOT (indisunique OR indisexclusion)
        UNION ALL SELECT conrelid::regclass::text,
            format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('ALTER TABLE %s ADD CONSTRAINT %I ', conrelid::regclass, conname)
                || pg_get_constraintdef(oid)
        FROM pg_constraint WHERE contype = 'f'""",
}


@contextmanager
def open_sqlite_file(path: Path) -> Iterator[None]:
    """Register the SQLite file at `path` as the database FILE_ALIAS for the duration of the block."""
    databases = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections[FILE_ALIAS] = DatabaseWrapper(
        connections.configure_settings(databases)[DEFAULT_DB_ALIAS], FILE_ALIAS
    )
    try:
        yield
    finally:
        connections[FILE_ALIAS].close()
        del connections[FILE_ALIAS]


def migrate_file() -> None:
    call_command("migrate", database=FILE_ALIAS, verbosity=0, skip_checks=True)


def save_snapshot(path: Path, *, applied_migrations: Collection[tuple[str, str]] = ()) -> None:
    """Write a consistent snapshot of the site's database to a new file at `path`, without blocking votes.

    For a database that is not yet upgraded, `applied_migrations` gives its schema version.
    """
    if connection.vendor == "sqlite":
        database_path = connection.settings_dict["NAME"]
        with (
            closing(sqlite3.connect(database_path, timeout=120)) as source,
            closing(sqlite3.connect(path)) as target,
        ):
            # Hold one read transaction across all steps, or each vote would restart the backup. Fsync after
            # every step, so that unwritten data does not accumulate.
            [(page_size,)] = source.execute("PRAGMA page_size")
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            source.backup(
                target, pages=FSYNC_INTERVAL_BYTES // page_size, progress=lambda *_: sync_to_disk(path)
            )
        return
    with open_sqlite_file(path):
        if not applied_migrations:
            migrate_file()
        registry = _migrate_file_to(applied_migrations) if applied_migrations else apps
        # PostgreSQL has checked the foreign keys.
        with read_snapshot(), connections[FILE_ALIAS].constraint_checks_disabled():
            _copy_tables(DEFAULT_DB_ALIAS, FILE_ALIAS, registry)


def _migrate_file_to(migrations: Collection[tuple[str, str]]) -> Apps:
    """Apply only `migrations` to the open file, and return the historical model registry."""
    executor = MigrationExecutor(connections[FILE_ALIAS])
    steps = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [(step, backwards) for step, backwards in steps if (step.app_label, step.name) in migrations]
    return executor.migrate(None, plan).apps


def load_from_file() -> None:
    """Replace every row in PostgreSQL with those of the open SQLite file, in one transaction."""
    _copy_tables(FILE_ALIAS, DEFAULT_DB_ALIAS, apps)
    Database().execute_sql("ANALYZE")


def _copy_tables(source: str, target: str, registry: Apps) -> None:
    """Copy the table of every model in `registry` from the alias `source` to `target`, replacing its rows."""
    target_connection = connections[target]
    managed_models = [
        model
        for model in registry.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    ]
    tables = [model._meta.db_table for model in managed_models]
    with transaction.atomic(target), target_connection.cursor() as cursor:
        for sql in target_connection.ops.sql_flush(no_style(), tables, reset_sequences=True):
            cursor.execute(sql)
        # Indexing or checking a whole table at the end is several times faster than doing so row by row.
        cursor.execute(_DROP_AND_CREATE_SQL[target_connection.vendor])
        index_statements = [
            (drop_sql, create_sql) for table, drop_sql, create_sql in cursor.fetchall() if table in tables
        ]
        for drop_sql, _create_sql in index_statements:
            cursor.execute(drop_sql)
        for model, table in zip(managed_models, tables, strict=True):
            columns = [
                target_connection.ops.quote_name(str(field.column)) for field in _get_stored_fields(model)
            ]
            rows = _iter_rows(model, source, target)
            for batch in batched(rows, 5000, strict=False):
                if target_connection.vendor == "sqlite":
                    placeholders = ", ".join(["%s"] * len(columns))
                    cursor.executemany(
                        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders})", batch
                    )
                else:
                    Database().insert_many(table, columns, batch)
        for _drop_sql, create_sql in index_statements:
            cursor.execute(create_sql)
        for sql in target_connection.ops.sequence_reset_sql(no_style(), managed_models):
            cursor.execute(sql)


def _get_stored_fields(model: type[models.Model]) -> list[models.Field[Any, Any]]:
    return [field for field in model._meta.local_concrete_fields if not field.generated]


def _iter_rows(model: type[models.Model], source: str, target: str) -> Iterator[tuple[Any, ...]]:
    fields, target_connection = _get_stored_fields(model), connections[target]
    value_fields = [field.target_field if isinstance(field, models.ForeignKey) else field for field in fields]
    fields_to_convert = [
        (index, field)
        for index, field in enumerate(value_fields)
        if not isinstance(field, _PORTABLE_FIELD_TYPES)
    ]
    queryset = (
        model._base_manager.using(source).order_by("pk").values_list(*(field.attname for field in fields))
    )
    for row in map(list, queryset.iterator(5000)):
        for index, field in fields_to_convert:
            row[index] = field.get_prep_value(row[index])
            if not isinstance(field, models.BinaryField):  # COPY takes bytes as they are
                row[index] = field.get_db_prep_value(row[index], target_connection, prepared=True)
        yield tuple(row)
