"""Saved column mappings for table imports."""

from django.db import models

from ratings.models.board import Board


class ColumnMapping(models.Model):
    """An organiser's mapping of table columns to import fields, reused for the next file with the same header
    row.
    """

    board = models.ForeignKey(Board, models.CASCADE, related_name="column_mappings", db_index=False)
    header = models.CharField(max_length=64)  # a digest of the kind of table and its columns' names
    columns = models.JSONField()  # a list of ROLE=HEADER

    class Meta:
        constraints = [models.UniqueConstraint(name="mapping_header", fields=["board", "header"])]

    def __str__(self) -> str:
        return ", ".join(self.columns)
