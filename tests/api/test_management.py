"""The API endpoints that need an organiser's token."""

import io
from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT
from PIL import Image

from ratings.api import matches, schemas
from ratings.ledger.bulk.deletion import purge_deleted_rows
from ratings.models import AuditLogEntry, Board, Item, Match, Token
from ratings.results import result_cache
from tests.admin.helpers import record_win


@pytest.fixture
def call_api(client, django_user_model):
    user = django_user_model.objects.create(username="organiser", is_staff=True)
    Token.objects.create(user=user, name="script", digest=Token.compute_digest("secret"))

    def call_api(method, path, body=None, **options):
        options.setdefault("content_type", "application/json")
        send = getattr(client, method)
        return send(f"/api/boards{path}", body, headers={"Authorization": "Bearer secret"}, **options)

    return call_api


def test_api_creates_board_and_items_and_records_voids_and_restores_match(call_api):
    board = schemas.BoardOut(
        **call_api("post", "", {"slug": "cup", "rule": "football", "access": "link"}).json()
    )
    assert board.url.endswith(f"/b/cup/?key={Board.objects.get().secret}")
    assert call_api("post", "", {"slug": "cup"}).status_code == 409

    teams = {"items": [{"name": "North", "rating": 630}, {"name": "South", "rating": 500}]}
    north, south = call_api("post", "/cup/items", teams).json()["ids"]
    repeated_response = call_api("post", "/cup/items", teams).json()
    assert (repeated_response["added"], repeated_response["ids"]) == (0, [north, south])
    assert [item.name for item in schemas.Items(**call_api("get", "/cup/items").json()).items] == [
        "North",
        "South",
    ]

    match_body = {
        "key": "m1",
        "left": north,
        "right": south,
        "left_score": 3,
        "right_score": 1,
        "competition": "Friendly",
    }
    first, retry = call_api("post", "/cup/matches", match_body), call_api("post", "/cup/matches", match_body)
    assert (first.status_code, retry.status_code, retry.json()) == (201, 200, first.json())
    assert schemas.MatchOut(**first.json()).left_after == 640
    for other in {"left_score": 0}, {"weight": 5}, {"played_at": "2020-01-01T00:00:00Z"}, {"competition": ""}:
        assert call_api("post", "/cup/matches", match_body | other).status_code == 409

    for _ in range(2):
        assert call_api("post", f"/cup/matches/{first.json()['id']}/void").json()["void"]
    assert call_api("post", "/cup/matches", match_body).json()["void"]
    assert call_api("get", "/cup/leaderboard").json()["items"][0]["rating"] == 630
    call_api("post", f"/cup/matches/{first.json()['id']}/restore")
    assert call_api("get", "/cup/results").json()["items"][0]["rating"] == 640

    assert call_api("patch", "/cup", {"status": "closed"}).json()["rule"] == "football"
    assert (
        AuditLogEntry.objects.filter(user__username="organiser", redacted_text__startswith="Voided").count()
        == 1
    )


def test_picture_upload_through_api_creates_item(call_api, client):
    call_api("post", "", {"slug": "logos"})
    picture = io.BytesIO()
    Image.new("RGB", (30, 20), "teal").save(picture, "PNG")
    picture.name = "teal.png"
    picture.seek(0)
    response = client.post(
        "/api/boards/logos/files", {"file": picture}, headers={"Authorization": "Bearer secret"}
    )
    assert response.json()["ids"] == [Item.objects.get(picture_width=30).pk]


@pytest.mark.parametrize(
    "item", [{"name": " "}, {"name": "x", "link": "javascript:alert(1)"}, {"name": "x", "colour": "red"}]
)
def test_add_items_endpoint_adds_nothing_when_one_item_is_invalid(call_api, item):
    call_api("post", "", {"slug": "mine"})
    assert call_api("post", "/mine/items", {"items": [{"name": "fine"}, item]}).status_code in (400, 422)
    assert not Item.objects.exists()


def test_api_token_accesses_only_its_owners_boards_and_returns_401_after_deletion(call_api, board):
    a, b, _ = board.items.values_list("pk", flat=True)
    assert call_api("get", "").json() == []
    assert (
        call_api("post", "/demo/matches", {"key": "k", "left": a, "right": b, "winner": "left"}).status_code
        == 403
    )
    call_api("post", "", {"slug": "mine"})
    assert (
        call_api("post", "/mine/matches", {"key": "k", "left": a, "right": b, "winner": "left"}).status_code
        == 400
    )
    assert not Match.objects.exists()
    Token.objects.all().delete()
    assert call_api("get", "/mine").status_code == 401


