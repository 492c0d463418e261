from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0023_prompt_breakdowns_and_return_links"),
    ]

    operations = [
        migrations.AddField(
            model_name="embedding",
            name="revision",
            field=models.CharField(blank=True, db_default="", max_length=40),
        ),
    ]
