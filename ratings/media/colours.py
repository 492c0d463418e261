"""Convert decoded frames to 8-bit sRGB, which browsers assume for an untagged picture."""

import io
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from PIL import ExifTags, Image, ImageCms

lazy from ratings.media.hdr import ColourSignal, convert_signal_to_srgb

ColourTransform = Callable[[Image.Image], Image.Image]

_OPAQUE_MODES = {"RGBA": "RGB", "LA": "L"}
_TRANSFER_CURVES: dict[int, str | float] = {8: 1.0, 16: "pq", 18: "hlg"}
# The keys are xy coordinates in thousandths.
_GAMUT_BY_GREEN_PRIMARY: dict[tuple[int, ...], str] = {
    (210, 710): "adobe",
    (265, 690): "p3",
    (170, 797): "bt2020",
}


def to_eight_bit(frame: Image.Image) -> Image.Image:
    """Return `frame` in a mode that resamples smoothly: L, LA, RGB, RGBA or CMYK. Unused alpha is dropped."""
    if frame.mode in ("I", "F") or frame.mode.startswith("I;16"):
        frame = _reduce_grey_depth(frame)
    elif frame.mode != "CMYK":
        mode = "L" if frame.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if frame.has_transparency_data else ""
        frame = frame if frame.mode == mode else frame.convert(mode)
    if frame.mode in _OPAQUE_MODES and frame.getchannel("A").getextrema() == (255, 255):
        return frame.convert(_OPAQUE_MODES[frame.mode])
    return frame


def _reduce_grey_depth(frame: Image.Image) -> Image.Image:
    """Scale a 16- or 32-bit greyscale frame to 8 bits. Pillow's conversion would clip it at 255."""
    bits_per_sample = getattr(frame, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
    high_depth_frame = frame if frame.mode == "F" else frame.convert("I")
    white_level = 2**bits_per_sample - 1
    if (
        bits_per_sample > 16
    ):  # these files declare no range, so use the smallest common one that fits their values
        max_value: Any = high_depth_frame.getextrema()[1]
        white_level = next((level for level in (1, 255, 65_535) if max_value <= 2 * level), max_value)
    grey_frame = high_depth_frame.point(lambda value: value * (255 / white_level) + 0.5).convert("L")
    if (transparent_value := frame.info.get("transparency")) is not None:
        grey_frame.putalpha(
            high_depth_frame.point([0 if value == transparent_value else 255 for value in range(65536)], "L")
        )
    return grey_frame


def build_srgb_transform(source: Image.Image, data: bytes) -> ColourTransform:
    """Return a function that converts `to_eight_bit` frames of `source` to RGB or RGBA in sRGB."""
    if profile := source.info.get("icc_profile"):
        return partial(_apply_preserving_alpha, partial(_convert_profile_to_srgb, profile))
    if colour_signal := _read_colour_signal(source, data):
        return partial(_apply_preserving_alpha, partial(convert_signal_to_srgb, colour_signal))
    return lambda frame: (
        frame if frame.mode == "RGB" else frame.convert("RGBA" if frame.mode in _OPAQUE_MODES else "RGB")
    )


def _apply_preserving_alpha(transform: ColourTransform, frame: Image.Image) -> Image.Image:
    if frame.mode not in _OPAQUE_MODES:
        return transform(frame)
    result = transform(frame.convert(_OPAQUE_MODES[frame.mode]))
    result.putalpha(frame.getchannel("A"))
    return result


def _convert_profile_to_srgb(profile: bytes, frame: Image.Image) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if frame.mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB IEC"):
            return frame
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), frame.mode, "RGB")
    except OSError, ImageCms.PyCMSError:
        # The profile is malformed or for another colour mode. Browsers ignore it too.
        return frame.convert("RGB")
    return transform.apply(frame)


def _read_colour_signal(source: Image.Image, data: bytes) -> ColourSignal | None:
    """Return the gamut and transfer curve that the file declares (ITU-T H.273 codes), or None for sRGB."""
    primaries, transfer = 1, 13
    if source.format == "HEIF" and (nclx := source.info.get("nclx_profile")):
        primaries, transfer = nclx["color_primaries"], nclx["transfer_characteristics"]
    elif source.format == "AVIF" and (offset := data.find(b"colrnclx", 0, 65536)) > 0:
        # Pillow reports neither this box nor PNG's chunk.
        primaries, transfer = struct.unpack_from(">HH", data, offset + 8)
    elif source.format == "PNG" and (offset := data.find(b"\0\0\0\4cICP", 0, data.find(b"IDAT"))) > 0:
        primaries, transfer = data[offset + 8 : offset + 10]
    elif source.format == "PNG" and 0.1 <= source.info.get("gamma", 0) <= 10 and "srgb" not in source.info:
        return _parse_png_signal(source.info["gamma"], source.info.get("chromaticity", ()))
    elif source.format in ("JPEG", "MPO") and _is_camera_adobe_rgb(source):
        return "adobe", 2.2
    gamut = {9: "bt2020", 12: "p3"}.get(primaries, "srgb")
    curve = _TRANSFER_CURVES.get(transfer, "srgb")
    return None if gamut == curve == "srgb" else (gamut, curve)


def _parse_png_signal(gamma: float, chromaticity: tuple[float, ...]) -> ColourSignal | None:
    """Return the gamut and transfer exponent from a PNG's gAMA and cHRM values, or None for sRGB.

    A `gamma` near 1/2.2 is treated as sRGB.
    """
    gamut = _GAMUT_BY_GREEN_PRIMARY.get(tuple(round(1000 * value) for value in chromaticity[4:6]), "srgb")
    return None if gamut == "srgb" and abs(2.2 * gamma - 1) < 0.05 else (gamut, 1 / gamma)


def read_exif(source: Image.Image) -> Image.Exif:
    """Return the Exif data of `source`, or empty data if the block is malformed."""
    try:
        return source.getexif()
    except SyntaxError, ValueError, struct.error:
        return Image.Exif()


def _is_camera_adobe_rgb(source: Image.Image) -> bool:
    """Return whether the Exif interoperability index is R03, by which cameras declare Adobe RGB."""
    exif = read_exif(source)
    if ExifTags.IFD.Interop not in exif.get_ifd(ExifTags.IFD.Exif):
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
