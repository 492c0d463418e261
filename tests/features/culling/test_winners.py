"""Tests of exporting a culling board's winners and XMP sidecars, and of its gallery."""

import io
import json
import shutil
import subprocess
import zipfile

import pytest
from django.core.management import CommandError

from ratings import ledger
from ratings.importing.items.importer import Upload, import_items
from tests.commands import run_command
from tests.features.culling.conftest import RANKED_PATHS, get_item_by_path
from tests.features.culling.sample_photos import build_scene_image, encode_jpeg, read_files, write_files

RAW_PATH = "day1/DSC_0001.DNG"


def test_export_winners_copies_original_files_without_changing_source_directory(
    ranked_board, photo_directory, tmp_path
):
    files_before = read_files(photo_directory)
    stdout, _ = run_command("export_winners", "trip", tmp_path / "best", "--top", 4)
    assert read_files(tmp_path / "best") == {
        path: files_before[path] for path in (*RANKED_PATHS[:4], RAW_PATH)
    }
    assert len(stdout.splitlines()) == 5
    assert read_files(photo_directory) == files_before


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not on PATH")
def test_exported_xmp_star_ratings_decrease_with_rank_and_pass_exiftool_validation(ranked_board, tmp_path):
    run_command("export_winners", "trip", tmp_path / "best", "--top", 5, "--xmp")
    command = ["exiftool", "-json", "-XMP-xmp:Rating", "-validate", "-ext", "xmp", "-r", "."]
    exiftool_records = json.loads(
        subprocess.run(command, cwd=tmp_path / "best", capture_output=True, check=True).stdout
    )
    assert {record["Validate"] for record in exiftool_records} == {"OK"}
    assert {record["SourceFile"][2:]: record["Rating"] for record in exiftool_records} == {
        **dict.fromkeys(["day1/DSC_0001.JPG.xmp", "day1/DSC_0001.DNG.xmp", "day1/DSC_0001.xmp"], 5),
        "day2/burst1.jpg.xmp": 4,
        "day2/burst0.jpg.xmp": 3,
        "day2/DSC_0001.JPG.xmp": 2,
        **dict.fromkeys(["day1/DSC_0002.DNG.xmp", "day1/DSC_0002.xmp"], 1),
    }


EDITED_SIDECAR = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description rdf:about="" xmlns:xap="http://ns.adobe.com/xap/1.0/" {attribute}
   xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Exposure2012="+0.65" xap:Label="Grün">
  {element}
 </rdf:Description>
</rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not on PATH")
def test_existing_sidecars_are_copied_with_their_edits_and_the_new_rating(
    ranked_board, photo_directory, tmp_path
):
    sidecars = {
        "day1/DSC_0001.XMP": EDITED_SIDECAR.format(attribute='xap:Rating="2"', element=""),
        "day1/DSC_0001.DNG.xmp": EDITED_SIDECAR.format(attribute="", element="<xap:Rating>1</xap:Rating>"),
        "day1/DSC_0001.JPG.xmp": EDITED_SIDECAR.format(attribute="", element=""),
    }
    write_files(photo_directory, {name: text.encode() for name, text in sidecars.items()})
    files_before = read_files(photo_directory)
    run_command("export_winners", "trip", tmp_path / "best", "--top", 1, "--xmp")
    command = ["exiftool", "-csv", "-Rating", "-Exposure2012", "-Label", "-validate", "-ext", "xmp", "."]
    table = subprocess.check_output(command, cwd=tmp_path / "best/day1", encoding="utf-8")
    assert [row.partition(",")[2] for row in table.splitlines()[1:]] == ["5,+0.65,Grün,OK"] * 3
    assert read_files(photo_directory) == files_before


