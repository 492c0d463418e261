"""No request converts a recording, and a conversion survives a full disk or a killed process."""

import errno
import io
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError

from facemash.server.worker import Worker
from ratings.features.arena.outputs import set_prompt_retired
from ratings.importing import uploads
from ratings.importing.items.importer import Upload, import_items
from ratings.infra import jobs, storage
from ratings.media import conversions, ingestion, recordings, store, temp_directories
from ratings.media.recordings.reading import build_corrupt_recording_error
from ratings.models import Output, Token
from ratings.voting import next_ballot
from tests.admin.helpers import get_admin_url
from tests.features.arena.helpers import make_arena
from tests.media.recordings import build_audio, build_phone_video
from tests.media.samples import build_zip

pytestmark = pytest.mark.django_db(transaction=True)


class SimulatedKill(BaseException):
    """Ends a job without an outcome, as the death of its process does."""


@pytest.fixture(autouse=True)
def isolate_directories(settings, tmp_path):
    settings.MEDIA_ROOT, settings.FILE_UPLOAD_TEMP_DIR = tmp_path / "media", tmp_path / "uploads"
    settings.FILE_UPLOAD_TEMP_DIR.mkdir()


@pytest.fixture
def post_zip(client, admin_user):
    Token.objects.create(user=admin_user, name="script", digest=Token.compute_digest("secret"))

    def post_archive(path, files):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                recordings, "convert_recording", lambda *_: pytest.fail("converted inside the request")
            )
            upload = {"file": SimpleUploadedFile("all.zip", build_zip(files))}
            response = client.post(f"/api/boards/demo/{path}", upload, HTTP_AUTHORIZATION="Bearer secret")
        assert response.status_code == 200, response.text
        return response.json()

    return post_archive


@contextmanager
def limit_file_size(byte_count):
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


def get_next_ballot_result(board):
    board.refresh_from_db()
    return next_ballot.get_next_ballot(board, "bvoter")


def list_stored_files(settings):
    return {str(path.relative_to(settings.MEDIA_ROOT)) for path in settings.MEDIA_ROOT.rglob("*.*")}


def add_unconverted(board, name, data):
    import_items(board, Upload(name, io.BytesIO(data)), defer_conversion=True)


@pytest.mark.features
def test_model_output_videos_uploaded_through_api_appear_in_ballots_only_after_conversion_job(
    post_zip, run_jobs, settings
):
    board = make_arena([], quota=5)
    files = {"wren/walk.mov": build_phone_video(), "lark/walk.mov": build_phone_video(shade=9)}
    summary = post_zip("outputs/files", files)
    assert (summary["added"], conversions.PENDING_NOTE in summary["notes"]) == (2, True)
    assert get_next_ballot_result(board).end == "preparing"
    run_jobs()
    ballot = get_next_ballot_result(board).ballot
    assert [ballot[side]["media"]["kind"] for side in ("left", "right")] == ["video", "video"]
    assert not [name for name in list_stored_files(settings) if "upload" in name]
    assert post_zip("outputs/files", files)["repeated"] == 2


@pytest.mark.features
def test_admin_import_of_small_zip_leaves_model_output_videos_unconverted_for_background_job():
    board = make_arena([])
    archive = io.BytesIO(
        build_zip({"wren/walk.mov": build_phone_video(), "lark/walk.mov": build_phone_video(shade=9)})
    )
    _, token, name = uploads.store_upload(board, "all.zip", archive)
    uploads.import_file(board.pk, what="outputs", token=token, name=name, options={}, actor=["admin"])
    assert conversions.filter_unconverted(Output).count() == 2


@pytest.mark.features
def test_prompt_is_excluded_from_ballots_until_its_media_is_converted(post_zip, run_jobs):
    board = make_arena([])
    post_zip("outputs/files", {"prompts/a.wav": build_audio(), "wren/a.txt": b"Hum", "lark/a.txt": b"Beep"})
    assert get_next_ballot_result(board).end == "preparing"
    run_jobs()
    assert get_next_ballot_result(board).ballot["prompt"]["media"]["kind"] == "audio"


def test_audio_items_in_api_zip_upload_appear_in_ballots_after_conversion_job(make_board, post_zip, run_jobs):
    board = make_board(items=0)
    post_zip("files", {"a.wav": build_audio(), "b.wav": build_audio(pitch=99)})
    run_jobs()
    assert get_next_ballot_result(board).ballot["left"]["media"]["kind"] == "audio"


@pytest.mark.features
def test_output_and_prompt_that_fail_to_convert_can_be_imported_again(post_zip, run_jobs, monkeypatch):
    def raise_damaged(*_):
        raise build_corrupt_recording_error()

    board = make_arena([])
    files = {"prompts/a.wav": build_audio(), "wren/a.wav": build_audio(pitch=99), "lark/a.txt": b"Beep"}
    post_zip("outputs/files", files)
    with monkeypatch.context() as patch:
        patch.setattr(recordings, "convert_recording", raise_damaged)
        run_jobs()
    assert (Output.objects.count(), board.prompts.get().retired, get_next_ballot_result(board).end) == (
        1,
        True,
        "too_few",
    )
    assert board.history.filter(redacted_text__contains="The recording is damaged").count() == 2

    assert post_zip("outputs/files", files)["added"] == 1
    run_jobs()
    set_prompt_retired(board.prompts.get(), retired=False)
    assert get_next_ballot_result(board).ballot["prompt"]["media"]["kind"] == "audio"


