"""Item embeddings, for boards that predict ratings from the items' pictures or texts."""

from django.db import models

from ratings.models.board import Board
from ratings.models.item import Item


class Embedding(models.Model):
    """A pretrained model's vector for an item's picture or text."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="embedding")
    board = models.ForeignKey(Board, models.CASCADE, related_name="embeddings")
    model = models.CharField(max_length=200)  # vectors can be compared only with those of the same model
    revision = models.CharField(max_length=40, blank=True, db_default="")  # the model's commit on the hub
    content = models.CharField(max_length=64)  # a digest of the input, to detect a stale vector
    vector = models.BinaryField()  # little-endian 16-bit floats

    def __str__(self) -> str:
        return f"Embedding of item {self.pk}"
