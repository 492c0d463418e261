"""Render an uploaded picture to the files that are served: upright, in sRGB and without metadata."""

import errno
import io
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from ratings.errors import ApplicationError
from ratings.media import colours, containers
from ratings.media.picture_limits import ORGANISER_PICTURE_LIMITS, PictureLimits

# Only these decoders ever see a user's bytes. Pillow has dozens more, one of which runs Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "TIFF", "BMP")
# `optimize` is omitted: it fails if the file exceeds one byte per pixel, as a noisy picture can.
JPEG_OPTIONS: dict[str, Any] = {"quality": 85}

# The further frames of an MPO, a TIFF or a HEIC are other views or pages.
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_MAX_LOSSLESS_COLOURS = 4096
_MAX_JPEG_SCANS = 1000  # each scan is a pass over every pixel, and encoders write about ten
_BAND_PIXELS = 1_000_000
# (Minimum output edge in pixels, filter). Resizing dominates import time, and larger outputs benefit less
# from an expensive filter.
_RESAMPLING_KERNELS = (
    (2000, Image.Resampling.HAMMING),
    (1000, Image.Resampling.BICUBIC),
    (0, Image.Resampling.LANCZOS),
)
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow raises at twice this figure, also for the frames and tiles whose size only it sees.
Image.MAX_IMAGE_PIXELS = ORGANISER_PICTURE_LIMITS.max_pixels // 2
# Blocks this large go back to the system when freed. Smaller ones stay with each thread that used them.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class RenderedPicture:
    """A picture encoded at several sizes.

    `files` maps each size (the longer edge in pixels) to the encoded bytes. Sizes above the first size that
    holds the picture at full resolution are omitted.
    """

    extension: str
    width: int
    height: int
    files: dict[int, bytes]


class _PixelBudget:
    """A semaphore that caps the total number of decoded pixels in memory across a process's threads."""

    def __init__(self, pixels: int) -> None:
        self._free_pixels = pixels
        self._condition = threading.Condition()
        self._fairness_lock = threading.Lock()  # prevents small pictures from starving a large one

    @contextmanager
    def reserve_pixels(self, pixels: int) -> Iterator[None]:
        with self._fairness_lock, self._condition:
            self._condition.wait_for(lambda: self._free_pixels >= pixels)
            self._free_pixels -= pixels
        try:
            yield
        finally:
            with self._condition:
                self._free_pixels += pixels
                self._condition.notify_all()


_pixel_budget = _PixelBudget(ORGANISER_PICTURE_LIMITS.max_pixels)


def render_picture(
    data: bytes, sizes: Sequence[int], limits: PictureLimits = ORGANISER_PICTURE_LIMITS
) -> RenderedPicture:
    """Return the picture `data` encoded with its longest edge at each of `sizes` in pixels, without
    upscaling.
    """
    limits.check_bytes(len(data))
    with _translate_decoder_errors(limits):
        data = containers.strip_png_text(data)
        source = Image.open(io.BytesIO(data), formats=FORMATS)
        frame_count = _count_frames(source, data, limits)
    # A picture at `limits.max_pixels` reserves the whole budget, so visitors get less memory than organisers.
    budget_pixels = (
        source.width * source.height * frame_count * ORGANISER_PICTURE_LIMITS.max_pixels // limits.max_pixels
    )
    with _pixel_budget.reserve_pixels(budget_pixels), closing(source):
        output_size = _scale_size_to_max_edge(source.size, max(sizes))
        with _translate_decoder_errors(limits):
            frames, animation_options = _decode_frames(source, data, frame_count, max(sizes))
        extension, options = _choose_encoding(source.format, frames, animation_options)
        source.close()
        width, height = frames[0].size
        max_needed_size = min(size for size in sizes if size >= max(output_size))
        files = {}
        # Each size is made from the one above it, which is much less work than from the original.
        for size in sorted((size for size in sizes if size <= max_needed_size), reverse=True):
            frames = [
                _resize_frame(frame, _scale_size_to_max_edge((width, height), size)) for frame in frames
            ]
            files[size] = _encode_frames(frames, options)
    return RenderedPicture(extension, width, height, files)


@contextmanager
def _translate_decoder_errors(limits: PictureLimits) -> Iterator[None]:
    try:
        yield
    except ApplicationError, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise limits.build_pixel_limit_error() from None
    except UnidentifiedImageError:
        message = "This is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP picture, or it is damaged."
        raise ApplicationError(message, code="not_a_picture") from None
    except Exception as error:
        # Decoders raise almost any exception type on malformed input.
        raise ApplicationError("The picture is damaged or cut short.", code="damaged") from error


def _count_frames(source: Image.Image, data: bytes, limits: PictureLimits) -> int:
    limits.check_pixels(source.width * source.height)
    if source.format == "GIF":
        limits.check_frames(containers.count_gif_frames(data, max_count=limits.max_frames + 1))
    if source.info.get("progressive") and data.count(b"\xff\xda") > _MAX_JPEG_SCANS:
        raise ValueError(f"The JPEG has more than {_MAX_JPEG_SCANS} scans.")
    frame_count: int = getattr(source, "n_frames", 1) if source.format in _ANIMATED_FORMATS else 1
    limits.check_frames(frame_count)
    limits.check_pixels(source.width * source.height * frame_count)
    return frame_count


