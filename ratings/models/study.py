"""Study configuration, attention check pairs and participants."""

from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import F, Q

from ratings.models.board import Board
from ratings.models.fields import validate_link
from ratings.models.item import Item
from ratings.models.people import Voter


class Study(models.Model):
    """A research study's consent, questionnaire, practice and completion settings. Applies only if
    `Board.is_study` is set.
    """

    board = models.OneToOneField(Board, models.CASCADE, primary_key=True, related_name="study")
    participant = models.CharField(max_length=60, blank=True)  # the URL parameter that holds the ID
    parameters = models.CharField(max_length=600, blank=True)  # others, which become attributes
    opening = models.TextField(max_length=20_000, blank=True)
    consent = models.CharField(max_length=1000, blank=True)
    questions = models.TextField(
        max_length=20_000, blank=True
    )  # as `features.studies.configuration.parse_questions` reads them
    practice = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(20)])
    closing = models.TextField(max_length=20_000, blank=True)
    code = models.CharField(max_length=200, blank=True)
    redirect = models.CharField(max_length=1000, blank=True, validators=[validate_link])

    def __str__(self) -> str:
        return f"Study {self.pk}"


class CheckPair(models.Model):
    """An attention check: two items, of which `better` is the correct choice.

    Votes on the pair are stored as void matches, so those votes do not affect ratings.
    """

    board = models.ForeignKey(Board, models.CASCADE, related_name="check_pairs")
    better = models.ForeignKey(Item, models.CASCADE, related_name="+")
    worse = models.ForeignKey(Item, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.CheckConstraint(name="check_two_items", condition=~Q(better=F("worse")))]

    def __str__(self) -> str:
        return f"Check pair {self.pk}"


class Participant(models.Model):
    """A voter's progress through a study."""

    voter = models.OneToOneField(Voter, models.CASCADE, primary_key=True, related_name="participant")
    started_at = models.DateTimeField(null=True, blank=True)  # null if they began with a vote
    opened = models.BooleanField(default=False)  # they have gone past the opening page
    consented_at = models.DateTimeField(null=True, blank=True)
    consented_to = models.CharField(max_length=1000, blank=True)  # the statement as it then was
    answered = models.BooleanField(default=False)  # the opening questions
    practised = models.PositiveSmallIntegerField(default=0)
    finished_at = models.DateTimeField(null=True, blank=True)  # set when the completion code is issued
    # Check results whose matches were deleted with an item. See `ledger.check_archive`.
    archived_checks_passed = models.PositiveIntegerField(default=0, db_default=0)
    archived_checks_failed = models.PositiveIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return f"Participant {self.pk}"
