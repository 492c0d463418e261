"""The Match model, which stores every vote and game result from which ratings are computed."""

from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models import F, Q

from ratings.models.board import Board, Competition
from ratings.models.fields import WEIGHT_VALIDATORS, validate_moment
from ratings.models.imports import Import
from ratings.models.item import Item
from ratings.models.people import Voter
from ratings.models.visibility import VisibilityRule

MAX_SCORE = 1_000_000
MAX_NOTE_LENGTH = 1000


class MatchQuerySet(models.QuerySet["Match"]):
    def effective(self) -> MatchQuerySet:
        """Return the matches that are not void."""
        return self.filter(Match.VISIBILITY.build_column_condition())

    def counted(self, board: Board) -> MatchQuerySet:
        """Return the non-void matches that change ratings. Skips count only if `board.skip_is_draw`."""
        return self.effective().exclude_unjudged(board)

    def exclude_unjudged(self, board: Board) -> MatchQuerySet:
        """Exclude "can't judge" votes, and also skips unless `board.skip_is_draw`."""
        return (
            self.exclude(tie_reason=Match.TieReason.CANT_JUDGE)
            if board.skip_is_draw
            else self.filter(skipped=False)
        )


class VisibleMatchManager(models.Manager["Match"]):
    def get_queryset(self) -> MatchQuerySet:
        return MatchQuerySet(self.model, using=self._db).filter(VisibilityRule.build_import_condition())


MatchManager = VisibleMatchManager.from_queryset(MatchQuerySet)


