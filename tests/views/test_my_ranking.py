"""A voter's own ranking page."""

import re

import pytest

from ratings import ledger
from tests.results.vote_factories import record_games
from tests.views.test_results import OWN_RANKING_PATH, cast_votes


@pytest.mark.parametrize(
    ("crowd_games", "compared_count"),
    [
        (["A>B", "B>C", "B>D", "B>E"], 7),  # C, D and E share a rank
        (["A>B", "B>C"], 3),  # D and E have no votes
        (["A>B", "B>C", "D>E"], 4),  # no chain of votes joins the two groups
    ],
)
def test_voter_agreement_percentage_excludes_pairs_that_overall_ranking_does_not_order(
    client, make_board, crowd_games, compared_count
):
    record_games(make_board(items=5), crowd_games * 5)
    cast_votes(client, 10)
    page = client.get(OWN_RANKING_PATH).text
    assert "In 100% of the rest, you picked the item that the crowd ranks higher." in page
    assert f"In {10 - compared_count} of the 10, the crowd puts neither item higher." in page


def test_voter_agreement_percentage_on_large_board_excludes_items_with_no_other_voters(
    client, make_board, monkeypatch
):
    monkeypatch.setattr("ratings.results.voter_report.is_small_board", lambda board: False)
    record_games(make_board(items=5), ["A>B", "B>C"] * 5)
    cast_votes(client, 10)
    assert "In 7 of the 10, the crowd puts neither item higher." in client.get(OWN_RANKING_PATH).text


def test_personal_ranking_page_is_paginated_when_voter_compared_many_items(client, make_board):
    board = make_board(items=400)
    cast_votes(client, 35)
    ledger.update_board(board, hide_standings=True)
    voted_names = {item for pair in board.matches.values_list("left__name", "right__name") for item in pair}
    first, second = (client.get(OWN_RANKING_PATH, {"page": page}).text for page in (1, 2))
    assert 'rel="next"' in first
    assert 'rel="next"' not in second
    assert sorted(re.findall(r'class="name">(.*?)<', first + second)) == sorted(voted_names)
