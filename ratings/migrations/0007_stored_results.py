import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0006_dates_weights_search_and_sent_forms"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("arguments", models.CharField(max_length=32)),
                ("code", models.CharField(max_length=32)),
                ("votes", models.CharField(max_length=32)),
                ("revision", models.BigIntegerField()),
                ("as_of", models.DateTimeField()),
                ("rests_until", models.DateTimeField()),
                ("value", models.BinaryField()),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stored_results",
                        to="ratings.board",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("board", "name", "arguments"), name="stored_result")
                ],
            },
        ),
    ]
