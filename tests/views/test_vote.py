"""The voting page as a plain form."""

import gzip
import html
import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings as site
from django.contrib.staticfiles import finders
from django.test import Client
from django.utils import timezone

from ratings import ledger
from ratings.models import Match, Voter


def get_ballot(response):
    return response.context["offer"].ballot


def cast_form_vote(client, choice="left", url="/b/demo/"):
    ballot = get_ballot(client.get(url))
    return client.post(url, {"ballot": ballot["ballot"], "choice": choice}, follow=True)


def extract_new_tab_query(frame):
    """Return the query string of an embed's link to a new tab."""
    return html.unescape(re.search(r'href="/b/demo/(\?[^"]*)" target="_blank"', frame.text)[1])


def extract_end_states(response):
    return re.findall(r'data-end="(\w+)" tabindex="-1">', response.text)


def test_reloading_voting_page_shows_same_pair_and_creates_no_voter(client, board):
    first, second = (client.get("/b/demo/") for _ in range(2))
    assert get_ballot(first)["left"] == get_ballot(second)["left"]
    assert not Voter.objects.exists()
    assert ">1500<" not in first.text


def test_vote_needs_no_csrf_token_and_shows_rating_change(board):
    response = cast_form_vote(Client(enforce_csrf_checks=True))
    assert response.redirect_chain == [("/b/demo/?cast=1", 302)]
    assert '<b>1515</b> <b class="up">+15</b>' in response.text
    assert '<b>1485</b> <b class="down">−15</b>' in response.text


def test_redirect_url_after_vote_does_not_show_that_vote_to_another_visitor(client, board):
    cast_form_vote(client)
    assert Client().get("/b/demo/?cast=1").context["last"] is None


@pytest.mark.parametrize("cast_value", ["x", "-1", "9" * 40, "²", "\0"])
def test_voting_page_returns_200_for_invalid_cast_query_parameter(client, board, cast_value):
    assert client.get("/b/demo/", {"cast": cast_value}).status_code == 200


def test_voting_page_omits_ratings_and_item_names_on_blind_board_with_hidden_standings(client, make_board):
    make_board(items=["Ansel", "Dorothea", "Imogen"], blind=True, hide_standings=True)
    response = cast_form_vote(client)
    assert "Your vote was counted." in response.text
    assert not re.search("Ansel|Dorothea|Imogen|>1515<|>Leaderboard<", response.text)


def test_undoing_vote_voids_match_and_shows_same_pair_again(client, board):
    last = cast_form_vote(client).context["last"]
    response = client.post("/b/demo/", {"ballot": last.ballot, "choice": "undo"})
    match = Match.objects.get()
    assert match.void == Match.Void.UNDONE
    assert [get_ballot(response)[side]["id"] for side in ("left", "right")] == [match.left_id, match.right_id]


def test_undo_is_not_offered_more_than_60_seconds_after_vote(client, board):
    cast_form_vote(client)
    assert client.get("/b/demo/").context["last"].ballot
    Match.objects.update(played_at=timezone.now() - timedelta(seconds=61))
    assert client.get("/b/demo/").context["last"] is None


def test_ballot_api_returns_same_html_as_voting_page_only_when_html_is_requested(client, board):
    page = client.get("/b/demo/").text
    assert client.get("/api/boards/demo/ballot?html=page").json()["html"] in page
    assert "html" not in client.get("/api/boards/demo/ballot").json()


def test_ballot_submitted_twice_records_one_match_and_shows_duplicate_message(client, board):
    vote = {"ballot": get_ballot(client.get("/b/demo/"))["ballot"], "choice": "left"}
    client.post("/b/demo/", vote)
    assert "only your first vote counts" in client.post("/b/demo/", vote).context["problem"]
    assert Match.objects.count() == 1


@pytest.mark.parametrize("vote", [{}, {"ballot": "1.b.1.1.2.3.00", "choice": "left"}, {"choice": "undo"}])
def test_invalid_ballot_shows_error_and_new_pair(client, board, vote):
    response = client.post("/b/demo/", vote)
    assert response.status_code == 400
    assert response.context["problem"].startswith("Your vote was not")
    assert get_ballot(response)


def test_rate_limited_form_vote_returns_429_with_retry_after_header(client, board, settings):
    settings.VOTER_RATE = 1
    cast_form_vote(client)
    response = cast_form_vote(client)
    assert (response.status_code, Match.objects.count()) == (429, 1)
    assert int(response["Retry-After"]) > 0


