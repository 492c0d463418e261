"""Every admin form takes effect once, however often it is submitted."""

import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile

from ratings.models import Board, IdempotencyRecord, Token
from tests.admin.helpers import get_admin_url, get_form_values, submit_form

DUPLICATE_MESSAGE = "That form was sent twice, and counts once."


def submit_twice(client, path, **edits):
    form = get_form_values(client, path)
    submit_form(client, path, form, **edits)
    return submit_form(client, path, form, **edits).text


def test_invitation_form_submitted_twice_creates_invitations_only_once(staff_client, make_board, organiser):
    board = make_board(access="invite", organiser=organiser)
    assert DUPLICATE_MESSAGE in submit_twice(staff_client, get_admin_url("invitations", board), numbered=20)
    assert board.voters.count() == 20
    # a new form, so not a duplicate
    submit_form(staff_client, get_admin_url("invitations", board), numbered=20)
    assert board.voters.count() == 40


def test_duplicate_board_form_creates_one_board(staff_client):
    submit_twice(staff_client, "/admin/ratings/board/add/", title="Logos")
    assert Board.objects.count() == 1


def test_api_token_form_submitted_twice_creates_one_token_and_does_not_redisplay_secret(staff_client):
    page = submit_twice(staff_client, "/admin/ratings/token/", name="script")
    assert Token.objects.count() == 1
    assert "revoke it and make another" in page
    assert "fm_" not in page + str(list(IdempotencyRecord.objects.values()))


def test_match_form_submitted_twice_records_one_match_and_shows_original_success_message(
    staff_client, owned_board
):
    page = submit_twice(
        staff_client, get_admin_url("result", owned_board), left="A", right="B", outcome="left"
    )
    assert owned_board.matches.count() == 1
    assert page.count("Recorded A beat B.") == 1


def test_resubmitting_rejected_form_is_not_treated_as_duplicate(staff_client, owned_board):
    path = get_admin_url("result", owned_board)
    form = get_form_values(staff_client, path) | {"left": "A", "right": "Z", "outcome": "left"}
    assert "No item is called" in submit_form(staff_client, path, form).text
    staff_client.post(
        get_admin_url("add_items", owned_board), {"files": SimpleUploadedFile("names.txt", b"Z")}
    )
    assert DUPLICATE_MESSAGE not in submit_form(staff_client, path, form).text
    assert owned_board.matches.count() == 1


def test_uploads_of_different_files_with_same_csrf_token_are_both_imported(staff_client, owned_board):
    token = get_form_values(staff_client, get_admin_url("add_items", owned_board))["csrfmiddlewaretoken"]
    for name in (b"Y", b"Z"):
        data = {"csrfmiddlewaretoken": token, "files": SimpleUploadedFile("names.txt", name)}
        staff_client.post(get_admin_url("add_items", owned_board), data)
    assert owned_board.items.count() == 5


def test_duplicate_submission_shows_wait_page_while_original_is_running(
    staff_client, owned_board, monkeypatch
):
    monkeypatch.setattr("ratings.admin_site.DUPLICATE_WAIT_SECONDS", 0)
    path = get_admin_url("result", owned_board)
    form = get_form_values(staff_client, path) | {"left": "A", "right": "B", "outcome": "left"}
    submit_form(staff_client, path, form)
    IdempotencyRecord.objects.update(redirect_url="")
    wait_page = submit_form(staff_client, path, form)
    assert "has not finished" in wait_page.text
    assert wait_page["Refresh"]
    IdempotencyRecord.objects.update(redirect_url=path)
    assert DUPLICATE_MESSAGE in staff_client.get(wait_page.request["PATH_INFO"], follow=True).text
    assert owned_board.matches.count() == 1


@pytest.mark.parametrize("follow", [False, True])
def test_admin_view_on_site_shortcut_returns_404(staff_client, make_board, follow):
    other = make_board("secret-plans", access="link")
    response = staff_client.get(
        f"/admin/r/{ContentType.objects.get_for_model(Board).pk}/{other.pk}/", follow=follow
    )
    assert response.status_code == 404
