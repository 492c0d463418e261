"""Normalize video frames: upright, with square pixels and in SDR BT.709."""

import io
import struct
from typing import Any

import av
import av.filter
from av.sidedata.sidedata import Type
from PIL import Image  # not lazy: PyAV could use it while another thread is still importing it

from ratings.media.recordings.reading import build_corrupt_recording_error

MAX_VIDEO_EDGE = 1920  # pixels; applies only to a video that is transcoded
_UNSPECIFIED_COLORSPACE = 2
_HDR_TRANSFERS = (16, 18)  # the transfer functions PQ and HLG
# Keyed by the signs of the display matrix's a, b, c and d. The first four are pure rotations.
_FILTERS_BY_MATRIX: dict[tuple[int, ...], list[tuple[str, str]]] = {
    (1, 0, 0, 1): [],
    (0, 1, -1, 0): [("transpose", "clock")],
    (-1, 0, 0, -1): [("hflip", ""), ("vflip", "")],
    (0, -1, 1, 0): [("transpose", "cclock")],
    (-1, 0, 0, 1): [("hflip", "")],
    (1, 0, 0, -1): [("vflip", "")],
    (0, 1, 1, 0): [("transpose", "cclock_flip")],
    (0, -1, -1, 0): [("transpose", "clock_flip")],
}


def _get_matrix_signs(frame: Any) -> tuple[int, ...]:
    side_data = frame.side_data.get(Type.DISPLAYMATRIX)
    a, b, _, c, d = struct.unpack_from("=5i", bytes(side_data)) if side_data else (1, 0, 0, 0, 1)
    return tuple((value > 0) - (value < 0) for value in (a, b, c, d))


def is_reoriented(frame: Any) -> bool:
    return bool(_FILTERS_BY_MATRIX.get(_get_matrix_signs(frame)))


def is_browser_compatible(frame: Any) -> bool:
    """Return whether `frame` is progressive SDR 4:2:0 and not mirrored.

    All browsers apply an MP4's rotation, but not all apply its mirroring.
    """
    a, b, c, d = _get_matrix_signs(frame)
    is_sdr_420 = frame.format.name in ("yuv420p", "yuvj420p") and frame.color_trc not in _HDR_TRANSFERS
    return is_sdr_420 and not frame.interlaced_frame and a * d - b * c > 0


class FrameNormalizer:
    """An FFmpeg filter graph that deinterlaces, scales and rotates video frames, and converts them to SDR
    BT.709. The graph is configured from the stream's first frame.
    """

    def __init__(self, stream: Any, first_frame: Any) -> None:
        width, height = float(first_frame.width * (stream.sample_aspect_ratio or 1)), first_frame.height
        scale = min(1, MAX_VIDEO_EDGE / max(width, height))
        self.width, self.height = (max(2, round(edge * scale / 2) * 2) for edge in (width, height))
        colour_options = "out_color_matrix=bt709:out_range=tv"
        if (
            first_frame.colorspace == _UNSPECIFIED_COLORSPACE
            and min(first_frame.width, first_frame.height) >= 720
        ):  # video players assume BT.709 for untagged HD video
            colour_options += ":in_color_matrix=bt709"
        if first_frame.color_trc in _HDR_TRANSFERS:
            colour_options += ":out_primaries=bt709:out_transfer=bt709:intent=perceptual"
        orientation_filters = _FILTERS_BY_MATRIX.get(_get_matrix_signs(first_frame), [])
        filter_specs = [
            *[("bwdif", "send_frame")] * first_frame.interlaced_frame,
            ("scale", f"{self.width}:{self.height}:{colour_options}"),
            ("format", "yuv420p"),
            *orientation_filters,
            ("setsar", "1"),
            ("sidedata", "delete"),
        ]
        if any(name == "transpose" for name, _ in orientation_filters):
            self.width, self.height = self.height, self.width
        self.graph = av.filter.Graph()
        source = self.graph.add(
            "buffer",
            video_size=f"{first_frame.width}x{first_frame.height}",
            pix_fmt=first_frame.format.name,
            time_base=str(stream.time_base),
            colorspace=str(first_frame.colorspace),
            range=str(first_frame.color_range),
        )
        filters = [self.graph.add(name, arguments) for name, arguments in filter_specs]
        self.graph.link_nodes(source, *filters, self.graph.add("buffersink")).configure()

    def __call__(self, frame: Any) -> list[Any]:
        """Push `frame` (None flushes the graph) and return the available output frames."""
        self.graph.push(frame)
        output_frames = []
        try:
            while True:
                output_frames.append(self.graph.pull())
        except av.error.BlockingIOError, av.error.EOFError:
            return output_frames


def extract_poster(container: Any, stream: Any, duration_seconds: float) -> bytes:
    """Return a JPEG of a frame about one second into the video `stream` (earlier for a short video), because
    many videos start with black frames.
    """
    frame = None
    for index, frame in enumerate(container.decode(stream)):
        if index >= 60 or (frame.time or 0) >= min(1, duration_seconds / 3):
            break
    if frame is None:
        raise build_corrupt_recording_error()
    normalizer, file = FrameNormalizer(stream, frame), io.BytesIO()
    picture: Image.Image = (normalizer(frame) or normalizer(None))[0].to_image()
    picture.save(file, "JPEG", quality=95)
    return file.getvalue()
