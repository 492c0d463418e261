from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import ratings.models.fields


def fill_items(apps: Any, editor: Any) -> None:
    items = apps.get_model("ratings", "Item").objects.using(editor.connection.alias)
    for board in list(items.values_list("board", flat=True).distinct()):
        rows = list(items.filter(board=board).values_list("pk", "entered_by__key"))
        numbers = ratings.models.fields.draw_entry_numbers(len(rows), total=len(rows))
        with editor.connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE ratings_item SET number = %s, entered_in = %s WHERE id = %s",
                [
                    (number, voter if voter and voter.startswith("b") else "", pk)
                    for number, (pk, voter) in zip(numbers, rows, strict=True)
                ],
            )
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending


def move_history(apps: Any, editor: Any) -> None:
    """From Django's admin log, which cannot hold a line without an account."""
    alias, HistoryLine = editor.connection.alias, apps.get_model("ratings", "HistoryLine")
    entries = apps.get_model("admin", "LogEntry").objects.using(alias)
    boards = {
        str(pk): pk
        for pk in apps.get_model("ratings", "Board").objects.using(alias).values_list("pk", flat=True)
    }
    lines = []
    for entry in entries.select_related("content_type").order_by("pk"):
        what, through_api, _ = entry.change_message.partition(", through the API.")
        of_board = entry.content_type is not None and entry.content_type.model == "board"
        if not of_board and what[:1] in ("", "["):  # Django's own notes on accounts, which are JSON
            what = f"{'Deleted' if entry.action_flag == 3 else 'Changed'} the account {entry.object_repr}."
        lines.append(
            HistoryLine(
                board_id=boards.get(entry.object_id) if of_board else None,
                subject=entry.object_repr,
                what=f"{what}." if through_api else what,
                user_id=entry.user_id,
                door="api" if through_api else "admin",
                at=entry.action_time,
            )
        )
    HistoryLine.objects.using(alias).bulk_create(lines, batch_size=1000)
    entries.all().delete()
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("ratings", "0002_ballot_serial_and_closing_time"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="HistoryLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=200)),
                ("what", models.TextField()),
                (
                    "door",
                    models.CharField(
                        choices=[
                            ("admin", "in the admin"),
                            ("api", "through the API"),
                            ("command", "on the command line"),
                            ("script", "from a script"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="item",
            name="entered_in",
            field=models.CharField(blank=True, db_default="", default="", editable=False, max_length=40),
        ),
        migrations.AddField(
            model_name="item",
            name="entry_bytes",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
        migrations.AddField(
            model_name="item",
            name="number",
            field=models.PositiveIntegerField(
                default=ratings.models.fields.new_entry_number, editable=False, verbose_name="entry number"
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="turned_down_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.RunPython(fill_items, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("board", "number"), name="item_number"),
        ),
        migrations.AddField(
            model_name="historyline",
            name="board",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="history",
                to="ratings.board",
            ),
        ),
        migrations.AddField(
            model_name="historyline",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="history",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(move_history, migrations.RunPython.noop),
    ]
