"""Tests of boards that predict ratings from item content."""

import csv
import io

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.features.learning import pair_plans
from ratings.features.learning.embedding import embed_items
from ratings.infra import jobs, storage
from ratings.ledger.board_cache import get_current_board
from ratings.models import Embedding, Item
from ratings.voting import cast_vote, next_ballot
from tests.admin.helpers import get_admin_url, record_win, submit_form
from tests.commands import get_leaderboard, run_command
from tests.media.samples import build_picture

INSTALL_HINT = "-m pip install 'torch>="


@pytest.fixture
def board(make_board):
    """Return a board where larger numbers win, which the fake model can learn. Only multiples of 4 have
    matches.
    """
    board = make_board(items=[f"N{number}" for number in range(1, 41)], learn=True, pairing="adaptive")
    for loser in range(4, 24, 4):
        for winner in range(loser + 12, 41, 4):
            record_win(board, f"N{winner}", f"N{loser}")
    return get_current_board("demo")


@pytest.fixture
def superuser_client(client, db):
    client.force_login(User.objects.create_superuser("admin"))
    return client


def test_unvoted_items_are_ranked_from_embeddings_and_marked_predicted_in_cli_page_api_and_csv(
    board, fake_model, superuser_client
):
    assert "40 now, 40 in all" in run_command("learn", "demo")[1]
    rows = {row["name"]: row for row in get_leaderboard("demo", "--by", "fit")}
    assert rows["N39"]["rank"] < 10 < 30 < rows["N1"]["rank"]
    assert {name for name, row in rows.items() if row["predicted"] is False} == {
        f"N{n}" for n in range(4, 41, 4)
    }
    assert "N39 (predicted)" in run_command("leaderboard", "demo", "--by", "fit")[0]

    page = superuser_client.get("/b/demo/results/").text
    assert page.count('<span class="badge">predicted</span>') == 30
    assert "30 items have not been compared yet, so their places are predicted" in page
    assert "placed in the middle" not in page
    assert (
        sum(row["predicted"] for row in superuser_client.get("/api/boards/demo/results").json()["items"])
        == 30
    )
    download = (
        superuser_client.get(get_admin_url("download", board, "fit", "csv"), follow=True)
        .getvalue()
        .decode("utf-8-sig")
    )
    predicted_by_name = {row["name"]: row["predicted"] for row in csv.DictReader(io.StringIO(download))}
    assert predicted_by_name["N39"] != predicted_by_name["N40"]


def test_embeddings_do_not_change_elo_or_flat_prior_leaderboard(board, fake_model):
    elo_rows, flat_prior_rows = get_leaderboard("demo"), get_leaderboard("demo", "--flat-prior")
    run_command("learn", "demo")
    assert (get_leaderboard("demo"), get_leaderboard("demo", "--flat-prior")) == (elo_rows, flat_prior_rows)
    assert not ledger.verify_ratings(board)
    ledger.update_board(board, learn=False)
    rows = {row["name"]: row for row in get_leaderboard("demo", "--by", "fit")}
    assert rows["N39"]["fit"] == rows["N1"]["fit"]
    assert "predicted" not in rows["N1"]


def test_item_is_embedded_again_only_when_content_or_model_changes(board, fake_model, settings):
    embed_items.run(board.pk)
    fake_model.clear()
    ledger.update_item(board.items.get(name="N1"), description="Changed")
    ledger.add_items(board, [Item(name="N41"), Item(name="N42", status="pending")])
    embed_items.run(board.pk)
    assert sorted(fake_model) == ["N1\nChanged", "N41"]
    settings.TEXT_MODEL = "another"
    assert embed_items.run(board.pk)["read"] == 41


def test_blind_board_computes_embeddings_from_item_description_without_item_name(make_board, fake_model):
    board = make_board(items=0, learn=True, blind=True)
    ledger.add_items(board, [Item(name="An author", description="An essay")])
    embed_items.run(board.pk)
    assert fake_model == ["An essay"]


def test_learn_command_embeds_text_and_pictures_and_reports_missing_picture_file(
    board, fake_model, tmp_path, run_jobs
):
    for colour in ("red", "green", "blue", "white"):
        (tmp_path / f"{colour}.jpg").write_bytes(build_picture(colour))
    run_command("import_items", "demo", tmp_path)
    storage.delete_files(board.items.exclude(picture="").first().picture)
    with pytest.raises(CommandError, match="files are missing: 1"):
        run_command("learn", "demo")
    assert sum(row["predicted"] for row in get_leaderboard("demo", "--by", "fit")) == 33
    ledger.delete_board(board)
    run_jobs()
    assert not Embedding.objects.exists()


