"""Listing the files of directories and zips, and deriving item names."""

import io
import os
import struct
import zipfile

import pytest

from ratings.errors import ApplicationError
from ratings.media import picture_limits, sources
from ratings.media.sources import derive_item_name, list_directory_files
from ratings.tables import formats
from ratings.tables.options import NO_OPTIONS
from tests.media.samples import build_zip

FILES = {
    "photo10.jpg": b"10",
    "Photo2.jpg": b"2",
    "trip/day 1/cafe\u0301.jpg": b"nested",
    ".DS_Store": b"",
    "trip/Thumbs.db": b"",
    "trip/._photo.jpg": b"",
    "__MACOSX/trip/photo.jpg": b"",
    ".git/config": b"",
    "Photo2.jpg.xmp": b"",
}
EXPECTED_CONTENTS = [("Photo2.jpg", b"2"), ("photo10.jpg", b"10"), ("trip/day 1/café.jpg", b"nested")]


def list_zip_files(file):
    return sources.list_zip_files(
        file, lambda names: formats.decode_text(names, NO_OPTIONS, formats.ZIP_ENCODINGS)[0]
    )


def read_contents(sources):
    return [(source.name, source.read()) for source in sources]


def set_declared_size(data, size):
    """Return the zip `data` with its last entry's declared uncompressed size set to `size`."""
    offset = data.rindex(b"PK\1\2") + 24
    return data[:offset] + struct.pack("<I", size) + data[offset + 4 :]


def test_directory_and_zip_listings_contain_same_files_and_omit_system_and_sidecar_files(tmp_path):
    for name, data in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read_contents(list_directory_files(tmp_path)) == EXPECTED_CONTENTS
    assert read_contents(list_zip_files(io.BytesIO(build_zip({"trip/": b"", **FILES})))) == EXPECTED_CONTENTS


def test_directory_listing_decodes_non_utf8_name_and_reading_fifo_or_broken_symlink_raises_error(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(b"x")
    latin, broken_link, pipe = list_directory_files(tmp_path)
    assert (latin.name, latin.read()) == ("caf\ufffd.jpg", b"x")
    with pytest.raises(ApplicationError, match="No such file"):
        broken_link.read()
    with pytest.raises(ApplicationError, match="ordinary"):
        pipe.read()


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_are_decoded_when_utf8_flag_is_missing(encoding):
    name = "x\\niño.jpg".encode(encoding)
    data = build_zip({"?" * len(name): b"x"}).replace(b"?" * len(name), name)
    assert read_contents(list_zip_files(io.BytesIO(data))) == [("x/niño.jpg", b"x")]


def test_zip_bomb_is_rejected_by_declared_size():
    with pytest.raises(ApplicationError, match="100 times"):
        list_zip_files(io.BytesIO(set_declared_size(build_zip({"a.jpg": b"x"}), 2**31)))


def test_zip_entry_larger_than_declared_is_rejected():
    (source,) = list_zip_files(io.BytesIO(set_declared_size(build_zip({"a.jpg": bytes(10**6)}), 10)))
    with pytest.raises(ApplicationError, match="damaged inside"):
        source.read()


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_ZIP_ENTRIES", "holds more"),
        ("MAX_ZIP_BYTES", "larger than"),
        ("MAX_ZIP_UNPACKED_BYTES", "unpacks to"),
    ],
)
def test_zip_is_rejected_when_entry_count_file_size_or_unpacked_size_exceeds_limit(
    limit, message, monkeypatch
):
    monkeypatch.setattr(picture_limits, limit, 2)
    with pytest.raises(ApplicationError, match=message):
        list_zip_files(io.BytesIO(build_zip(FILES)))


def test_zip_with_oversized_central_directory_is_rejected_before_entries_are_read():
    size = 9_000_000
    end = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, size, 0, 0)
    with pytest.raises(ApplicationError, match="20,000 files"):
        list_zip_files(io.BytesIO(bytes(size) + end))


def test_truncated_encrypted_or_bzip2_zip_is_rejected_with_specific_reason():
    data = bytearray(build_zip({"a.jpg": b"x"}))
    with pytest.raises(ApplicationError, match="cut short"):
        list_zip_files(io.BytesIO(data[:-30]))
    data[data.rindex(b"PK\1\2") + 8] |= 1
    with pytest.raises(ApplicationError, match="password"):
        read_contents(list_zip_files(io.BytesIO(data)))
    with pytest.raises(ApplicationError, match="Deflate"):
        read_contents(list_zip_files(io.BytesIO(build_zip(FILES, zipfile.ZIP_BZIP2))))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("trip/blue-periwinkle.jpg", "Blue periwinkle"),
        ("IMG_0042.HEIC", "IMG 0042"),
        ("Jean-Luc.png", "Jean-Luc"),
        ("party-2024-05-01.jpg", "Party 2024-05-01"),
        ("007.jpg", "007"),
        ("logo v1.2.png.jpg", "logo v1.2"),
        ("Mr. Smith", "Mr. Smith"),
        ("東京\n.jpg", "東京"),
        ("___.jpg", "Untitled"),
    ],
)
def test_item_name_is_derived_from_path(path, name):
    assert derive_item_name(path) == name