def test_invalid_sidecar_is_copied_unchanged_and_reported(ranked_board, photo_directory, tmp_path):
    (photo_directory / "day1/DSC_0001.xmp").write_bytes(b"<x:xmpmeta")
    with pytest.raises(CommandError, match=r"without stars:\s+day1/DSC_0001.xmp: It is not valid XML"):
        run_command("export_winners", "trip", tmp_path / "best", "--top", 1, "--xmp")
    assert (tmp_path / "best/day1/DSC_0001.xmp").read_bytes() == b"<x:xmpmeta"


def test_best_of_burst_export_omits_other_burst_frames_and_rejected_photos(ranked_board, tmp_path):
    ledger.set_item_status(
        ranked_board, ranked_board.items.filter(pk=get_item_by_path(RANKED_PATHS[0]).pk), "retired"
    )
    run_command("export_winners", "trip", tmp_path / "best", "--best-of-burst")
    assert set(read_files(tmp_path / "best")) == {"day2/burst1.jpg", "day2/DSC_0001.JPG", "day1/DSC_0002.DNG"}


def test_export_winners_refuses_to_overwrite_files_or_write_into_source_directory(
    ranked_board, photo_directory, tmp_path
):
    write_files(tmp_path / "used", {RANKED_PATHS[0]: b"mine"})
    (tmp_path / "link").symlink_to(photo_directory)
    files_before = read_files(tmp_path)
    for target, expected_message in (
        ("used", "exists already"),
        ("trip/best", "never changed"),
        ("link/new", "never changed"),
    ):
        with pytest.raises(CommandError, match=expected_message):
            run_command("export_winners", "trip", tmp_path / target, "--xmp")
    assert read_files(tmp_path) == files_before


def test_export_winners_reports_missing_or_changed_originals_and_copies_remaining_files(
    ranked_board, photo_directory, tmp_path
):
    (photo_directory / RAW_PATH).unlink()
    (photo_directory / RANKED_PATHS[1]).write_bytes(encode_jpeg(build_scene_image(4, frame=2)))
    (photo_directory / RANKED_PATHS[2]).write_bytes(
        encode_jpeg(build_scene_image(4), comment="only a keyword is new")
    )
    with pytest.raises(CommandError) as exc_info:
        run_command("export_winners", "trip", tmp_path / "best")
    assert [line.split(":")[0].strip() for line in str(exc_info.value).splitlines()[1:]] == [
        RAW_PATH,
        RANKED_PATHS[1],
    ]
    assert set(read_files(tmp_path / "best")) == {RANKED_PATHS[0], RANKED_PATHS[2]}


def test_export_winners_finds_moved_source_directory_with_from_option_or_after_reimport(
    ranked_board, photo_directory, tmp_path
):
    moved_directory = photo_directory.rename(tmp_path / "moved")
    run_command("export_winners", "trip", tmp_path / "one", "--from", moved_directory)
    import_items(ranked_board, moved_directory)
    run_command("export_winners", "trip", tmp_path / "two")
    assert (
        set(read_files(tmp_path / "one"))
        == set(read_files(tmp_path / "two"))
        == {*RANKED_PATHS[:3], RAW_PATH}
    )


def test_export_winners_normalizes_unicode_filenames_and_adds_suffix_to_duplicates(make_board, tmp_path):
    board = make_board("two", items=0)
    for seed in 1, 2:
        import_items(
            board,
            write_files(
                tmp_path / f"card{seed}", {"cafe\u0301 %41.jpg": encode_jpeg(build_scene_image(seed))}
            ),
        )
    with pytest.raises(CommandError, match="no votes yet"):
        run_command("export_winners", "two", tmp_path / "best")
    first, second = board.items.order_by("pk")
    ledger.record_match(board, left_id=first.pk, right_id=second.pk, outcome="left")
    run_command("export_winners", "two", tmp_path / "best")
    assert read_files(tmp_path / "best") == {
        "café %41.jpg": encode_jpeg(build_scene_image(1)),
        "café %41 (2).jpg": encode_jpeg(build_scene_image(2)),
    }