def test_results_page_starts_embedding_job_and_shows_progress(board, fake_model, client, run_jobs):
    assert "Learning what the items are like" in client.get("/b/demo/results/").text
    run_jobs()
    page = client.get("/b/demo/results/").text
    assert "Learning what the items are like" not in page
    assert "are predicted" in page
    assert not jobs.list_unfinished_jobs(board.pk, jobs.QueueType.MEDIA)


def test_voting_continues_and_organisers_see_install_hint_when_learn_extra_is_not_installed(
    board, missing_learn_extra, superuser_client, run_jobs, caplog
):
    assert next_ballot.get_next_ballot(board, "bx").ballot
    run_jobs()
    for page in (get_admin_url("overview", board), "/b/demo/results/"):
        assert escape(INSTALL_HINT) in superuser_client.get(page).text
    superuser_client.logout()
    assert "pip install" not in superuser_client.get("/b/demo/results/").text
    with pytest.raises(CommandError, match="needs an extra"):
        run_command("learn", "demo")
    assert len(get_leaderboard("demo", "--by", "fit")) == 40
    assert INSTALL_HINT in caplog.text
    assert INSTALL_HINT in run_command("create_board", "other", "--learn")[1]


def test_stored_embeddings_still_give_predictions_when_learn_extra_is_not_installed(
    board, fake_model, monkeypatch, request
):
    embed_items.run(board.pk)
    monkeypatch.undo()
    request.getfixturevalue("missing_learn_extra")
    assert "0 now, 40 in all" in run_command("learn", "demo")[1]
    assert any(row["predicted"] for row in get_leaderboard("demo", "--by", "fit"))


def test_embedding_based_pairing_shifts_to_stronger_items_without_recomputing_cached_pair_plan(
    make_board, fake_model, settings
):
    settings.VOTER_RATE = 10**6
    make_board(items=[f"N{number}" for number in range(300)], learn=True, pairing="top", top=10)
    run_command("learn", "demo")
    result, shown_numbers = next_ballot.get_next_ballot(get_current_board("demo"), "bx"), []
    for _ in range(70):
        left, right = (int(result.ballot[side]["name"][1:]) for side in ("left", "right"))
        shown_numbers += [left, right]
        choice = "left" if left > right else "right"
        result = cast_vote.cast_ballot(
            get_current_board("demo"), result.ballot["ballot"], choice, address="127.0.0.1"
        ).next
    assert pair_plans.guides.get(get_current_board("demo")).value.votes == 0
    assert sorted(shown_numbers[-50:])[25] > 200


def test_retired_item_is_removed_from_planned_pairs_immediately(board, fake_model):
    run_command("learn", "demo")
    [retired_id, _] = pair_plans.get_planned_pairs(get_current_board("demo"))[0]
    ledger.set_item_status(board, board.items.filter(pk=retired_id), "retired")
    assert not any(retired_id in pair for pair in pair_plans.get_planned_pairs(get_current_board("demo")))


def test_board_without_learning_queries_no_embeddings_and_starts_no_embedding_job(
    make_board, fake_model, client
):
    board = make_board(pairing="adaptive")
    with CaptureQueriesContext(connection) as queries:
        client.get("/b/demo/")
        client.get("/b/demo/results/")
    assert not any("embedding" in query["sql"] for query in queries)
    assert embed_items.get_latest_status(board.pk) is None
    with pytest.raises(CommandError, match="does not learn"):
        run_command("learn", "demo")


def test_learn_setting_can_be_enabled_by_command_or_admin_form_but_is_rejected_for_arena(
    make_board, fake_model, superuser_client
):
    run_command("create_board", "one", "--learn")
    assert (get_current_board("one").learn, get_current_board("one").pairing) == (True, "adaptive")
    run_command("create_board", "two", "--learn", "--pairing", "random")
    assert get_current_board("two").pairing == "random"
    board = make_board()
    submit_form(superuser_client, get_admin_url("change", board), learn="on")
    assert get_current_board("demo").learn
    with pytest.raises(ApplicationError, match="An arena cannot learn"):
        ledger.create_board(slug="arena", arena=True, learn=True)