class Match(models.Model):
    """One vote or game result between two items. Only `ratings.ledger` writes matches."""

    class Outcome(models.TextChoices):
        LEFT = "left", "Left won"
        RIGHT = "right", "Right won"
        TIE = "tie", "Draw"

    class Side(models.TextChoices):
        LEFT = "left", "Left"
        RIGHT = "right", "Right"

    class TieReason(models.TextChoices):
        """Why a voter picked neither side, if it was not a plain tie or skip."""

        BOTH_BAD = "both_bad", "Both are bad"  # a draw
        CANT_JUDGE = "cant_judge", "Can't judge"  # a skip that never counts

    class Void(models.IntegerChoices):
        NO = 0, "Counts"
        UNDONE = 1, "Undone by the voter"
        MANUAL = 2, "Voided"
        WITH_VOTER = 3, "Voided with its voter"
        MERGED = 4, "Between two items that were merged"
        CHECK_PASSED = 5, "A check pair, passed"
        CHECK_FAILED = 6, "A check pair, failed"
        QUARANTINED = 7, "Held as stuffing"
        OWN_ENTRY = 8, "On the voter's own entry"

    CHECKS = (Void.CHECK_PASSED, Void.CHECK_FAILED)
    EXCLUDED = (Void.QUARANTINED, Void.OWN_ENTRY)  # set and cleared by `ledger.exclusions`
    NOT_VOIDED = (Void.NO, *EXCLUDED)  # an organiser can void these
    RATEABLE = (Void.NO, Void.QUARANTINED)  # the stuffing detector reads these, and moves votes between them

    VISIBILITY = VisibilityRule(void=Void.NO)
    EFFECTIVE_SQL = VISIBILITY.to_sql()  # equivalent to `objects.effective()`

    # No foreign key constraint: the items' constraints imply it, and checking it would make every vote lock
    # the same board row.
    board = models.ForeignKey(
        Board, models.CASCADE, related_name="matches", db_index=False, db_constraint=False
    )
    # With DO_NOTHING, the database rejects a delete that bypasses the ledger.
    left = models.ForeignKey(Item, models.DO_NOTHING, related_name="+", db_index=False)
    right = models.ForeignKey(Item, models.DO_NOTHING, related_name="+", db_index=False)
    played_at = models.DateTimeField(validators=[validate_moment])
    # Only the day is known. `played_at` is its start in the board's time zone, and follows that zone.
    date_only = models.BooleanField(default=False, db_default=False)
    outcome = models.CharField(max_length=5, choices=Outcome)
    skipped = models.BooleanField(default=False, db_default=False)
    tie_reason = models.CharField(max_length=10, choices=TieReason, blank=True, default="", db_default="")
    # The choices for questions 2, 3 and so on, with null for one that was not answered.
    answers = models.JSONField(null=True, blank=True, editable=False)
    note = models.TextField(max_length=MAX_NOTE_LENGTH, blank=True, default="", db_default="", editable=False)
    void = models.PositiveSmallIntegerField(choices=Void, default=Void.NO, db_default=0, editable=False)

    voter = models.ForeignKey(
        Voter, models.DO_NOTHING, null=True, blank=True, related_name="matches", db_index=False
    )
    prompt = models.ForeignKey(
        "ratings.Prompt", models.DO_NOTHING, null=True, blank=True, related_name="matches", db_index=False
    )
    sequence = models.PositiveIntegerField(null=True, editable=False)
    # Random, as two devices of one voter may reach the same sequence number with different ballots.
    serial = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    response_ms = models.PositiveIntegerField(null=True, editable=False)
    imported = models.ForeignKey(
        Import,
        models.DO_NOTHING,
        null=True,
        blank=True,
        editable=False,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    import_key = models.BigIntegerField(null=True, editable=False)
    # A digest of the imported row, which identifies it even after the match or an item is edited.
    row_digest = models.BigIntegerField(null=True, editable=False)
    undated = models.BooleanField(default=False, db_default=False, editable=False)  # it has its import's time

    left_score = models.PositiveIntegerField(null=True, blank=True, validators=[MaxValueValidator(MAX_SCORE)])
    right_score = models.PositiveIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(MAX_SCORE)]
    )
    competition = models.ForeignKey(
        Competition, models.DO_NOTHING, null=True, blank=True, related_name="matches", db_index=False
    )
    weight = models.FloatField(null=True, blank=True, validators=WEIGHT_VALIDATORS)
    neutral = models.BooleanField("neutral ground", default=True, db_default=True)
    knockout = models.BooleanField(default=False, db_default=False)
    shootout = models.CharField("shoot-out winner", max_length=5, choices=Side, blank=True, db_default="")

    # A snapshot that can rewind both items to just before this match. It is stale while the match is void.
    left_before = models.FloatField(editable=False)
    right_before = models.FloatField(editable=False)
    left_after = models.FloatField(editable=False)
    right_after = models.FloatField(editable=False)
    left_mean = models.FloatField(null=True, editable=False)
    left_variance = models.FloatField(null=True, editable=False)
    right_mean = models.FloatField(null=True, editable=False)
    right_variance = models.FloatField(null=True, editable=False)

    objects = MatchManager()  # excludes the rows of unfinished and undone imports
    all_objects = models.Manager()  # noqa: DJ012 - not a field

    class Meta:
        verbose_name_plural = "matches"
        indexes = [
            models.Index(name="match_log", fields=["board", "played_at", "id"]),
            models.Index(name="match_left", fields=["left", "played_at"]),
            models.Index(name="match_right", fields=["right", "played_at"]),
            models.Index(name="match_seen", fields=["voter", "left", "right"]),
            models.Index(
                name="match_competition", fields=["competition"], condition=Q(competition__isnull=False)
            ),
            models.Index(name="match_prompt", fields=["prompt", "voter"], condition=Q(prompt__isnull=False)),
            models.Index(name="match_imported", fields=["imported"], condition=Q(imported__isnull=False)),
            models.Index(
                name="match_tie_reason", fields=["board", "played_at"], condition=Q(tie_reason__gt="")
            ),
            *(
                models.Index(
                    name=f"match_noted_{side}",
                    fields=["board", side, "void", "imported"],
                    condition=Q(note__gt=""),
                )
                for side in ("left", "right")
            ),
            models.Index(name="match_voided", fields=["board", "played_at"], condition=Q(void__gt=0)),
        ]
        constraints = [
            models.UniqueConstraint(
                name="match_ballot",
                fields=["voter", "sequence", "serial"],
                condition=Q(sequence__isnull=False),
            ),
            models.UniqueConstraint(
                name="match_import", fields=["board", "import_key"], condition=Q(import_key__isnull=False)
            ),
            models.CheckConstraint(
                name="match_two_items",
                condition=~Q(left=F("right")),
                violation_error_message="An item cannot play itself.",
            ),
            models.CheckConstraint(
                name="match_outcome",
                condition=Q(outcome="tie") | (Q(skipped=False) & (Q(outcome="left") | Q(outcome="right"))),
                violation_error_message="The outcome is left, right or tie, and only a tie can be a skip.",
            ),
        ]

    def __str__(self) -> str:
        return f"Match {self.pk}"
