"""Serving pictures: sizes, access checks and caching."""

import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.importing.items.importer import Upload, import_items
from ratings.infra import storage
from ratings.models import Item
from tests.media.samples import build_picture, open_image


@pytest.fixture
def item(board):
    [pk] = import_items(board, Upload("secret-name.jpg", io.BytesIO(build_picture(size=(1000, 500))))).items
    return board.items.get(pk=pk)


def get_picture_url(item, size=800, slug="demo"):
    return f"/b/{slug}/pictures/{size}/{item.picture}"


@pytest.mark.parametrize(("size", "width"), [(240, 240), (800, 800), (1600, 1000), (2560, 1000)])
def test_picture_is_served_at_every_size(client, item, size, width):
    response = client.get(get_picture_url(item, size))
    assert open_image(response.content).width == width
    assert response["Content-Type"] == "image/jpeg"
    assert response["Cache-Control"] == "public, max-age=300"
    assert not response.cookies
    assert "secret" not in get_picture_url(item) + str(response.headers)


def test_picture_request_with_matching_etag_returns_304_without_lookup_or_file_read(
    client, item, monkeypatch
):
    etag = client.get(get_picture_url(item))["ETag"]
    assert client.get(get_picture_url(item, 240), headers={"If-None-Match": etag}).status_code == 200
    storage.delete_files(item.picture)
    monkeypatch.setattr("ratings.views.files._query_file_info", lambda *args: pytest.fail("looked up"))
    response = client.get(get_picture_url(item), headers={"If-None-Match": f'"other", W/{etag}'})
    assert (response.status_code, response["Cache-Control"]) == (304, "public, max-age=300")
    assert client.get(get_picture_url(item)).status_code == 404


@pytest.mark.parametrize("status", ["removed", "pending"])
def test_picture_of_removed_or_pending_item_returns_404_except_for_organisers(
    client, admin_client, board, item, status
):
    etag = client.get(get_picture_url(item))["ETag"]
    board.items.filter(pk=item.pk).update(status=status)
    ledger.update_item(item, name="Renamed")  # invalidates the caches
    assert client.get(get_picture_url(item), headers={"If-None-Match": etag}).status_code == 404
    assert admin_client.get(get_picture_url(item))["Cache-Control"] == "private, max-age=300"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"access": "link"}, 403),
        ({"access": "invite"}, 403),
        ({"access": "login"}, 302),
        ({"status": "draft"}, 403),
    ],
)
def test_picture_request_is_denied_immediately_after_board_becomes_non_public(
    client, admin_client, board, item, change, status
):
    etag = client.get(get_picture_url(item))["ETag"]
    ledger.update_board(board, **change)
    assert client.get(get_picture_url(item), headers={"If-None-Match": etag}).status_code == status
    assert admin_client.get(get_picture_url(item))["Cache-Control"] == "private, max-age=300"


def test_secret_key_grants_access_to_picture(client, board, item):
    ledger.update_board(board, access="link")
    assert client.get(get_picture_url(item), {"key": board.secret})["Cache-Control"] == "private, max-age=300"


def test_picture_view_rejects_other_board_invalid_size_and_post(client, make_board, item):
    make_board("other")
    for invalid_url in (
        get_picture_url(item, slug="other"),
        get_picture_url(item, 801),
        get_picture_url(item) + "x",
        get_picture_url(item) + "%00",
    ):
        assert client.get(invalid_url).status_code == 404
    assert client.post(get_picture_url(item)).status_code in (403, 405)


def test_picture_request_query_count_does_not_grow_with_item_count(client, board, item):
    counts = []
    for item_count in (1, 200):
        ledger.add_items(board, [Item(name=f"{item_count} {number}") for number in range(item_count)])
        with CaptureQueriesContext(connection) as queries:
            assert client.get(get_picture_url(item)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 2


@pytest.mark.parametrize("blind", [False, True])
def test_blind_board_shows_no_cover_picture(client, make_board, blind):
    make_board("other")
    board = make_board("covered", items=0, blind=blind)
    import_items(board, Upload("Aardvark.png", io.BytesIO(build_picture())))
    name = board.items.get().picture.partition(".")[0]
    assert [name in client.get(path).text for path in ("/", "/b/covered/")] == [not blind] * 2
