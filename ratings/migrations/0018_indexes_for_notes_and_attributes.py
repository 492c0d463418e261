from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ratings", "0017_originals_and_bursts")]

    operations = [
        migrations.AddIndex(
            "item",
            models.Index(name="item_attributes", fields=["board", "id"], condition=~models.Q(attributes={})),
        ),
        migrations.AddIndex(
            "voter",
            models.Index(name="voter_attributes", fields=["board", "id"], condition=~models.Q(attributes={})),
        ),
        migrations.AddIndex(
            "match",
            models.Index(
                name="match_noted", fields=["board", "left", "right"], condition=models.Q(note__gt="")
            ),
        ),
    ]
