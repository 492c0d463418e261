"""The API endpoints for voters and for reading standings."""

import pytest

from ratings import ledger
from ratings.api import schemas
from ratings.boards.invitations import create_invitations
from ratings.models import Match
from ratings.voting import ballots

BOARD_URL = "/api/boards/demo"


def post_json(client, path, **body):
    return client.post(f"{BOARD_URL}/{path}", body, content_type="application/json")


def test_api_accepts_vote_and_undo_without_cookies(client, board):
    ballot = schemas.FirstBallot(**client.get(f"{BOARD_URL}/ballot").json())
    client.cookies.clear()
    receipt = schemas.Receipt(
        **post_json(client, "votes", ballot=ballot.ballot, choice="right", response_ms=812.4).json()
    )
    assert (receipt.counted, receipt.change.right.change) == (True, 15)
    assert Match.objects.values_list("right", "outcome", "response_ms").get() == (
        ballot.right.id,
        "right",
        812,
    )

    resumed = client.get(f"{BOARD_URL}/ballot", {"resume": ballot.ballot}).json()
    assert resumed["left"]["id"] == receipt.next.left.id
    assert schemas.Next(**post_json(client, "undo", ballot=ballot.ballot).json()).next.left == ballot.left


def test_ballot_endpoint_returns_409_after_cookie_identified_voter_has_voted_on_all_pairs(client, board):
    for _ in range(3):
        receipt = post_json(
            client, "votes", ballot=client.get(f"{BOARD_URL}/ballot").json()["ballot"], choice="skip"
        ).json()
    assert (receipt["next"], receipt["end"]) == (None, "finished")
    response = client.get(f"{BOARD_URL}/ballot")
    assert (response.status_code, response.json()["code"]) == (409, "finished")


@pytest.mark.parametrize("items", [0, 1])
def test_ballot_returns_409_when_board_has_too_few_items(client, make_board, items):
    make_board(items=items)
    response = client.get(f"{BOARD_URL}/ballot")
    assert (response.status_code, response.json()["code"]) == (409, "too_few")


def test_invalid_ballot_returns_400_with_reason(client, board, make_board):
    make_board("other")
    valid_token = client.get(f"{BOARD_URL}/ballot").json()["ballot"]
    parsed = ballots.parse_ballot(board, valid_token)
    cases = {
        valid_token.replace(
            f".{parsed.sequence}.{parsed.left}.", f".{parsed.sequence + 1}.{parsed.left}."
        ): "not valid",
        valid_token[:-1]: "not valid",
        "": "not valid",
        "é.\0": "not valid",
        client.get("/api/boards/other/ballot").json()["ballot"]: "another board",
        ballots.sign_ballot(
            board, parsed._replace(issued_ms=parsed.issued_ms - ballots.TTL_MS - 1)
        ): "expired",
    }
    for token, message in cases.items():
        response = post_json(client, "votes", ballot=token, choice="left")
        assert response.status_code == 400
        assert message in response.json()["detail"]
    assert not Match.objects.exists()


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b'{"ballot": 1, "choice": "left"}',
        b'{"ballot": "x", "choice": "up"}',
        b"[" * 9000,
    ],
)
def test_malformed_vote_body_is_rejected(client, board, body):
    response = client.post(f"{BOARD_URL}/votes", body, content_type="application/json")
    assert response.status_code in (400, 422)
    assert response.json()["code"] == "invalid"


def test_rate_limited_api_vote_returns_429_with_retry_after_header(client, board, settings):
    settings.VOTER_RATE = 1
    receipt = post_json(
        client, "votes", ballot=client.get(f"{BOARD_URL}/ballot").json()["ballot"], choice="left"
    ).json()
    response = post_json(client, "votes", ballot=receipt["next"]["ballot"], choice="left")
    assert response.status_code == 429
    assert 50 <= int(response["Retry-After"]) <= 60


