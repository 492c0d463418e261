import pytest

from ratings import ledger
from ratings.models import Item
from ratings.results import leaderboard

START_RATINGS = {"Ant": 9, "Bee": 7, "Cat": 7, "Dog": 7, "Émeu": 5, "100% fox": 1}


@pytest.fixture
def board(make_board):
    board = make_board(items=0)
    retired = Item(name="Retired", start_rating=99, status="retired")
    ledger.add_items(board, [retired, *(Item(name=n, start_rating=r) for n, r in START_RATINGS.items())])
    return board


def get_ranks_and_names(rows):
    return [(row["rank"], row["name"]) for row in rows]


def test_equal_ratings_share_a_rank_across_pages(board):
    expected = list(zip([1, 2, 2, 2, 5, 6], START_RATINGS, strict=True))
    pages = [leaderboard.get_leaderboard_page(board, page_number=n, page_size=2) for n in (1, 2, 3, 4)]
    assert [page.has_next for page in pages] == [True, True, False, False]
    assert get_ranks_and_names(row for page in pages for row in page.rows) == expected
    assert get_ranks_and_names(leaderboard.iter_leaderboard_rows(board)) == expected


@pytest.mark.parametrize(
    ("search", "expected"),
    [("o", [(2, "Dog"), (6, "100% fox")]), (" éM", [(5, "Émeu")]), ("%", [(6, "100% fox")]), ("_", [])],
)
def test_leaderboard_search_returns_matching_items_with_their_unfiltered_ranks(board, search, expected):
    assert get_ranks_and_names(leaderboard.get_leaderboard_page(board, search=search).rows) == expected


def test_leaderboard_search_term_is_ignored_when_board_hides_item_names(board):
    ledger.update_board(board, blind=True)
    rows = leaderboard.get_leaderboard_page(board, search="Dog", names=False).rows
    assert [row["name"] for row in rows] == [f"Entry {row['id']}" for row in rows]
    assert len(rows) == 6


def test_item_is_provisional_until_ten_matches(board):
    ant, bee = board.items.filter(name__in=["Ant", "Bee"]).order_by("name")
    for played in range(1, 11):
        ledger.record_match(board, left_id=ant.pk, right_id=bee.pk, outcome="left")
        assert leaderboard.get_leaderboard_page(board).rows[0]["provisional"] == (played < 10)


def test_leaderboard_search_returns_all_matching_items_when_count_exceeds_max_ids_per_lookup(
    board, monkeypatch
):
    monkeypatch.setattr("ratings.boards.search.MAX_IDS_PER_LOOKUP", 1)
    assert get_ranks_and_names(leaderboard.get_leaderboard_page(board, search="E").rows) == [
        (2, "Bee"),
        (5, "Émeu"),
    ]
    assert leaderboard.get_leaderboard_page(board, search="\0").rows == []
