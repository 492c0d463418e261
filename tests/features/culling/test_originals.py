"""Tests of importing raw files and of recording the paths of original files."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from ratings.errors import ApplicationError
from ratings.importing.items.importer import Upload, import_items
from ratings.media import ingestion, limits, sources, store
from ratings.models import Original
from tests.commands import run_command
from tests.features.culling.sample_photos import build_dng, build_scene_image, encode_jpeg, write_files


def get_original_paths(board):
    return sorted(sorted(item.originals.values_list("path", flat=True)) for item in board.items.all())


def build_orientation_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def has_similar_picture(item, expected_image):
    stored_image = Image.open(io.BytesIO(store.read_picture(item.picture, 240)))
    return (
        stored_image.size == expected_image.size
        and np.abs(np.int16(stored_image) - np.int16(expected_image)).mean() < 5
    )


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize(
    "preview", ["no orientation tag", "same orientation tag", "default orientation tag", "already rotated"]
)
def test_raw_photo_import_rotates_embedded_preview_according_to_orientation_tag(
    make_board, orientation, preview
):
    upright_image = ImageOps.exif_transpose(
        Image.open(io.BytesIO(encode_jpeg(build_scene_image(1), exif=build_orientation_exif(orientation))))
    )
    preview_jpeg = {
        "no orientation tag": encode_jpeg(build_scene_image(1)),
        "same orientation tag": encode_jpeg(build_scene_image(1), exif=build_orientation_exif(orientation)),
        "default orientation tag": encode_jpeg(build_scene_image(1), exif=build_orientation_exif(1)),
        "already rotated": encode_jpeg(upright_image if orientation > 4 else build_scene_image(1)),
    }[preview]
    board = make_board(items=0)
    import_items(board, Upload("DSC_1.DNG", io.BytesIO(build_dng(preview_jpeg, orientation))))
    assert board.items.get().name == "DSC 1"
    assert has_similar_picture(board.items.get(), upright_image)


def test_raw_file_is_decoded_from_sensor_data_when_preview_is_missing(make_board):
    board = make_board(items=0)
    import_items(board, Upload("a.dng", io.BytesIO(build_dng(None, orientation=6))))
    assert board.items.values_list("picture_width", "picture_height").get() == (32, 48)


def test_visitor_upload_rejects_raw_photo_file():
    source = sources.from_stream("a.dng", io.BytesIO(build_dng(encode_jpeg(build_scene_image(1)))))
    with pytest.raises(ApplicationError, match="Export it as a JPEG"):
        ingestion.ingest_file(source, store.FileSaver(dry_run=True), limits.VISITOR_LIMITS)


def test_raw_file_and_matching_jpeg_import_as_one_item(make_board, tmp_path):
    files = {
        "JPG/a.jpg": encode_jpeg(build_scene_image(1)),
        "RAW/A.DNG": build_dng(encode_jpeg(build_scene_image(1))),
        "other/a.dng": build_dng(encode_jpeg(build_scene_image(2))),
        "b.jpg": b"\xff\xd8\xff cut short",
        "b.dng": build_dng(encode_jpeg(build_scene_image(3))),
    }
    board = make_board(items=0)
    assert import_items(board, write_files(tmp_path, files), dry_run=True).added == 3
    assert not Original.objects.exists()
    assert [import_items(board, tmp_path).added for _ in range(2)] == [3, 0]
    assert get_original_paths(board) == [["JPG/a.jpg", "RAW/A.DNG"], ["b.dng"], ["other/a.dng"]]


@pytest.mark.parametrize("step", [1, -1])
def test_separately_uploaded_raw_and_jpeg_merge_only_when_visually_similar(make_board, admin_client, step):
    board = make_board(items=0)
    files = {
        "d/a.jpg": encode_jpeg(build_scene_image(1)),
        "d/a.dng": build_dng(encode_jpeg(build_scene_image(1), quality=40)),
    }
    files |= {
        "d/b.jpg": encode_jpeg(build_scene_image(2)),
        "d/b.dng": build_dng(encode_jpeg(build_scene_image(3))),
    }
    for path, data in [*files.items()][::step] * 2:
        file = io.BytesIO(data)
        file.name = path[2:]
        admin_client.post(f"/admin/ratings/board/{board.pk}/items/add/", {"files": file, "path": path})
    assert get_original_paths(board) == [["d/a.dng", "d/a.jpg"], ["d/b.dng"], ["d/b.jpg"]]


def test_photo_reimport_adds_no_item_when_only_jpeg_metadata_changed(culling_board, photo_directory):
    (photo_directory / "last.jpg").write_bytes(encode_jpeg(build_scene_image(5), comment="five stars"))
    assert import_items(culling_board, photo_directory).added == 0


def test_csv_item_import_stores_original_path_of_each_picture(make_board, photo_directory):
    write_files(
        photo_directory, {"list.csv": b"name,picture\nOne,day1/DSC_0001.JPG\nTwo,day2/DSC_0001.JPG\nThree,\n"}
    )
    board = make_board(items=0)
    import_items(board, photo_directory / "list.csv")
    assert get_original_paths(board) == [[], ["day1/DSC_0001.JPG"], ["day2/DSC_0001.JPG"]]


def test_item_export_includes_original_paths_and_reimport_does_not_store_them_as_attributes(
    culling_board, make_board
):
    rows = json.loads(run_command("export_items", "trip", "--format", "json")[0])
    assert [(row["path"], row["raw_path"]) for row in rows if row["name"] == "DSC 0001"] == [
        ("day1/DSC_0001.JPG", "day1/DSC_0001.DNG"),
        ("day2/DSC_0001.JPG", ""),
    ]
    copied_board = make_board("copy", items=0)
    import_items(
        copied_board, Upload("items.csv", io.BytesIO(run_command("export_items", "trip")[0].encode()))
    )
    assert list(copied_board.items.values_list("attributes", flat=True)) == [{}] * 7
