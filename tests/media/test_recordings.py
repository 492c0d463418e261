"""Ingestion of audio, video and PDFs."""

import io
import socket
import subprocess
from dataclasses import replace

import av
import numpy as np
import pypdfium2
import pytest
from django.core.files.storage import default_storage

from ratings.errors import ApplicationError
from ratings.infra import storage
from ratings.media import documents, ingestion, sources, store
from ratings.media.limits import ORGANISER_LIMITS
from ratings.media.recordings import reading
from tests.media.recordings import (
    AUTHOR,
    GPS_LOCATION,
    build_audio,
    build_pdf,
    build_phone_video,
    build_video,
)
from tests.media.samples import build_zip, open_image


def ingest_bytes(name, data, limits=ORGANISER_LIMITS):
    """Ingest `data` as a file called `name`. Return its `Content` fields and the stored media bytes."""
    fields = ingestion.ingest_file(
        sources.from_stream(name, io.BytesIO(data)), store.FileSaver(dry_run=False), limits
    )
    with default_storage.open(storage.get_media_path(fields["media"])) as file:
        return fields, file.read()


def list_codecs(data):
    with av.open(io.BytesIO(data)) as container:
        return [stream.cctx.codec.canonical_name for stream in container.streams]


def decode_stream(data, **stream_selector):
    with av.open(io.BytesIO(data)) as container:
        if "video" in stream_selector:
            return np.stack([frame.to_ndarray() for frame in container.decode(**stream_selector)])
        resampler = av.AudioResampler("dbl")
        return np.hstack(
            [
                part.to_ndarray()
                for frame in container.decode(**stream_selector)
                for part in resampler.resample(frame)
            ]
        )


def find_red_corners(fields):
    poster = open_image(store.read_picture(fields["picture"], 240))
    corners = {"top left": (4, 4), "top right": (poster.width - 5, 4)}
    return [name for name, position in corners.items() if poster.getpixel(position)[0] > 200]


@pytest.mark.parametrize(
    ("name", "muxer", "codec", "extension"),
    [
        ("a.wav", "wav", "pcm_s24le", "wav"),
        ("a.flac", "flac", "flac", "flac"),
        ("a.mp3", "mp3", "libmp3lame", "mp3"),
        ("a.oga", "ogg", "flac", "flac"),
        ("a.m4a", "ipod", "aac", "m4a"),
        ("lossless.m4a", "ipod", "alac", "flac"),
        ("a.aiff", "aiff", "pcm_s24be", "flac"),
        ("misnamed.mp3", "wav", "pcm_s16le", "wav"),
    ],
)
def test_audio_ingestion_preserves_every_sample_and_strips_metadata_tags(name, muxer, codec, extension):
    source = build_audio(muxer, codec, seconds=0.3)
    fields, served = ingest_bytes(name, source)
    assert (fields["media"].partition(".")[2], fields["media_bytes"]) == (extension, len(served))
    served_samples, source_samples = decode_stream(served, audio=0), decode_stream(source, audio=0)
    assert np.array_equal(served_samples, source_samples)
    assert (AUTHOR.encode() in source, AUTHOR.encode() in served) == (True, False)


def test_phone_video_ingestion_applies_rotation_and_strips_gps_and_author_metadata():
    source = build_phone_video()
    fields, served = ingest_bytes("IMG_0001.MOV", source)
    for secret in GPS_LOCATION.encode(), AUTHOR.encode():
        assert (secret in source, secret in served) == (True, False)
    assert list_codecs(served) == ["h264", "aac"]
    assert served.index(b"moov") < served.index(b"mdat")  # allows playback during the download
    with av.open(io.BytesIO(served)) as container:
        assert set(container.metadata) == {"major_brand", "minor_version", "compatible_brands"}
        frames = list(container.decode(video=0))
    assert (len(frames), frames[0].width, frames[0].height, frames[0].rotation) == (10, 72, 128, 0)
    assert frames[0].to_ndarray(format="rgb24")[4, -4, 0] > 200
    assert find_red_corners(fields) == ["top right"]


@pytest.mark.parametrize(
    "options", [{"rotation": -90}, {"muxer": "webm", "codec": "libvpx", "audio": "libopus"}]
)
def test_browser_compatible_video_is_not_reencoded(options):
    source = build_video(**options)
    fields, served = ingest_bytes("clip", source)
    assert np.array_equal(decode_stream(served, video=0), decode_stream(source, video=0))
    assert find_red_corners(fields) == ["top right" if "rotation" in options else "top left"]
    assert not [secret for secret in (AUTHOR.encode(), b"x264", b"loci") if secret in served]


