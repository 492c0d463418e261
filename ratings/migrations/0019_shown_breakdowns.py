import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0018_indexes_for_notes_and_attributes"),
    ]

    operations = [
        migrations.CreateModel(
            name="ShownBreakdown",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.PositiveSmallIntegerField()),
                ("key", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shown_breakdowns",
                        to="ratings.board",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("board", "question", "key"), name="shown_breakdown")
                ],
            },
        ),
    ]
