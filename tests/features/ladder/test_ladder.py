"""Tests of the ladder table, its past states and match forecasts."""

from datetime import UTC, date, datetime

import pytest

from ratings import ledger
from ratings.features.ladder import table as ladder
from ratings.models import Item
from ratings.results import leaderboard, match_history
from ratings.results.forecast import compute_match_forecast
from tests.match_log import record_matches

SEASON = [
    ((2020, 1, 1, 12), "A", "B", "left"),
    ((2020, 1, 1, 12), "C", "A", "tie"),
    ((2020, 2, 1, 23), "B", "C", "right"),
    ((2020, 6, 1, 12), "B", "C", "left"),
    ((2020, 6, 2, 12), "C", "B", "right"),
]


@pytest.fixture(params=[0, 1000], ids=["index_seek", "full_scan"])
def history_strategy(request, monkeypatch):
    """Run the test with each strategy for reading past ratings from the match log."""
    monkeypatch.setattr(match_history, "ROWS_PER_SEEK", request.param)


def record_season(board, season):
    ids_by_name = dict(board.items.values_list("name", "id"))
    results = [
        ledger.MatchResult(
            datetime(*timestamp_parts, tzinfo=UTC), ids_by_name[left_name], ids_by_name[right_name], outcome
        )
        for timestamp_parts, left_name, right_name, outcome in season
    ]
    record_matches(board, results)
    board.refresh_from_db()
    return board


def get_ladder_page(board, on=None, active_days=None, search=""):
    return ladder.get_ladder_page(
        board, page_number=1, search=search, on=on, active_days=active_days, names=True
    )


def get_standing_columns(rows):
    return [[row[name] for name in ("rank", "name", "rating", "wins", "draws", "losses")] for row in rows]


@pytest.mark.parametrize(
    ("on", "match_count"), [(date(2020, 1, 1), 2), (date(2020, 5, 31), 3), (date(2021, 1, 1), 5)]
)
def test_ladder_for_past_date_equals_leaderboard_of_matches_played_up_to_that_date(
    make_board, history_strategy, on, match_count
):
    truncated_board = record_season(make_board("stopped"), SEASON[:match_count])
    rows = get_ladder_page(record_season(make_board(items=4), SEASON), on).rows
    assert get_standing_columns(rows) == get_standing_columns(
        leaderboard.get_leaderboard_page(truncated_board).rows
    )


def test_ladder_for_past_date_selects_matches_by_date_in_board_time_zone(make_board):
    board = record_season(make_board(time_zone="Asia/Tokyo"), SEASON)
    assert [
        sum(row["wins"] for row in get_ladder_page(board, date(2020, 2, day)).rows) for day in (1, 2)
    ] == [1, 2]


def test_ladder_table_shows_recent_results_and_rank_and_rating_changes(board, history_strategy):
    rows, _has_next, since = get_ladder_page(record_season(board, SEASON))
    assert since == date(2020, 5, 3)
    assert [(row["name"], row["climbed"]) for row in rows] == [("A", 1), ("B", 1), ("C", -2)]
    assert rows[1]["form"] == ["loss", "loss", "win", "win"]
    assert rows[0]["gained"] == 0
    assert rows[1]["gained"] == pytest.approx(-rows[2]["gained"])


def test_ladder_with_active_days_filter_omits_inactive_teams_and_renumbers_ranks(board, history_strategy):
    record_season(board, SEASON)
    assert [(row["rank"], row["name"]) for row in get_ladder_page(board, date(2020, 6, 9), 30).rows] == [
        (1, "B"),
        (2, "C"),
    ]
    assert get_ladder_page(board, active_days=30).rows == []
    assert [row["rank"] for row in get_ladder_page(board, date(2020, 6, 9), search="c").rows] == [3]


def test_ladder_for_past_date_changes_when_earlier_matches_are_added(board):
    record_season(board, SEASON)
    assert get_ladder_page(board, date(2020, 1, 1)).rows[0]["name"] == "A"
    record_season(board, [((2019, 1, 1), "C", "B", "left")] * 3)
    assert get_ladder_page(board, date(2020, 1, 1)).rows[0]["name"] == "C"


def compute_forecast(board, first_rating, second_rating, **options):
    options = {"competition": None, "host": "", "knockout": False} | options
    return compute_match_forecast(board, Item(rating=first_rating), Item(rating=second_rating), **options)


def test_elo_forecast_gives_rating_change_for_each_outcome(board):
    forecast = compute_forecast(board, 100, 400)
    assert forecast.expected[0] == pytest.approx(0.151, abs=5e-4)
    assert [[round(change) for change in outcome.changes] for outcome in forecast.outcomes] == [
        [25, -25],
        [10, -10],
        [-5, 5],
    ]


def test_football_forecast_applies_home_advantage(make_board):
    board = make_board(rule="football")
    friendly = board.competitions.filter(weight=20).first()
    for first_rating, host in ((630, ""), (530, "a"), (730, "b")):
        outcomes = compute_forecast(board, first_rating, 500, competition=friendly, host=host).outcomes
        assert [outcome.changes[0] for outcome in outcomes if outcome.goals in (0, 2)] == [10, -4, -20]


def test_fifa_knockout_forecast_includes_shootout_outcomes_and_deducts_no_points_from_loser(make_board):
    board = make_board(rule="fifa")
    final = board.competitions.get(weight=60)
    outcomes = compute_forecast(board, 1500, 1500, competition=final, knockout=True).outcomes
    assert [outcome.changes for outcome in outcomes] == [(30, 0), (15, 0), (0, 0), (0, 15), (0, 30)]


def test_retired_player_is_in_ladder_for_past_date_but_not_in_current_ladder(board, history_strategy):
    rows_before = get_standing_columns(get_ladder_page(record_season(board, SEASON), date(2020, 5, 31)).rows)
    ledger.set_item_status(board, board.items.filter(name="A"), Item.Status.RETIRED)
    assert get_standing_columns(get_ladder_page(board, date(2020, 5, 31)).rows) == rows_before
    assert [row["name"] for row in get_ladder_page(board).rows] == ["B", "C"]


def test_ladder_rank_change_is_none_for_players_without_earlier_matches(make_board, history_strategy):
    season = [((2020, 1, 1), "A", "B", "left"), *[((2020, 6, 1), "C", "D", "left")] * 2]
    rows = get_ladder_page(record_season(make_board(items=5), season)).rows
    # A was first and B second; C has passed both, D is below both, and E has never played.
    assert {row["name"]: row.get("climbed") for row in rows} == {
        "C": None,
        "A": -1,
        "E": None,
        "B": -1,
        "D": None,
    }


def test_ladder_for_past_date_is_paginated_and_equal_ratings_share_rank(
    make_board, history_strategy, monkeypatch
):
    monkeypatch.setattr(ladder, "PAGE_SIZE", 3)
    board = record_season(
        make_board(items=4), [((2020, 1, 1), "D", "A", "left"), ((2020, 1, 1), "C", "B", "right")]
    )
    options = {"search": "", "on": date(2020, 1, 1), "active_days": None, "names": True}
    pages = [ladder.get_ladder_page(board, page_number=number, **options) for number in (1, 2)]
    assert [[(row["rank"], row["name"]) for row in page.rows] for page in pages] == [
        [(1, "B"), (1, "D"), (3, "A")],
        [(3, "C")],
    ]
    assert [page.has_next for page in pages] == [True, False]