def test_mirrored_video_is_reencoded_with_flip_applied_and_audio_samples_unchanged():
    source = build_video("mov", audio="pcm_s16le", mirrored=True)
    fields, served = ingest_bytes("selfie.mov", source)
    assert (list_codecs(served), find_red_corners(fields)) == (["h264", "flac"], ["top right"])
    assert np.array_equal(decode_stream(served, audio=0), decode_stream(source, audio=0))


def test_audio_ingestion_strips_metadata_tags_that_are_not_valid_utf8():
    _, served = ingest_bytes("a.wav", build_audio().replace(AUTHOR.encode(), b"Andr\xe9 Rieu"))
    assert b"Rieu" not in served


def test_pdf_is_rasterized_without_metadata_or_scripts():
    fields, served = ingest_bytes("essay.pdf", build_pdf(pages=2))
    assert not [word for word in (AUTHOR.encode(), b"JavaScript", b"/URI", b"/Annots") if word in served]
    assert len(pypdfium2.PdfDocument(served)) == 2
    with default_storage.open(storage.get_page_path(fields["media"], 2)) as file:
        page = open_image(file.read())
    assert (round(page.width, -1), page.convert("L").getextrema()) == (1600, (0, 255))


@pytest.mark.parametrize(
    ("name", "build_file", "message"),
    [
        ("essay.docx", lambda: build_zip({"word/document.xml": b""}), "Word document. Save it as a PDF"),
        ("cut.mp4", lambda: build_video()[:3000], "damaged or cut short"),
        ("cut.flac", lambda: build_audio("flac", "flac", seconds=3)[:20_000], "damaged or cut short"),
        ("empty.mp3", bytes, "empty"),
        ("long.wav", lambda: build_audio(seconds=62, rate=1000), "longer than 1 minutes"),
        ("long.mp3", lambda: build_audio("mp3", "libmp3lame", rate=8000) * 70, "longer than 1 minutes"),
        ("large.wav", lambda: build_audio(seconds=6), "larger than 1 MB"),
        ("long.pdf", lambda: build_pdf(pages=3), "more than 2 pages"),
    ],
)
def test_unsupported_corrupt_or_oversized_media_file_is_rejected_with_specific_reason(
    name, build_file, message
):
    with pytest.raises(ApplicationError, match=message):
        ingest_bytes(
            name,
            build_file(),
            replace(ORGANISER_LIMITS, max_minutes=1, max_pages=2, max_recording_bytes=1_000_000),
        )


def test_pdf_is_rejected_when_rendering_times_out(monkeypatch):
    monkeypatch.setattr(documents, "OPEN_TIMEOUT_SECONDS", 0.001)
    with pytest.raises(ApplicationError, match="takes too long") as refusal:
        ingest_bytes("slow.pdf", build_pdf())
    assert isinstance(refusal.value.__context__, subprocess.TimeoutExpired)


def test_error_gives_install_command_when_media_extra_is_missing(monkeypatch):
    monkeypatch.setattr(ingestion, "find_spec", lambda name: None)
    with pytest.raises(ApplicationError, match=r"-m pip install 'av>=.+ 'pypdfium2>="):
        ingest_bytes("a.wav", build_audio())


def test_uploaded_playlist_is_rejected_without_opening_referenced_urls_or_local_files(tmp_path):
    (private := tmp_path / "private.wav").write_bytes(build_audio())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n".encode()
        concat = f"ffconcat version 1.0\nfile {private.name}\n".encode()
        for playlist in hls, concat, b"ID3\3\0\0\0\0\0\0" + hls:
            for name in "a.m3u8", "a.mp4", "a.mp3":
                with pytest.raises(ApplicationError):
                    ingest_bytes(name, playlist)

        # Even a playlist demuxer, which follows this playlist by default, cannot open anything.
        (path := tmp_path / "list").write_bytes(concat)
        with av.open(str(path), format="concat") as unguarded:
            assert next(unguarded.decode(audio=0))
        for demuxer, playlist in ("concat", concat), ("hls", hls):
            path.write_bytes(playlist)
            with pytest.raises(ApplicationError):
                reading.probe_recording(path, demuxer, ORGANISER_LIMITS)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
