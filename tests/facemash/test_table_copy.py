"""Table copies between databases, which drop and recreate indexes and foreign keys."""

COPY_SCRIPT = """
from pathlib import Path
from django.db import IntegrityError, connections
from facemash.database import table_copy
from ratings import ledger
from ratings.models import Item

def get_schema(alias):
    introspection = connections[alias].introspection
    with connections[alias].cursor() as cursor:
        return {name: introspection.get_constraints(cursor, name) for name in introspection.table_names()}

ledger.add_items(ledger.create_board(slug="demo"), [Item(name="A")])
before, file = get_schema("default"), Path(DIRECTORY, "copy")
with table_copy.open_sqlite_file(Path(DIRECTORY, "fresh")):
    table_copy.migrate_file()
    fresh = get_schema(table_copy.FILE_ALIAS)
table_copy.save_snapshot(file)
with table_copy.open_sqlite_file(file):
    print(get_schema(table_copy.FILE_ALIAS) == fresh)
    table_copy.load_from_file()
    print(get_schema("default") == before)
    with connections[table_copy.FILE_ALIAS].constraint_checks_disabled():
        Item.all_objects.using(table_copy.FILE_ALIAS).update(board=404)
    try:
        table_copy.load_from_file()
    except IntegrityError:
        print(get_schema("default") == before, Item.objects.get().board.slug)"""


def test_table_copy_recreates_constraints_and_rolls_back_on_foreign_key_violation(
    make_site, postgres, tmp_path
):
    site = make_site(FACEMASH_DATABASE_URL=postgres.create_database())
    (script := tmp_path / "copying.py").write_text(f"DIRECTORY = {str(tmp_path)!r}{COPY_SCRIPT}")
    output = site.run_python(f"import runpy; runpy.run_path({str(script)!r})")
    assert output.splitlines() == ["True", "True", "True demo"]
