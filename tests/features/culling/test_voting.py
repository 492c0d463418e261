"""Tests of voting on a culling board: owner access, bursts and rejects."""

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from PIL import Image

from facemash.onboarding import owner_link
from facemash.onboarding.board_for_path import get_or_create_board
from ratings import ledger
from ratings.features.culling.bursts import update_bursts
from ratings.importing.items.importer import import_items
from ratings.models import Match, PerceptualHash
from tests.features.culling.conftest import get_item_by_path
from tests.features.culling.sample_photos import build_scene_image, encode_jpeg, write_files


def cast_votes(client, vote_count):
    """Cast `vote_count` votes, and return the set of item ids on each ballot."""
    ballot, pairs = client.get("/api/boards/trip/ballot").json(), []
    for _ in range(vote_count):
        pairs.append({ballot["left"]["id"], ballot["right"]["id"]})
        body = {"ballot": ballot["ballot"], "choice": "left"}
        response = client.post("/api/boards/trip/votes", body, "application/json")
        assert response.status_code == 200
        ballot = response.json()["next"]
    return pairs


@pytest.fixture
def owner_client(culling_board):
    client = Client()
    assert client.get(owner_link.build_login_link(culling_board)).url == "/b/trip/"
    return client


def test_owner_login_link_grants_access_only_to_its_board_and_is_rejected_when_altered_or_revoked(
    culling_board, make_board, owner_client, client
):
    other_board = make_board("other")
    assert owner_client.get("/b/trip/").status_code == 200
    assert owner_client.get(f"/admin/ratings/board/{other_board.pk}/winners/").status_code == 404
    link = owner_link.build_login_link(culling_board)
    for url in "/b/trip/", "/sort/trip/", link[:-2], link.replace("trip", "other"):
        assert client.get(url).status_code == 403
    ledger.update_board(culling_board, secret="replaced")
    assert client.get(link).status_code == 403


def test_culling_board_owner_votes_are_rate_limited_only_when_board_is_public(
    culling_board, owner_client, settings
):
    settings.VOTER_RATE = settings.ADDRESS_RATE = 2
    cast_votes(owner_client, 6)
    ledger.update_board(culling_board, access="public")
    with pytest.raises(AssertionError, match="429"):
        cast_votes(owner_client, 6)


def test_culling_board_pairs_frames_of_one_burst_on_every_second_ballot(
    culling_board, tmp_path, owner_client
):
    import_items(
        culling_board,
        write_files(
            tmp_path / "more", {f"{n}.jpg": encode_jpeg(build_scene_image(n)) for n in range(10, 40)}
        ),
    )
    burst = {get_item_by_path(f"day2/burst{frame}.jpg").pk for frame in range(3)}
    pairs = cast_votes(owner_client, 3)
    assert pairs[0] | pairs[2] == burst


def test_burst_detection_groups_only_frames_of_same_photo(make_board, shared_data, tmp_path):
    for number, path in enumerate(sorted((shared_data / "photos").iterdir())):
        photo = Image.open(path)
        photo.thumbnail((240, 240))
        frames = (
            photo.crop((3 * n, 2 * n, photo.width - 6 + 3 * n, photo.height - 4 + 2 * n)) for n in range(3)
        )
        write_files(
            tmp_path,
            {f"{number}-{n}.jpg": encode_jpeg(frame.convert("RGB")) for n, frame in enumerate(frames)},
        )
    board = make_board(items=0)
    import_items(board, tmp_path)
    assert not PerceptualHash.objects.exists()  # importing into a plain board computes no hashes
    update_bursts(board)
    photo_burst_pairs = {
        (name.split("-")[0], burst)
        for name, burst in PerceptualHash.objects.values_list("item__name", "burst")
    }
    # no burst contains frames of two photos
    assert len(photo_burst_pairs) == len({burst for _, burst in photo_burst_pairs})
    assert 24 <= len(photo_burst_pairs) <= 25  # at most 1 of the 72 frames is outside its photo's burst


def test_rejected_photo_creates_no_match_stays_rejected_after_reimport_and_can_be_restored(
    culling_board, photo_directory, owner_client, client
):
    item = get_item_by_path("last.jpg")
    assert client.post(f"/b/trip/reject/?key={culling_board.secret}", {"reject": item.pk}).status_code == 403
    for _ in range(2):
        page = owner_client.post("/b/trip/reject/", {"reject": item.pk}, follow=True)
    assert f'name="restore" value="{item.pk}"' in page.text
    assert not Match.objects.exists()
    import_items(culling_board, photo_directory)
    assert item.pk not in set().union(*cast_votes(owner_client, 10))
    assert [tile["id"] for tile in owner_client.get("/b/trip/gallery/?show=rejected").context["tiles"]] == [
        item.pk
    ]
    assert (
        owner_client.post("/b/trip/reject/", {"restore": item.pk, "back": "https://example.org/"}).url
        == "/b/trip/"
    )
    assert get_item_by_path("last.jpg").status == "active"
    for invalid_id in "", "x", "9" * 30, "0":
        assert owner_client.post("/b/trip/reject/", {"reject": invalid_id}).status_code == 404


def test_add_board_form_creates_private_culling_board(admin_client):
    form = {
        "title": "Trip",
        "kind": "sort",
        "access": "public",
        "pairing": "random",
        "top": 50,
        "rule": "elo",
    }
    admin_client.post("/admin/ratings/board/add/", form)
    board = admin_client.get("/b/trip/").context["board"]
    assert (board.sorting, board.access, board.pairing, board.top) == (True, "link", "top", 50)


def test_serve_command_creates_separate_boards_for_different_directories_with_same_name(
    culling_board, photo_directory, tmp_path
):
    same_name_directory = write_files(
        tmp_path / "2025" / "trip", {"last.jpg": encode_jpeg(build_scene_image(9))}
    )
    assert get_or_create_board(photo_directory, {}) == (culling_board, False)
    public_board, is_new = get_or_create_board(same_name_directory, {})
    assert (public_board.slug, public_board.access, is_new) == ("trip-2", "public", True)
    assert (
        get_or_create_board(write_files(tmp_path / "x" / "trip", {"a.jpg": b""}), {"top": 5})[0].slug
        == "trip-3"
    )
    import_items(public_board, same_name_directory)
    converted_board, _ = get_or_create_board(same_name_directory, {"top": 5})
    assert (converted_board, converted_board.access, converted_board.top) == (public_board, "link", 5)
    (tmp_path / "archive").mkdir()
    assert get_or_create_board(photo_directory.rename(tmp_path / "archive" / "trip"), {"top": 5}) == (
        culling_board,
        False,
    )


def test_create_board_rejects_public_culling_board(db):
    with pytest.raises(CommandError, match="--kind sort needs --access link"):
        call_command("create_board", "mine", "--kind", "sort", "--access", "public")
