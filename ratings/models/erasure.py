"""The log of personal data erasures."""

from django.db import models
from django.utils import timezone


class Erasure(models.Model):
    """A record that a voter was erased, used to clean up older database files. Has no personal data."""

    erased_at = models.DateTimeField(default=timezone.now)
    needs_vacuum = models.BooleanField()  # SQLite's file has not been rewritten since

    def __str__(self) -> str:
        return f"Erasure {self.pk}"
