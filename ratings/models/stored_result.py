"""The database cache of computed results."""

from django.db import models

from ratings.models.board import Board


class StoredResult(models.Model):
    """A cached value that a background job computed from a board's matches. See `results.result_cache`."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="stored_results", db_index=False)
    name = models.CharField(max_length=200)
    arguments = models.CharField(max_length=32)  # a digest, as are the next two
    code = models.CharField(max_length=32)
    votes = models.CharField(max_length=32)
    revision = models.BigIntegerField()
    as_of = models.DateTimeField()
    fresh_until = models.DateTimeField()  # until then, new votes do not trigger recomputation
    value = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(name="stored_result", fields=["board", "name", "arguments"])]

    def __str__(self) -> str:
        return self.name
