"""Boards, their competitions and their published breakdowns."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from ratings.board_types.base import BoardType
from ratings.board_types.registry import get_board_type
from ratings.models.fields import (
    RATING_VALIDATORS,
    WEIGHT_VALIDATORS,
    new_secret,
    new_stamp,
    validate_moment,
    validate_time_zone,
)
from ratings.models.imports import Import


class BoardManager(models.Manager["Board"]):
    def get_queryset(self) -> models.QuerySet[Board]:
        return super().get_queryset().filter(deleted=False)


class Board(models.Model):
    """A set of items ranked on one question, with its settings. Modify through `ledger.update_board`."""

    class Rule(models.TextChoices):
        ELO = "elo", "Elo"
        FOOTBALL = "football", "World Football Elo"
        FIFA = "fifa", "FIFA ranking"

    class Pairing(models.TextChoices):
        RANDOM = "random", "Give every pair the same chance"
        ADAPTIVE = "adaptive", "Rank everything, in fewer votes"
        TOP = "top", "Find the best few, in the fewest votes"

    class Access(models.TextChoices):
        PUBLIC = "public", "Anyone"
        LINK = "link", "Anyone with the secret link"
        INVITE = "invite", "Invited people, each with a link of their own"
        LOGIN = "login", "People with an account on this site"

    class Status(models.TextChoices):
        DRAFT = "draft", "Draft"
        OPEN = "open", "Open"
        CLOSED = "closed", "Closed"

    class Entries(models.TextChoices):
        OFF = "off", "No entries"
        PICTURES = "pictures", "Pictures"
        IDEAS = "ideas", "Ideas or texts"
        BOTH = "both", "Pictures and ideas"
        SOUND = "sound", "Sound"
        VIDEO = "video", "Videos"
        DOCUMENTS = "documents", "Documents (PDF)"
        ANY = "any", "Anything: pictures, texts, sound, videos or documents"

    class Choices(models.TextChoices):
        SKIP = "skip", "One of the two, or skip"
        FORCED = "forced", "One of the two"
        EQUAL = "equal", "One of the two, equal, or can't judge"
        BOTH_BAD = "both_bad", "One of the two, tie, both are bad, or can't judge"

    slug = models.SlugField(max_length=60, unique=True)
    title = models.CharField(max_length=200)
    description = models.TextField(max_length=2000, blank=True)
    organisers = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="boards")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    rule = models.CharField(max_length=10, choices=Rule, default=Rule.ELO)
    k = models.FloatField("K", default=30, validators=WEIGHT_VALIDATORS)
    start_rating = models.FloatField("starting rating", default=1500, validators=RATING_VALIDATORS)
    skip_is_draw = models.BooleanField("a skip is a draw", default=True)

    arena = models.BooleanField(default=False, db_default=False)  # its items are models; this never changes
    sorting = models.BooleanField(default=False, db_default=False)  # its owner sorts their own pictures
    takes_votes = models.BooleanField(default=True)
    pairing = models.CharField(max_length=10, choices=Pairing, default=Pairing.RANDOM)
    top = models.PositiveIntegerField(default=10, validators=[MinValueValidator(1), MaxValueValidator(1000)])
    learn = models.BooleanField("learn from the pictures or texts", default=False, db_default=False)
    allow_repeats = models.BooleanField(default=False)
    quota = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(100_000)]
    )

    choices = models.CharField(max_length=10, choices=Choices, default=Choices.SKIP, db_default="skip")
    # The title is question 1. Answers are stored by number, so blank questions are not renumbered.
    question_2 = models.CharField(max_length=200, blank=True, default="", db_default="")
    question_3 = models.CharField(max_length=200, blank=True, default="", db_default="")
    question_4 = models.CharField(max_length=200, blank=True, default="", db_default="")
    question_5 = models.CharField(max_length=200, blank=True, default="", db_default="")
    takes_notes = models.BooleanField(default=False, db_default=False)
    min_view_seconds = models.PositiveIntegerField(
        default=0, db_default=0, validators=[MaxValueValidator(600)]
    )
    captions = models.BooleanField(default=True, db_default=True)
    walking = models.BooleanField(default=False, db_default=False)  # consecutive pairs share one item

    is_study = models.BooleanField(default=False, db_default=False)  # its Study and check pairs are in use

    access = models.CharField(max_length=10, choices=Access, default=Access.PUBLIC)
    secret = models.CharField(max_length=40, default=new_secret, editable=False)
    allow_embed = models.BooleanField(default=False)
    entries = models.CharField(max_length=10, choices=Entries, default=Entries.OFF)
    markdown = models.BooleanField("texts are Markdown", default=False, db_default=False)
    blind = models.BooleanField(default=False)
    # The names of item attributes, one on each line. Voters see no others.
    shown_attributes = models.TextField(blank=True, default="", db_default="", editable=False)
    # The attributes by which visitors may break the results down, one on each line, as in "voter.team".
    breakdowns = models.TextField(blank=True, default="", db_default="", editable=False)
    hide_standings = models.BooleanField("hide standings until the close", default=False)

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    opens_at = models.DateTimeField(null=True, blank=True, validators=[validate_moment])
    closes_at = models.DateTimeField(null=True, blank=True, validators=[validate_moment])
    closed_at = models.DateTimeField(null=True, blank=True, editable=False)  # when it was closed by hand
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validate_time_zone])

    # Cache versions. `items_version` changes when items change, and `revision` on every change except a vote.
    items_version = models.BigIntegerField(default=new_stamp, editable=False)
    revision = models.BigIntegerField(default=new_stamp, editable=False)
    # `replaying`: ratings are stale until a job replays the log. `edited_from`: the earliest `played_at`
    # among the edits that the job has not seen.
    replaying = models.BooleanField(default=False, db_default=False, editable=False)
    edited_from = models.DateTimeField(null=True, blank=True, editable=False)
    deleted = models.BooleanField(default=False, db_default=False, editable=False)  # a job purges its rows

    objects = BoardManager()
    all_objects = models.Manager()  # noqa: DJ012 - not a field

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="board_closes_after_opening",
                condition=Q(opens_at=None) | Q(closes_at=None) | Q(closes_at__gt=F("opens_at")),
                violation_error_message="The closing time must come after the opening time.",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/b/{self.slug}/"

    @property
    def type(self) -> BoardType:
        """The BoardType that implements the behaviour specific to this kind of board."""
        return get_board_type(self)

    @property
    def voting_url(self) -> str:
        """The voting page's URL, for links from other pages. In a study it restores the participant ID."""
        return self.get_absolute_url() + ("?resume=" if self.type.has_personal_voting_url else "")

    @property
    def share_path(self) -> str:
        """The URL path to share with voters. It includes the secret key if `access` is "link"."""
        return self.get_absolute_url() + (f"?key={self.secret}" if self.access == "link" else "")

    def get_state(self, now: datetime | None = None) -> str:
        """Return "draft", "open" or "closed": `status`, adjusted for `opens_at` and `closes_at`."""
        now = now or timezone.now()
        if self.status == "closed":
            return "closed"
        has_opened = now >= self.opens_at if self.opens_at else self.status == "open"
        if not has_opened:  # even past its closing time, as a closed board shows its items
            return "draft"
        return "closed" if self.is_overdue(now) else "open"

    def is_open_at(self, timestamp: datetime) -> bool:
        """Return whether voting was open at a recent `timestamp`, though it may have closed since."""
        if self.status == "closed":
            return self.closed_at is not None and timestamp < self.closed_at
        return self.get_state(timestamp) == "open"

    def is_overdue(self, now: datetime | None = None) -> bool:
        return self.closes_at is not None and (now or timezone.now()) >= self.closes_at

    @property
    def standings_hidden(self) -> bool:
        return self.hide_standings and self.get_state() != "closed"

    @property
    def questions(self) -> dict[int, str]:
        """The text of each question about a pair, by number."""
        texts = self.title, self.question_2, self.question_3, self.question_4, self.question_5
        return {number: text for number, text in enumerate(texts, start=1) if text}

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def get_day_start(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self.zone)


class Competition(models.Model):
    """A tournament or match category, which sets its matches' weight under the football and FIFA rules."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="competitions", db_index=False)
    name = models.CharField(max_length=200)
    weight = models.FloatField(validators=WEIGHT_VALIDATORS)
    edited = models.BooleanField(default=False)  # an organiser set the weight, so a change of rule leaves it
    imported = models.ForeignKey(
        Import, models.SET_NULL, null=True, blank=True, editable=False, related_name="competitions"
    )

    class Meta:
        ordering = ["-weight", "name"]
        constraints = [models.UniqueConstraint(name="competition_name", fields=["board", "name"])]

    def __str__(self) -> str:
        return self.name


class ShownBreakdown(models.Model):
    """A record that visitors have seen the results grouped by one voter attribute, for one question."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="shown_breakdowns", db_index=False)
    question = models.PositiveSmallIntegerField()
    key = models.TextField()  # as in `Board.breakdowns`
    digest = models.CharField(max_length=32)  # of the votes that counted then, and of who was in which group

    class Meta:
        constraints = [models.UniqueConstraint(name="shown_breakdown", fields=["board", "question", "key"])]

    def __str__(self) -> str:
        return self.key
