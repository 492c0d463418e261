from datetime import UTC, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import django.utils.timezone
from django.db import migrations, models
lazy from django.apps.registry import Apps
lazy from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from ratings.maths.elo.competitions import DEFAULT_WEIGHT, get_preset_weight
from ratings.names import compute_search_key


def infer(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("ratings", model).objects.using(editor.connection.alias)

    for competition in rows("Competition").select_related("board"):
        usual = get_preset_weight(competition.board.rule, competition.name)
        if competition.weight != (DEFAULT_WEIGHT[competition.board.rule] if usual is None else usual):
            rows("Competition").filter(pk=competition.pk).update(edited=True)

    # A date alone was stored as the start of that day in the board's zone.
    for board in rows("Board"):
        zone, entered = ZoneInfo(board.time_zone), rows("Match").filter(board=board, sequence=None)
        starts = [
            at
            for at in entered.values_list("played_at", flat=True).distinct().iterator()
            if at == datetime.combine(at.astimezone(zone), time.min, zone).astimezone(UTC)
        ]
        for first in range(0, len(starts), 500):
            entered.filter(played_at__in=starts[first : first + 500]).update(date_only=True)

    keys = [(compute_search_key(name), pk) for name, pk in rows("Item").values_list("name", "pk")]
    with editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE ratings_item SET search_key = %s WHERE id = %s", keys)


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0005_voter_cleared"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("sent_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("led_to", models.TextField(blank=True)),
                ("said", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="competition",
            name="edited",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="item",
            name="search_key",
            field=models.TextField(blank=True, default="", editable=False),
        ),
        migrations.AddField(
            model_name="match",
            name="date_only",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.RunPython(infer, migrations.RunPython.noop),
    ]
