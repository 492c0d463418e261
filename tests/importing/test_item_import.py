"""Import of items from files, tables, directories and zips."""

import errno
import io
import os
import random
import time

import pytest
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.management import CommandError, call_command
from PIL import Image

from ratings import ledger
from ratings.demo.board import create_demo_board
from ratings.errors import ApplicationError
from ratings.exporting.board_data import export_items
from ratings.importing.items import file_import
from ratings.importing.items.importer import Upload, import_items, import_rows, replace_file
from ratings.importing.items.rows import ItemRow
from ratings.infra import jobs, storage
from ratings.media import store
from ratings.models import Item
from tests.media.samples import build_picture, build_zip, open_image

RED, GREEN, BLUE = (build_picture(colour) for colour in ("red", "green", "blue"))
TABLE = b"name,picture,description,rating\nRose,red.jpg,A flower,1600\nLeaf,pics/green.jpg,,\nPlain,,,\n"


@pytest.fixture
def board(make_board):
    return make_board(items=0)


@pytest.fixture(autouse=True)
def list_stored_pictures(settings, tmp_path):
    """Return a function that lists the names of the picture files in storage."""
    settings.MEDIA_ROOT = media = tmp_path / "media"
    return lambda: sorted(path.name for path in media.glob("pictures/??/*"))


@pytest.fixture
def create_directory(tmp_path):
    def write_files(files):
        for name, data in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(data)
        return tmp_path / "in"

    return write_files


def build_upload(name, data):
    return Upload(name, io.BytesIO(data))


def get_item_names(board):
    return list(board.items.order_by("pk").values_list("name", flat=True))


def get_picture_colour(item):
    return open_image(store.read_picture(item.picture, 240)).getpixel((5, 5))


@pytest.mark.parametrize("source_type", ["directory", "zip"])
def test_valid_pictures_are_imported_once_and_invalid_ones_are_reported(
    board, create_directory, list_stored_pictures, source_type, monkeypatch
):
    files = {
        "a/rose.jpg": RED,
        "b/rose.jpg": GREEN,
        "copy of rose.jpg": RED,
        "cut.jpg": RED[:-60],
        "notes.csv": b"just,some\nthing,else\n",
        "shot.NEF": build_picture(image_format="TIFF"),
        ".DS_Store": b"",
    }
    source = (
        create_directory(files) if source_type == "directory" else build_upload("all.ZIP", build_zip(files))
    )
    progress_reports = []
    monkeypatch.setattr(
        jobs, "report_progress", lambda done, total, _: progress_reports.append((done, total))
    )
    summary = import_items(board, source)
    monkeypatch.undo()
    assert (summary.added, summary.repeated) == (2, 1)
    assert [name for name, _ in summary.refused] == ["cut.jpg", "notes.csv", "shot.NEF"]
    assert "shot.NEF: This raw file is damaged" in str(summary)
    assert progress_reports == [(done, 6) for done in range(1, 7)]
    assert get_item_names(board) == ["Rose", "Rose"]
    assert len(list_stored_pictures()) == 2
    assert not any("rose" in name for name in list_stored_pictures())

    ledger.update_item(board.items.first(), name="Renamed")
    second_summary = import_items(board, source)
    assert (second_summary.added, second_summary.repeated, second_summary.items) == (0, 3, summary.items)
    assert len(list_stored_pictures()) == 2


def test_dry_run_item_import_reports_counts_and_rejected_files_and_stores_nothing(
    board, create_directory, settings
):
    summary = import_items(
        board, create_directory({"a.jpg": RED, "b.jpg": RED, "c.jpg": RED[:-60]}), dry_run=True
    )
    assert str(summary).splitlines()[:3] == [
        "Would add 1 item.",
        "1 was on the board already.",
        "Left out 1 file:",
    ]
    archive = build_upload("a.zip", build_zip({"items.csv": TABLE, "red.jpg": RED, "pics/green.jpg": GREEN}))
    assert import_items(board, archive, dry_run=True).added == 3
    assert get_item_names(board) == []
    assert not settings.MEDIA_ROOT.exists()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.jpg", b"hello", "a.jpg: This is not a JPEG"),
        ("essay.pdf", b"%PDF-1.7\nlines\n", "essay.pdf: The PDF is damaged"),
        ("a.zip", build_zip({".DS_Store": b""}), "no file"),
        ("a.zip", build_zip({"a.pdf": b"", "b\x1b[2J.pdf": b""}), r"b\?\[2J.pdf"),
    ],
    ids=["picture", "pdf", "empty zip", "useless zip"],
)
def test_import_is_rejected_when_no_file_is_usable(board, name, data, message):
    with pytest.raises(ApplicationError, match=message):
        import_items(board, build_upload(name, data))


