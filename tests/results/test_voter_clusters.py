import csv
import json
import re

import numpy as np
import pytest
from django.urls import reverse

from ratings import ledger
from ratings.results import result_cache
from tests.benchmarks.intervals import draw_votes
from tests.commands import get_leaderboard, run_command
from tests.results.vote_factories import record_games, record_simulated_votes, simulate_voters_with_cheaters

RESULTS_URL = "/b/demo/results/"


def record_votes_from_strengths(board, strengths, votes_per_voter=25):
    votes = draw_votes(np.array(strengths, float), votes_per_voter, np.random.default_rng(0))
    return record_simulated_votes(board, list(zip(*(column.tolist() for column in votes), strict=True)))


def record_two_clusters(board):
    """Twelve voters love the first item and hate the second, eight the reverse, and all like the third."""
    return record_votes_from_strengths(board, [[4, -4, 2, 1, -1, -2]] * 12 + [[-4, 4, 2, -1, 1, -2]] * 8)


def get_clusters_section(client):
    return re.search(
        r'<section class="card flush voter-clusters".*?</section>', client.get(RESULTS_URL).text, re.DOTALL
    )[0]


def test_results_page_shows_voter_clusters_with_disputed_and_commonly_liked_items(client, make_board):
    record_two_clusters(make_board(items=6))
    page = client.get(RESULTS_URL)
    assert "Voters fall into 2 camps" in page.text
    clusters = page.context["camps"]
    assert [
        (cluster["voters"], cluster["share"], cluster["favourites"][0]["name"])
        for cluster in clusters["each"]
    ] == [
        (12, "60%", "A"),
        (8, "40%", "B"),
    ]
    assert {row["name"]: row["ranks"] for row in clusters["dividing"][:2]} == {"A": [1, 6], "B": [6, 1]}
    assert [row["name"] for row in clusters["shared"]] == ["C"]
    assert "12 voters · 60%" in get_clusters_section(client)


@pytest.mark.parametrize("blind", [True, False])
def test_voter_cluster_section_hides_item_names_on_blind_board_and_html_escapes_them_otherwise(
    client, make_board, blind
):
    board = make_board(items=[f"<i>Secret {number}</i>" for number in range(6)], blind=blind)
    record_two_clusters(board)
    section = get_clusters_section(client)
    assert ("Secret" not in section) == blind
    assert "<i>" not in section
    shown_ids = set(board.items.values_list("number" if blind else "id", flat=True))
    assert {int(item_id) for item_id in re.findall(r"items/(\d+)/", section)} <= shown_ids


def test_cluster_section_omits_retired_item(client, make_board):
    board = make_board(items=6)
    record_two_clusters(board)
    ledger.set_item_status(board, board.items.filter(name="A"), "retired")
    assert set(re.findall(r'class="name">(.)<', get_clusters_section(client))) == set("BCDE")


@pytest.mark.parametrize(("voters", "is_single_voter"), [(1, True), (20, False)])
def test_results_page_shows_no_clusters_when_voters_agree_and_shows_notice_for_single_voter(
    client, make_board, voters, is_single_voter
):
    record_votes_from_strengths(make_board(items=4), [[2, 1, 0, -1]] * voters)
    page = client.get(RESULTS_URL).text
    assert "camp" not in page
    assert ("come from one person" in page) == is_single_voter
    assert {
        row["camp"] for row in json.loads(run_command("export_voters", "demo", "--format", "json")[0])
    } == {None}


def test_results_page_recommends_more_voters_when_board_has_four_disagreeing_voters(client, make_board):
    rng = np.random.default_rng(0)
    record_votes_from_strengths(
        make_board(items=8), np.linspace(-2, 2, 8) + rng.normal(0, 1.5, (4, 8)), votes_per_voter=100
    )
    assert re.search(r"about \d+ more voters", client.get(RESULTS_URL).text)


def test_voter_export_includes_statistics_and_flags(make_board):
    board = make_board(items=16)
    record_simulated_votes(board, simulate_voters_with_cheaters().log)
    record_games(board, ["A>B"])
    rows = list(csv.DictReader(run_command("export_voters", "demo")[0].splitlines()))
    assert [row["voter"] for row in rows] == [f"Judge {number}" for number in range(20)]
    assert [row["flag"] for row in rows] == ["random", "one-sided", "pushing"] + [""] * 17
    assert (rows[1]["votes"], rows[1]["median_ms"], rows[1]["left_share"]) == ("80", "1937.0", "1.0")
    assert float(rows[0]["infit"]) > 1.5 > float(rows[9]["infit"])
    assert float(rows[0]["agreement"]) < 0.65 < float(rows[9]["agreement"])


def test_voter_download_waits_for_jobs_on_large_board(admin_client, make_board, monkeypatch, run_jobs):
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 10)
    board = make_board(items=6)
    record_two_clusters(board)
    url = admin_client.get(reverse("admin:ratings_board_download", args=[board.pk, "voters", "json"])).url
    run_jobs()
    text = admin_client.get(url).text
    assert [row["camp"] for row in json.loads(text)] == [1] * 12 + [2] * 8
    assert text == run_command("export_voters", "demo", "--format", "json")[0]


def test_voter_export_has_only_header_and_item_statistics_are_empty_without_votes(board):
    assert run_command("export_voters", "demo")[0].splitlines() == [
        "voter,votes,flag,camp,median_ms,agreement,infit,left_share,skip_share,voided"
    ]
    assert {
        (row["logit"], row["infit"], row["outfit"]) for row in get_leaderboard("demo", "--by", "fit")
    } == {(0, None, None)}
