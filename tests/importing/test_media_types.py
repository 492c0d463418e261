"""Import, conversion and deletion of texts, audio, video and PDFs through each entry point."""

import io

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from ratings import ledger
from ratings.importing.items.importer import Upload, import_items
from ratings.infra import storage
from ratings.media import conversions, markdown, recordings
from ratings.media.recordings.reading import build_corrupt_recording_error
from ratings.models import Token
from ratings.voting import next_ballot
from tests.admin.helpers import get_admin_url, get_form_values, get_last_audit_entry
from tests.commands import run_command
from tests.media.recordings import build_audio, build_pdf, build_phone_video, build_video
from tests.media.samples import build_picture, build_zip

POEM = "    Indented\n\tand tabbed\n\nCafé"


@pytest.fixture
def board(make_board):
    return make_board(items=0)


@pytest.fixture
def api(client, admin_user):
    Token.objects.create(user=admin_user, name="script", digest=Token.compute_digest("secret"))
    client.defaults["HTTP_AUTHORIZATION"] = "Bearer secret"
    return client


def import_zip(board, files):
    return import_items(board, Upload("all.zip", io.BytesIO(build_zip(files))))


def get_media_extensions(board):
    return {item.name: item.media.partition(".")[2] for item in board.items.all()}


def list_stored_paths(names):
    return [path for name in names for path in storage.get_file_paths(name) if default_storage.exists(path)]


def test_directory_import_creates_one_item_per_text_file(board, tmp_path):
    (tmp_path / "poem.txt").write_bytes(f"\n{POEM}\n".replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "my-essay.md").write_text("# Title\n\nWords")
    (tmp_path / "sum.py").write_text("def f():\n    return '```'\n")
    run_command("import_items", "demo", str(tmp_path))
    assert {item.name: (item.description, item.markdown) for item in board.items.all()} == {
        "Poem": (POEM, False),
        "My essay": ("# Title\n\nWords", True),
        "Sum": ("````python\ndef f():\n    return '```'\n````", True),
    }
    assert import_items(board, tmp_path).repeated == 3


def test_table_import_and_items_api_preserve_indentation_in_item_description(board, api):
    import_items(board, Upload("a.csv", io.BytesIO(f'name,description\nA,"{POEM}"\n'.encode())))
    items = [{"name": "B", "description": POEM, "markdown": True}]
    assert api.post("/api/boards/demo/items", {"items": items}, "application/json").status_code == 200
    assert set(board.items.values_list("description", "markdown")) == {(POEM, False), (POEM, True)}


def test_zip_import_adds_mixed_media_but_rejects_readme_sidecar_and_word_files(board):
    files = {
        "song.wav": build_audio(),
        "clip.mp4": build_video(),
        "IMG_1.jpg": build_picture(),
        "story.txt": b"Once",
    }
    companion_files = {
        "README.md": b"Hello",
        "song.txt": b"La la",
        "IMG_1.mov": build_video(shade=9),
        "cv.docx": b"PK",
    }
    summary = import_zip(board, files | companion_files)
    assert get_media_extensions(board) == {"Song": "wav", "Clip": "mp4", "IMG 1": "", "Story": ""}
    assert {name for name, _ in summary.refused} == companion_files.keys()


def test_zip_with_table_referencing_audio_and_markdown_files_adds_items_once_when_imported_twice(board):
    files = {
        "a.csv": b"name,file,notes\nVoice,a.wav,Soft\nTale,b.md,\n",
        "a.wav": build_audio(),
        "b.md": b"*Hi*",
    }
    assert (import_zip(board, files).added, import_zip(board, files).repeated) == (2, 2)
    assert set(board.items.values_list("description", "markdown")) == {("Soft", False), ("*Hi*", True)}
    assert get_media_extensions(board) == {"Voice": "wav", "Tale": ""}


def test_dry_run_video_import_stores_no_item_or_media_file(board, settings):
    before = set(settings.MEDIA_ROOT.rglob("*.*"))
    summary = import_items(board, Upload("a.mov", io.BytesIO(build_phone_video())), dry_run=True)
    assert (summary.added, board.items.count(), set(settings.MEDIA_ROOT.rglob("*.*"))) == (1, 0, before)


@pytest.mark.parametrize("pairing", ["random", "adaptive"])
def test_video_uploaded_through_api_is_excluded_from_ballots_until_conversion_job_runs(
    board, api, run_jobs, django_capture_on_commit_callbacks, pairing
):
    ledger.update_board(board, pairing=pairing)
    for name, data in {
        "a.wav": build_audio(),
        "b.wav": build_audio(pitch=99),
        "c.mov": build_phone_video(),
    }.items():
        assert (
            api.post("/api/boards/demo/files", {"file": SimpleUploadedFile(name, data)}).json()["added"] == 1
        )

    def get_media_kinds():
        return [
            item["media"] and item["media"]["kind"]
            for item in api.get("/api/boards/demo/items").json()["items"]
        ]

    def get_paired_names():
        board.refresh_from_db()
        ballots = [next_ballot.get_next_ballot(board, f"b{voter}").ballot for voter in range(12)]
        return {ballot[side]["name"] for ballot in ballots for side in ("left", "right")}

    assert (get_media_kinds(), get_paired_names()) == (["audio", "audio", None], {"A", "B"})
    original = board.items.get(name="C").media
    assert api.get(f"/b/demo/media/{original[:32]}").status_code == 404
    assert api.get(f"/b/demo/media/{original}").status_code == 404
    with django_capture_on_commit_callbacks(execute=True):
        run_jobs()
    assert (get_media_kinds(), get_paired_names()) == (["audio", "audio", "video"], {"A", "B", "C"})
    assert not list_stored_paths([original])


