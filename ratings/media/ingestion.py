"""Validate, convert and store an uploaded or imported file of any type, through `ingest_file`."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ratings import extras
from ratings.errors import ApplicationError
from ratings.infra.storage import get_media_path, get_page_path
from ratings.media import documents, file_types, sources, store, temp_directories, texts
from ratings.media.decoder_errors import wrap_decoder_errors
from ratings.media.file_types import FileType
from ratings.media.limits import MAX_INLINE_BYTES, ORGANISER_LIMITS, MediaLimits, check_bytes
from ratings.media.sources import SourceFile
from ratings.models.content import NO_FILES, UNCONVERTED
lazy from ratings.media import camera_raw, recordings

ContentFields = dict[str, Any]
ProgressCallback = Callable[[float, float], None]
PDF_FORMAT = "pdf"  # the `source_format` of a document; that of a recording is its demuxer
MISSING_EXTRA_MESSAGE = (
    f"Sound, video and PDFs need the media extra. Run: {extras.build_install_command('media')}"
)


def has_decoders() -> bool:
    return all(map(find_spec, ("av", "pypdfium2")))


def validate_file_type(source: SourceFile, limits: MediaLimits = ORGANISER_LIMITS) -> FileType:
    """Return the FileType of `source`. Raise ApplicationError if the file's suffix or magic bytes are
    unsupported, or its size exceeds `limits`.
    """
    if source.is_named_as_picture:
        return FileType.PICTURE
    file_type = file_types.detect_file_type(source.name, source.read_header())
    check_bytes(source.size, limits.get_max_bytes(file_type))
    if file_type in (FileType.RECORDING, FileType.DOCUMENT) and not has_decoders():
        raise ApplicationError(MISSING_EXTRA_MESSAGE, code="no_decoders")
    return file_type


def compute_source_digest(source: SourceFile) -> str:
    """Return the SHA-256 hex digest that `ingest_file` would store for `source`, without decoding it."""
    if validate_file_type(source) is FileType.PICTURE:
        return store.compute_digest(source.read_picture())
    digest = hashlib.sha256()
    for chunk in source.iter_chunks(sources.CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest()


def ingest_file(
    source: SourceFile, saver: store.FileSaver, limits: MediaLimits = ORGANISER_LIMITS, *, defer: bool = False
) -> ContentFields:
    """Store `source` and return the content field values for its item, prompt or output row.

    Only a text file sets `description`. With `defer`, a file that is slow to convert is stored unconverted,
    for the background job in `conversions`.
    """
    file_type = validate_file_type(source, limits)
    if file_type is FileType.PICTURE:
        data = source.read_picture(limits.pictures)
        picture = _to_displayable_picture(source, data)
        fields = NO_FILES | saver.save(picture, limits.pictures)._asdict()
        return fields if picture is data else fields | {"digest": store.compute_digest(data)}
    if file_type is FileType.TEXT:
        data = source.read()
        with wrap_decoder_errors():
            text, is_markdown = texts.parse_text_file(source.name, data)
        return NO_FILES | {"description": text, "markdown": is_markdown, "digest": store.compute_digest(data)}
    source_format = (
        PDF_FORMAT
        if file_type is FileType.DOCUMENT
        else file_types.detect_demuxer(source.name, source.read_header())
    )
    with copy_to_temp_file(source) as (path, digest):
        if (defer or saver.dry_run) and (
            not _can_convert_inline(source, path, source_format, limits) or saver.dry_run
        ):
            name = store.generate_name(f".{source_format}_{UNCONVERTED}")
            saver.store_files(name, {get_media_path(name): path})
            return NO_FILES | {"media": name, "media_bytes": source.size, "digest": digest}
        return convert_file(path, source_format, saver, limits) | {"digest": digest}


def read_displayable_picture(source: SourceFile) -> bytes:
    """Return the image bytes of `source`, or a JPEG preview if `source` is a camera raw file."""
    return _to_displayable_picture(source, source.read_picture())


def _to_displayable_picture(source: SourceFile, data: bytes) -> bytes:
    if source.suffix not in sources.RAW_SUFFIXES:
        return data
    with wrap_decoder_errors():
        return camera_raw.get_preview(data)


@contextmanager
def copy_to_temp_file(source: SourceFile) -> Iterator[tuple[Path, str]]:
    """Copy `source` to a temporary directory, and yield the copy's path and SHA-256 hex digest.

    Decoders are given this copy, never the original's path.
    """
    with store.wrap_storage_errors(), temp_directories.create_directory() as directory:
        path, digest = directory / "source", hashlib.sha256()
        with path.open("wb") as file:
            for chunk in source.iter_chunks(sources.CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
        yield path, digest.hexdigest()


@wrap_decoder_errors()
def _can_convert_inline(source: SourceFile, path: Path, source_format: str, limits: MediaLimits) -> bool:
    """Return whether `source` can be converted quickly enough to do so within an HTTP request. Raise
    ApplicationError if probing shows that the file is invalid or exceeds `limits`.
    """
    is_small = source.size <= MAX_INLINE_BYTES and not source.is_archive_member  # a zip can hold thousands
    if source_format == PDF_FORMAT:
        return documents.count_pages(path, limits) <= limits.max_inline_pages and is_small
    if is_small:
        return recordings.needs_only_copying(path, source_format, limits)
    recordings.probe_recording(path, source_format, limits)
    return False


def convert_file(
    path: Path,
    source_format: str,
    saver: store.FileSaver,
    limits: MediaLimits,
    report_progress: ProgressCallback = lambda done, total: None,
) -> ContentFields:
    """Convert and store the file at `path`, and return its `Content` field values.

    `source_format` is `PDF_FORMAT` or the name of an FFmpeg demuxer.
    """
    target = path.with_name("converted")
    poster: bytes | None
    if source_format == PDF_FORMAT:
        with wrap_decoder_errors():
            page_paths = documents.render_pages(path, target, limits)
        name, poster = store.generate_name(f"-{len(page_paths)}.pdf"), page_paths[0].read_bytes()
    else:
        with wrap_decoder_errors():
            extension, poster = recordings.convert_recording(
                path, source_format, target, limits, report_progress
            )
        name, page_paths = store.generate_name(f".{extension}"), []
    fields = NO_FILES | {"media": name, "media_bytes": target.stat().st_size}
    saver.store_files(
        name,
        {get_media_path(name): target}
        | {get_page_path(name, page_number): page for page_number, page in enumerate(page_paths, 1)},
    )
    if poster:
        fields |= saver.save(poster)._asdict()
        del fields["digest"]
    return fields