@pytest.mark.parametrize(
    ("options", "votes", "end"),
    [
        ({"items": 1}, 0, "too_few"),
        ({"items": 2}, 1, "finished"),
        ({"quota": 2}, 2, "quota"),
        ({"status": "closed"}, 0, "closed"),
        ({"opens_at": timezone.now() + timedelta(days=9)}, 0, "draft"),
    ],
)
def test_voting_page_shows_reason_when_no_pair_can_be_offered(client, make_board, options, votes, end):
    make_board(**options)
    for _ in range(votes):
        cast_form_vote(client)
    assert extract_end_states(client.get("/b/demo/")) == [end]


def test_skip_button_mentions_draw_only_when_skip_is_draw_is_set(client, board):
    assert "Skip: it’s a draw" in client.get("/b/demo/").text
    ledger.update_board(board, skip_is_draw=False)
    assert "it’s a draw" not in client.get("/b/demo/").text


@pytest.mark.features
def test_voting_page_redirects_to_leaderboard_when_board_takes_no_votes(client, make_board):
    make_board(rule="football")
    assert client.get("/b/demo/").url == "/b/demo/leaderboard/"


def test_csp_allows_iframe_embedding_only_for_embed_page_when_allow_embed_is_set(client, board):
    assert "frame-ancestors 'none'" in client.get("/b/demo/")["Content-Security-Policy"]
    assert client.get("/b/demo/embed/").status_code == 403
    ledger.update_board(board, allow_embed=True)
    response = client.get("/b/demo/embed/")
    assert get_ballot(response)
    assert "frame-ancestors" not in response["Content-Security-Policy"]


def test_embed_keeps_voter_identity_without_cookies_or_javascript(make_board):
    board = make_board(access="link", allow_embed=True)
    url = f"/b/demo/embed/?key={board.secret}"
    for _ in range(3):
        page = Client().get(url)
        url = (
            Client()
            .post(page.context["action"], {"ballot": get_ballot(page)["ballot"], "choice": "left"})
            .url
        )
    assert extract_end_states(Client().get(url)) == ["finished"]
    assert Voter.objects.count() == 1


@pytest.mark.parametrize("page", ["", "leaderboard/", "results/"])
def test_new_tab_link_from_embed_keeps_voter_identity(client, make_board, page):
    board = make_board(access="link", allow_embed=True, quota=1, hide_standings=True)
    frame = cast_form_vote(Client(), url=f"/b/demo/embed/?key={board.secret}")
    assert (
        client.get(f"/b/demo/{page}{extract_new_tab_query(frame)}").url
        == f"/b/demo/{page}?key={board.secret}"
    )
    client.get(f"/b/demo/?key={board.secret}")
    assert extract_end_states(client.get("/b/demo/")) == ["quota"]


@pytest.mark.parametrize("case", ["has voted", "from another site", "bad ballot", "bad cookie"])
def test_link_resuming_voter_identity_is_ignored_when_forged_cross_site_or_visitor_has_voted(
    client, make_board, case
):
    board = make_board(items=6, allow_embed=True, quota=5)
    query = extract_new_tab_query(cast_form_vote(Client(), url="/b/demo/embed/"))
    voter, own_vote_count = Voter.objects.get().key, 2 if case == "has voted" else 0
    for _ in range(own_vote_count):
        cast_form_vote(client)
    if case == "bad cookie":
        client.cookies[f"voter{board.pk}"], query = f"{voter}.00", ""
    site = "cross-site" if case == "from another site" else "same-origin"
    url = f"/b/demo/{query}" + "0" * (case == "bad ballot")
    page = client.get(url, headers={"Sec-Fetch-Site": site}, follow=True)
    assert page.context["offer"].progress["done"] == own_vote_count


def test_voting_page_is_under_50_kb_compressed(client, board):
    page = client.get("/b/demo/")
    names = set(re.findall(f'"{site.STATIC_URL}([^"]+)"', page.text))
    assert {"js/vote.js", "js/outbox.js", "js/pair.js", "css/vote.css"} <= names
    files = [page.content, *((Path(finders.find(name))).read_bytes() for name in names)]
    assert sum(len(gzip.compress(content)) for content in files) < 50_000
