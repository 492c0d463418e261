"""List the files in a directory or a zip, without system files, and derive item names from their paths."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote_to_bytes

from ratings.errors import ApplicationError
from ratings.media import file_types
from ratings.media import picture_limits as limits

PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif"),
    *(".avif", ".heic", ".heif", ".hif", ".tif", ".tiff", ".bmp"),
}
# Most of these are TIFFs inside, whose first page is a tiny preview.
RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
RAW_SUFFIXES |= {".3fr", ".crw", ".erf", ".iiq", ".mrw", ".rwl", ".sr2", ".srf"}

CHUNK_BYTES = 1 << 20

_SYSTEM_FILE_NAMES = {
    "__macosx",
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "icon\r",
    "@eadir",
    "$recycle.bin",
}
_SIDECAR_SUFFIXES = (".xmp", ".aae")
_MAX_CENTRAL_DIRECTORY_BYTES = limits.MAX_ZIP_ENTRIES * 400


@dataclass(frozen=True)
class SourceFile:
    """An input file that is read lazily. `name` is the file's path as shown to the user, with forward
    slashes.
    """

    name: str
    size: int
    iter_chunks: Callable[[int], Generator[bytes]]  # the argument is the maximum chunk size in bytes
    location: str = ""  # a file: URL, if the file is on the local disk
    is_archive_member: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def is_named_as_picture(self) -> bool:
        return self.suffix in PICTURE_SUFFIXES or self.suffix in RAW_SUFFIXES

    def read(self) -> bytes:
        return b"".join(self.iter_chunks(max(self.size, CHUNK_BYTES)))

    def read_header(self) -> bytes:
        with closing(self.iter_chunks(file_types.HEADER_BYTES)) as chunks:
            return next(chunks, b"")

    def read_picture(self, size_limits: limits.PictureLimits = limits.ORGANISER_PICTURE_LIMITS) -> bytes:
        """Return the file's bytes. Raise ApplicationError if the file exceeds `size_limits`, or is a camera
        raw file and `size_limits` are not the organiser's limits.
        """
        if self.suffix in RAW_SUFFIXES and size_limits != limits.ORGANISER_PICTURE_LIMITS:
            raise ApplicationError(
                "A camera's raw file cannot be shown. Export it as a JPEG.", code="not_a_picture"
            )
        size_limits.check_bytes(self.size)
        return self.read()


def from_stream(name: str, file: IO[bytes], location: str = "") -> SourceFile:
    def iter_chunks(size: int) -> Generator[bytes]:
        file.seek(0)
        yield from iter(partial(file.read, size), b"")

    return SourceFile(normalize_path(name), file.seek(0, os.SEEK_END), iter_chunks, location)


def from_path(path: Path, name: str) -> SourceFile:
    def iter_chunks(size: int) -> Generator[bytes]:
        try:
            if path.exists() and not path.is_file():
                raise ApplicationError("This is not an ordinary file.")
            with path.open("rb") as file:
                yield from iter(partial(file.read, size), b"")
        except OSError as error:
            raise ApplicationError(f"The file cannot be read: {error.strerror}.") from error

    size = path.stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113
    return SourceFile(normalize_path(name), size, iter_chunks, path.absolute().as_uri())


def parse_file_url(location: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(location.removeprefix("file://"))))


def get_import_root(location: str, name: str) -> Path:
    """Return the directory that was imported, given a file's URL `location` and its relative path `name`."""
    parents = parse_file_url(location).parents
    return parents[min(name.count("/"), len(parents) - 1)]


def list_directory_files(directory: Path) -> list[SourceFile]:
    """Return every file below `directory`. Symlinks to directories are not followed, which avoids loops."""
    paths: list[Path] = []

    def raise_unreadable(error: OSError) -> None:
        raise ApplicationError(
            f"The folder {normalize_path(error.filename)} cannot be read: {error.strerror}."
        )

    for parent, subdirectories, files in os.walk(directory, onerror=raise_unreadable):
        subdirectories[:] = [name for name in subdirectories if not is_system_file(name)]
        paths += [Path(parent, name) for name in files if not is_system_file(name)]
    return _sort_naturally([from_path(path, path.relative_to(directory).as_posix()) for path in paths])


