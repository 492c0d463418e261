"""Items, and visitors' reports on them."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from ratings.models.board import Board
from ratings.models.content import Content
from ratings.models.fields import RATING_VALIDATORS, new_entry_number, validate_link
from ratings.models.imports import Import
from ratings.models.people import Voter

# Each condition has a partial index, which a query uses by filtering on it.
HAS_ENTRANT_CONDITION = Q(entered_by__isnull=False) | Q(entered_in__gt="") | Q(entrant__gt="")
IS_PICTURE_CONDITION = Q(picture__gt="", media="")


class ItemManager(models.Manager["Item"]):
    def get_queryset(self) -> models.QuerySet[Item]:
        return super().get_queryset().exclude(status__in=[Item.STAGED, Item.DELETED])


class Item(Content):
    """One ranked candidate on a board, such as a picture or a team. Modify only through `ratings.ledger`."""

    class Status(models.TextChoices):
        ACTIVE = "active", "Active"
        RETIRED = "retired", "Retired"
        PENDING = "pending", "Waiting for approval"
        REMOVED = "removed", "Taken down"
        MERGED = "merged", "Merged into another"

    # The items whose pages and pictures visitors may see.
    SHOWN = (Status.ACTIVE, Status.RETIRED)
    VISIBLE = Q(status__in=SHOWN)
    # Internal to the ledger: the item's import is unfinished, or the item awaits purging.
    STAGED, DELETED = "staged", "deleted"

    board = models.ForeignKey(Board, models.CASCADE, related_name="items", db_index=False)
    name = models.CharField(max_length=300)
    name_key = models.TextField(editable=False)
    search_key = models.TextField(editable=False, blank=True, default="")
    # On a blind board this replaces the name and the id, which would reveal insertion order.
    number = models.PositiveIntegerField("entry number", default=new_entry_number, editable=False)
    link = models.CharField(max_length=1000, blank=True, validators=[validate_link])
    # text values by name
    attributes = models.JSONField(default=dict, db_default={}, blank=True, editable=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    start_rating = models.FloatField("starting rating", null=True, blank=True, validators=RATING_VALIDATORS)

    imported = models.ForeignKey(
        Import, models.SET_NULL, null=True, blank=True, editable=False, related_name="items"
    )
    source_id = models.CharField(max_length=200, blank=True, editable=False)
    entered_by = models.ForeignKey(
        Voter, models.SET_NULL, null=True, blank=True, editable=False, related_name="entries"
    )
    entrant = models.CharField(max_length=200, blank=True)
    # Hides `entrant` from the results: the entry form said that only organisers would see the name.
    entrant_hidden = models.BooleanField(default=False, db_default=False, editable=False)
    # For an entry: the voter key of the submitting browser, its size on disk, and when it was rejected.
    entered_in = models.CharField(max_length=40, blank=True, db_default="", default="", editable=False)
    entry_bytes = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    rejected_at = models.DateTimeField(null=True, blank=True, editable=False)
    merged_into = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, editable=False, related_name="duplicates"
    )

    # Derived by replaying the match log. The posterior `mean` and `variance` are null under random pairing.
    rating = models.FloatField(editable=False)
    wins = models.PositiveIntegerField(default=0, editable=False)
    draws = models.PositiveIntegerField(default=0, editable=False)
    losses = models.PositiveIntegerField(default=0, editable=False)
    mean = models.FloatField(null=True, editable=False)
    variance = models.FloatField(null=True, editable=False)
    last_played_at = models.DateTimeField(null=True, editable=False)

    objects = ItemManager()
    all_objects = models.Manager()

    class Meta:
        indexes = [
            models.Index(name="item_table", fields=["board", "status", "-rating", "id"]),
            models.Index(name="item_name_key", fields=["board", "name_key"]),
            models.Index(name="item_source", fields=["board", "source_id"]),
            models.Index(name="item_digest", fields=["board", "digest"]),
            models.Index(name="item_attributes", fields=["board", "id"], condition=~Q(attributes={})),
            models.Index(name="item_entered", fields=["board", "status"], condition=HAS_ENTRANT_CONDITION),
            models.Index(name="item_pictured", fields=["board", "status"], condition=IS_PICTURE_CONDITION),
            *Content.Meta.indexes,
            models.Index(name="item_mean", fields=["board", "-mean"], condition=Q(mean__isnull=False)),
            models.Index(
                name="item_variance", fields=["board", "-variance"], condition=Q(variance__isnull=False)
            ),
        ]
        constraints = [models.UniqueConstraint(name="item_number", fields=["board", "number"])]

    def __str__(self) -> str:
        return self.name

    @property
    def played(self) -> int:
        return self.wins + self.draws + self.losses


class Report(models.Model):
    """A visitor's complaint about an item, waiting for an organiser."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="reports")
    # On an arena it is about the model's output for this prompt.
    prompt = models.ForeignKey(
        "ratings.Prompt", models.SET_NULL, null=True, blank=True, related_name="reports"
    )
    reason = models.TextField(max_length=1000, blank=True)
    reporter = models.CharField(max_length=220, blank=True, editable=False)  # a voter's key
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    resolved = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Report {self.pk}"