def test_leaderboard_paginates_and_supports_etag(client, board, django_assert_num_queries):
    first = client.get(f"{BOARD_URL}/leaderboard", {"size": 2})
    table = schemas.Leaderboard(**first.json())
    assert [row.name for row in table.items] == ["A", "B"]
    last = client.get(table.next).json()
    assert ([row["name"] for row in last["items"]], last["next"]) == (["C"], None)

    def poll_leaderboard():
        return client.get(f"{BOARD_URL}/leaderboard", {"size": 2}, headers={"If-None-Match": first["ETag"]})

    assert poll_leaderboard().status_code == 304
    ledger.record_match(board, left_id=last["items"][0]["id"], right_id=table.items[0].id, outcome="left")
    assert poll_leaderboard().json()["items"][0]["name"] == "C"


def test_results_endpoint_orders_items_by_bradley_terry_score_with_intervals(client, board):
    a, b, c = board.items.order_by("name").values_list("pk", flat=True)
    for left, right in [(c, b), (c, a), (b, a)] * 5:
        ledger.record_match(board, left_id=left, right_id=right, outcome="left")
    results = schemas.FitPage(**client.get(f"{BOARD_URL}/results").json())
    assert ([row.name for row in results.items], results.votes) == (["C", "B", "A"], 15)
    assert all(row.fit_low < row.fit < row.fit_high for row in results.items)


def test_vote_response_omits_rating_change_when_standings_hidden(client, make_board):
    make_board(hide_standings=True)
    receipt = post_json(
        client, "votes", ballot=client.get(f"{BOARD_URL}/ballot").json()["ballot"], choice="left"
    ).json()
    assert (receipt["counted"], receipt["change"]) == (True, None)


@pytest.fixture
def cached_board_and_ballot(client, make_board):
    """A board that a vote has just put in this worker's cache, and the voter's next ballot."""
    board = make_board(items=6)
    first = client.get(f"{BOARD_URL}/ballot").json()["ballot"]
    return board, post_json(client, "votes", ballot=first, choice="skip").json()["next"]


def test_vote_applies_board_settings_changed_after_board_was_cached(client, cached_board_and_ballot):
    board, ballot = cached_board_and_ballot
    ledger.update_board(board, k=10, blind=True, hide_standings=True)
    receipt = post_json(client, "votes", ballot=ballot["ballot"], choice="left").json()
    assert (receipt["counted"], receipt["change"]) == (True, None)
    assert receipt["next"]["left"]["name"].startswith("Entry")
    assert board.items.get(pk=ballot["left"]["id"]).rating == 1505


@pytest.mark.parametrize("item_deleted", [False, True])
def test_access_mode_change_invalidates_earlier_ballots_even_when_board_is_cached(
    client, cached_board_and_ballot, item_deleted
):
    board, ballot = cached_board_and_ballot
    ledger.update_board(board, access="link")
    if item_deleted:
        ledger.delete_items(board, board.items.filter(pk=ballot["left"]["id"]))
    assert post_json(client, "votes", ballot=ballot["ballot"], choice="left").json()["code"] == "bad_ballot"
    board.refresh_from_db()
    new = client.get(f"{BOARD_URL}/ballot", {"key": board.secret}).json()
    assert post_json(client, "votes", ballot=new["ballot"], choice="left").json()["counted"]


def test_vote_returns_404_when_cached_board_was_deleted(client, cached_board_and_ballot):
    board, ballot = cached_board_and_ballot
    ledger.delete_board(board)
    assert post_json(client, "votes", ballot=ballot["ballot"], choice="left").status_code == 404


@pytest.mark.parametrize("link", ["{}", "{:.10}", "{}…"], ids=["revoked", "cut short", "mangled"])
def test_invalid_invitation_key_returns_403_even_with_valid_invitation_cookie(client, make_board, link):
    board = make_board(access="invite")
    first, second = create_invitations(board, ["First", "Second"])
    board.voters.filter(pk=second.pk).update(revoked=True)
    assert client.get(f"{BOARD_URL}/ballot", {"key": first.invitation}).status_code == 200
    assert client.get(f"{BOARD_URL}/ballot", {"key": link.format(second.invitation)}).status_code == 403
    assert client.get(f"{BOARD_URL}/ballot").status_code == 200