def test_item_is_removed_with_reason_when_conversion_fails(board, run_jobs, monkeypatch):
    def raise_damaged_error(*_):
        raise build_corrupt_recording_error()

    import_items(board, Upload("a.mov", io.BytesIO(build_phone_video())), defer_conversion=True)
    monkeypatch.setattr(recordings, "convert_recording", raise_damaged_error)
    run_jobs()
    assert (board.items.get().status, conversions.filter_unconverted().count()) == ("removed", 0)
    assert board.history.filter(redacted_text__contains="“A”. The recording is damaged").exists()


def test_item_keeps_old_media_until_conversion_job_processes_replacement_file(
    board, admin_client, run_jobs, django_capture_on_commit_callbacks
):
    import_zip(board, {"a.mp4": build_video()})
    item = board.items.get()
    path = f"/admin/ratings/item/{item.pk}/change/"
    admin_client.post(
        path, get_form_values(admin_client, path) | {"picture": SimpleUploadedFile("b.wav", build_audio())}
    )
    assert get_media_extensions(board) == {"A": "mp4"}
    with django_capture_on_commit_callbacks(execute=True):
        run_jobs()
    assert (get_media_extensions(board), board.items.get().picture, list_stored_paths(item.files)) == (
        {"A": "wav"},
        "",
        [],
    )
    assert "a new file" in get_last_audit_entry()


def test_deleting_items_or_board_removes_all_their_files(board, run_jobs):
    import_zip(board, {"a.wav": build_audio(), "b.pdf": build_pdf(1), "c.mp4": build_video()})
    (wav,), document, clip = (item.files for item in board.items.order_by("name"))
    assert len(list_stored_paths(document)) == 6  # the PDF, its page, and four sizes of that
    ledger.delete_items(board, board.items.exclude(name="C"))
    run_jobs()
    assert (list_stored_paths([wav, *document]), len(list_stored_paths(clip))) == ([], 2)
    ledger.delete_board(board)
    run_jobs()
    assert not list_stored_paths(clip)


@pytest.mark.parametrize(
    ("entry_type", "name", "build_file", "expected_error"),
    [
        ("sound", "a.wav", build_audio, ""),
        ("documents", "a.pdf", lambda: build_pdf(1), ""),
        ("any", "a.md", lambda: b"*Hi*", ""),
        ("sound", "a.mp4", build_video, "Save it as one of these: MP3"),
        ("video", "a.wav", build_audio, "Save it as one of these: MP4"),
        ("documents", "a.docx", lambda: b"PK", "cannot take “a.docx”. Save it as one of these: PDF"),
        ("documents", "a.pdf", lambda: build_pdf(31), "The limit is 30 pages"),
        ("pictures", "a.mp4", build_video, "not a picture"),
    ],
)
def test_visitor_submission_form_accepts_only_media_type_configured_on_board(
    board, client, admin_client, run_jobs, entry_type, name, build_file, expected_error
):
    ledger.update_board(board, entries=entry_type)
    form = {"name": "Mine", "consent": "on", "picture": SimpleUploadedFile(name, build_file())}
    response = client.post("/b/demo/enter/", form)
    assert expected_error in response.text
    assert (response.status_code, board.items.count()) == ((400, 0) if expected_error else (302, 1))
    run_jobs()
    for item in board.items.exclude(media=""):
        media_url = f"/b/demo/media/{item.media.partition('.')[0]}"
        assert media_url in admin_client.get(get_admin_url("moderation", board)).text
        assert (client.get(media_url).status_code, admin_client.get(media_url).status_code) == (404, 200)


@pytest.mark.parametrize(
    ("text", "expected_html", "forbidden_html"),
    [
        ("|a|b|\n|-|-:|\n|1|2|", '<td class="right">2</td>', "style"),
        ("```py\ndef f():\n    pass\n```", '<span class="c-k">def</span>', "style"),
        ('```"><x-typed>\n<b>\n```', "&lt;b&gt;", "<x-typed"),
        ("<script>alert(1)</script>", "&lt;script&gt;", "<script"),
        ("[a](javascript:alert(1)) [b](/admin/) [c](data:text/html,x)", "[a]", "<a"),
        ("![a cat](https://example.org/cat.png)", '<a href="https://example.org/cat.png"', "<img"),
        ("# One\ntwo\nthree", "<h2>One</h2>\n<p>two<br />", "<h1"),
    ],
)
def test_rendered_markdown_has_no_raw_html_inline_styles_images_or_unsafe_links(
    text, expected_html, forbidden_html
):
    html = markdown.render_markdown(text)
    assert expected_html in html
    assert forbidden_html not in html


def test_texts_render_as_markdown_when_board_enables_it(board, client):
    import_zip(board, {"a.txt": b"**One**", "b.txt": b"**Two**"})
    plain_page = client.get("/b/demo/").text
    assert not [word for word in ("<strong>One", "content.css", "players.js") if word in plain_page]
    ledger.update_board(board, markdown=True)
    assert "<strong>One</strong>" in client.get("/b/demo/").text
