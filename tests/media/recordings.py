"""Builders of small recordings and PDFs with typical metadata."""

import io
from functools import cache

import av
import numpy as np

GPS_LOCATION, AUTHOR = "+38.7223-009.1393/", "Zebrafinch"
TAGS = {
    "location": GPS_LOCATION,
    "com.apple.quicktime.location.ISO6709": GPS_LOCATION,
    "artist": AUTHOR,
    "title": AUTHOR,
    "creation_time": "2024-05-06T07:08:09Z",
}
X265_OPTIONS = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}
HLG_OPTIONS = {"color_trc": "arib-std-b67", "color_primaries": "bt2020", "colorspace": "bt2020nc"}


def _add_tone(output, stream, seconds, pitch):
    rate, channels = stream.cctx.rate, stream.cctx.layout.nb_channels
    wave = np.sin(np.arange(int(rate * seconds)) * 2 * np.pi * pitch / rate) * 2**29
    samples = np.repeat(wave.astype(np.int32), channels)[None]
    frame = av.AudioFrame.from_ndarray(samples, format="s32", layout=stream.cctx.layout.name)
    frame.rate, frame.pts = rate, 0
    output.mux(stream.encode(frame) + stream.encode(None))


@cache
def build_audio(muxer="wav", codec="pcm_s16le", *, seconds=1.0, pitch=440, sample_format=None, rate=48_000):
    file = io.BytesIO()
    with av.open(file, "w", format=muxer) as output:
        output.metadata.update(TAGS)
        stream = output.add_stream(codec, rate, {"strict": "-2"}, layout="stereo")
        stream.metadata.update(TAGS)
        if sample_format:
            stream.cctx.format = sample_format
        _add_tone(output, stream, seconds, pitch)
    return file.getvalue()


@cache
def build_video(
    muxer="mp4",
    codec="libx264",
    audio="aac",
    *,
    seconds=1.0,
    rotation=0,
    mirrored=False,
    shade=90,
    pixel_format="yuv420p",
    hdr=False,
    size=(128, 72),
):
    """Return a grey video whose stored frames have a red top left corner. `rotation` is anticlockwise."""
    file = io.BytesIO()
    options = {"movflags": "use_metadata_tags"} if muxer == "mov" else {}
    with av.open(file, "w", format=muxer, container_options=options) as output:
        output.metadata.update(TAGS)
        stream = output.add_stream(
            codec, 10, (X265_OPTIONS if codec == "libx265" else {}) | (HLG_OPTIONS if hdr else {})
        )
        (stream.cctx.width, stream.cctx.height), stream.cctx.pix_fmt = size, pixel_format
        stream.metadata.update(TAGS | {"handler_name": AUTHOR})
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        audio_stream = audio and output.add_stream(audio, 48_000, layout="stereo")
        for frame_index in range(int(seconds * 10)):
            picture = np.full((size[1], size[0], 3), shade + frame_index % 20, np.uint8)
            picture[: size[1] // 3, : size[0] // 3] = 230, 20, 20
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts = frame_index
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if audio:
            _add_tone(output, audio_stream, seconds, 440)
    return file.getvalue()


def build_phone_video(**options):
    """Return a portrait HEVC MOV with a GPS location, as a phone records it."""
    return build_video("mov", "libx265", rotation=-90, **options)


def build_pdf(pages=2, title="An essay", link_url="https://example.org/"):
    """Return a PDF with an author, a script that runs on opening, a link and a comment."""
    kids = " ".join(f"{7 + 2 * page} 0 R" for page in range(pages))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/OpenAction<</S/JavaScript/JS(app.launchURL('" + link_url + "'))>>>>",
        f"<</Type/Pages/Kids[{kids}]/Count {pages}>>",
        f"<</Author({AUTHOR})>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<</Type/Annot/Subtype/Link/Rect[0 0 50 50]/Border[0 0 0]/A<</S/URI/URI({link_url})>>>>",
        f"<</Type/Annot/Subtype/Text/Rect[560 800 580 820]/T({AUTHOR})/Contents(Mine)>>",
    ]
    for page in range(pages):
        lines = (
            "(The quick brown fox jumps over the lazy dog, and then does so again and again, all day.)' " * 38
        )
        text = f"BT/F 24 Tf 72 750 Td({title}, page {page + 1})Tj/F 11 Tf 17 TL T* {lines}ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {8 + 2 * page} 0 R"
            "/Resources<</Font<</F 4 0 R>>>>/Annots[5 0 R 6 0 R]>>",
            f"<</Length {len(text)}>>stream\n{text}\nendstream",
        ]
    body, xref_entries = "%PDF-1.4\n", ""
    for number, pdf_object in enumerate(objects, 1):
        xref_entries += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{pdf_object}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer<</Size {size}/Root 1 0 R/Info 3 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{xref_entries}{trailer}".encode()
