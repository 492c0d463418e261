"""Published ratings and counts, reproduced through the commands."""

import csv
import io
import math
from statistics import fmean

import pytest
from scipy.stats import spearmanr

from ratings.models import Match
from tests.commands import get_leaderboard, get_ratings, run_command

pytestmark = pytest.mark.django_db


def read_csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def read_published_ratings(path):
    return {row["name"]: float(row["rating"]) for row in read_csv_rows(path)}


def import_dataset(data_directory, rule, prefix):
    run_command("create_board", "b", "--rule", rule)
    run_command("import_items", "b", data_directory / f"{prefix}-start.csv")
    run_command("import_matches", "b", data_directory / f"{prefix}-matches.csv")
    return read_published_ratings(data_directory / f"{prefix}-published.csv"), get_ratings("b")


def test_imported_football_matches_reproduce_ratings_and_changes_published_by_eloratings_net(shared_data):
    expected, actual = import_dataset(shared_data / "football", "football", "eloratings")
    assert len(expected) == 244
    assert {name: actual[name] for name in expected} == expected
    exported = csv.DictReader(io.StringIO(run_command("export_matches", "b")[0]))
    changes = [float(row["left_after"]) - float(row["left_before"]) for row in exported]
    source = read_csv_rows(shared_data / "football/eloratings-matches.csv")
    assert len(changes) == 52_355
    assert changes == [float(row["published_change"]) for row in source]


def test_fifa_rule_reproduces_published_fifa_points_after_2022_world_cup(shared_data):
    expected, actual = import_dataset(shared_data / "football", "fifa", "fifa-2022")
    assert len(expected) == 102
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=0.15)


def test_ratings_from_public_football_results_correlate_with_eloratings_net_and_ignore_shootouts(shared_data):
    data_directory = shared_data / "football"
    run_command("create_board", "b", "--rule", "football")
    _, summary = run_command("import_matches", "b", data_directory / "results.csv")
    assert "Added 49,520 matches." in summary
    defaults = summary.partition("default weight, 30")[2]
    assert "King's Cup" in defaults
    assert "UEFA Euro" not in defaults

    # results.csv calls some teams by other names; they are left out of the comparison.
    actual = get_ratings("b")
    top = sorted(
        read_published_ratings(data_directory / "eloratings-published.csv").items(), key=lambda team: -team[1]
    )[:100]
    pairs = [(rating, actual[name]) for name, rating in top if name in actual]
    assert len(pairs) >= 95
    assert round(spearmanr(pairs).statistic, 2) >= 0.97

    _, summary = run_command("import_matches", "b", data_directory / "shootouts.csv")
    assert "Added the shoot-out winner to 682 matches.\nLeft out 1 row: no such match" in summary
    assert (Match.objects.count(), get_ratings("b")) == (49_520, actual)
    assert Match.objects.get(played_at__date="2022-12-18", left__name="Argentina").shootout == "left"


def test_elo_and_bradley_terry_scores_of_imported_llmfao_votes_equal_published_scores(shared_data):
    run_command("create_board", "b", "--k", 4, "--start", 1000)
    assert "Added 8,931 matches." in run_command("import_matches", "b", shared_data / "votes/llmfao.csv")[1]
    scores = read_csv_rows(shared_data / "votes/llmfao-published.csv")
    elo = {row["item"]: float(row["score"]) for row in scores if row["algorithm"] == "elo"}
    assert get_ratings("b") == pytest.approx(elo, abs=1e-9)

    fitted = [row for row in scores if row["algorithm"] == "bradley_terry"]
    strengths = {row["item"]: 400 * math.log10(float(row["score"])) for row in fitted}
    fit = {row["name"]: row["fit"] for row in get_leaderboard("b", "--by", "fit", "--flat-prior")}
    assert center_values(fit) == pytest.approx(center_values(strengths), abs=0.1)


def center_values(values):
    return {name: value - fmean(values.values()) for name, value in values.items()}


@pytest.mark.parametrize("order", [("ideas", "votes"), ("votes", "ideas")], ids="-".join)
def test_imported_all_our_ideas_votes_reproduce_published_win_and_loss_counts(shared_data, make_board, order):
    board = make_board("b", items=0)
    summaries = [
        run_command(
            "import_items" if file_type == "ideas" else "import_matches",
            "b",
            shared_data / f"votes/allourideas-{file_type}.csv",
        )[1]
        for file_type in order
    ]
    assert "Left out 68 rows: marked invalid." in "".join(summaries)
    ideas = read_csv_rows(shared_data / "votes/allourideas-ideas.csv")
    assert {item.source_id: (item.name, item.wins, item.losses) for item in board.items.all()} == {
        idea["Idea ID"]: (idea["Idea Text"].strip(), int(idea["Wins"]), int(idea["Losses"])) for idea in ideas
    }
    first = board.matches.earliest("played_at")
    assert (first.voter.name, first.response_ms, f"{first.played_at:%F %T}") == (
        "1",
        8064,
        "2017-06-29 13:50:51",
    )
