"""Parse the block structure of GIF and PNG files without decoding pixels."""

import io
import struct

from PIL import PngImagePlugin

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# Keywords of the text chunks in which Pillow looks for an orientation.
_ORIENTATION_KEYWORDS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")

PngImagePlugin.MAX_TEXT_CHUNK = 8_000_000  # also limits ICC profiles, which can exceed 1 MB


def count_gif_frames(data: bytes, max_count: int) -> int:
    """Return the number of frames in the GIF `data`, counting at most `max_count`.

    A GIF declares no frame count, and Pillow would scan the whole file.
    """

    def get_palette_size(flags: int) -> int:
        return 6 << (flags & 7) if flags & 128 else 0

    count, offset = 0, 13 + get_palette_size(data[10])
    while count < max_count and offset + 10 < len(data) and (block := data[offset : offset + 1]) != b";":
        if block == b",":
            count, offset = count + 1, offset + 11 + get_palette_size(data[offset + 9])
        elif block == b"!":
            offset += 2
        while block in b",!" and offset < len(data) and data[offset]:
            offset += data[offset] + 1
        offset += 1
    return count


def strip_png_text(data: bytes) -> bytes:
    """Return the PNG `data` without the text chunks that do not affect rendering. Data in any other format is
    returned unchanged.

    Image editors can store megabytes of edit history in text chunks, which makes Pillow reject the file. The
    first orientation chunk of each type and the first colour profile are kept if Pillow can read them.
    """
    if not data.startswith(_PNG_SIGNATURE):
        return data
    view, unseen_keywords = memoryview(data), [*_ORIENTATION_KEYWORDS]
    kept_ranges, start, offset, has_profile = [], 0, len(_PNG_SIGNATURE), False
    while offset + 12 <= len(data):
        length, chunk_type = struct.unpack_from(">I4s", data, offset)
        body, end = view[offset + 8 : offset + 8 + length], offset + 12 + length
        should_keep = True
        if chunk_type in _PNG_TEXT_CHUNKS:
            keyword = next(
                (candidate for candidate in unseen_keywords if body[: len(candidate)] == candidate), None
            )
            should_keep = keyword is not None and _is_chunk_readable(chunk_type, body)
            unseen_keywords = [candidate for candidate in unseen_keywords if candidate != keyword]
        elif chunk_type == b"iCCP":
            should_keep, has_profile = not has_profile and _is_chunk_readable(chunk_type, body), True
        if not should_keep:
            kept_ranges += [view[start:offset]] if start < offset else []
            start = end
        offset = end if chunk_type != b"IEND" else len(data)
    return b"".join([*kept_ranges, view[start:]]) if kept_ranges else data


def _is_chunk_readable(chunk_type: bytes, body: memoryview) -> bool:
    if len(body) > PngImagePlugin.MAX_TEXT_CHUNK:
        return False
    try:
        PngImagePlugin.PngStream(io.BytesIO(body)).call(chunk_type, 0, len(body))
    except SyntaxError, ValueError, IndexError:
        return False
    return True
