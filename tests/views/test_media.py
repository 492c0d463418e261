"""Range requests for a media file."""

import io

import pytest
from django.core.files.storage import default_storage

from ratings.boards.cards import build_card
from ratings.importing.items.importer import Upload, import_items
from ratings.infra import storage
from ratings.views import media
from tests.media.recordings import build_audio

FILE_BYTES, CHUNK_BYTES = 192_044, 50_000


@pytest.fixture
def media_file(board, monkeypatch):
    """The URL and the bytes of an uploaded audio file."""
    monkeypatch.setattr(media, "CHUNK_BYTES", CHUNK_BYTES)
    import_items(board, Upload("a.wav", io.BytesIO(build_audio())))
    item = board.items.exclude(media="").get()
    with default_storage.open(storage.get_media_path(item.media)) as stored:
        return build_card(board, item, names=True)["media"]["url"], stored.read()


@pytest.mark.parametrize(
    ("byte_range", "first", "last"),
    [
        ("0-1", 0, 1),
        ("0-", 0, CHUNK_BYTES - 1),
        ("190000-", 190_000, FILE_BYTES - 1),
        ("190000-999999", 190_000, FILE_BYTES - 1),
        ("-10", FILE_BYTES - 10, FILE_BYTES - 1),
    ],
)
def test_range_request_returns_206_with_up_to_one_chunk_of_bytes(client, media_file, byte_range, first, last):
    url, data = media_file
    response = client.get(url, headers={"Range": f"bytes={byte_range}"})
    assert (response.status_code, response["Content-Range"]) == (206, f"bytes {first}-{last}/{FILE_BYTES}")
    assert (response.content, response["Content-Type"]) == (data[first : last + 1], "audio/wav")


@pytest.mark.parametrize("byte_range", [f"{FILE_BYTES}-", "-0"])
def test_unsatisfiable_range_returns_416(client, media_file, byte_range):
    response = client.get(media_file[0], headers={"Range": f"bytes={byte_range}"})
    assert (response.status_code, response["Content-Range"]) == (416, f"bytes */{FILE_BYTES}")


@pytest.mark.parametrize(
    "headers",
    [{}, {"Range": "bytes=5-2"}, {"Range": "bytes=0-1,5-6"}, {"Range": "bytes=0-1", "If-Range": '"old"'}],
)
def test_whole_file_is_streamed_when_range_is_absent_or_unusable(client, media_file, headers):
    response = client.get(media_file[0], headers=headers)
    assert (response.status_code, response["Content-Length"]) == (200, str(FILE_BYTES))
    assert response.getvalue() == media_file[1]


def test_third_concurrent_full_download_returns_429_while_range_requests_succeed(client, media_file):
    url, _ = media_file
    open_downloads = [client.get(url), client.get(url)]
    assert client.get(url).status_code == 429
    assert client.get(url, headers={"Range": "bytes=0-"}).status_code == 206
    assert [len(response.getvalue()) for response in open_downloads] == [FILE_BYTES, FILE_BYTES]
    assert len(client.get(url).getvalue()) == FILE_BYTES


def test_media_supports_head_and_etag_and_rejects_invalid_urls(client, media_file, make_board):
    url, _ = media_file
    head = client.head(url)
    assert (head["Content-Length"], head["Accept-Ranges"]) == (str(FILE_BYTES), "bytes")
    assert client.get(url, headers={"If-None-Match": head["ETag"]}).status_code == 304
    make_board("other")
    for invalid_url in url.replace("demo", "other"), f"{url}/1.jpg", f"{url}%00":
        assert client.get(invalid_url).status_code == 404
