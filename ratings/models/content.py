"""The abstract model for judged content: a text, with an optional picture, sound, video or document."""

from typing import Any, ClassVar

from django.apps import apps
from django.db import models
from django.db.models import Q

PICTURE_SIZES = (240, 800, 1600, 2560)  # the longest edge, in pixels
# MIME types by file extension. An upload that awaits conversion has the extension UNCONVERTED.
MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "m4a": "audio/mp4",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "ogg": "audio/ogg",
    "mp4": "video/mp4",
    "webm": "video/webm",
    "pdf": "application/pdf",
}
UNCONVERTED = "upload"
_KINDS_BY_MIME_TYPE = {"audio": "audio", "video": "video", "application": "document"}


def get_media_kind(media: str) -> str:
    """Return `audio`, `video` or `document` for the file name `media`, or "" if absent or unconverted."""
    return _KINDS_BY_MIME_TYPE.get(MEDIA_TYPES.get(media.partition(".")[2], "").partition("/")[0], "")


def build_converted_sql(table: str) -> str:
    """Return a parameterless SQL condition that a row of `table` has no file awaiting conversion."""
    return f"substr({table}.media, length({table}.media) - {len(UNCONVERTED) - 1}) <> '{UNCONVERTED}'"


def get_page_count(media: str) -> int:
    """Return the page count encoded in a document's file name, STEM-PAGES.pdf, or 0 if it has none."""
    return int(media.partition(".")[0].partition("-")[2] or 0)


class Content(models.Model):
    """Abstract base of the models that hold a text and optional files: Item, Prompt and Output.

    `media.ingestion.ingest_file` supplies the field values. Every subclass's files are served and backed up.
    """

    BOARD_LOOKUP: ClassVar[str] = "board"  # the ORM lookup from a row to its board
    VISIBLE: ClassVar[Q] = Q()  # the rows whose files visitors may fetch, and not only organisers

    description = models.TextField(max_length=20_000, blank=True)
    markdown = models.BooleanField(default=False, db_default=False)
    # For a video this is one frame, and for a document the first page.
    picture = models.CharField(max_length=64, blank=True, editable=False)
    picture_width = models.PositiveIntegerField(default=0, editable=False)
    picture_height = models.PositiveIntegerField(default=0, editable=False)
    media = models.CharField(max_length=64, blank=True, default="", db_default="", editable=False)
    media_bytes = models.PositiveBigIntegerField(default=0, db_default=0, editable=False)
    digest = models.CharField(max_length=64, blank=True, editable=False)  # of the file as it was sent

    class Meta:
        abstract = True
        indexes = [
            models.Index(name="%(class)s_picture", fields=["picture"]),
            models.Index(name="%(class)s_media", fields=["media"]),
        ]

    @property
    def unconverted(self) -> bool:
        return self.media.endswith(UNCONVERTED)

    @property
    def files(self) -> list[str]:
        return [name for name in (self.picture, self.media) if name]


FILE_FIELDS = ("picture", "media")
NO_FILES: dict[str, Any] = {
    "picture": "",
    "picture_width": 0,
    "picture_height": 0,
    "media": "",
    "media_bytes": 0,
}


def get_content_models() -> list[Any]:
    """Return every concrete subclass of Content."""
    return [model for model in apps.get_app_config("ratings").get_models() if issubclass(model, Content)]