def test_item_import_accepts_one_name_per_line_text_files_and_picture_without_file_extension(board):
    import_items(board, build_upload("lines.txt", b"Tea\n\nCoffee, black\n tea \n007\n"))
    assert import_items(board, build_upload("list", b"TEA\nCocoa\n")).added == 1
    import_items(board, build_upload("scan", RED))
    assert get_item_names(board) == ["Tea", "Coffee, black", "007", "Cocoa", "Scan"]


@pytest.mark.parametrize("source_type", ["table", "directory", "zip"])
def test_item_table_import_attaches_picture_files_that_its_rows_reference(
    board, create_directory, source_type
):
    files = {"items.csv": TABLE, "RED.JPG": RED, "pics/green.jpg": GREEN, "other/green.jpg": BLUE}
    source = {
        "table": create_directory(files) / "items.csv",
        "directory": create_directory(files),
        "zip": build_upload("a.zip", build_zip({f"top/{name}": data for name, data in files.items()})),
    }[source_type]
    import_items(board, source)
    assert get_item_names(board) == ["Rose", "Leaf", "Plain"] + ([] if source_type == "table" else ["Green"])
    rose, leaf = board.items.order_by("pk")[:2]
    assert (rose.description, rose.rating, rose.picture_width, leaf.rating) == ("A flower", 1600, 60, 1500)
    assert get_picture_colour(leaf) == pytest.approx((0, 128, 0), abs=3)
    assert import_items(board, source).added == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pics/green.jpg": GREEN[:-60]}, "Row 3, file pics/green.jpg: The picture is damaged"),
        ({}, "Row 3, file pics/green.jpg: No such file"),
        ({"a/green.jpg": GREEN, "b/green.jpg": BLUE}, "a/green.jpg or b/green.jpg"),
        ({"items.csv": TABLE.replace(b"1600", b"1e99")}, "Row 2, column “rating”"),
    ],
)
def test_item_table_import_stores_no_item_or_picture_when_any_row_is_invalid(
    board, list_stored_pictures, files, message
):
    with pytest.raises(ApplicationError, match=message):
        import_items(board, build_upload("a.zip", build_zip({"items.csv": TABLE, "red.jpg": RED, **files})))
    assert (get_item_names(board), list_stored_pictures()) == ([], [])


def test_item_table_import_is_rejected_when_picture_path_is_outside_source_directory_or_zip(
    board, create_directory, monkeypatch
):
    root_directory = create_directory({"private.jpg": RED, "shared/keep.txt": b""})
    monkeypatch.chdir(root_directory)
    for cell in ("private.jpg", "../private.jpg", str(root_directory / "private.jpg")):
        table = f"name,picture\nA,{cell}\n".encode()
        (root_directory / "shared/items.csv").write_bytes(table)
        for source in (
            build_upload(str(root_directory / "items.csv"), table),
            build_upload("a.zip", build_zip({"items.csv": table, "other.jpg": BLUE})),
            root_directory / "shared/items.csv",
        ):
            with pytest.raises(ApplicationError, match="No such file"):
                import_items(board, source)


def test_item_rows_with_same_picture_or_same_name_import_as_separate_items(board, list_stored_pictures):
    table = b"name,picture\nA,red.jpg\nB,red.jpg\nB,blue.jpg\n,green.jpg\n"
    archive = build_upload(
        "a.zip", build_zip({"t.csv": table, "red.jpg": RED, "blue.jpg": BLUE, "green.jpg": GREEN})
    )
    first = import_items(board, archive)
    assert get_item_names(board) == ["A", "B", "B", "Green"]
    ledger.update_item(board.items.get(name="A"), name="Renamed")
    assert import_items(board, archive).items == first.items
    assert len(list_stored_pictures()) == 3