def _decode_frames(
    source: Image.Image, data: bytes, frame_count: int, max_edge: int
) -> tuple[list[Image.Image], dict[str, Any]]:
    """Return the upright sRGB frames, scaled to fit `max_edge`, and an animation's timing options."""
    canvas_size = source.size
    output_size = _scale_size_to_max_edge(canvas_size, max_edge)
    source.draft(None, output_size)  # a large JPEG is decoded at a half, a quarter or an eighth
    convert_to_srgb = colours.build_srgb_transform(source, data)
    # A GIF counts repeats and plays once if it names none; the other formats count plays.
    loop_count = source.info.get("loop", None if source.format == "GIF" else 0)
    if source.format == "GIF":
        loop_count = 1 if loop_count is None else loop_count and min(loop_count + 1, 65535)
    frames, durations = [], []
    for index in range(1 if frame_count > 1 and source.info.get("default_image") else 0, frame_count):
        if frame_count > 1:
            source.seek(index)
            if source.size != canvas_size:
                raise ValueError(f"Frame {index} has size {source.size}, but the canvas has {canvas_size}.")
        source.load()
        # Rotation and colour conversion follow downscaling, when there are fewer pixels.
        frame = convert_to_srgb(_resize_frame(colours.to_eight_bit(source), output_size))
        transposition = _TRANSPOSE_BY_ORIENTATION.get(
            colours.read_exif(source).get(ExifTags.Base.Orientation, 1)
        )
        if transposition is not None:
            frame = frame.transpose(transposition)
        elif frame is source:
            frame = source.copy()
        frame.info = {}  # encoders copy comments and profiles from here
        frames.append(frame)
        duration = round(source.info.get("duration") or 0)
        durations.append(duration if duration > 10 else 100)  # as browsers play it
    return frames, {"duration": durations, "loop": loop_count} if len(frames) > 1 else {}


def _scale_size_to_max_edge(size: tuple[int, int], max_edge: int) -> tuple[int, int]:
    scale = min(1, max_edge / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resize_frame(frame: Image.Image, size: tuple[int, int]) -> Image.Image:
    if frame.size == size:
        return frame
    kernel = next(kernel for min_edge, kernel in _RESAMPLING_KERNELS if max(size) > min_edge)
    if frame.mode in ("RGBA", "LA"):
        return _resize_width(frame, size[0], kernel).resize(size, kernel).convert(frame.mode)
    return frame.resize(size, kernel, reducing_gap=3)


def _resize_width(frame: Image.Image, width: int, kernel: Image.Resampling) -> Image.Image:
    """Return `frame` resized to `width`, with premultiplied alpha. The frame is processed in horizontal
    strips, to avoid a full-size copy in memory.
    """
    resized_frame = Image.new(frame.mode.replace("A", "a"), (width, frame.height))
    band_height = max(1, _BAND_PIXELS // frame.width)
    for top in range(0, frame.height, band_height):
        band = frame.crop((0, top, frame.width, min(top + band_height, frame.height))).convert(
            resized_frame.mode
        )
        resized_frame.paste(band.resize((width, band.height), kernel), (0, top))
    return resized_frame


def _choose_encoding(
    source_format: str | None, frames: list[Image.Image], animation_options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """Return the file extension and the Pillow save options with which to encode `frames`.

    Photographs are encoded as JPEG, which is several times faster. Animations, drawings and transparent
    pictures are encoded as WebP.
    """
    if animation_options:
        return "webp", {"format": "WEBP", "save_all": True, "quality": 85, "method": 2, **animation_options}
    first_frame = frames[0]
    if source_format in ("PNG", "GIF", "BMP") and first_frame.getcolors(_MAX_LOSSLESS_COLOURS):
        return "webp", {"format": "WEBP", "lossless": True, "quality": 25, "method": 1}
    if first_frame.mode == "RGBA":
        return "webp", {"format": "WEBP", "quality": 90, "method": 2}
    # A lossless source may be artwork, whose coloured edges halved chroma would blur.
    chroma_options = {"subsampling": 0} if source_format in ("PNG", "BMP", "TIFF") else {}
    return "jpg", {"format": "JPEG", **JPEG_OPTIONS, **chroma_options}


def _encode_frames(frames: list[Image.Image], options: dict[str, Any]) -> bytes:
    # Pillow lets other threads run while it encodes into a real file, but not into a BytesIO.
    with tempfile.TemporaryFile() as file:
        frames[0].save(file, append_images=frames[1:], **options)
        file.seek(0)
        data = file.read()
    # Pillow ignores a short write of a JPEG. These two bytes occur only as the end-of-image marker.
    if options["format"] == "JPEG" and not data.endswith(b"\xff\xd9"):
        raise OSError(errno.ENOSPC, f"No space left in {tempfile.gettempdir()}")
    return data
