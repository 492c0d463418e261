import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import ratings.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Board",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=60, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True, max_length=2000)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "rule",
                    models.CharField(
                        choices=[
                            ("elo", "Elo"),
                            ("football", "World Football Elo"),
                            ("fifa", "FIFA ranking"),
                        ],
                        default="elo",
                        max_length=10,
                    ),
                ),
                (
                    "k",
                    models.FloatField(
                        default=30,
                        validators=[
                            ratings.models.fields.validate_finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="K",
                    ),
                ),
                (
                    "start_rating",
                    models.FloatField(
                        default=1500,
                        validators=[
                            ratings.models.fields.validate_finite,
                            django.core.validators.MinValueValidator(-1000000),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="starting rating",
                    ),
                ),
                ("skip_is_draw", models.BooleanField(default=True, verbose_name="a skip is a draw")),
                ("takes_votes", models.BooleanField(default=True)),
                (
                    "pairing",
                    models.CharField(
                        choices=[
                            ("random", "Give every pair the same chance"),
                            ("adaptive", "Rank everything, in fewer votes"),
                            ("top", "Find the best few, in the fewest votes"),
                        ],
                        default="random",
                        max_length=10,
                    ),
                ),
                (
                    "top",
                    models.PositiveIntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                ("allow_repeats", models.BooleanField(default=False)),
                (
                    "quota",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("public", "Anyone"),
                            ("link", "Anyone with the secret link"),
                            ("invite", "Invited people, each with a link of their own"),
                            ("login", "People with an account on this site"),
                        ],
                        default="public",
                        max_length=10,
                    ),
                ),
                (
                    "secret",
                    models.CharField(default=ratings.models.fields.new_secret, editable=False, max_length=40),
                ),
                ("allow_embed", models.BooleanField(default=False)),
                (
                    "entries",
                    models.CharField(
                        choices=[
                            ("off", "No entries"),
                            ("pictures", "Pictures"),
                            ("ideas", "Ideas or texts"),
                            ("both", "Pictures and ideas"),
                        ],
                        default="off",
                        max_length=10,
                    ),
                ),
                ("blind", models.BooleanField(default=False)),
                (
                    "hide_standings",
                    models.BooleanField(default=False, verbose_name="hide standings until the close"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("draft", "Draft"), ("open", "Open"), ("closed", "Closed")],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "opens_at",
                    models.DateTimeField(
                        blank=True, null=True, validators=[ratings.models.fields.validate_moment]
                    ),
                ),
                (
                    "closes_at",
                    models.DateTimeField(
                        blank=True, null=True, validators=[ratings.models.fields.validate_moment]
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC", max_length=64, validators=[ratings.models.fields.validate_time_zone]
                    ),
                ),
                ("roster", models.BigIntegerField(default=ratings.models.fields.new_stamp, editable=False)),
                ("revision", models.BigIntegerField(default=ratings.models.fields.new_stamp, editable=False)),
                (
                    "organisers",
                    models.ManyToManyField(blank=True, related_name="boards", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Competition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "weight",
                    models.FloatField(
                        validators=[
                            ratings.models.fields.validate_finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ]
                    ),
                ),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="competitions",
                        to="ratings.board",
                    ),
                ),
            ],
            options={
                "ordering": ["-weight", "name"],
            },
        ),
        migrations.CreateModel(
            name="ImportedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("series", models.BigIntegerField()),
                ("rows", models.BinaryField()),
                (
                    "board",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported_files",
                        to="ratings.board",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("name_key", models.TextField(editable=False)),
                ("description", models.TextField(blank=True, max_length=20000)),
                (
                    "link",
                    models.CharField(
                        blank=True,
                        max_length=1000,
                        validators=[django.core.validators.URLValidator(["http", "https"])],
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("retired", "Retired"),
                            ("pending", "Waiting for approval"),
                            ("removed", "Taken down"),
                            ("merged", "Merged into another"),
                        ],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "start_rating",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            ratings.models.fields.validate_finite,
                            django.core.validators.MinValueValidator(-1000000),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="starting rating",
                    ),
                ),
                ("picture", models.CharField(blank=True, editable=False, max_length=64)),
                ("picture_width", models.PositiveIntegerField(default=0, editable=False)),
                ("picture_height", models.PositiveIntegerField(default=0, editable=False)),
                ("digest", models.CharField(blank=True, editable=False, max_length=64)),
                ("source_id", models.CharField(blank=True, editable=False, max_length=200)),
                ("entrant", models.CharField(blank=True, max_length=200)),
                ("rating", models.FloatField(editable=False)),
                ("wins", models.PositiveIntegerField(default=0, editable=False)),
                ("draws", models.PositiveIntegerField(default=0, editable=False)),
                ("losses", models.PositiveIntegerField(default=0, editable=False)),
                ("mean", models.FloatField(editable=False, null=True)),
                ("variance", models.FloatField(editable=False, null=True)),
                ("last_played_at", models.DateTimeField(editable=False, null=True)),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="ratings.board",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="duplicates",
                        to="ratings.item",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(blank=True, max_length=1000)),
                ("reporter", models.CharField(blank=True, editable=False, max_length=220)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("resolved", models.BooleanField(default=False)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="ratings.item"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Voter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(editable=False, max_length=220)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("invitation", models.CharField(editable=False, max_length=40, null=True)),
                ("revoked", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="voters",
                        to="ratings.board",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("played_at", models.DateTimeField(validators=[ratings.models.fields.validate_moment])),
                (
                    "outcome",
                    models.CharField(
                        choices=[("left", "Left won"), ("right", "Right won"), ("tie", "Draw")], max_length=5
                    ),
                ),
                ("skipped", models.BooleanField(db_default=False, default=False)),
                (
                    "void",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Counts"),
                            (1, "Undone by the voter"),
                            (2, "Voided"),
                            (3, "Voided with its voter"),
                            (4, "Between two items that were merged"),
                        ],
                        db_default=0,
                        default=0,
                        editable=False,
                    ),
                ),
                ("sequence", models.PositiveIntegerField(editable=False, null=True)),
                ("response_ms", models.PositiveIntegerField(editable=False, null=True)),
                ("import_key", models.BigIntegerField(editable=False, null=True)),
                (
                    "left_score",
                    models.PositiveIntegerField(
                        blank=True, null=True, validators=[django.core.validators.MaxValueValidator(1000000)]
                    ),
                ),
                (
                    "right_score",
                    models.PositiveIntegerField(
                        blank=True, null=True, validators=[django.core.validators.MaxValueValidator(1000000)]
                    ),
                ),
                (
                    "weight",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            ratings.models.fields.validate_finite,
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "neutral",
                    models.BooleanField(db_default=True, default=True, verbose_name="neutral ground"),
                ),
                ("knockout", models.BooleanField(db_default=False, default=False)),
                (
                    "shootout",
                    models.CharField(
                        blank=True,
                        choices=[("left", "Left"), ("right", "Right")],
                        db_default="",
                        max_length=5,
                        verbose_name="shoot-out winner",
                    ),
                ),
                ("left_before", models.FloatField(editable=False)),
                ("right_before", models.FloatField(editable=False)),
                ("left_after", models.FloatField(editable=False)),
                ("right_after", models.FloatField(editable=False)),
                ("left_mean", models.FloatField(editable=False, null=True)),
                ("left_variance", models.FloatField(editable=False, null=True)),
                ("right_mean", models.FloatField(editable=False, null=True)),
                ("right_variance", models.FloatField(editable=False, null=True)),
                (
                    "board",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="matches",
                        to="ratings.board",
                    ),
                ),
                (
                    "competition",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="matches",
                        to="ratings.competition",
                    ),
                ),
                (
                    "left",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ratings.item",
                    ),
                ),
                (
                    "right",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ratings.item",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="matches",
                        to="ratings.voter",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "matches",
            },
        ),
        migrations.AddField(
            model_name="item",
            name="entered_by",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="entries",
                to="ratings.voter",
            ),
        ),
        migrations.AddConstraint(
            model_name="board",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("opens_at", None),
                    ("closes_at", None),
                    ("closes_at__gt", models.F("opens_at")),
                    _connector="OR",
                ),
                name="board_closes_after_opening",
                violation_error_message="The closing time must come after the opening time.",
            ),
        ),
        migrations.AddConstraint(
            model_name="competition",
            constraint=models.UniqueConstraint(fields=("board", "name"), name="competition_name"),
        ),
        migrations.AddIndex(
            model_name="voter",
            index=models.Index(
                condition=models.Q(("invitation__isnull", False)),
                fields=["board", "id", "revoked", "name"],
                name="voter_invited",
            ),
        ),
        migrations.AddConstraint(
            model_name="voter",
            constraint=models.UniqueConstraint(fields=("board", "key"), name="voter_key"),
        ),
        migrations.AddConstraint(
            model_name="voter",
            constraint=models.UniqueConstraint(
                condition=models.Q(("invitation__isnull", False)),
                fields=("invitation",),
                name="voter_invitation",
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["board", "played_at", "id"], name="match_log"),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["left", "played_at"], name="match_left"),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["right", "played_at"], name="match_right"),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["voter", "left", "right"], name="match_seen"),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(
                condition=models.Q(("competition__isnull", False)),
                fields=["competition"],
                name="match_competition",
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(
                condition=models.Q(("void__gt", 0)), fields=["board", "played_at"], name="match_voided"
            ),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.UniqueConstraint(
                condition=models.Q(("sequence__isnull", False)),
                fields=("voter", "sequence"),
                name="match_ballot",
            ),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.UniqueConstraint(
                condition=models.Q(("import_key__isnull", False)),
                fields=("board", "import_key"),
                name="match_import",
            ),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.CheckConstraint(
                condition=models.Q(("left", models.F("right")), _negated=True),
                name="match_two_items",
                violation_error_message="An item cannot play itself.",
            ),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("outcome", "tie"),
                    models.Q(
                        ("skipped", False),
                        models.Q(("outcome", "left"), ("outcome", "right"), _connector="OR"),
                    ),
                    _connector="OR",
                ),
                name="match_outcome",
                violation_error_message="The outcome is left, right or tie, and only a tie can be a skip.",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["board", "status", "-rating", "id"], name="item_table"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["board", "name_key"], name="item_name_key"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["board", "source_id"], name="item_source"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["board", "digest"], name="item_digest"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["picture"], name="item_picture"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("mean__isnull", False)), fields=["board", "-mean"], name="item_mean"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("variance__isnull", False)),
                fields=["board", "-variance"],
                name="item_variance",
            ),
        ),
    ]
