"""Builders of synthetic photographs: JPEG files, burst frames and raw (DNG) files."""

import io
import struct

import numpy as np
from PIL import Image, ImageEnhance


def build_scene_image(seed, frame=0, size=(240, 160)):
    """Return a random image for `seed`. A higher `frame` shifts and brightens it, as in a burst."""
    pixels = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    padded_image = Image.fromarray(pixels).resize((size[0] + 20, size[1] + 20), Image.Resampling.BICUBIC)
    cropped_image = padded_image.crop((3 * frame, 2 * frame, size[0] + 3 * frame, size[1] + 2 * frame))
    return ImageEnhance.Brightness(cropped_image).enhance(1 + frame / 30)


def encode_jpeg(image, **options):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **options)
    return buffer.getvalue()


def build_dng(preview, orientation=1):
    """Return a valid DNG file with uniform 96x64 sensor data and the JPEG `preview`, unless that is None."""
    sensor_data = np.full((64, 96), 9000, "<u2").tobytes()
    body = sensor_data + (preview or b"")
    body += b"\0" * (len(body) % 2)
    camera_tags = {271: b"Maker\0", 272: b"Model\0", 274: [orientation], 50706: b"\1\4\0\0"}
    raw_tags = {
        254: [0],
        256: [96],
        257: [64],
        258: [16],
        259: [1],
        262: [32803],
        273: [8],
        277: [1],
        278: [64],
    }
    raw_tags |= {279: [len(sensor_data)], 33421: [2, 2], 33422: b"\0\1\1\2", 50717: [16383]}
    raw_offset = 8 + len(body)
    if preview is None:
        return (
            b"II*\0"
            + struct.pack("<I", raw_offset)
            + body
            + _pack_tiff_directory(raw_tags | camera_tags, raw_offset)
        )
    width, height = Image.open(io.BytesIO(preview)).size
    preview_tags = {
        254: [1],
        256: [width],
        257: [height],
        258: [8, 8, 8],
        259: [7],
        262: [6],
        277: [3],
        330: [raw_offset],
    }
    preview_tags |= {273: [8 + len(sensor_data)], 278: [height], 279: [len(preview)]}
    raw_directory = _pack_tiff_directory(raw_tags, raw_offset)
    preview_offset = raw_offset + len(raw_directory)
    return (
        b"II*\0"
        + struct.pack("<I", preview_offset)
        + body
        + raw_directory
        + _pack_tiff_directory(preview_tags | camera_tags, preview_offset)
    )


def _pack_tiff_directory(tags, offset):
    """Return a TIFF image file directory (IFD) of `tags`, to be stored at byte `offset` of the file."""
    entries, overflow_data = b"", b""
    for tag, values in sorted(tags.items()):
        if isinstance(values, bytes):
            field_type, data = 2 if tag in (271, 272) else 1, values
        else:
            field_type, format_code = (4, "I") if tag in (254, 273, 279, 330) else (3, "H")
            data = struct.pack(f"<{len(values)}{format_code}", *values)
        if len(data) > 4:
            data, overflow_data = (
                struct.pack("<I", offset + 6 + 12 * len(tags) + len(overflow_data)),
                overflow_data + data,
            )
        entries += struct.pack("<HHI", tag, field_type, len(values)) + data.ljust(4, b"\0")
    return struct.pack("<H", len(tags)) + entries + b"\0\0\0\0" + overflow_data


def write_files(directory, files):
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def write_sample_photos(directory):
    """Write seven photos to `directory` and return it. Two share a name, one also has a raw file, one has
    only a raw file, and three form a burst.
    """
    return write_files(
        directory,
        {
            "day1/DSC_0001.JPG": encode_jpeg(build_scene_image(1)),
            "day1/DSC_0001.DNG": build_dng(encode_jpeg(build_scene_image(1))),
            "day1/DSC_0002.DNG": build_dng(encode_jpeg(build_scene_image(2)), orientation=6),
            "day2/DSC_0001.JPG": encode_jpeg(build_scene_image(3)),
            **{f"day2/burst{frame}.jpg": encode_jpeg(build_scene_image(4, frame)) for frame in range(3)},
            "last.jpg": encode_jpeg(build_scene_image(5)),
        },
    )


def read_files(directory):
    """Return the contents of all files under `directory`, keyed by relative path."""
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }
