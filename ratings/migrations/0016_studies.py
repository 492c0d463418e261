import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import ratings.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0015_arena"),
    ]

    operations = [
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "voter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="participant",
                        serialize=False,
                        to="ratings.voter",
                    ),
                ),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("opened", models.BooleanField(default=False)),
                ("consented_at", models.DateTimeField(blank=True, null=True)),
                ("consented_to", models.CharField(blank=True, max_length=1000)),
                ("answered", models.BooleanField(default=False)),
                ("practised", models.PositiveSmallIntegerField(default=0)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "board",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="study",
                        serialize=False,
                        to="ratings.board",
                    ),
                ),
                ("participant", models.CharField(blank=True, max_length=60)),
                ("parameters", models.CharField(blank=True, max_length=600)),
                ("opening", models.TextField(blank=True, max_length=20000)),
                ("consent", models.CharField(blank=True, max_length=1000)),
                ("questions", models.TextField(blank=True, max_length=20000)),
                (
                    "practice",
                    models.PositiveSmallIntegerField(
                        default=0, validators=[django.core.validators.MaxValueValidator(20)]
                    ),
                ),
                ("closing", models.TextField(blank=True, max_length=20000)),
                ("code", models.CharField(blank=True, max_length=200)),
                (
                    "redirect",
                    models.CharField(
                        blank=True, max_length=1000, validators=[ratings.models.fields.validate_link]
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="board",
            name="is_study",
            field=models.BooleanField(db_default=False, default=False),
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
                ],
                db_default=0,
                default=0,
                editable=False,
            ),
        ),
        migrations.CreateModel(
            name="CheckPair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "better",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ratings.item"
                    ),
                ),
                (
                    "board",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="check_pairs",
                        to="ratings.board",
                    ),
                ),
                (
                    "worse",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ratings.item"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("better", models.F("worse")), _negated=True),
                        name="check_two_items",
                    )
                ],
            },
        ),
    ]
