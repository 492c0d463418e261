"""Rename models and fields. No row changes."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ratings", "0028_extract_mentions")]

    operations = [
        migrations.RenameModel("Amendment", "PendingUpdate"),
        migrations.RenameModel("HistoryLine", "AuditLogEntry"),
        migrations.RenameModel("Look", "PerceptualHash"),
        migrations.RenameModel("SentForm", "IdempotencyRecord"),
        migrations.AlterField(
            "pendingupdate",
            "imported",
            models.ForeignKey("ratings.import", models.CASCADE, related_name="pending_updates"),
        ),
        migrations.AlterField(
            "perceptualhash",
            "item",
            models.OneToOneField(
                "ratings.item",
                models.CASCADE,
                primary_key=True,
                serialize=False,
                related_name="perceptual_hash",
            ),
        ),
        migrations.RenameField("auditlogentry", "at", "created_at"),
        migrations.RenameField("auditlogentry", "door", "entry_point"),
        migrations.RenameField("auditlogentry", "what", "redacted_text"),
        migrations.RenameField("board", "roster", "items_version"),
        migrations.RenameField("idempotencyrecord", "led_to", "redirect_url"),
        migrations.RenameField("idempotencyrecord", "sent_at", "submitted_at"),
        migrations.RenameField("item", "turned_down_at", "rejected_at"),
        migrations.RenameField("mention", "line", "entry"),
        migrations.RenameField("storedresult", "rests_until", "fresh_until"),
        # RenameField does not update the condition of a partial index.
        migrations.RemoveIndex("match", "match_said"),
        migrations.RenameField("match", "said", "tie_reason"),
        migrations.AddIndex(
            "match",
            models.Index(
                name="match_tie_reason", fields=["board", "played_at"], condition=models.Q(tie_reason__gt="")
            ),
        ),
    ]
