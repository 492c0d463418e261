"""Builders of small picture files and zips."""

import io
import struct
import zipfile
import zlib

from PIL import Image


def encode_image(image, image_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def build_picture(colour="red", size=(60, 40), image_format="JPEG", **options):
    return encode_image(Image.new("RGB", size, colour), image_format, **options)


def open_image(data):
    return Image.open(io.BytesIO(data))


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def build_png_with_declared_size(width, height):
    """Return a small PNG whose header falsely declares `width` and `height`."""
    data = build_picture(image_format="PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
