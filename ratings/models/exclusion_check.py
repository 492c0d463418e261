"""The progress of the periodic scan for ballot stuffing and for votes on a voter's own item."""

from django.db import models

from ratings.models.board import Board


class ExclusionCheck(models.Model):
    """The state of a board's latest scan for votes to exclude, which `results.quarantine` runs."""

    board = models.OneToOneField(Board, models.CASCADE, primary_key=True, related_name="exclusion_check")
    # `Board.revision` and the time at the start of the latest check that completed. Null before the first.
    revision = models.BigIntegerField(null=True)
    covers_until = models.DateTimeField(null=True)  # it read every match with an earlier `played_at`
    next_check_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Exclusion check of board {self.pk}"
