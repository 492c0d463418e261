from typing import Any

from django.db import migrations


def rename_tie_reason(apps: Any, schema_editor: Any) -> None:
    """An interrupted import stores its changes by field name, and 0029 renamed `Match.said`."""
    updates = apps.get_model("ratings", "PendingUpdate").objects.using(schema_editor.connection.alias)
    for update_id, values in list(updates.filter(new_values__has_key="said").values_list("pk", "new_values")):
        values["tie_reason"] = values.pop("said")
        updates.filter(pk=update_id).update(new_values=values)


class Migration(migrations.Migration):
    dependencies = [("ratings", "0030_stable_job_names")]

    operations = [migrations.RunPython(rename_tie_reason, migrations.RunPython.noop)]
