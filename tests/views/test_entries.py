"""Visitors' entries and reports."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from ratings import ledger
from ratings.boards import entries, moderation
from ratings.errors import ApplicationError
from ratings.media import store
from ratings.models import Report
from tests.media.samples import build_picture, build_png_with_declared_size

ENTRY_PATH = "/b/demo/enter/"


@pytest.fixture
def board(make_board, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return make_board(items=2, entries="both")


def submit_entry(client, data=None, **fields):
    files = {"picture": SimpleUploadedFile("holiday.jpg", data)} if data else {}
    return client.post(ENTRY_PATH, {"name": "Mine", "consent": "on", **files, **fields})


def get_pending_items(board):
    return board.items.filter(status="pending")


def test_voting_page_explains_own_entry_rule_when_every_pair_contains_visitors_entry(client, make_board):
    board = make_board(items=1, entries="ideas")
    submit_entry(client)
    ledger.set_item_status(board, get_pending_items(board), "active")
    page = client.get("/b/demo/").text
    assert "not asked to vote on your own entries" in page
    assert "You have seen every pair" not in page


def test_submitted_entry_is_hidden_until_approved_and_never_in_submitters_ballots(client, board):
    assert (
        submit_entry(client, build_picture(), entrant="Ann", description="a\r\nb").url == f"{ENTRY_PATH}?sent"
    )
    [item] = get_pending_items(board)
    assert (item.name, item.entrant, item.description, item.picture_width) == ("Mine", "Ann", "a\nb", 60)
    assert "Waiting for approval" in client.get(ENTRY_PATH).text
    assert "Mine" not in Client().get(ENTRY_PATH).text
    assert Client().get(f"/b/demo/pictures/240/{item.picture}").status_code == 404

    def get_offered_names(visitor):
        names, ballot = set(), visitor.get("/api/boards/demo/ballot").json()
        while ballot:
            names |= {ballot["left"]["name"], ballot["right"]["name"]}
            vote = {"ballot": ballot["ballot"], "choice": "left"}
            ballot = visitor.post("/api/boards/demo/votes", vote, "application/json").json()["next"]
        return names

    assert get_offered_names(Client()) == {"A", "B"}
    ledger.set_item_status(board, get_pending_items(board), "active")
    assert get_offered_names(Client()) == {"A", "B", "Mine"}
    assert get_offered_names(client) == {"A", "B"}


@pytest.mark.parametrize(
    ("settings_", "data", "fields", "message"),
    [
        ({}, build_picture(), {"consent": ""}, "required"),
        ({}, None, {"name": "a\0"}, "Null characters"),
        ({}, b"<svg/>", {}, "not a picture"),
        ({}, build_picture()[:-60], {}, "damaged"),
        ({}, build_png_with_declared_size(9000, 9000), {}, "65 megapixels"),
        ({"entries": "pictures"}, None, {}, "required"),
        ({"blind": True}, None, {"description": "", "entrant": "Kept <b>"}, "do not see titles"),
    ],
    ids=["consent", "nul", "svg", "cut", "huge", "no picture", "blind"],
)
def test_invalid_entry_shows_error_and_keeps_input(client, board, tmp_path, settings_, data, fields, message):
    ledger.update_board(board, **settings_)
    response = submit_entry(client, data, **{"description": "Kept <b>", **fields})
    assert response.status_code == 400
    assert message in response.text
    assert "Kept &lt;b&gt;" in response.text
    assert not (get_pending_items(board))
    assert not (board.voters.all())
    assert not (list(tmp_path.glob("pictures/*/*")))


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"status": "draft"}, 302),
        ({"entries": "off"}, 404),
        ({"closes_at": timezone.now() - timedelta(seconds=1)}, 403),
        ({"status": "draft", "closes_at": timezone.now() - timedelta(seconds=1)}, 403),
        ({"access": "invite"}, 403),
    ],
)
def test_entry_submission_is_rejected_when_board_is_closed_invite_only_or_has_entries_off(
    client, board, change, status
):
    ledger.update_board(board, **change)
    assert submit_entry(client).status_code == status
    assert get_pending_items(board).count() == (status == 302)


def test_uploaded_picture_is_ignored_when_board_accepts_only_text_entries(client, board):
    ledger.update_board(board, entries="ideas")
    submit_entry(client, build_picture())
    assert get_pending_items(board).get().picture == ""


def test_submit_entry_raises_error_without_consent(board):
    with pytest.raises(ApplicationError, match="right to enter"):
        entries.submit_entry(board, voter="bx", address="127.0.0.1", consent=False, name="Mine")


def test_entry_is_discarded_when_board_closes_during_upload(client, board, monkeypatch, tmp_path):
    save = store.FileSaver.save
    monkeypatch.setattr(
        store.FileSaver, "save", lambda *args: ledger.update_board(board, status="closed") or save(*args)
    )
    assert submit_entry(client, build_picture()).status_code == 403
    assert not (get_pending_items(board))
    assert not (list(tmp_path.glob("pictures/*/*")))


@pytest.mark.parametrize("data", [build_picture(), None], ids=["picture", "idea"])
def test_identical_entry_submitted_repeatedly_creates_one_pending_item(client, board, data):
    assert [submit_entry(sender, data).status_code for sender in (client, client, Client())] == [
        302,
        302,
        409,
    ]
    assert get_pending_items(board).count() == 1


def test_entry_from_logged_in_user_is_attributed_to_their_username(admin_client, board):
    ledger.update_board(board, access="login")
    submit_entry(admin_client)
    assert get_pending_items(board).get().entered_by.name == "admin"


def test_entry_submission_returns_429_over_voter_address_or_pending_entry_limit(client, board, monkeypatch):
    monkeypatch.setitem(entries.HOURLY_RATE_LIMITS, "entry", (2, 3))
    monkeypatch.setattr(moderation, "MAX_PENDING_ENTRIES", 4)
    remote_clients = [Client(REMOTE_ADDR=f"127.0.0.{n}") for n in (2, 3)]
    responses = [
        submit_entry(sender, name=f"No. {n}")
        for n, sender in enumerate([*[client] * 3, Client(), Client(), *remote_clients])
    ]
    assert [response.status_code for response in responses] == [302, 302, 429, 302, 429, 302, 429]
    assert int(responses[2]["Retry-After"]) > 60


def test_duplicate_abuse_reports_are_stored_once_and_create_no_voter_or_match(client, board):
    item = board.items.first()
    url = f"/b/demo/items/{item.pk}/report/"
    for reason in ("Rude", "Stolen", "Stolen", ""):
        assert client.post(url, {"reason": reason}).url == f"{url}?sent"
    Client().post(url, {})
    assert list(item.reports.order_by("pk").values_list("reason", flat=True)) == ["Rude", "Stolen", ""]
    assert not (board.matches.exists())
    assert not (board.voters.exists())


def test_abuse_report_over_hourly_rate_limit_returns_429(client, board, monkeypatch):
    monkeypatch.setitem(entries.HOURLY_RATE_LIMITS, "report", (1, 9))
    responses = [client.post(f"/b/demo/items/{item.pk}/report/", {}) for item in board.items.all()]
    assert [response.status_code for response in responses] == [302, 429]
    assert Report.objects.count() == 1


def test_abuse_report_page_hides_name_on_blind_board_and_returns_404_for_removed_item(
    client, board, make_board
):
    hidden, visible = board.items.all()
    ledger.update_item(visible, name="Secret")
    ledger.set_item_status(board, board.items.filter(pk=hidden.pk), "removed")
    ledger.update_board(board, blind=True, hide_standings=True)
    page = client.get(f"/b/demo/items/{visible.number}/report/").text
    assert f"Entry {visible.number}" in page
    assert "Secret" not in page
    for pk in (hidden.number, visible.pk, make_board("other").items.first().pk, 10**30):
        assert client.post(f"/b/demo/items/{pk}/report/", {}).status_code == 404


def test_resubmitting_same_picture_replaces_visitors_pending_entry(client, board, tmp_path, run_jobs):
    submit_entry(client, build_picture(), name="Sunsett")
    original_entry = get_pending_items(board).get()
    page = client.get(submit_entry(client, build_picture(), name="Sunset", entrant="Ann").url).text
    assert list(get_pending_items(board).values_list("name", "entrant")) == [("Sunset", "Ann")]
    assert "Your entry is in" in page
    run_jobs()
    assert len(list(tmp_path.glob("pictures/??/*"))) == 1
    assert ledger.set_item_status(board, board.items.filter(pk=original_entry.pk), "active") == 0


@pytest.mark.parametrize(
    ("status", "expected_message"), [("removed", "was not accepted"), ("active", "it was accepted")]
)
@pytest.mark.parametrize("data", [build_picture(), None], ids=["picture", "idea"])
def test_resubmitting_approved_or_rejected_entry_returns_409_stating_the_decision(
    client, board, data, status, expected_message
):
    confirmation_url = submit_entry(client, data).url
    ledger.set_item_status(board, get_pending_items(board), status)
    second_response = submit_entry(client, data, entrant="Ann")
    assert (second_response.status_code, expected_message in second_response.text) == (409, True)
    assert "Your entry is in" not in client.get(confirmation_url).text
    assert not get_pending_items(board)


def test_entry_is_rejected_while_pending_entries_exceed_total_byte_limit(
    client, board, monkeypatch, tmp_path
):
    submit_entry(client, build_picture("red"))
    on_disk = sum(file.stat().st_size for file in tmp_path.glob("pictures/*/*"))
    assert get_pending_items(board).get().entry_bytes == on_disk + len("Mine")
    monkeypatch.setattr(moderation, "MAX_PENDING_BYTES", on_disk)
    assert "no room" in submit_entry(client, build_picture("blue")).text
    moderation.remove_items(board, get_pending_items(board))
    assert submit_entry(client, build_picture("blue")).status_code == 302


def test_entry_is_rejected_when_free_disk_space_is_low(client, board, monkeypatch):
    monkeypatch.setattr(moderation, "MIN_FREE_BYTES", 2**62)
    assert submit_entry(client, build_picture()).status_code == 429


@pytest.mark.parametrize("limit", ["MAX_REJECTED_ENTRIES", "MAX_REJECTED_BYTES"])
def test_oldest_rejected_entries_are_deleted_when_over_count_or_byte_limit(
    client, board, monkeypatch, tmp_path, limit, run_jobs
):
    moderation.remove_items(board, board.items.filter(name="A"))
    for colour in ("red", "green", "blue"):
        submit_entry(client, build_picture(colour), name=colour)
        limit_value = 1 if limit == "MAX_REJECTED_ENTRIES" else get_pending_items(board).get().entry_bytes
        monkeypatch.setattr(moderation, limit, limit_value)
        moderation.remove_items(board, get_pending_items(board))
    assert {item.name for item in board.items.filter(status="removed")} == {"A", "blue"}
    run_jobs()
    assert len(list(tmp_path.glob("pictures/??/*"))) == 1