def test_xmp_sidecar_zip_strips_parent_and_absolute_prefixes_from_member_paths(make_board, admin_client):
    board, file = make_board(items=0), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("../a.jpg", encode_jpeg(build_scene_image(1)))
        archive.writestr("/b.jpg", encode_jpeg(build_scene_image(2)))
    first, second = import_items(board, Upload("up.zip", file)).items
    ledger.record_match(board, left_id=first, right_id=second, outcome="left")
    response = admin_client.get(f"/admin/ratings/board/{board.pk}/winners/?top=2&download=zip")
    names = zipfile.ZipFile(io.BytesIO(response.content)).namelist()
    assert sorted(names) == ["demo-stars/a.jpg.xmp", "demo-stars/b.jpg.xmp"]


def test_extracting_xmp_sidecar_zip_into_photo_directory_overwrites_no_existing_sidecar(
    ranked_board, photo_directory, admin_client
):
    url = f"/admin/ratings/board/{ranked_board.pk}/winners/?top=1"
    (photo_directory / "day1/DSC_0001.xmp").write_text("edits from before the download")
    assert "1 of these pictures has a sidecar already" in admin_client.get(url).text
    archive = zipfile.ZipFile(io.BytesIO(admin_client.get(f"{url}&download=zip").content))
    assert archive.namelist() == [f"trip-stars/{RAW_PATH}.xmp", f"trip-stars/{RANKED_PATHS[0]}.xmp"]
    (photo_directory / f"{RAW_PATH}.xmp").write_text("edits from after it")
    files_before = read_files(photo_directory)
    archive.extractall(photo_directory)
    assert files_before.items() <= read_files(photo_directory).items()


def test_winners_download_contains_file_paths_of_top_photos_as_text_or_csv(ranked_board, admin_client):
    url = f"/admin/ratings/board/{ranked_board.pk}/winners/"
    assert admin_client.get(url, {"top": 2, "download": "txt"}).text.split() == [
        RANKED_PATHS[0],
        RAW_PATH,
        RANKED_PATHS[1],
    ]
    table = admin_client.get(url, {"top": 3, "best_of_burst": "on", "download": "csv"}).text
    assert table.splitlines()[-1].startswith("3,3,DSC 0001,day2/DSC_0001.JPG,")
    assert "greater than or equal to 1" in admin_client.get(url, {"top": 0, "download": "txt"}).text


def test_winners_page_shows_pictures_and_is_linked_from_downloads(ranked_board, admin_client):
    url = f"/admin/ratings/board/{ranked_board.pk}/"
    assert f"{url}winners/" in admin_client.get(f"{url}downloads/").text.partition("<main")[2]
    page = admin_client.get(f"{url}winners/?top=2").text
    assert [get_item_by_path(path).picture in page for path in RANKED_PATHS[:3]] == [True, True, False]


def test_gallery_is_sorted_by_rank_and_shows_paths_only_to_organisers(ranked_board, client, admin_client):
    tiles = admin_client.get("/b/trip/gallery/").context["tiles"]
    assert [tile["path"] for tile in tiles] == RANKED_PATHS
    best_tiles = admin_client.get("/b/trip/gallery/?show=best").context["tiles"]
    assert [(tile["rank"], tile["mates"]) for tile in best_tiles] == [(1, 0), (2, 2), (3, 0), (4, 0), (5, 0)]
    for page in "gallery/", "", "results/", f"items/{get_item_by_path(RANKED_PATHS[0]).pk}/":
        html = client.get(f"/b/trip/{page}", {"key": ranked_board.secret}).text
        assert "/pictures/" in html
        assert "day1" not in html


def test_voting_page_links_to_gallery_only_when_board_has_pictures(board, photo_directory, client):
    assert "/gallery/" not in client.get("/b/demo/").text
    import_items(board, photo_directory)
    page = client.get("/b/demo/").text
    assert "/gallery/" in page
    assert "culling.css" not in page
