"""The matches on an item's page, and on a head to head."""

import re
from datetime import date, timedelta

import pytest
from django.utils.html import strip_tags

from tests.admin.helpers import record_win


@pytest.mark.parametrize("path", ["items/{a}/?", "versus/?a={a}&b={b}&"])
def test_match_list_pagination_reaches_every_match(client, make_board, path):
    board = make_board(takes_votes=False)
    days = [date(2020, 1, 1) + timedelta(n) for n in range(31)]
    for day in days:
        record_win(board, *("AB" if day.day % 3 else "BA"), played_at=day)
    path = "/b/demo/" + path.format(a=board.items.get(name="A").pk, b=board.items.get(name="B").pk)
    pages = [client.get(f"{path}page={number}").text for number in (1, 2, 3, 99)]
    listed_days = [int(day) for page in pages[:3] for day in re.findall(r"<small>(\d+) Jan 2020[< ]", page)]
    assert listed_days == list(range(31, 0, -1))
    assert ['rel="next"' in page for page in pages] == [True, True, False, False]
    assert "<small>1 Jan 2020" in pages[3]


def test_item_page_rating_calculation_shows_home_advantage_only_for_non_neutral_match(client, make_board):
    board = make_board(rule="football")
    record_win(board, "A", "B", neutral=False)
    record_win(board, "C", "B")
    pages = {item.name: client.get(f"/b/demo/items/{item.pk}/").text for item in board.items.all()}
    assert {name: page.count("counts 100 extra points") for name, page in pages.items()} == {
        "A": 1,
        "B": 1,
        "C": 0,
    }


@pytest.mark.parametrize("games", [0, 3])
@pytest.mark.features
def test_pages_of_board_without_voting_omit_the_words_item_vote_and_match(client, make_board, games):
    board = make_board(takes_votes=False)
    for _ in range(games):
        record_win(board, "A", "B")
    for path in ("leaderboard/", "results/", "versus/", "present/", f"items/{board.items.first().pk}/"):
        page = client.get(f"/b/demo/{path}").text
        page_text = strip_tags(re.sub(r"(?s)<template.*?</template>", "", page.partition("<main")[2]))
        assert not re.findall(r"(?i).*\b(?:items?|votes?|voting|match|matches)\b.*", page_text), path


@pytest.mark.features
def test_leaderboard_shows_rank_changes_only_when_matches_span_more_than_one_day(client, make_board):
    board = make_board(takes_votes=False)
    for day, shows_movement in (1, False), (2, True):
        record_win(board, "A", "B", played_at=date(2020, 1, day))
        assert ("moved since" in client.get("/b/demo/leaderboard/").text) == shows_movement
