from typing import Any

from django.db import migrations, models

import ratings.models.fields


def hide_entrants(apps: Any, editor: Any) -> None:
    items = apps.get_model("ratings", "Item").objects.using(editor.connection.alias)
    items.exclude(entrant="", entered_by=None).update(entrant_hidden=True)


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0007_stored_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="entrant_hidden",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="item",
            name="link",
            field=models.CharField(
                blank=True, max_length=1000, validators=[ratings.models.fields.validate_link]
            ),
        ),
        migrations.RunPython(hide_entrants, migrations.RunPython.noop),
    ]