def test_item_table_import_fills_empty_fields_of_existing_items_and_keeps_existing_values(make_board):
    board = make_board(items=["rose", "Leaf"])
    rose, leaf = board.items.order_by("pk")
    ledger.update_item(rose, description="Mine")
    ledger.record_match(board, left_id=rose.pk, right_id=leaf.pk, outcome="left")
    archive = build_upload("a.zip", build_zip({"items.csv": TABLE, "red.jpg": RED, "pics/green.jpg": GREEN}))
    summary = import_items(board, archive)
    assert (summary.added, summary.repeated, summary.completed, summary.differing) == (1, 2, 2, 1)
    rose.refresh_from_db()
    assert (rose.name, rose.description) == ("rose", "Mine")
    assert rose.rating == pytest.approx(1610.798, abs=0.001)
    assert get_picture_colour(rose) == pytest.approx((255, 0, 0), abs=3)
    assert ledger.verify_ratings(board) == []
    assert import_items(board, archive).completed == 0


def test_item_import_matches_by_id_before_name_and_renames_item_whose_name_is_its_id(board):
    ledger.add_items(board, [Item(name="71", source_id="71")])
    rows = [ItemRow(1, "Parks", source_id="71", retired=True), *[ItemRow(2, "Parks", source_id="72")] * 2]
    first, second, third = import_rows(board, rows).items
    assert first != second == third
    assert list(board.items.order_by("pk").values_list("name", "status")) == [
        ("Parks", "retired"),
        ("Parks", "active"),
    ]
    assert import_rows(board, [ItemRow(1, "parks")]).repeated == 1
    with pytest.raises(ApplicationError, match="several items"):
        import_rows(board, [ItemRow(1, "Parks", description="Which?")])


def test_reimporting_item_export_adds_nothing(board, create_directory):
    import_items(board, create_directory({"a/rose.jpg": RED, "b/rose.jpg": GREEN}))
    summary = import_items(board, build_upload("items.csv", "".join(export_items(board, "csv")).encode()))
    assert (summary.added, summary.repeated, summary.completed) == (0, 2, 0)


def test_concurrent_imports_of_same_picture_create_one_item_and_one_file(
    board, list_stored_pictures, monkeypatch
):
    def run_concurrent_import(*progress):
        monkeypatch.setattr(jobs, "report_progress", lambda *progress: None)
        import_items(board, build_upload("theirs.jpg", RED))

    monkeypatch.setattr(jobs, "report_progress", run_concurrent_import)
    assert import_items(board, build_upload("ours.jpg", RED)).repeated == 1
    assert (get_item_names(board), len(list_stored_pictures())) == (["Theirs"], 1)


def test_import_interrupted_by_full_disk_keeps_completed_items_and_leaves_no_orphaned_files(
    board, create_directory, list_stored_pictures, monkeypatch
):
    source = create_directory({"a.jpg": RED, "b.jpg": build_picture(size=(900, 900))})
    monkeypatch.setattr(file_import, "BATCH_SIZE", 1)
    save = FileSystemStorage._save

    def save_until_disk_full(storage, name, content):
        if "-800." in save(storage, name, content):
            raise OSError(errno.ENOSPC, "No space left on device")
        return name

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "_save", save_until_disk_full)
        with pytest.raises(ApplicationError, match=r"No space left on device\. Added before that: 1\."):
            import_items(board, source)
    assert (get_item_names(board), len(list_stored_pictures())) == (["A"], 1)
    assert import_items(board, source).added == 1


def test_files_are_fsynced_before_item_is_inserted(board, monkeypatch, settings):
    synced, add_items = set(), ledger.add_items
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))

    def assert_synced_and_add(board, items):
        path = settings.MEDIA_ROOT / storage.get_picture_path(items[0].picture, 240)
        assert {path.stat().st_ino, path.parent.stat().st_ino} <= synced
        return add_items(board, items)

    monkeypatch.setattr(ledger, "add_items", assert_synced_and_add)
    assert import_items(board, build_upload("a.jpg", RED)).added == 1


