"""Results, podium, presenter, Overview and API name the same winner."""

import re
from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse

from ratings import ledger
from ratings.results.fit import get_fit
from ratings.results.winner import compute_top_progress, determine_winner
from tests.benchmarks.top_right import iter_top_accuracy
from tests.results.vote_factories import record_games

RESULTS_PATH, PRESENTER_PATH = "/b/demo/results/", "/b/demo/present/"
GAMES_WITH_LATE_STREAK = ["A>B", "A>C", "B>C"] * 40 + ["B>A"] * 20  # the fit prefers A, and Elo B


def get_podium_names(client):
    match = re.search(r'<ol class="podium.*?</ol>', client.get(RESULTS_PATH).text, re.DOTALL)
    return re.findall(r"<span>(.)</span>", match[0]) if match else []


def get_presenter_names(client, **query):
    return re.findall(r'<b class="title">(.)</b>', client.get(PRESENTER_PATH, query).text)


def get_overview(admin_client, board):
    return admin_client.get(reverse("admin:ratings_board_overview", args=[board.pk]))


@pytest.mark.parametrize(
    ("board_settings", "status", "expected_leader", "verdict"),
    [
        ({}, "closed", "A", "A is the clear winner."),
        ({}, "open", "A", "A is clearly in the lead."),
        ({"pairing": "top"}, "open", "A", "A is clearly in the lead."),
        ({"pairing": "adaptive"}, "open", "A", "A is clearly in the lead."),
        ({"takes_votes": False}, "open", "B", "B tops the table."),
        ({"takes_votes": False}, "closed", "B", "B is the champion."),
    ],
)
@pytest.mark.features
def test_results_presenter_overview_and_api_report_same_winner(
    client, admin_client, make_board, board_settings, status, expected_leader, verdict
):
    board = make_board(**board_settings)
    record_games(board, GAMES_WITH_LATE_STREAK)
    ledger.update_board(board, status=status)
    assert get_podium_names(client)[:1] == ([expected_leader] if status == "closed" else [])
    assert (
        get_presenter_names(client)[0]
        == get_overview(admin_client, board).context["leaders"][0]["name"]
        == expected_leader
    )
    for page in client.get(RESULTS_PATH), client.get(PRESENTER_PATH), get_overview(admin_client, board):
        assert verdict in page.text
    assert client.get("/api/boards/demo/results").json()["verdict"] == verdict


def test_results_page_explains_when_elo_and_bradley_terry_leaders_differ(client, board):
    record_games(board, ["A>B", "A>C"])
    assert "tops the leaderboard" not in client.get(RESULTS_PATH).text
    record_games(board, GAMES_WITH_LATE_STREAK)
    assert "B tops the leaderboard, which leans on the latest votes." in client.get(RESULTS_PATH).text
    assert "trust the results" in client.get("/b/demo/leaderboard/").text
    assert "?by=elo" in client.get(PRESENTER_PATH).text
    assert get_presenter_names(client, by="elo")[0] == "B"
    assert "in the lead" not in client.get(PRESENTER_PATH, {"by": "elo"}).text
    assert 'id="live"' in client.get(RESULTS_PATH).text


def test_adaptive_board_shows_live_bradley_terry_ranking_and_links_to_elo(client, make_board):
    board = make_board(pairing="adaptive")
    assert "/results/rows/" in client.get(RESULTS_PATH).text
    before = client.get(f"{RESULTS_PATH}rows/")
    assert "No results yet" in before.text
    assert client.get(f"{RESULTS_PATH}rows/", headers={"If-None-Match": before["ETag"]}).status_code == 304
    record_games(board, GAMES_WITH_LATE_STREAK)
    assert "A is clearly in the lead." in client.get(f"{RESULTS_PATH}rows/").text
    voting = client.get("/b/demo/").text
    assert voting.index(">Results<") < voting.index(">Leaderboard<")
    assert "See the leaderboard" not in voting
    assert "?by=elo" in client.get(PRESENTER_PATH).text
    assert get_presenter_names(client, by="elo")[0] == "B"
    assert "the ranking to trust" in client.get("/b/demo/leaderboard/").text


