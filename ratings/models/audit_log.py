"""The audit log, shown to organisers as History."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from ratings.models.board import Board
from ratings.models.item import Item
from ratings.models.people import Voter

ERASED = "[erased]"


class AuditLogEntry(models.Model):
    """A record of who changed what. Create one through `ledger.audit_log`."""

    class EntryPoint(models.TextChoices):
        ADMIN = "admin", "in the admin"
        API = "api", "through the API"
        COMMAND = "command", "on the command line"
        SCRIPT = "script", "from a script"

    # An entry outlives its board, and some are about an account or a token: `subject` names which.
    board = models.ForeignKey(Board, models.SET_NULL, null=True, related_name="history")
    subject = models.CharField(max_length=200)
    redacted_text = models.TextField()  # with ERASED in place of each person's name: see `Mention`
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="history")
    entry_point = models.CharField(max_length=10, choices=EntryPoint)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def text(self) -> str:
        """The full text: `redacted_text` with each ERASED placeholder replaced by its Mention's name."""
        text = self.redacted_text
        if ERASED in text:
            for mention in sorted(self.mentions.all(), key=lambda mention: -mention.start):
                text = text[: mention.start] + mention.name + text[mention.start + len(ERASED) :]
        return text

    @property
    def actor_label(self) -> str:
        if self.user is None:
            return self.get_entry_point_display().capitalize()
        return (
            str(self.user)
            if self.entry_point == self.EntryPoint.ADMIN
            else f"{self.user} {self.get_entry_point_display()}"
        )


class Mention(models.Model):
    """A person's name as recorded in an audit log entry. Deleting this row redacts the name there."""

    entry = models.ForeignKey(AuditLogEntry, models.CASCADE, related_name="mentions")
    start = (
        models.PositiveIntegerField()
    )  # the index in `entry.redacted_text` of the ERASED that `name` replaces
    name = models.CharField(max_length=200)
    voter = models.ForeignKey(Voter, models.CASCADE, null=True, related_name="mentions")
    # Set for an entrant's name, which belongs to whichever voter owns the entry.
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name
