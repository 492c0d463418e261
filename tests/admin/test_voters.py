"""The admin's voter list, preview and voiding."""

import pytest
from django.urls import reverse

from ratings import ledger
from ratings.models import AuditLogEntry, Voter
from tests.results.vote_factories import record_games, record_simulated_votes, simulate_voters_with_cheaters


def get_voters_url(board, name_suffix=""):
    return reverse(f"admin:ratings_board_voters{name_suffix}", args=[board.pk])


@pytest.fixture
def board_with_voters(make_board):
    board = make_board(items=16)
    record_simulated_votes(board, simulate_voters_with_cheaters().log)
    return board


def test_voter_list_shows_empty_message_when_no_votes(admin_client, board):
    assert "Nobody has voted yet" in admin_client.get(get_voters_url(board)).text


def test_voter_list_shows_why_voters_are_flagged_and_supports_sorting_and_search(
    admin_client, board_with_voters
):
    def list_voter_names(**query):
        return [
            row["voter"].name
            for row in admin_client.get(get_voters_url(board_with_voters), query).context["rows"]
        ]

    page = admin_client.get(get_voters_url(board_with_voters)).text
    for expected_text in "3 of 20 voters", "May click at random", "Keeps to one side", "May be pushing “P”":
        assert expected_text in page
    assert list_voter_names(order="left")[0] == "Judge 1"
    assert list_voter_names(order="speed")[0] == "Judge 0"
    assert list_voter_names(order="nonsense", page="x") == list_voter_names()
    assert list_voter_names(q="judge 17") == ["Judge 17"]
    assert list_voter_names(q="\0nobody") == []


def test_organiser_can_preview_ranking_without_flagged_voters_then_void_and_restore_their_votes(
    admin_client, board_with_voters
):
    before = dict(board_with_voters.items.values_list("id", "rating"))
    preview = admin_client.get(get_voters_url(board_with_voters, "_preview"), {"flagged": ""})
    assert "without 240 votes by 3 voters" in preview.text
    assert board_with_voters.matches.effective().count() == 1600

    page = admin_client.post(
        get_voters_url(board_with_voters, "_void"), {"voter": preview.context["ids"]}, follow=True
    ).text
    assert "Voided 240 votes by 3 voters." in page
    assert "No voter needs a look" in page
    top = [row["name"] for row in admin_client.get("/b/demo/results/").context["rows"][:10]]
    assert top == [move["name"] for move in preview.context["moves"][:10]]

    first = board_with_voters.voters.earliest("id")
    page = admin_client.post(
        get_voters_url(board_with_voters, "_void"), {"restore": first.pk}, follow=True
    ).text
    assert "Restored 80 votes by Judge 0." in page
    admin_client.post(get_voters_url(board_with_voters, "_void"), {"restore": "all"})
    assert dict(board_with_voters.items.values_list("id", "rating")) == before
    assert AuditLogEntry.objects.exclude(user=None).count() == 3


def test_ranking_preview_has_no_ranks_when_all_voters_are_excluded(admin_client, board):
    only_voter = Voter.objects.create(board=board, key="nOnly")
    record_games(board, ["A>B"], voter_id=only_voter.pk)
    moves = admin_client.get(get_voters_url(board, "_preview"), {"voter": only_voter.pk}).context["moves"]
    assert [move["after"] for move in moves] == [None] * 3


def test_organiser_cannot_access_voters_of_other_boards(client, django_user_model, board_with_voters):
    organiser = django_user_model.objects.create_user("organiser", is_staff=True)
    owned_board = ledger.create_board(slug="own", organiser=organiser)
    client.force_login(organiser)
    other_board_voter = {"voter": board_with_voters.voters.first().pk}
    assert client.get(get_voters_url(board_with_voters)).status_code == 404
    assert client.get(get_voters_url(board_with_voters, "_preview"), other_board_voter).status_code == 404
    assert client.post(get_voters_url(board_with_voters, "_void"), other_board_voter).status_code == 404
    assert (
        "Tick at least one voter"
        in client.post(get_voters_url(owned_board, "_void"), other_board_voter, follow=True).text
    )
    assert client.get(get_voters_url(owned_board, "_void"), other_board_voter).status_code == 405
    assert board_with_voters.matches.effective().count() == 1600


@pytest.mark.parametrize("voter", ["", "x", "9" * 40, "1," * 31_000], ids=len)
def test_voiding_voters_shows_error_for_empty_malformed_or_oversized_id_list(admin_client, board, voter):
    page = admin_client.post(get_voters_url(board, "_void"), {"voter": voter}, follow=True).text
    assert "at least one voter" in page or "at most 30,000" in page


def test_voter_list_query_count_does_not_grow_with_voter_count(
    admin_client, board_with_voters, django_assert_max_num_queries
):
    admin_client.get(get_voters_url(board_with_voters))
    with django_assert_max_num_queries(13):
        assert len(admin_client.get(get_voters_url(board_with_voters)).context["rows"]) == 20
