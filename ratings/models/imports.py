"""Imports and their pending updates."""

from django.db import models
from django.utils import timezone


class Import(models.Model):
    """One import of a file into a board, which can be undone as a unit.

    The imported matches are hidden until `state` is DONE.
    """

    class State(models.TextChoices):
        WRITING = "writing"
        DONE = "done"
        UNDOING = "undoing"  # rolled back, with rows still to be purged
        UNDONE = "undone"

    HIDDEN = (State.WRITING, State.UNDOING)
    FINISHING = models.Q(state=State.WRITING, committed=True)

    board = models.ForeignKey("ratings.Board", models.CASCADE, related_name="imports")
    name = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64, blank=True)  # of the file's rows
    upload = models.CharField(max_length=64, blank=True, default="")  # its token, if it came from a browser
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    state = models.CharField(max_length=10, choices=State, default=State.WRITING, db_index=True)
    # All of its rows and updates are stored. If it is interrupted after this, it is completed, not rolled
    # back.
    committed = models.BooleanField(default=False, db_default=False)
    item_count = models.PositiveIntegerField(default=0)
    match_count = models.PositiveIntegerField(default=0)
    output_count = models.PositiveIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return self.name


class PendingUpdate(models.Model):
    """An update to one row, which a large import has stored but not yet applied."""

    imported = models.ForeignKey(Import, models.CASCADE, related_name="pending_updates")
    model = models.CharField(max_length=20)  # its label, such as ratings.Match
    row_id = models.BigIntegerField()
    new_values = models.JSONField()

    def __str__(self) -> str:
        return f"{self.model} {self.row_id}"
