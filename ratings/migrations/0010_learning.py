import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0009_imports_and_long_writes"),
    ]

    operations = [
        migrations.AddField(
            model_name="board",
            name="learn",
            field=models.BooleanField(
                db_default=False, default=False, verbose_name="learn from the pictures or texts"
            ),
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="embedding",
                        serialize=False,
                        to="ratings.item",
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("content", models.CharField(max_length=64)),
                ("vector", models.BinaryField()),
                (
                    "board",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="ratings.board",
                    ),
                ),
            ],
        ),
    ]
