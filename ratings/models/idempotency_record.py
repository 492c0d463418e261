"""Idempotency records for admin forms."""

from django.db import models
from django.utils import timezone


class IdempotencyRecord(models.Model):
    """The outcome of an admin form submission, replayed if the same form is submitted again."""

    key = models.CharField(max_length=32, primary_key=True)  # a keyed hash of all that was sent
    submitted_at = models.DateTimeField(default=timezone.now, db_index=True)
    redirect_url = models.TextField(blank=True)  # without search parameters; empty while the view runs
    # Each is a string, or the id of an AuditLogEntry, so that no person's name is copied here.
    messages = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.key
