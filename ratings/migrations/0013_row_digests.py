from collections import Counter
from typing import Any

from django.db import migrations, models
lazy from django.apps.registry import Apps
lazy from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STEP, RANGE = 0x9E3779B97F4A7C15, 2**64


def recover_digests(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A row's import key was its digest, plus STEP for each equal row above it, less 2**63.

    That of an undated row also had the number of its file's series added.
    """

    def rows(model: str) -> Any:
        return apps.get_model("ratings", model)._base_manager.using(editor.connection.alias)

    for board in rows("Board").values_list("pk", flat=True):
        undated = {}
        for series, joined in rows("ImportedFile").filter(board=board).values_list("series", "rows"):
            above: Counter[int] = Counter()
            for at in range(0, len(joined), 8):
                digest = int.from_bytes(joined[at : at + 8])
                undated[(digest + above[digest] * STEP + series) % RANGE] = digest
                above[digest] += 1
        keyed = rows("Match").filter(board=board, import_key__isnull=False).order_by("pk")
        dated: dict[int, int] = {}
        changes = []
        for pk, signed in keyed.values_list("pk", "import_key").iterator():
            if (key := signed + RANGE // 2) in undated:
                digest = undated[key]
            else:
                digest = dated[key] = dated.get((key - STEP) % RANGE, key)
            changes.append((digest - RANGE * (digest >= RANGE // 2), key in undated, pk))
        with editor.connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE ratings_match SET row_digest = %s, undated = %s WHERE id = %s", changes
            )
    if editor.connection.vendor == "postgresql":
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or no table could be dropped in this transaction


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0012_what_a_vote_can_say"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="upload",
            field=models.CharField(blank=True, default="", max_length=64),
        ),
        migrations.RunPython(recover_digests),
        migrations.DeleteModel(name="ImportedFile"),
    ]