def test_orphan_cleanup_removes_only_files_of_killed_import(board, list_stored_pictures, monkeypatch):
    killed_saver = store.FileSaver(dry_run=False)  # as `saving` leaves it when the process dies
    referenced, orphaned = killed_saver.save(RED), killed_saver.save(GREEN)
    ledger.add_items(board, [Item(name="Kept", **referenced._asdict())])
    default_storage.save("pictures/ab/of-another-database.jpg", io.BytesIO(RED))
    assert store.remove_orphaned_files() == 0  # it may still be running
    tomorrow = time.time() + store.MARKER_EXPIRY_SECONDS + 5
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    import_items(board, build_upload("b.jpg", BLUE))
    assert len(list_stored_pictures()) == 3
    assert store.read_picture(referenced.picture, 240)
    assert not default_storage.exists(storage.get_picture_path(orphaned.picture, 240))


def test_replace_file_swaps_picture_and_deletes_old_file(
    board, list_stored_pictures, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        item = Item.objects.get(pk=import_items(board, build_upload("a.jpg", RED)).items[0])
        old = item.picture
        with pytest.raises(ApplicationError):
            replace_file(item, build_upload("b.jpg", b"no"))
        replace_file(item, build_upload("b.png", build_picture("blue", (30, 50), "PNG")))
    item.refresh_from_db()
    assert item.picture != old
    assert (item.picture_width, item.picture_height, get_picture_colour(item)) == (30, 50, (0, 0, 255))
    assert len(list_stored_pictures()) == 1
    assert default_storage.listdir(store.MARKER_DIRECTORY) == ([], [])
    assert import_items(board, build_upload("a.jpg", RED)).added == 0


def test_import_items_command_reports_summary_and_errors(board, create_directory, capsys):
    source = create_directory({"a.jpg": RED, "b.pdf": b""})
    call_command("import_items", "demo", str(source))
    out, err = capsys.readouterr()
    assert out == ""
    assert "Added 1 item.\nLeft out 1 file:\n  b.pdf: " in err
    assert (source / "a.jpg").read_bytes() == RED
    with pytest.raises(CommandError, match="No such file"):
        call_command("import_items", "demo", str(source / "gone"))


def test_demo_board_has_24_distinct_pictures_that_are_not_rendered_again_on_second_creation(db, monkeypatch):
    board = create_demo_board()
    assert len(set(get_item_names(board))) == 24
    assert not board.matches.exists()
    thumbnails = [
        open_image(store.read_picture(item.picture, 240)).convert("RGB").resize((6, 8))
        for item in board.items.all()
    ]
    for index, thumbnail in enumerate(thumbnails):
        for other_thumbnail in thumbnails[:index]:
            assert (
                sum(abs(a - b) for a, b in zip(thumbnail.tobytes(), other_thumbnail.tobytes(), strict=True))
                / 144
                > 15
            )
    monkeypatch.setattr(store, "render_picture", lambda *args: pytest.fail("drawn again"))
    assert create_demo_board().items.count() == 24


def test_truncated_picture_is_not_stored_when_disk_is_full(list_stored_pictures):
    resource = pytest.importorskip("resource")
    Image.frombytes("RGB", (400, 400), random.Random(1).randbytes(480_000)).save(file := io.BytesIO(), "JPEG")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(store.StorageError, match=r"No space left|File too large"):
            store.FileSaver(dry_run=False).save(file.getvalue())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list_stored_pictures() == []


def test_undo_removes_all_items_of_directory_imported_in_several_batches(
    board, create_directory, monkeypatch
):
    monkeypatch.setattr(file_import, "BATCH_SIZE", 1)
    import_items(board, create_directory({"a.jpg": RED, "b.jpg": BLUE}))
    assert ledger.undo_import(board.imports.get(name="in", item_count=2)) == 2
    assert get_item_names(board) == []
