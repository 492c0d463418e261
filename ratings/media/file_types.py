"""File type detection: suffixes select which files to import, and magic bytes select the decoder."""

from enum import Enum
from pathlib import PurePosixPath

from ratings.errors import ApplicationError


class FileType(Enum):
    TEXT = "text"
    PICTURE = "picture"
    RECORDING = "recording"  # sound or video
    DOCUMENT = "document"


MARKDOWN_SUFFIXES = {".md", ".markdown"}
LANGUAGE_BY_SUFFIX = {
    ".py": "python",
    ".js": "javascript",
    ".ts": "typescript",
    ".java": "java",
    ".c": "c",
    ".cpp": "cpp",
    ".cs": "csharp",
    ".go": "go",
    ".rs": "rust",
    ".rb": "ruby",
    ".php": "php",
    ".sh": "bash",
    ".sql": "sql",
    ".kt": "kotlin",
    ".swift": "swift",
    ".r": "r",
    ".jl": "julia",
    ".hs": "haskell",
}
TEXT_SUFFIXES = {".txt", *MARKDOWN_SUFFIXES, *LANGUAGE_BY_SUFFIX}
AUDIO_SUFFIXES = {".mp3", ".wav", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".3gp"}
DOCUMENT_SUFFIXES = {".pdf"}
NON_PICTURE_SUFFIXES = TEXT_SUFFIXES | AUDIO_SUFFIXES | VIDEO_SUFFIXES | DOCUMENT_SUFFIXES

# Common unsupported formats, with advice on converting them.
_MESSAGE_BY_SUFFIX_GROUP = {
    ".doc .docx": "This is a Word document. Save it as a PDF.",
    ".odt .rtf .pages .wps": "This is a word processor's document. Save it as a PDF.",
    ".ppt .pptx .odp .key": "This is a presentation. Save it as a PDF.",
    ".htm .html .epub": "This is a web page or an e-book. Print it to a PDF.",
    ".ipynb": "This is a notebook. Export it as Markdown or a PDF.",
    ".svg .ai .eps .psd .xcf": "This is a drawing program's file. Export it as a PNG.",
    ".avi .wmv .flv .mpg .mpeg .mts .m2ts .vob .ogv": "This is a video in an old format. Save it as an MP4.",
    ".wma .amr .ape .caf .au .mid .midi": "This is a sound in a rare format. Save it as an MP3, WAV or FLAC.",
    ".m3u .m3u8 .pls .mpd .cue .ffconcat": "This is a playlist. Give the sound or video files themselves.",
}
UNSUPPORTED_SUFFIX_MESSAGES = {
    suffix: message for suffixes, message in _MESSAGE_BY_SUFFIX_GROUP.items() for suffix in suffixes.split()
}
_IMAGE_BRANDS = (b"avif", b"avis", b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1", b"crx ")
_IMAGE_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*", b"BM")
HEADER_BYTES = 1024  # enough to detect a file's type


def get_suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def detect_file_type(name: str, header: bytes) -> FileType:
    """Return the type of the file `name` that starts with `header`.

    Except for text and unsupported suffixes, the content takes precedence over the suffix. An unrecognized
    file is treated as a picture.
    """
    suffix = get_suffix(name)
    if suffix in UNSUPPORTED_SUFFIX_MESSAGES:
        raise ApplicationError(UNSUPPORTED_SUFFIX_MESSAGES[suffix], code="unsupported")
    if suffix in TEXT_SUFFIXES:
        return FileType.TEXT
    if header.startswith(_IMAGE_SIGNATURES) or header[8:12] in (b"WEBP", *_IMAGE_BRANDS):
        return FileType.PICTURE
    if detect_demuxer(name, header):
        return FileType.RECORDING
    if b"%PDF-" in header:
        return FileType.DOCUMENT
    if suffix in NON_PICTURE_SUFFIXES:
        message = f"The file is named {suffix}, but holds something else or is damaged."
        raise ApplicationError(message if header else "The file is empty.", code="damaged")
    return FileType.PICTURE


def detect_demuxer(name: str, header: bytes) -> str:
    """Return the name of the FFmpeg demuxer for the file `name` that starts with the bytes `header`, or an
    empty string if the format is not recognized.

    FFmpeg's own format probing must not be used, because FFmpeg would open the files that a playlist
    references.
    """
    if header[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return "mov"
    if header[:4] in (b"RIFF", b"RF64") and header[8:12] == b"WAVE":
        return "wav"
    if header[:4] == b"FORM" and header[8:11] == b"AIF":
        return "aiff"
    if demuxer := {b"fLaC": "flac", b"OggS": "ogg", b"\x1aE\xdf\xa3": "matroska"}.get(header[:4]):
        return demuxer
    if header.startswith(b"ID3"):  # an ID3 tag precedes the magic bytes
        return {".flac": "flac", ".aac": "aac"}.get(get_suffix(name), "mp3")
    frame_bytes = header.lstrip(b"\0")
    if (
        get_suffix(name) in AUDIO_SUFFIXES
        and len(frame_bytes) > 1
        and frame_bytes[0] == 0xFF
        and frame_bytes[1] >= 0xE0
    ):
        return "mp3" if frame_bytes[1] & 0x06 else "aac"
    return ""
