"""Voters and API tokens."""

import hashlib

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from ratings.models.board import Board
from ratings.models.imports import Import
from ratings.models.voter_key import VoterKey, VoterType

MAX_ATTRIBUTE_LENGTH = 200  # characters, of a voter attribute's name or value


class Voter(models.Model):
    """A person or browser that votes on one board. `key` holds a `VoterKey`."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="voters", db_index=False)
    key = models.CharField(max_length=220, editable=False)
    name = models.CharField(max_length=200, blank=True)
    # text values by name
    attributes = models.JSONField(default=dict, db_default={}, blank=True, editable=False)
    invitation = models.CharField(max_length=40, null=True, editable=False)  # noqa: DJ001 - unique if set
    imported = models.ForeignKey(
        Import, models.SET_NULL, null=True, blank=True, editable=False, related_name="voters"
    )
    revoked = models.BooleanField(default=False)
    # An organiser has let their votes count, though they looked like stuffing.
    cleared = models.BooleanField(default=False, db_default=False, editable=False)
    # Set while their votes are quarantined as stuffing: the id of the item that they voted for, or against.
    quarantine_item = models.BigIntegerField(null=True, editable=False)
    quarantine_favours = models.BooleanField(default=False, db_default=False, editable=False)
    # How many votes they were asked for when they last finished. See `boards.quota`.
    finished_quota = models.PositiveIntegerField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        indexes = [
            models.Index(
                name="voter_invited",
                fields=["board", "id", "revoked", "name"],
                condition=Q(invitation__isnull=False),
            ),
            models.Index(name="voter_attributes", fields=["board", "id"], condition=~Q(attributes={})),
            models.Index(
                name="voter_quarantined",
                fields=["board", "quarantine_item", "quarantine_favours"],
                condition=Q(quarantine_item__isnull=False),
            ),
        ]
        constraints = [
            models.UniqueConstraint(name="voter_key", fields=["board", "key"]),
            models.UniqueConstraint(
                name="voter_invitation", fields=["invitation"], condition=Q(invitation__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.name or f"Voter {self.pk}"

    @property
    def type(self) -> VoterType:
        return VoterKey(self.key).type


class Token(models.Model):
    """An API token that authenticates as `user`. Only its hash is stored; delete the row to revoke it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def compute_digest(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()
