"""No tag that was appended to an audio file is served, wherever the last frame ends."""

import io
import struct

import av
import numpy as np
import pytest

from tests.media.recordings import build_audio
from tests.media.test_recordings import decode_stream, ingest_bytes

TITLE = b"Lantern Waltz"


def build_ape_tag(*, has_header):
    item = struct.pack("<II", len(TITLE), 0) + b"Title\0" + TITLE

    def build_block(flags):
        return b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, flags)

    if has_header:
        return build_block(0xA000_0000) + item + build_block(0x8000_0000)
    return item + build_block(0)


def build_id3v2_tag(*, has_footer):
    frame = b"TIT2" + struct.pack(">IHB", len(TITLE) + 1, 0, 0) + TITLE
    header = b"\4\0" + bytes([0x10 * has_footer]) + struct.pack(">I", len(frame))
    return b"ID3" + header + frame + (b"3DI" + header) * has_footer


ID3V1 = (b"TAG" + TITLE).ljust(128, b"\0")
LYRICS3_FIELDS = b"LYRICSBEGINETT%05d" % len(TITLE) + TITLE
TAGS = {
    "id3v1": ID3V1,
    "id3v1 extended": (b"TAG+" + TITLE).ljust(227, b"\0") + ID3V1,
    "ape": build_ape_tag(has_header=True),
    "ape without header, id3v1": build_ape_tag(has_header=False) + ID3V1,
    "lyrics3 v1": b"LYRICSBEGIN" + TITLE + b"LYRICSEND" + ID3V1,
    "lyrics3 v2": LYRICS3_FIELDS + b"%06dLYRICS200" % len(LYRICS3_FIELDS) + ID3V1,
    "id3v2": build_id3v2_tag(has_footer=False),
    "id3v2 with footer, id3v1": build_id3v2_tag(has_footer=True) + ID3V1,
}
FORMATS = {"mp3": ("mp3", "libmp3lame"), "aac": ("adts", "aac"), "flac": ("flac", "flac"), "wav": ("wav",)}


def get_last_frame_size(data):
    with av.open(io.BytesIO(data)) as container:
        return [packet.size for packet in container.demux() if packet.size][-1]


@pytest.mark.parametrize("tag_name", TAGS)
@pytest.mark.parametrize("extension", FORMATS)
def test_metadata_tag_appended_after_truncated_audio_frame_is_stripped_from_served_file(extension, tag_name):
    source, tag = build_audio(*FORMATS[extension], seconds=0.5), TAGS[tag_name]
    frame_size = get_last_frame_size(source)
    # With `len(tag)` bytes missing, the tag ends exactly where the frame would have.
    for missing_bytes in {0, 40, len(tag), frame_size - 8}:
        _, served = ingest_bytes(f"a.{extension}", source[: len(source) - missing_bytes] + tag)
        assert TITLE not in served


@pytest.mark.parametrize("tag_name", TAGS)
def test_complete_mp3_keeps_every_sample_when_its_tags_are_removed(tag_name):
    source = build_audio("mp3", "libmp3lame", seconds=0.5)
    _, served = ingest_bytes("a.mp3", source + TAGS[tag_name])
    assert np.array_equal(decode_stream(served, audio=0), decode_stream(source, audio=0))


@pytest.mark.parametrize("missing_bytes", [0, 40, 128, 200])
@pytest.mark.parametrize("extension", ["mp3", "aac"])
def test_id3_tags_between_concatenated_audio_files_are_stripped_from_served_file(extension, missing_bytes):
    part = build_audio(*FORMATS[extension])
    source = part[: len(part) - missing_bytes] + ID3V1 + TAGS["id3v2"] + part + ID3V1 + b"\0" * 50
    _, served = ingest_bytes(f"a.{extension}", source)
    assert TITLE not in served
    assert decode_stream(served, audio=0).size / 2 / 48_000 == pytest.approx(2, abs=0.15)


def test_sample_mp3_is_served_without_its_id3v1_tag(shared_data):
    source = (shared_data / "media/id3v1-cut-frame.mp3").read_bytes()
    _, served = ingest_bytes("a.mp3", source)
    for text in TITLE, b"Asha Verne":
        assert (text in source, text in served) == (True, False)