def test_full_disk_during_conversion_is_logged_once_and_worker_retries(
    make_board, admin_client, run_jobs, monkeypatch
):
    board, write_files = make_board(items=0), store.write_files

    def write_unless_large(files):
        if any(name.endswith(".flac") and path.stat().st_size > 20_000 for name, path in files.items()):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_files(files)

    add_unconverted(board, "long.aiff", build_audio("aiff", "pcm_s24be", seconds=3))
    add_unconverted(board, "short.aiff", build_audio("aiff", "pcm_s16be", seconds=0.1))
    pages = [get_admin_url("overview", board), f"/admin/ratings/item/?board={board.pk}"]
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_files", write_unless_large)
        for _ in range(2):
            run_jobs()
            assert [item.name for item in conversions.filter_unconverted()] == ["Long"]
            assert all("No space left on device" in admin_client.get(page).text for page in pages)
            Worker()._run_periodic_cleanup()
    assert board.history.filter(redacted_text__contains="No space left on device").count() == 1
    run_jobs()
    assert (conversions.filter_unconverted().count(), board.items.filter(status="active").count()) == (0, 2)
    assert not any("No space left on device" in admin_client.get(page).text for page in pages)


def test_conversion_succeeds_after_repeated_database_full_errors_reach_max_attempt_count(
    make_board, run_jobs, monkeypatch
):
    def raise_disk_full(*_):
        raise OperationalError("database or disk is full")

    board = make_board(items=0)
    add_unconverted(board, "a.aiff", build_audio("aiff", "pcm_s16be", seconds=0.1))
    with monkeypatch.context() as patch:
        patch.setattr(conversions, "replace_content", raise_disk_full)
        for _ in range(conversions.MAX_ATTEMPT_COUNT):
            with pytest.raises(OperationalError):
                run_jobs()
    run_jobs()
    assert board.items.get().media.endswith(".flac")


def test_ffmpeg_write_error_is_reported_as_storage_failure_not_corrupt_file(tmp_path):
    (path := tmp_path / "source").write_bytes(build_audio("ogg", "libopus", seconds=3))
    with (
        limit_file_size(10_000),
        pytest.raises(store.StorageError, match="File too large"),
        store.wrap_storage_errors(),
    ):
        ingestion.convert_file(path, "ogg", store.FileSaver(dry_run=True), ingestion.ORGANISER_LIMITS)


def test_temp_directory_is_removed_only_after_its_process_is_killed(settings):
    script = (
        "import sys; from django.conf import settings; settings.configure(FILE_UPLOAD_TEMP_DIR=sys.argv[1])\n"
        "from ratings.media.temp_directories import create_directory\n"
        "with create_directory() as directory: (directory / 'source').touch(); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, settings.FILE_UPLOAD_TEMP_DIR]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        temp_directories.remove_abandoned()
        assert len(list(settings.FILE_UPLOAD_TEMP_DIR.glob("*/source"))) == 1
        process.send_signal(signal.SIGKILL)
    Worker()._run_periodic_cleanup()
    assert not list(settings.FILE_UPLOAD_TEMP_DIR.iterdir())


@pytest.mark.parametrize("is_committed", [False, True])
def test_conversion_job_deletes_orphaned_files_of_killed_previous_run(
    make_board, run_jobs, monkeypatch, settings, is_committed
):
    def simulate_kill(*_):
        raise SimulatedKill

    board = make_board(items=0)
    add_unconverted(board, "a.aiff", build_audio("aiff", "pcm_s16be"))
    with monkeypatch.context() as patch:
        patch.setattr(
            store, "_delete_markers_and_orphaned_files", lambda markers: simulate_kill() if markers else 0
        )
        if not is_committed:
            patch.setattr(conversions, "replace_content", simulate_kill)
        with pytest.raises(SimulatedKill):
            run_jobs()
    run_jobs()
    assert list_stored_files(settings) == {storage.get_media_path(board.items.get().media)}


def test_file_that_crashes_conversion_repeatedly_is_rejected_and_other_files_convert(
    make_board, run_jobs, monkeypatch
):
    board, convert = make_board(items=0), recordings.convert_recording

    def crash_on_aiff(path, demuxer, *arguments):
        if demuxer == "aiff":
            raise SimulatedKill
        return convert(path, demuxer, *arguments)

    add_unconverted(board, "a.aiff", build_audio("aiff", "pcm_s16be"))
    add_unconverted(board, "b.ogg", build_audio("ogg", "libopus"))
    monkeypatch.setattr(recordings, "convert_recording", crash_on_aiff)
    for _ in range(conversions.MAX_ATTEMPT_COUNT):
        with pytest.raises(SimulatedKill):
            run_jobs()
    run_jobs()
    assert dict(board.items.values_list("name", "status")) == {"A": "removed", "B": "active"}
    assert not jobs.list_unfinished_jobs(board.pk, jobs.QueueType.MEDIA)
