"""The admin's import and download pages."""

import io
import zipfile
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from ratings.importing import uploads
from ratings.ledger.bulk.deletion import purge_deleted_rows
from tests.commands import get_ratings, run_command

MATCHES_CSV = b"winner,loser,date\nA,<b>New</b>,01/02/2024\n"


def upload_for_preview(client, board, import_type, data, **fields):
    url = reverse("admin:ratings_board_import", args=[board.pk, import_type])
    preview = client.post(url, {"file": SimpleUploadedFile("table.csv", data)}).url
    return client.get(f"{preview}&{urlencode(fields)}")


def confirm_import(client, preview):
    return client.post(preview.wsgi_request.get_full_path(), {"confirmed": "1"}, follow=True)


def test_import_preview_expands_options_section_only_when_an_option_can_fix_the_error(admin_client, board):
    def has_open_options(import_type, data):
        page = upload_for_preview(admin_client, board, import_type, data).text
        assert "Nothing can be imported yet" in page
        return "<details open>" in page

    assert has_open_options("matches", MATCHES_CSV)
    assert has_open_options("items", b'name,rating\nX,"1,500"\n')
    assert not has_open_options("matches", b"winner,loser,date\nA,B,under Options\n")


def test_admin_match_import_changes_ratings_only_after_confirmation_and_undo_restores_ratings(
    admin_client, board
):
    error_page = upload_for_preview(admin_client, board, "matches", MATCHES_CSV).text
    assert "could have its day or its month first. Set “Dates” under Options." in error_page
    preview = upload_for_preview(admin_client, board, "matches", MATCHES_CSV, dates="day-first")
    assert "<td>01 Feb 2024</td><td>A</td><td>beat</td><td>&lt;b&gt;New&lt;/b&gt;</td>" in preview.text
    assert (board.matches.count(), board.items.count()) == (0, 3)

    assert "Imported table.csv. Added 1 match." in confirm_import(admin_client, preview).text
    confirm_import(admin_client, preview)
    assert get_ratings("demo")["A"] == 1515

    assert "1 match, 1 item" in admin_client.get(reverse("admin:ratings_board_history", args=[board.pk])).text
    undo = reverse("admin:ratings_board_undo_import", args=[board.pk])
    assert "Taken back" in admin_client.post(undo, {"import": board.imports.get().pk}, follow=True).text
    assert get_ratings("demo") == dict.fromkeys("ABC", 1500)


def test_unrecognized_match_columns_are_imported_after_organiser_maps_columns_in_preview(admin_client, board):
    data = b"up,down\nA,B\n"
    unmapped_preview = upload_for_preview(admin_client, board, "matches", data)
    assert [column["label"] for column in unmapped_preview.context["columns"]] == ["up", "down"]
    assert "--" not in " ".join(unmapped_preview.context["preview"]["problems"])
    roles = {"column-1": "winner", "column-2": "loser", "shown-header": 1}
    confirm_import(admin_client, upload_for_preview(admin_client, board, "matches", data, **roles))
    assert get_ratings("demo") == {"A": 1515, "B": 1485, "C": 1500}


def test_match_file_over_inline_size_limit_is_previewed_and_imported_by_background_jobs(
    admin_client, board, monkeypatch, run_jobs
):
    monkeypatch.setattr(uploads, "MAX_INLINE_BYTES", 1)
    progress_page = upload_for_preview(
        admin_client, board, "matches", MATCHES_CSV, dates="day-first", undated="new"
    )
    assert "<progress" in progress_page.text
    run_jobs()
    preview = admin_client.get(progress_page.wsgi_request.get_full_path())
    assert "Would add 1 match." in preview.text
    page = confirm_import(admin_client, preview)
    assert ("<progress" in page.text, board.matches.count()) == (True, 0)
    run_jobs()
    assert "Added 1 match." in admin_client.get(page.wsgi_request.get_full_path()).text
    assert board.history.latest("pk").user.username == "admin"


def test_admin_item_import_adds_item_only_after_preview_is_confirmed(admin_client, board):
    preview = upload_for_preview(admin_client, board, "items", b"name;rating\nNew;1.600\n", decimal="comma")
    assert "<td>New</td><td>1600.0</td>" in preview.text
    assert "New" not in get_ratings("demo")
    confirm_import(admin_client, preview)
    assert get_ratings("demo")["New"] == 1600


@pytest.mark.parametrize(("file_format", "byte_order_mark"), [("csv", ""), ("excel", "\ufeff")])
def test_admin_item_csv_download_equals_export_items_command_output(
    admin_client, board, file_format, byte_order_mark
):
    url = reverse("admin:ratings_board_download", args=[board.pk, "items", file_format])
    assert url in admin_client.get(reverse("admin:ratings_board_downloads", args=[board.pk])).text
    response = admin_client.get(url)
    assert response["Content-Disposition"] == 'attachment; filename="demo-items.csv"'
    assert response.getvalue().decode() == byte_order_mark + run_command("export_items", "demo")[0]


def test_import_and_download_pages_require_board_organiser(client, board, django_user_model):
    user = django_user_model.objects.create_user("organiser", is_staff=True)
    urls = [
        reverse(f"admin:ratings_board_{name}", args=[board.pk, *url_arguments])
        for name, *url_arguments in [("import", "matches"), ("downloads",), ("download", "matches", "json")]
    ]
    assert [client.head(url).status_code for url in urls] == [302] * 3
    client.force_login(user)
    assert [client.head(url).status_code for url in urls] == [404] * 3
    board.organisers.add(user)
    assert [client.head(url).status_code for url in urls] == [200] * 3


def test_zip_import_is_queued_when_board_has_unfinished_job(admin_client, board, run_jobs):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("list.csv", "name\nNew\n")
    purge_deleted_rows.start(board.pk)
    url = reverse("admin:ratings_board_add_items", args=[board.pk])
    file = SimpleUploadedFile("list.zip", archive.getvalue())
    [page] = admin_client.post(url, {"files": file}, headers={"Accept": "application/json"}).json()["jobs"]
    assert "Importing list.zip" in admin_client.get(page).text
    run_jobs()
    assert "Added 1 item." in admin_client.get(page).text


@pytest.mark.features
def test_import_messages_say_player_and_game_when_board_takes_no_votes(admin_client, make_board):
    board = make_board(takes_votes=False)
    url = reverse("admin:ratings_board_add_items", args=[board.pk])
    assert "One player on each line" in admin_client.get(url).text
    assert "Added 2 players." in admin_client.post(url, {"lines": "item\nmatch"}, follow=True).text
    confirm_import(
        admin_client, upload_for_preview(admin_client, board, "matches", MATCHES_CSV, dates="day-first")
    )
    assert board.history.latest("pk").redacted_text == "Imported 1 game and 1 player from “table.csv”."


def test_import_preview_says_file_has_been_imported_when_reopened_after_confirmation(admin_client, board):
    preview = upload_for_preview(admin_client, board, "items", b"name\nNew\n")
    confirm_import(admin_client, preview)
    revisited_page = admin_client.get(preview.wsgi_request.get_full_path(), follow=True).text
    assert "That file has been imported" in revisited_page
    assert "Nothing can be imported yet" not in revisited_page
