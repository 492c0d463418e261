"""The file types and sizes that visitors may submit to a board, and the error messages for rejected files."""

from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.media import file_types, ingestion, store
from ratings.media.file_types import FileType
from ratings.media.limits import VISITOR_LIMITS
from ratings.media.picture_limits import MEGA
from ratings.media.sources import SourceFile
from ratings.models import Board

Entries = Board.Entries
_PICTURE_ACCEPT_ATTRIBUTE = "image/*,.heic,.heif"
_AUDIO_ACCEPT_ATTRIBUTE, _VIDEO_ACCEPT_ATTRIBUTE = (
    ",".join(["audio/*", *sorted(file_types.AUDIO_SUFFIXES)]),
    ",".join(["video/*", *sorted(file_types.VIDEO_SUFFIXES)]),
)


class FilePolicy(NamedTuple):
    kinds: tuple[FileType, ...]
    required: bool
    accept: str  # for the file input
    max_bytes: int
    video: bool | None = None  # True requires a video stream, False forbids one, None allows both


FILE_POLICIES: dict[str, FilePolicy] = {
    Entries.OFF: FilePolicy((), False, "", 0),
    Entries.IDEAS: FilePolicy((), False, "", 0),
    Entries.PICTURES: FilePolicy(
        (FileType.PICTURE,), True, _PICTURE_ACCEPT_ATTRIBUTE, VISITOR_LIMITS.pictures.max_bytes
    ),
    Entries.BOTH: FilePolicy(
        (FileType.PICTURE,), False, _PICTURE_ACCEPT_ATTRIBUTE, VISITOR_LIMITS.pictures.max_bytes
    ),
    Entries.SOUND: FilePolicy(
        (FileType.RECORDING,), True, _AUDIO_ACCEPT_ATTRIBUTE, VISITOR_LIMITS.max_recording_bytes, video=False
    ),
    Entries.VIDEO: FilePolicy(
        (FileType.RECORDING,), True, _VIDEO_ACCEPT_ATTRIBUTE, VISITOR_LIMITS.max_recording_bytes, video=True
    ),
    Entries.DOCUMENTS: FilePolicy(
        (FileType.DOCUMENT,), True, ".pdf,application/pdf", VISITOR_LIMITS.max_document_bytes
    ),
    Entries.ANY: FilePolicy(tuple(FileType), False, "", VISITOR_LIMITS.max_recording_bytes),
}


def is_picture_only(board: Board) -> bool:
    return set(FILE_POLICIES[board.entries].kinds) <= {FileType.PICTURE}


def ingest_entry_file(board: Board, source: SourceFile, saver: store.FileSaver) -> ingestion.ContentFields:
    policy = FILE_POLICIES[board.entries]
    max_bytes = policy.max_bytes
    try:
        file_type = ingestion.validate_file_type(source)
        if file_type not in policy.kinds:
            raise ApplicationError("The board takes no file of this kind.")
        max_bytes = VISITOR_LIMITS.get_max_bytes(file_type)
        return ingestion.ingest_file(
            source, saver, replace(VISITOR_LIMITS, requires_video=policy.video), defer=True
        )
    except ApplicationError as error:
        raise _to_visitor_error(board, source, error, max_bytes) from error


def format_size_error(max_bytes: int) -> str:
    return _("That file is too large. The limit is %(megabytes)s MB.") % {"megabytes": max_bytes // MEGA}


def _to_visitor_error(
    board: Board, source: SourceFile, error: ApplicationError, max_bytes: int
) -> ApplicationError:
    """Return an ApplicationError with a translated message for `error` that reveals no server details."""
    if isinstance(error, store.StorageError) or (error.code == "no_decoders" and not is_picture_only(board)):
        return store.StorageError(_("Files cannot be stored just now. Try again later."))
    is_picture = is_picture_only(board) or source.is_named_as_picture
    messages = {
        "too_many_bytes": format_size_error(max_bytes),
        "too_many_pixels": _("That picture is too large. The limit is %(megapixels)s megapixels.")
        % {"megapixels": VISITOR_LIMITS.pictures.max_pixels // MEGA},
        "too_many_frames": _("That animation is too long."),
        "too_sharp": _("That video is larger than 4K. Save it at 4K or less."),
        "too_long": _("That recording is too long. The limit is %(minutes)s minutes.")
        % {"minutes": VISITOR_LIMITS.max_minutes},
        "too_many_pages": _("That document is too long. The limit is %(pages)s pages.")
        % {"pages": VISITOR_LIMITS.max_pages},
        "locked": _("That PDF is locked with a password. Save it again without one."),
        "missing_font": _("That PDF uses a font that it does not contain. Save it with its fonts embedded."),
        "dynamic_form": _("That PDF is a dynamic form. Open it in Adobe Reader and print it to a new PDF."),
        "damaged": _("That picture is damaged or cut short.")
        if is_picture
        else _("That file is damaged or cut short."),
    }
    return ApplicationError(
        messages.get(error.code) or _format_file_type_error(board, source), code="picture"
    )


def _format_file_type_error(board: Board, source: SourceFile) -> str:
    if is_picture_only(board):
        return _("That file is not a picture that we can show. Try a JPEG, PNG or HEIC.")
    formats: dict[str, str] = {
        Entries.SOUND: "MP3, M4A, WAV, FLAC, Ogg",
        Entries.VIDEO: "MP4, MOV, WebM",
        Entries.DOCUMENTS: "PDF",
        Entries.ANY: "PDF, JPEG, PNG, MP3, MP4, TXT",
    }
    return _("This board cannot take “%(name)s”. Save it as one of these: %(formats)s.") % {
        "name": source.name[-60:],
        "formats": formats[board.entries],
    }