def list_zip_files(file: IO[bytes], decode: Callable[[bytes], str]) -> list[SourceFile]:
    """Return every file in a zip, readable while `file` is open. Nothing is extracted to disk.

    `decode` is called once, with the newline-joined names of the entries that lack the UTF-8 flag.
    """
    compressed_size = file.seek(0, os.SEEK_END)
    if compressed_size > limits.MAX_ZIP_BYTES:
        raise ApplicationError(f"The zip is larger than {limits.MAX_ZIP_BYTES // limits.MEGA:,} MB.")
    reader = _BoundedZipReader(file)
    try:
        archive = zipfile.ZipFile(reader)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise ApplicationError("The zip is damaged or cut short.") from error
    reader.is_reading_directory = False
    entries = archive.infolist()
    if len(entries) > limits.MAX_ZIP_ENTRIES:
        raise _build_entry_limit_error()
    uncompressed_size = sum(entry.file_size for entry in entries)
    if uncompressed_size > limits.MAX_ZIP_UNPACKED_BYTES:
        raise ApplicationError(
            f"The zip unpacks to more than {limits.MAX_ZIP_UNPACKED_BYTES // limits.MEGA:,} MB."
        )
    if uncompressed_size > max(
        limits.ORGANISER_PICTURE_LIMITS.max_bytes, compressed_size * limits.MAX_ZIP_COMPRESSION_RATIO
    ):
        raise ApplicationError(
            f"The zip unpacks to more than {limits.MAX_ZIP_COMPRESSION_RATIO} times its own size."
        )
    non_utf8_entries = [entry for entry in entries if not entry.flag_bits & 0x800]
    raw_names = b"\n".join(entry.filename.replace("\n", " ").encode("cp437") for entry in non_utf8_entries)
    names = dict(zip(non_utf8_entries, decode(raw_names).split("\n"), strict=False))
    sources = [
        SourceFile(
            normalize_path(names.get(entry, entry.filename)),
            entry.file_size,
            partial(_iter_entry_chunks, archive, entry),
            is_archive_member=True,
        )
        for entry in entries
    ]
    return _sort_naturally(
        [source for source in sources if not source.name.endswith("/") and not is_system_file(source.name)]
    )


class _BoundedZipReader(io.RawIOBase):
    """A file wrapper that rejects an oversized zip central directory before ZipFile loads it into memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.is_reading_directory = True

    def read(self, size: int = -1, /) -> bytes:
        if self.is_reading_directory and size > _MAX_CENTRAL_DIRECTORY_BYTES:
            raise _build_entry_limit_error()
        return self._file.read(size)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True


def _build_entry_limit_error() -> ApplicationError:
    return ApplicationError(f"The zip holds more than {limits.MAX_ZIP_ENTRIES:,} files.")


def _iter_entry_chunks(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int) -> Generator[bytes]:
    if entry.flag_bits & 1:
        raise ApplicationError("The file is locked with a password. Zip it again without one.")
    # Python cannot bound the output of other methods, so a false declared size would bypass the limits.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ApplicationError(
            "The file is packed by an unusual method. Zip it again with Deflate, the usual one."
        )
    try:
        with archive.open(entry) as member:
            yield from iter(partial(member.read, size), b"")
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError) as error:
        raise ApplicationError("The file is damaged inside the zip.") from error


def is_system_file(path: str) -> bool:
    """Return whether `path` is hidden, or is metadata of an operating system or a photo editor."""
    parts = [part for part in path.lower().split("/") if part not in (".", "..")]
    return any(
        part.startswith(".") or part in _SYSTEM_FILE_NAMES or part.endswith(_SIDECAR_SUFFIXES)
        for part in parts
    )


def normalize_path(name: str) -> str:
    """Return `name` as valid NFC Unicode with forward slashes."""
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def get_display_name(path: str) -> str:
    """Return the printable base name of `path`, for the audit log."""
    return "".join(char if char.isprintable() else "?" for char in PurePosixPath(normalize_path(path)).name)[
        :255
    ]


def _sort_naturally(sources: list[SourceFile]) -> list[SourceFile]:
    """Return `sources` sorted by name in natural order: photo2 before photo10."""

    def get_sort_key(source: SourceFile) -> tuple[str, str]:
        return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), source.name.casefold()), source.name

    return sorted(sources, key=get_sort_key)


def derive_item_name(path: str) -> str:
    """Return an item name for `path`: `blue-periwinkle.jpg` gives "Blue periwinkle".

    A name with capitals or spaces, such as `Jean-Luc`, keeps its case and hyphens.
    """
    name = PurePosixPath(path)
    if name.suffix.lower() in file_types.NON_PICTURE_SUFFIXES | RAW_SUFFIXES:
        name = PurePosixPath(name.stem)
    while name.suffix.lower() in PICTURE_SUFFIXES:
        name = PurePosixPath(name.stem)
    text = name.name
    if text.islower() and " " not in text:
        text = re.sub(r"(?<!\d)-|-(?!\d)", " ", text)
        text = text[0].title() + text[1:]
    text = "".join(" " if char == "_" or unicodedata.category(char) == "Cc" else char for char in text)
    return " ".join(text.split()) or "Untitled"
