"""Extract the embedded preview of a camera raw file."""

import io
from typing import Any

import rawpy
from PIL import ExifTags, Image

from ratings.errors import ApplicationError
from ratings.media.picture_limits import ORGANISER_PICTURE_LIMITS

_EXIF_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # indexed by LibRaw's `flip` value
MIN_PREVIEW_EDGE = 1024  # pixels on the longest edge; below this a preview is only a thumbnail


def get_preview(data: bytes) -> bytes:
    """Return the embedded preview of the camera raw file `data` as an upright JPEG.

    If there is no usable preview, demosaic the sensor data at half size instead.
    """
    try:
        with rawpy.imread(io.BytesIO(data)) as raw_image:
            sizes = raw_image.sizes
            half_size_edge_pixels = max(sizes.width, sizes.height) // 2
            if jpeg := _extract_preview(raw_image, min(MIN_PREVIEW_EDGE, half_size_edge_pixels)):
                return _set_orientation(
                    jpeg, _EXIF_ORIENTATIONS[sizes.flip & 7], is_sensor_landscape=sizes.width > sizes.height
                )
            ORGANISER_PICTURE_LIMITS.check_pixels(sizes.raw_width * sizes.raw_height)
            return _encode_jpeg(raw_image.postprocess(half_size=True, use_camera_wb=True))
    except (rawpy.LibRawError, OSError, ValueError, Image.DecompressionBombError) as error:
        message = "This raw file is damaged, or from a camera that is not known yet. Export it as a JPEG."
        raise ApplicationError(message, code="not_a_picture") from error


def _extract_preview(raw_image: Any, min_edge: int) -> bytes | None:
    """Return the preview as a JPEG, or None if it is absent, unreadable or smaller than `min_edge`."""
    try:
        data = raw_image.extract_thumb().data
        jpeg = data if isinstance(data, bytes) else _encode_jpeg(data)
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            return jpeg if max(picture.size) >= min_edge else None
    except (
        rawpy.LibRawNoThumbnailError,
        rawpy.LibRawUnsupportedThumbnailError,
        NotImplementedError,  # rawpy's response to an H.265 or JPEG XL preview
        OSError,
    ):
        return None


def _encode_jpeg(pixels: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels.squeeze()).save(file, "JPEG", quality=95)
    return file.getvalue()


def _set_orientation(jpeg: bytes, orientation: int, *, is_sensor_landscape: bool) -> bytes:
    """Return `jpeg` with the Exif `orientation`, unless its pixels are already rotated.

    Most previews are stored in the sensor's orientation, and only the raw file records the camera's rotation.
    """
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        current_orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        is_already_rotated = (
            orientation > 4
            and picture.width != picture.height
            and (picture.width > picture.height) != is_sensor_landscape
        )
    target_orientation = 1 if is_already_rotated else orientation
    if current_orientation == target_orientation or orientation == 1:
        return jpeg
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = target_orientation
    exif_segment = exif.tobytes()
    # The first of two Exif segments takes precedence, so the pixels need no re-encoding.
    return jpeg[:2] + b"\xff\xe1" + (len(exif_segment) + 2).to_bytes(2) + exif_segment + jpeg[2:]
