"""The results page and a voter's own ranking."""

import re

import pytest

from ratings import ledger
from tests.benchmarks.simulation import Simulation
from tests.results.vote_factories import record_games, record_simulated_votes

RESULTS_PATH, OWN_RANKING_PATH = "/b/demo/results/", "/b/demo/results/mine/"


def cast_votes(client, vote_count):
    for _ in range(vote_count):
        ballot = client.get("/api/boards/demo/ballot").json()
        choice = "left" if ballot["left"]["id"] < ballot["right"]["id"] else "right"
        body = {"ballot": ballot["ballot"], "choice": choice}
        assert client.post("/api/boards/demo/votes", body, "application/json").json()["counted"]


def test_results_pages_show_empty_state_before_any_vote(client, board):
    assert "No results yet" in client.get(RESULTS_PATH).text
    assert "Pick a few favourites" in client.get(OWN_RANKING_PATH).text
    assert not board.voters.exists()


def test_results_page_reports_uncertain_leader_and_item_groups_never_compared_with_each_other(
    client, make_board
):
    record_games(make_board(items=5), ["A>B", "A>B", "A>B", "A=B", "C>D"])
    page = client.get(RESULTS_PATH).text
    assert "but it is too close to call against" in page
    assert "2 groups that have never met" in page
    assert "1 item has not been compared yet" in page
    assert "3½–½" in page
    assert "Up to date" in page
    assert 'class="podium"' not in page


@pytest.mark.parametrize("takes_votes", [True, False])
@pytest.mark.features
def test_results_ask_for_more_votes_only_when_board_takes_votes(client, make_board, takes_votes):
    record_games(make_board(takes_votes=takes_votes), ["A>B", "A>C", "B>C"] * 3 + ["B>A", "C>B"])
    assert ("more votes" in client.get(RESULTS_PATH).text) == takes_votes


def test_closed_board_podium_is_ordered_by_bradley_terry_fit_instead_of_elo(client, board):
    record_games(board, ["A>B", "A>C", "B>C"] * 40 + ["B>A"] * 20)
    assert board.items.order_by("-rating").first().name != "A"
    ledger.update_board(board, status="closed")
    podium = re.search(r'<ol class="podium".*?</ol>', client.get(RESULTS_PATH).text, re.DOTALL)[0]
    assert re.findall(r"<span>(.)</span>", podium) == ["A", "B", "C"]


@pytest.mark.parametrize("language", ["en", "es"])
def test_results_chart_draws_score_inside_interval_bar_in_english_and_spanish(client, board, language):
    record_games(board, ["A>B", "A>C", "B>C"] * 4)
    page = client.get(RESULTS_PATH, headers={"Accept-Language": language}).text
    bars = re.findall(r'"range" x1="([\d.]+)%" x2="([\d.]+)%".*?cx="([\d.]+)%"', page, re.DOTALL)
    assert len(bars) == 3
    assert all(0 < float(low) < float(dot) < float(high) < 100 for low, high, dot in bars)
    assert float(bars[0][2]) > float(bars[1][2]) > float(bars[2][2])


def test_results_are_paginated_with_bounded_query_count(client, make_board, django_assert_max_num_queries):
    board = make_board(items=120, pairing="top", top=60)
    record_simulated_votes(board, Simulation(seed=1, spread=1, mode="random", items=120).run(600).log)
    assert "cutoff-row" not in client.get(RESULTS_PATH).text
    with django_assert_max_num_queries(6):
        assert "cutoff-row" in client.get(RESULTS_PATH, {"page": 2}).text
    assert client.get(RESULTS_PATH, {"page": 3}).text.count('class="range"') == 20
    for page in "4", "0", "-1", "x", "²", "9" * 500:
        assert client.get(RESULTS_PATH, {"page": page}).context["number"] in (1, 3)


def test_own_ranking_page_shows_voters_item_order_and_agreement_percentage(client, board):
    record_games(board, ["A>B", "A>C", "C>B"] * 5)
    cast_votes(client, 3)
    page = client.get(OWN_RANKING_PATH).text
    assert re.findall(r'class="name">(.)<', page) == ["A", "B", "C"]
    assert "In 67% of your choices" in page


def test_personal_ranking_page_omits_overall_ranking_when_standings_are_hidden(
    client, admin_client, make_board
):
    record_games(make_board(hide_standings=True), ["A>B", "A>C", "C>B"])
    cast_votes(client, 3)
    assert client.get(RESULTS_PATH).status_code == 403
    assert admin_client.get(RESULTS_PATH).status_code == 200
    page = client.get(OWN_RANKING_PATH).text
    assert "Come back when voting closes" in page
    assert "Crowd" not in page
    assert "of your choices" not in page


@pytest.mark.parametrize("blind", [True, False])
def test_results_hide_names_when_blind_and_escape_them_otherwise(client, make_board, blind):
    board = make_board(items=[f"<i>Secret {number}</i>" for number in range(3)], blind=blind)
    cast_votes(client, 3)
    ledger.update_board(board, status="closed")
    for url in RESULTS_PATH, OWN_RANKING_PATH:
        page = client.get(url).text
        assert ("Secret" not in page) == blind
        assert "<i>" not in page