def test_session_cookie_does_not_authenticate_organiser_endpoints(admin_client, board):
    assert admin_client.patch("/api/boards/demo", {"status": "closed"}, "application/json").status_code == 401


@pytest.fixture
def match_body(call_api):
    call_api("post", "", {"slug": "cup", "time_zone": "Tokyo"})
    left, right = call_api("post", "/cup/items", {"items": [{"name": "North"}, {"name": "South"}]}).json()[
        "ids"
    ]
    return {"key": "1", "left": left, "right": right, "winner": "left"}


def test_retried_record_and_void_match_requests_each_write_one_audit_log_entry(call_api, match_body):
    for _ in range(2):
        match = call_api("post", "/cup/matches", match_body).json()
    call_api("post", f"/cup/matches/{match['id']}/void")
    entries = AuditLogEntry.objects.filter(entry_point="api", user__username="organiser").order_by("pk")
    assert [entry.redacted_text for entry in entries][2:] == [
        "Recorded North beat South.",
        f"Voided 1 match (no. {match['id']}).",
    ]


@pytest.mark.parametrize(
    ("played_at", "stored", "date_only"),
    [
        ("2020-06-01", "2020-05-31T15:00:00Z", True),
        ("2020-06-01T00:00:00+23:59", "2020-05-31T00:01:00Z", False),
        ("2020-06-01T00:00:00-23:59", "2020-06-01T23:59:00Z", False),
    ],
)
def test_match_endpoint_accepts_played_at_as_date_or_with_extreme_utc_offset(
    call_api, match_body, played_at, stored, date_only
):
    responses = [call_api("post", "/cup/matches", match_body | {"played_at": played_at}) for _ in range(2)]
    assert [response.status_code for response in responses] == [201, 200]
    assert (responses[1].json()["played_at"], responses[1].json()["date_only"]) == (stored, date_only)


def test_board_opening_and_closing_times_accept_extreme_utc_offsets(call_api):
    times = {"opens_at": "2090-01-01T00:00:00+23:59", "closes_at": "2090-01-01T00:00:00-23:59"}
    assert call_api("post", "", {"slug": "cup", **times}).status_code == 201
    board = call_api("patch", "/cup", times | {"top": 5}).json()
    assert (board["opens_at"], board["closes_at"]) == ("2089-12-31T00:01:00Z", "2090-01-01T23:59:00Z")


def test_table_upload_returns_503_while_another_job_runs(call_api, run_jobs):
    def upload_table():
        table = SimpleUploadedFile("list.txt", b"One\nTwo\n")
        return call_api("post", "/mine/files", {"file": table}, content_type=MULTIPART_CONTENT)

    call_api("post", "", {"slug": "mine"})
    purge_deleted_rows.start(Board.objects.get().pk)
    busy_response = upload_table()
    assert (busy_response.status_code, busy_response["Retry-After"], Item.objects.count()) == (503, "2", 0)
    run_jobs()
    assert (upload_table().json()["added"], upload_table().json()["repeated"]) == (2, 2)


@pytest.mark.parametrize("small_board_limit", [0, 10_000])
def test_match_list_is_paginated_by_id_and_limited_to_board(
    call_api, make_board, monkeypatch, small_board_limit
):
    monkeypatch.setattr(matches, "MATCHES_PER_PAGE", 2)
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", small_board_limit)
    boards = [make_board(slug, organiser=Token.objects.get().user) for slug in ("demo", "other")]
    for day in 5, 3, 4, 1, 2:
        for board in boards:
            record_win(board, "A", "B", played_at=date(2020, 1, day))
    pages = [call_api("get", "/demo/matches").json()]
    while pages[-1]["next"]:
        pages.append(call_api("get", pages[-1]["next"].partition("/api/boards")[2]).json())
    assert [len(page["matches"]) for page in pages] == [2, 2, 1]
    listed_ids = [match["id"] for page in pages for match in page["matches"]]
    assert listed_ids == sorted(boards[0].matches.values_list("pk", flat=True))
