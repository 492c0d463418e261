from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0004_attributes_and_mappings"),
    ]

    operations = [
        migrations.AddField(
            model_name="voter",
            name="cleared",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
    ]
