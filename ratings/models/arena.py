"""Prompts and outputs of arena boards, where the items are AI models and voters compare their outputs."""

from django.db import models
from django.db.models import Q

from ratings.models.board import Board
from ratings.models.content import Content
from ratings.models.imports import Import
from ratings.models.item import Item
from ratings.models.visibility import VisibilityRule

MAX_TEXT_LENGTH = 100_000  # characters, of a prompt or an output


class Prompt(Content):
    """An input given to an arena's models.

    A prompt that is known only from imported votes has a `key` but no content until outputs are imported.
    """

    LABEL_LENGTH = 12  # characters of the digest
    MAX_DESCRIPTION_LENGTH = MAX_TEXT_LENGTH

    description = models.TextField(max_length=MAX_TEXT_LENGTH, blank=True)
    board = models.ForeignKey(Board, models.CASCADE, related_name="prompts")
    key = models.CharField(max_length=200, blank=True)  # the prompt's ID in imported files
    attributes = models.JSONField(default=dict, db_default={}, blank=True)  # text values by name
    retired = models.BooleanField(default=False, db_default=False)  # no longer shown; its votes still count
    imported = models.ForeignKey(Import, models.SET_NULL, null=True, blank=True, related_name="prompts")

    class Meta(Content.Meta):
        indexes = [
            *Content.Meta.indexes,
            models.Index(name="prompt_key", fields=["board", "key"]),
            models.Index(name="prompt_digest", fields=["board", "digest"]),
        ]

    def __str__(self) -> str:
        text = " ".join(self.description[:500].split()) or self.key or f"Prompt {self.pk}"
        return text if len(text) <= 80 else f"{text[:79]}…"

    @property
    def label(self) -> str:
        return self.build_label(self.key, self.digest)

    @classmethod
    def build_label(cls, key: str, digest: str) -> str:
        """Return the prompt's ID in exports: `key` if set, or else a prefix of the content `digest`."""
        return key or digest[: cls.LABEL_LENGTH]


class OutputManager(models.Manager["Output"]):
    def get_queryset(self) -> models.QuerySet[Output]:
        return super().get_queryset().filter(VisibilityRule.build_import_condition())


class Output(Content):
    """One model's response to a prompt. It is never blank, and is immutable because votes refer to it."""

    BOARD_LOOKUP = "prompt__board"
    VISIBILITY = VisibilityRule(taken_down=False)
    VISIBLE = VISIBILITY.build_column_condition() & Q(model__status__in=Item.SHOWN)
    EFFECTIVE_SQL = VISIBILITY.to_sql("o")

    description = models.TextField(max_length=MAX_TEXT_LENGTH, blank=True)
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="outputs", db_index=False)
    model = models.ForeignKey(Item, models.CASCADE, related_name="outputs")
    length = models.PositiveIntegerField(default=0)  # in characters; 0 unless it is a text alone
    taken_down = models.BooleanField(default=False, db_default=False)
    imported = models.ForeignKey(
        Import, models.DO_NOTHING, null=True, blank=True, related_name="+", db_constraint=False
    )

    objects = OutputManager()  # excludes the rows of unfinished and undone imports
    all_objects = models.Manager()

    class Meta(Content.Meta):
        constraints = [models.UniqueConstraint(name="output_once", fields=["prompt", "model"])]

    def __str__(self) -> str:
        return f"Output {self.pk}"
