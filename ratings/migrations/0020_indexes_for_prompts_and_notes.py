from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0019_shown_breakdowns"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="match",
            name="match_noted",
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(
                condition=models.Q(("note__gt", "")),
                fields=["board", "left", "void", "imported"],
                name="match_noted_left",
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(
                condition=models.Q(("note__gt", "")),
                fields=["board", "right", "void", "imported"],
                name="match_noted_right",
            ),
        ),
        migrations.AddIndex(
            model_name="prompt",
            index=models.Index(fields=["board", "key"], name="prompt_key"),
        ),
        migrations.AddIndex(
            model_name="prompt",
            index=models.Index(fields=["board", "digest"], name="prompt_digest"),
        ),
    ]
