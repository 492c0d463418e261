from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def transfer_merged_entrants(apps: Any, schema_editor: Any) -> None:
    """Move the entrant of each merged duplicate to the kept item, if that has none, as a merge now does."""
    items = apps.get_model("ratings", "Item")._base_manager.using(schema_editor.connection.alias)
    no_entrant = {"entered_by": None, "entered_in": "", "entrant": ""}
    duplicates = items.filter(status="merged").exclude(**no_entrant).order_by("pk")
    for fields in list(duplicates.values("pk", "merged_into", "entrant_hidden", *no_entrant)):
        duplicate_id, kept_id = fields.pop("pk"), fields.pop("merged_into")
        if items.filter(pk=kept_id, **no_entrant).update(**fields):
            items.filter(pk=duplicate_id).update(**no_entrant)


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0024_embedding_revision"),
    ]

    operations = [
        migrations.CreateModel(
            name="ExclusionCheck",
            fields=[
                (
                    "board",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="exclusion_check",
                        serialize=False,
                        to="ratings.board",
                    ),
                ),
                ("revision", models.BigIntegerField(null=True)),
                ("covers_until", models.DateTimeField(null=True)),
                ("next_check_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="voter",
            name="quarantine_favours",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="voter",
            name="quarantine_item",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="match",
            name="void",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Counts"),
                    (1, "Undone by the voter"),
                    (2, "Voided"),
                    (3, "Voided with its voter"),
                    (4, "Between two items that were merged"),
                    (5, "A check pair, passed"),
                    (6, "A check pair, failed"),
                    (7, "Held as stuffing"),
                    (8, "On the voter's own entry"),
                ],
                db_default=0,
                default=0,
                editable=False,
            ),
        ),
        migrations.AddIndex(
            model_name="voter",
            index=models.Index(
                condition=models.Q(("quarantine_item__isnull", False)),
                fields=["board", "quarantine_item", "quarantine_favours"],
                name="voter_quarantined",
            ),
        ),
        migrations.RunPython(transfer_merged_entrants, migrations.RunPython.noop),
    ]
