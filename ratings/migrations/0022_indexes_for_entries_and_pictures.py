from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0021_amendments"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(
                    ("entered_by__isnull", False),
                    ("entered_in__gt", ""),
                    ("entrant__gt", ""),
                    _connector="OR",
                ),
                fields=["board", "status"],
                name="item_entered",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("media", ""), ("picture__gt", "")),
                fields=["board", "status"],
                name="item_pictured",
            ),
        ),
    ]
