import math
import subprocess
import sys

import pytest

from ratings import ledger
from ratings.maths.elo.rules import FLAT_PRIOR_SD
from ratings.results import fit
from ratings.results.fit import get_fit
from ratings.results.winner import determine_winner
from tests.benchmarks.simulation import Simulation
from tests.results.vote_factories import record_games, record_simulated_votes


def get_ranked_names(board):
    return [row["name"] for row in fit.export_fit_rows(board)]


@pytest.mark.parametrize(("rule", "scale"), [("elo", 400), ("fifa", 600)])
def test_bradley_terry_scores_use_rating_scale_of_board_rule(make_board, rule, scale):
    board = make_board(items=2, rule=rule, start_rating=1000)
    record_games(board, ["B>A"] * 10 + ["B<A"])
    first, second = fit.export_fit_rows(board, prior_sd=FLAT_PRIOR_SD)
    assert list(first)[:11] == "id rank name rating wins draws losses number fit fit_low fit_high".split()  # noqa: SIM905
    assert (first["name"], first["rank"], first["wins"], first["losses"]) == ("B", 1, 10, 1)
    assert (first["fit"], second["fit"]) == pytest.approx((1000 + scale / 2, 1000 - scale / 2), abs=0.01)
    standard_error = math.sqrt(1 / 10 + 1 / 1) / 2 * scale / math.log(10)
    assert first["fit_high"] - first["fit"] == pytest.approx(1.96 * standard_error, rel=0.001)


@pytest.mark.parametrize(
    ("games", "status", "sentence"),
    [
        ([], "open", "There is nothing to rank yet."),
        (["A>B", "A>C", "B>C"], "open", "A leads, but it is too close to call against B."),
        (["A>B", "A>C", "B>C"], "closed", "A comes first, but it is too close to call against B."),
        (["A=B", "A>C", "B>C"], "open", "A and B are level."),
        (["C>A", "C>B"] * 12, "open", "C is clearly in the lead."),
        (["C>A", "C>B"] * 12, "closed", "C is the clear winner."),
    ],
)
def test_winner_verdict_text_depends_on_size_of_lead_and_board_status(board, games, status, sentence):
    record_games(board, games)
    ledger.update_board(board, status=status)
    assert determine_winner(board).verdict == sentence


@pytest.mark.parametrize("items", [0, 1])
def test_verdict_reports_nothing_to_rank_with_fewer_than_two_items(make_board, items):
    board = make_board(items=items)
    assert len(get_ranked_names(board)) == items
    assert determine_winner(board).verdict == "There is nothing to rank yet."


def test_items_with_identical_match_results_share_a_rank(board):
    record_games(board, ["A>C", "B>C"])
    assert [row["rank"] for row in fit.export_fit_rows(board)] == [1, 1, 3]


def test_retired_item_is_not_ranked_but_its_matches_affect_ranks_of_other_items(board):
    record_games(board, ["B>C", "C>A"] * 3)
    ledger.set_item_status(board, board.items.filter(name="C"), "retired")
    assert get_ranked_names(board) == ["B", "A"]
    assert get_fit(board).component_count == 1
    assert get_fit(board).get_rank(board.items.get(name="C").pk) is None
    assert get_fit(board).get_rank(board.items.get(name="A").pk) == 2


def test_voided_matches_and_non_draw_skips_are_not_counted(make_board):
    board = make_board(skip_is_draw=False)
    record_games(board, ["A>B", "A>B", "C>A"])
    record_games(board, ["B=C"], skipped=True)
    assert get_fit(board).vote_count == 3
    ledger.void_matches(board, board.matches.filter(left__name="A"))
    assert (get_fit(board).vote_count, get_fit(board).unplayed_count) == (1, 1)


def test_bradley_terry_fit_returns_connected_component_count_and_head_to_head_scores(make_board):
    board = make_board(items=5)
    record_games(board, ["A>B", "A>B", "A>B", "A=B", "C>D"])
    result = get_fit(board)
    assert (result.component_count, result.unplayed_count) == (2, 1)
    head_to_head = result.head_to_head[0][get_ranked_names(board).index("B")]
    assert head_to_head[:2] == (3.5, 4)
    assert 0.6 < head_to_head.chance < 3.5 / 4


def test_cached_results_page_has_same_rows_as_export_and_runs_four_queries(
    make_board, django_assert_num_queries
):
    board = make_board(items=600)
    record_simulated_votes(board, Simulation(seed=1, spread=1, mode="random", items=600).run(2000).log)
    all_rows = list(fit.export_fit_rows(board))
    get_fit(board)
    with django_assert_num_queries(4):
        last = fit.get_fit_page(board, get_fit(board), page_number=12, names=False)
    assert [row["id"] for row in last.rows] == [row["id"] for row in all_rows[550:]]
    assert not last.has_next
    assert last.rows[0]["name"].startswith("Entry ")
    assert all(row["rank_best"] <= row["rank"] <= row["rank_worst"] for row in all_rows)
    assert sum(row["chance_best"] for row in all_rows) == pytest.approx(1)


def test_importing_results_modules_does_not_import_numpy():
    code = (
        "import sys, tests.settings, django; django.setup();"
        "import ratings.results.fit, ratings.results.voter_report; sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