@pytest.mark.parametrize("takes_votes", [True, False])
@pytest.mark.parametrize("status", ["open", "closed"])
def test_pages_show_no_winner_when_no_votes(client, admin_client, make_board, takes_votes, status):
    board = make_board(takes_votes=takes_votes, status=status)
    assert (
        get_podium_names(client)
        == get_presenter_names(client)
        == get_overview(admin_client, board).context["leaders"]
        == []
    )


@pytest.mark.parametrize("takes_votes", [True, False])
@pytest.mark.parametrize(
    ("games", "expected_names", "verdict"),
    [
        (["A>E", "B>F", "C>G", "D>H"], "ABCD", "4 are level in first place."),
        (["A>D", "B>E", "C>F", "G=H"], "ABC", "A, B and C are level."),
        (["A>H", "B=C", "D=E", "F=G"], "ABCDEFG", None),
    ],
)
def test_podium_includes_all_tied_items(client, make_board, takes_votes, games, expected_names, verdict):
    board = make_board(items=8, takes_votes=takes_votes)
    record_games(board, games)
    ledger.update_board(board, status="closed")
    assert "".join(get_podium_names(client)) == expected_names
    assert verdict in (None, determine_winner(board).verdict)


def test_podium_omits_items_without_matches(client, make_board):
    board = make_board(items=5)
    record_games(board, ["A>B"])
    ledger.update_board(board, status="closed")
    assert get_podium_names(client) == ["A"]


def test_winner_summary_mentions_third_ranked_item_with_too_few_votes_to_rule_out(make_board):
    board = make_board(items=4)
    record_games(board, ["A>B"] * 60 + ["B>A"] * 35 + ["B>D"] * 30 + ["D>B"] * 3 + ["C>D"])
    assert determine_winner(board).verdict == (
        "A leads B. Less is known about C, in place 3, which could still be the best."
    )


@pytest.mark.features
def test_admin_overview_does_not_ask_for_more_votes_when_board_takes_no_votes(admin_client, make_board):
    board = make_board(takes_votes=False)
    record_games(board, ["A>B", "A>C", "B>C"] * 3 + ["B>A", "C>B"])
    assert "more vote" not in get_overview(admin_client, board).text


def test_top_k_progress_shows_estimated_number_of_correct_top_items_and_stopping_threshold(
    client, admin_client, make_board
):
    board = make_board(items=4, pairing="top", top=2)
    record_games(board, ["A>B", "B>C", "C>D", "C>B"])
    for page in client.get(RESULTS_PATH).text, get_overview(admin_client, board).text:
        assert "About 1 of your 2 are right." in page
        assert "Voting can stop at 2." in page
        assert "more votes would" not in page
    record_games(board, ["A>C", "B>C", "B>D", "A>D"] * 10)
    for page in client.get(RESULTS_PATH).text, get_overview(admin_client, board).text:
        assert "About 2 of your 2 are right." in page
        assert "That is enough" in page


def test_top_k_progress_is_too_close_to_call_when_items_tie_at_cutoff_with_low_standard_error(make_board):
    board = make_board(items=3, pairing="top", top=1)
    record_games(board, ["A>B", "B>A"] * 3 + ["A>C", "B>C"] * 3)
    fit = get_fit(board)
    assert not compute_top_progress(board, fit).is_too_close
    low_error_progress = compute_top_progress(board, replace(fit, columns=fit.columns._replace(se=[0.1] * 3)))
    assert (low_error_progress.reached, low_error_progress.is_too_close) == (False, True)


def test_estimated_number_of_correct_top_k_items_has_mean_error_of_up_to_three():
    estimates = [
        claim
        for seed in (0, 1)
        for claim in iter_top_accuracy(seed=seed, items=150, spread=2, checkpoints=(2, 5))
    ]
    assert np.mean([abs(claimed - true) for claimed, true in estimates]) <= 3
