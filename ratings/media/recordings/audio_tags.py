"""Removal of metadata tags (ID3, APE, Lyrics3) appended to an audio file, before FFmpeg reads the file.

FFmpeg's parsers treat an appended tag as part of the adjacent audio frame, so copying packets would also copy
the tag.
"""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from ratings.media.limits import MediaLimits
from ratings.media.recordings.reading import build_corrupt_recording_error

_ID3V1_BYTES, _ID3V1_EXTENSION_BYTES, _APE_BLOCK_BYTES = 128, 227, 32
_MAX_LYRICS3_V1_BYTES, _MAX_TRAILING_ID3V2_BYTES = 5120, 16_000_000
_MAX_TRAILING_TAGS = 16
_ID3V2_HEADER = re.compile(rb"ID3[\x02-\x04]\0(.)([\0-\x7f]{4})", re.DOTALL)
_TAG_SIGNATURE = re.compile(rb"ID3[\x02-\x04]\0.[\0-\x07][\0-\x7f]{3}|APETAGEX|LYRICSBEGIN", re.DOTALL)
_FRAME_OR_ID3V2 = re.compile(rb"\xff(?=[\xe0-\xff][\0-\xef])|" + _ID3V2_HEADER.pattern, re.DOTALL)
_SYNC_FRAME_COUNT = 3  # consecutive frames that distinguish audio from a false sync word
_HEADER_BYTES = 6
_MAX_SYNC_ATTEMPTS, _MAX_FRAMES_PER_SECOND = 100_000, 130  # these bound the work on a malformed file
# In kbit/s for bitrate_index 1 to 14, by (is MPEG-1, layer).
_BIT_RATES = {
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}

FrameSizeParser = Callable[[bytes], int]  # returns 0 for an invalid header


def strip_tags(path: Path, demuxer: str, limits: MediaLimits) -> None:
    """Remove ID3, APE and Lyrics3 tags appended to the audio file at `path`, in place.

    An MP3 or ADTS stream keeps only its complete frames.
    """
    if demuxer not in ("mp3", "aac", "flac", "wav", "aiff") or not path.stat().st_size:
        return
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            size = _find_audio_end(data)
            if parser := {"mp3": _parse_mpeg_frame_size, "aac": _parse_adts_frame_size}.get(demuxer):
                max_frame_count = (
                    limits.max_minutes * 60 * _MAX_FRAMES_PER_SECOND
                )  # more than `limits` accepts
                frames, size = islice(_find_frames(data, size, parser), max_frame_count), 0
                for frame in frames:  # `size` never passes the read offset
                    size += file.write(frame)
        file.flush()
        os.ftruncate(file.fileno(), size)


def _find_audio_end(data: mmap.mmap) -> int:
    """Return the offset in `data` at which the audio ends and the trailing metadata tags begin."""
    end = len(data)
    for _ in range(_MAX_TRAILING_TAGS):
        tag_size = _measure_trailing_tag(data, end)
        if not 0 < tag_size <= end:
            break
        end -= tag_size
    return end


def _measure_trailing_tag(data: mmap.mmap, end: int) -> int:
    """Return the size of the ID3, APE or Lyrics3 tag that ends at `end`, or 0."""
    trailing_bytes = data[max(0, end - _MAX_LYRICS3_V1_BYTES) : end]
    if (footer := trailing_bytes[-_APE_BLOCK_BYTES:]).startswith(b"APETAGEX"):
        has_header = int.from_bytes(footer[20:24], "little") >> 31
        return int.from_bytes(footer[12:16], "little") + _APE_BLOCK_BYTES * has_header
    if trailing_bytes.endswith(b"LYRICS200") and trailing_bytes[-15:-9].isdigit():
        return int(trailing_bytes[-15:-9]) + 15
    if trailing_bytes.endswith(b"LYRICSEND") and b"LYRICSBEGIN" in trailing_bytes:
        return len(trailing_bytes) - trailing_bytes.rindex(b"LYRICSBEGIN")
    for size, signature in (_ID3V1_BYTES, b"TAG"), (_ID3V1_EXTENSION_BYTES, b"TAG+"):
        if trailing_bytes[-size:].startswith(signature):
            return size
    for header in _ID3V2_HEADER.finditer(data, max(0, end - _MAX_TRAILING_ID3V2_BYTES), end):
        if _compute_id3v2_end(header) == end:
            return end - header.start()
    return 0


def _compute_id3v2_end(header: re.Match[bytes]) -> int:
    body_size = sum(byte << 7 * index for index, byte in enumerate(reversed(header[2])))
    return header.end() + body_size + (10 if header[1][0] & 0x10 else 0)  # flag 0x10: it has a footer


def _find_frames(data: mmap.mmap, end: int, parse_frame_size: FrameSizeParser) -> Iterator[bytes]:
    """Yield each audio frame in `data` that contains no metadata tag and is followed by another frame or by
    the offset `end`.

    Other frames are skipped, because they may be truncated and have tag data in place of the missing bytes.
    """

    def find_frame_end(start: int, frame_count: int = 1) -> int:
        """Return the offset after `frame_count` consecutive frames, at most `end`; 0 if one is invalid."""
        for _ in range(frame_count):
            if start == end:
                break
            header = data[start : min(start + _HEADER_BYTES, end)]
            if len(header) < _HEADER_BYTES or not (size := parse_frame_size(header)):
                return 0
            start = min(start + size, end + 1)
        return start

    offset = 0
    for _ in range(_MAX_SYNC_ATTEMPTS):
        if not (candidate := _FRAME_OR_ID3V2.search(data, offset, end)):
            return
        if candidate[2]:
            offset = min(_compute_id3v2_end(candidate), end)
            continue
        offset = candidate.start()
        if find_frame_end(offset, _SYNC_FRAME_COUNT):
            frame_end = find_frame_end(offset)
            while frame_end <= end and offset < end and (next_end := find_frame_end(frame_end)):
                frame = data[offset:frame_end]
                if not (frame[-_ID3V1_BYTES:].startswith(b"TAG") or _TAG_SIGNATURE.search(frame)):
                    yield frame
                offset, frame_end = frame_end, next_end
        offset += 1
    raise build_corrupt_recording_error()


def _parse_mpeg_frame_size(header: bytes) -> int:
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    bit_rate_index, sample_rate_index, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if header[0] != 0xFF or header[1] < 0xE0 or version == 1 or layer == 4:
        return 0
    if bit_rate_index in (0, 15) or sample_rate_index == 3:
        return 0
    is_mpeg1 = version == 3
    bit_rate = 1000 * _BIT_RATES[is_mpeg1, layer][bit_rate_index - 1]
    sample_rate = (44_100, 48_000, 32_000)[sample_rate_index] // {3: 1, 2: 2, 0: 4}[version]
    if layer == 1:
        return (12 * bit_rate // sample_rate + padding) * 4
    return (144 if is_mpeg1 or layer == 2 else 72) * bit_rate // sample_rate + padding


def _parse_adts_frame_size(header: bytes) -> int:
    size = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
    return size if header[0] == 0xFF and header[1] & 0xF6 == 0xF0 and size > 7 else 0
