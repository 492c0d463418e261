"""Served recordings can be seeked, and are in formats that all major browsers play."""

import io
from functools import cache

import av
import numpy as np
import pytest

from tests.media.recordings import AUTHOR, build_audio, build_video
from tests.media.test_recordings import decode_stream, ingest_bytes, list_codecs

FRAME_RATE = 10
OPEN_GOP = "open-gop=1:keyint=10:min-keyint=10:scenecut=0:bframes=3:b-adapt=0"


@cache
def encode_video(x264_params):
    """Return an MP4 of 40 distinct frames."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream("libx264", FRAME_RATE, {"x264-params": x264_params})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 64, 48, "yuv420p"
        for index in range(40):
            pixels = np.full((48, 64, 3), 40, np.uint8)
            pixels[:, index : index + 10] = 220
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts = index
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def remux_video(data, *, first_keyframe=0, bitstream_filter="null"):
    """Copy the packets from the keyframe with index `first_keyframe` on, as a lossless trim does."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", format="mp4") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packet_filter = av.bitstream.BitStreamFilterContext(bitstream_filter, source.streams.video[0], stream)
        packets = [packet for packet in source.demux() if packet.size]
        start = [index for index, packet in enumerate(packets) if packet.is_keyframe][first_keyframe]
        offset = packets[start].pts
        for packet in packets[start:]:
            for filtered in packet_filter.filter(packet):
                filtered.pts, filtered.dts, filtered.stream = (
                    filtered.pts - offset,
                    filtered.dts - offset,
                    stream,
                )
                output.mux(filtered)
    return file.getvalue()


def assert_keyframes_are_idr_pictures(data):
    with av.open(io.BytesIO(data)) as container:
        keyframes = [bytes(packet) for packet in container.demux(video=0) if packet.is_keyframe]
    assert keyframes
    for keyframe in keyframes:
        nal_unit_types, offset = [], 0
        while offset < len(keyframe):
            nal_unit_types.append(keyframe[offset + 4] & 0x1F)
            offset += 4 + int.from_bytes(keyframe[offset : offset + 4])
        assert 5 in nal_unit_types


def assert_same_frames(actual, expected):
    actual_frames, expected_frames = decode_stream(actual, video=0), decode_stream(expected, video=0)
    assert actual_frames.shape == expected_frames.shape
    assert np.abs(np.int16(actual_frames) - expected_frames).mean(axis=(1, 2)).max() < 3


@pytest.mark.parametrize(
    "options",
    [{}, {"first_keyframe": 1}, {"bitstream_filter": "filter_units=remove_types=6"}],
    ids=["whole", "trimmed", "without recovery points"],
)
def test_open_gop_video_is_encoded_with_closed_gops(options):
    source = remux_video(encode_video(OPEN_GOP), **options)
    _, served = ingest_bytes("clip.mp4", source)
    assert_keyframes_are_idr_pictures(served)
    assert_same_frames(served, source)


@pytest.mark.parametrize("name", ["open-gop.mp4", "open-gop-trimmed.mp4"])
def test_open_gop_sample_videos_are_reencoded_with_closed_gops_and_same_frame_count(shared_data, name):
    source = (shared_data / "media" / name).read_bytes()
    _, served = ingest_bytes(name, source)
    assert_keyframes_are_idr_pictures(served)
    assert len(decode_stream(served, video=0)) == len(decode_stream(source, video=0))


def test_closed_gop_video_keeps_identical_frames_and_its_encoder_metadata_is_stripped():
    source = encode_video("keyint=10:min-keyint=10:slices=3:aud=1")
    _, served = ingest_bytes("clip.mp4", source)
    assert np.array_equal(decode_stream(served, video=0), decode_stream(source, video=0))
    assert (b"x264" in source, b"x264" in served) == (True, False)


def test_h264_high_444_profile_video_is_reencoded_to_high_profile_even_with_yuv420_pixels():
    _, served = ingest_bytes("lossless.mp4", encode_video("qp=0"))
    with av.open(io.BytesIO(served)) as container:
        assert container.streams.video[0].cctx.profile == "High"


def test_mp3_audio_track_in_mp4_is_converted_to_aac_and_video_frames_are_unchanged():
    source = build_video(audio="libmp3lame")
    _, served = ingest_bytes("clip.mp4", source)
    assert list_codecs(served) == ["h264", "aac"]
    assert np.array_equal(decode_stream(served, video=0), decode_stream(source, video=0))


def test_aac_main_profile_audio_is_converted_to_flac():
    source = bytearray(build_audio("adts", "aac"))
    offset = 0
    while offset < len(source):
        source[offset + 2] &= 0x3F  # profile 0 is AAC Main
        offset += int.from_bytes(source[offset + 3 : offset + 6]) >> 5 & 0x1FFF
    assert list_codecs(ingest_bytes("a.aac", bytes(source))[1]) == ["flac"]


@pytest.mark.parametrize(("muxer", "codec"), [("ogg", "libopus"), ("ogg", "vorbis"), ("webm", "libopus")])
def test_opus_and_vorbis_become_flac_with_the_same_samples(muxer, codec):
    source = build_audio(muxer, codec, seconds=0.3)
    fields, served = ingest_bytes(f"a.{muxer}", source)
    assert (fields["media"].partition(".")[2], AUTHOR.encode() in served) == ("flac", False)
    np.testing.assert_allclose(decode_stream(served, audio=0), decode_stream(source, audio=0), atol=2**-15)
