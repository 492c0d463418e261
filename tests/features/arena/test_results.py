"""Tests of arena results, exports and API endpoints."""

import csv
import io
import json
from datetime import UTC, datetime
from statistics import fmean

import numpy as np
import pytest

from ratings import ledger
from ratings.exporting.questions import export_answers
from ratings.features.arena.outputs import set_output_taken_down
from ratings.importing.matches.importer import import_matches
from ratings.ledger.board_cache import get_current_board
from ratings.models import Output, Token
from ratings.voting import cast_vote, next_ballot
from tests.admin.helpers import get_admin_url
from tests.commands import get_leaderboard, run_command
from tests.features.arena.helpers import MODELS, build_output_rows, get_model_name, make_arena

pytestmark = pytest.mark.django_db


def parse_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def test_imported_llmfao_dataset_reproduces_published_bradley_terry_scores_and_accepts_votes(shared_data):
    run_command("create_board", "llmfao", "--kind", "arena")
    stderr = run_command("import_outputs", "llmfao", shared_data / "arena/llmfao-outputs.jsonl")[1]
    # 69 outputs are empty, and 3 more contain only a zero-width space.
    assert "Added 1,061 outputs, with 70 new models and 19 new prompts.\n72 outputs are blank" in stderr
    run_command("import_matches", "llmfao", shared_data / "votes/llmfao.csv")
    with (shared_data / "votes/llmfao-published.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["algorithm"] == "bradley_terry"]
    published_logits = {row["item"]: np.log(float(row["score"])) for row in rows}
    fitted_logits = {
        row["name"]: row["logit"]
        for row in get_leaderboard("llmfao", "--flat-prior")
        if row["name"] in published_logits
    }
    shift = fmean(published_logits.values()) - fmean(fitted_logits.values())
    assert {name: logit + shift for name, logit in fitted_logits.items()} == pytest.approx(
        published_logits, abs=1e-4
    )

    board = get_current_board("llmfao")
    assert (board.prompts.count(), board.matches.filter(prompt=None).count()) == (19, 0)
    ballot = next_ballot.get_next_ballot(board, "bone").ballot
    assert cast_vote.cast_ballot(board, ballot["ballot"], "both_bad", address="127.0.0.1").counted


def test_arena_ranking_changes_with_prompt_category_filter_and_output_length_control(client):
    """Voters prefer longer outputs, and the second model on code prompts. The first model's outputs are the
    longest on average.
    """
    rng = np.random.default_rng(0)
    lengths = (np.array([[400], [100], [100]]) * np.exp(rng.normal(0, 0.7, (3, 60)))).astype(int)
    rows = [
        row | {"output": "x" * n}
        for row, n in zip(build_output_rows(prompt_count=60), lengths.flat, strict=True)
    ]
    board = make_arena(rows)
    models, prompts = (
        list(rows.order_by("pk").values_list("pk", flat=True)) for rows in (board.items, board.prompts)
    )
    utility = (
        1.5 * np.log(lengths) + np.outer([0, 3, 0], np.arange(60) % 2 == 0) - np.outer([0, 1, 0], np.ones(60))
    )
    results = []
    for n in range(1800):
        p, (a, b) = n % 60, rng.permutation(3)[:2]
        outcome = "left" if rng.logistic() < utility[a, p] - utility[b, p] else "right"
        played_at = datetime(2024, 1, 1, tzinfo=UTC)
        results.append(ledger.MatchResult(played_at, models[a], models[b], outcome, prompt_id=prompts[p]))
    with ledger.begin_import(board, name="votes") as batch:
        batch.add_results(results)

    def get_ranking(query=""):
        return client.get(f"/api/boards/demo/results?{query}").json()["items"]

    unadjusted, length_controlled = get_ranking(), get_ranking("length_control=1")
    assert (unadjusted[0]["name"], length_controlled[0]["name"]) == (MODELS[0], MODELS[1])
    assert get_ranking("where=category%3Dmaths")[-1]["name"] == MODELS[1]
    assert get_leaderboard("demo", "--by", "fit", "--where", "category=code")[0]["name"] == MODELS[1]
    assert "a text twice as long wins 7" in client.get("/b/demo/results/?length_control=1").text
    board.matches.update(prompt=None)  # the same votes, no longer clustered by prompt
    ledger.update_board(board, title="Again")
    standard_errors = [
        {row["name"]: row["se"] for row in table}[MODELS[1]] for table in (unadjusted, get_ranking())
    ]
    assert standard_errors[0] > 1.5 * standard_errors[1]


def test_model_page_shows_best_and_worst_prompts_when_board_is_closed(client, admin_client):
    board = make_arena(build_output_rows(prompt_count=8))
    votes = [
        f"{MODELS[0]},{MODELS[1]},{'left' if n < p else 'right'},Question {p}?"
        for p in range(8)
        for n in range(7)
    ]
    import_matches(board, "\n".join(["left,right,winner,prompt", *votes]).encode(), "votes.csv")
    path = f"/b/demo/items/{board.items.get(name=MODELS[0]).pk}/"
    assert ["0 to 7" in visitor.get(path).text for visitor in (client, admin_client)] == [False, True]
    ledger.update_board(board, status="closed")
    page = client.get(path).text
    expected_order = [
        "Its best",
        "0 to 7",
        "7–0–0",
        "0 to 6",
        "0 to 5",
        "Its worst",
        "0 to 0",
        "0 to 1",
        "0 to 2",
    ]
    assert sorted(expected_order, key=page.index) == expected_order
    assert "0 to 4" not in page


def test_arena_exports_contain_cast_votes_and_reimport_preserves_prompts_and_winners(
    admin_client, admin_user
):
    board, voted_ballots = make_arena(), []
    for choice in "left", "right", "tie", "both_bad", "cant_judge":
        voted_ballots.append(ballot := next_ballot.get_next_ballot(board, "bone").ballot)
        cast_vote.cast_ballot(board, ballot["ballot"], choice, address="127.0.0.1")
    battles = parse_jsonl(run_command("export_battles", "demo", "--format", "jsonl")[0])
    assert [row["winner"] for row in battles] == ["model_a", "model_b", "tie", "tie (bothbad)"]
    assert [row["model_a"] for row in battles] == [
        get_model_name(ballot["left"]) for ballot in voted_ballots[:4]
    ]
    expected_preferences = [
        {
            "prompt": b["prompt"]["description"],
            "chosen": b[winner_side]["description"],
            "rejected": b[loser_side]["description"],
        }
        for b, winner_side, loser_side in (
            (voted_ballots[0], "left", "right"),
            (voted_ballots[1], "right", "left"),
        )
    ]
    Token.objects.create(user=admin_user, name="script", digest=Token.compute_digest("secret"))
    for text in (
        run_command("export_preferences", "demo")[0],
        admin_client.get(get_admin_url("download", board, "preferences", "jsonl")).text,
        admin_client.get(
            "/api/boards/demo/downloads/preferences.jsonl", headers={"Authorization": "Bearer secret"}
        ).text,
    ):
        assert parse_jsonl(text) == expected_preferences

    for command in "export_battles", "export_matches":
        copied_board = make_arena(slug=command)
        import_matches(copied_board, run_command(command, "demo")[0].encode(), "votes.csv")
        reexported_rows = csv.DictReader(io.StringIO(run_command("export_battles", command)[0]))
        assert [(row["prompt"], row["winner"]) for row in reexported_rows] == [
            (r["prompt"], r["winner"]) for r in battles
        ]
        assert copied_board.prompts.count() == 4


def test_arena_api_stores_repeated_output_and_match_posts_once_and_returns_match_with_prompt_id(
    client, admin_user
):
    Token.objects.create(user=admin_user, name="script", digest=Token.compute_digest("secret"))
    client.defaults["HTTP_AUTHORIZATION"] = "Bearer secret"

    def post_json(path, body):
        return client.post(f"/api/boards{path}", body, "application/json")

    assert post_json("", {"slug": "demo", "arena": True}).json()["choices"] == "both_bad"
    rows = [row | {"prompt_id": n % 4} for n, row in enumerate(build_output_rows())]
    assert [post_json("/demo/outputs", {"outputs": rows}).json()["added"] for _ in range(2)] == [12, 0]
    left, right, _ = (item["id"] for item in client.get("/api/boards/demo/items").json()["items"])
    match = {
        "key": "k",
        "left": left,
        "right": right,
        "winner": "both_bad",
        "voter": "A judge",
        "prompt_id": "2",
    }
    assert [post_json("/demo/matches", match).status_code for _ in range(2)] == [201, 200]
    assert post_json("/demo/matches", match | {"voter": "Another"}).status_code == 409
    assert post_json("/demo/matches", match | {"key": "l", "prompt_id": "9"}).status_code == 404
    [listed_match] = client.get("/api/boards/demo/matches").json()["matches"]
    assert [listed_match[name] for name in ("voter", "prompt_id", "winner", "said")] == [
        "A judge",
        "2",
        "tie",
        "both_bad",
    ]
    assert client.get(f"/api/boards/demo/matches?after={listed_match['id']}").json() == {
        "matches": [],
        "next": None,
    }


def test_second_question_answer_keeps_its_prompt_after_export_and_reimport():
    board = make_arena(question_2="Shorter?")
    ballot = next_ballot.get_next_ballot(board, "bone").ballot
    cast_vote.cast_ballot(board, ballot["ballot"], "left", answers={2: "right"}, address="127.0.0.1")
    copied_board = make_arena(slug="copy")
    import_matches(copied_board, "".join(export_answers(board, "csv", question=2)).encode(), "answers.csv")
    match = copied_board.matches.get()
    assert (match.outcome, match.prompt.description) == ("right", ballot["prompt"]["description"])


def test_battles_export_omits_missing_and_taken_down_outputs_in_every_batch(monkeypatch):
    monkeypatch.setattr("ratings.features.arena.exports._BATCH_SIZE", 2)
    board = make_arena()
    votes = ["Quokka,Axolotl,Question 1?", "Zebrafinch,Quokka,Question 2?", "Axolotl,Quokka,Question 2?"]
    votes += ["Quokka,Axolotl,Never answered?", "Quokka,Axolotl,"]
    table = "\n".join(["left,right,prompt,winner", *(f"{vote},left" for vote in votes)])
    import_matches(board, table.encode(), "votes.csv")
    set_output_taken_down(Output.objects.get(description="Answer 0 to 2"), taken_down=True)
    battles = parse_jsonl(run_command("export_battles", "demo", "--format", "jsonl")[0])
    assert [(row["prompt"], row["response_a"], row["response_b"]) for row in battles] == [
        ("Question 1?", "Answer 1 to 1", "Answer 2 to 1"),
        ("Question 2?", None, "Answer 1 to 2"),
        ("Question 2?", "Answer 2 to 2", "Answer 1 to 2"),
        ("Never answered?", None, None),
        (None, None, None),
    ]
