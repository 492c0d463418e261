"""Tests of arena ballots: pair selection, model anonymity and reports."""

import re
from collections import Counter

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.api import schemas
from ratings.errors import ApplicationError
from ratings.features.arena.outputs import set_output_taken_down, set_prompt_retired
from ratings.models import Match, Output, Report
from ratings.voting import ballots, cast_vote, next_ballot
from tests.features.arena.helpers import MODELS, build_output_rows, get_model_name, import_rows, make_arena

pytestmark = pytest.mark.django_db


def cast_choice(board, ballot, choice="left"):
    return cast_vote.cast_ballot(board, ballot["ballot"], choice, address="127.0.0.1")


def get_prompt_and_models(ballot):
    return ballot["prompt"]["description"], *sorted(
        get_model_name(ballot[side]) for side in ("left", "right")
    )


def cast_all_ballots(board, voter="bone"):
    """Vote until no ballot is left. Return each ballot's prompt and models, and the end code."""
    result, shown_pairs = next_ballot.get_next_ballot(board, voter), []
    while result.ballot:
        shown_pairs.append(get_prompt_and_models(result.ballot))
        result = cast_choice(board, result.ballot).next
    return shown_pairs, result.end


@pytest.mark.parametrize("pairing", ["random", "adaptive"])
def test_arena_voter_gets_every_prompt_in_each_round_and_each_output_pair_once(pairing):
    board = make_arena(pairing=pairing)
    shown_pairs, end = cast_all_ballots(board)
    assert (len(shown_pairs), len(set(shown_pairs)), end) == (12, 12, "finished")
    assert [len({prompt for prompt, *_ in shown_pairs[start : start + 4]}) for start in (0, 4, 8)] == [
        4,
        4,
        4,
    ]
    assert Counter(board.matches.values_list("prompt", flat=True)) == dict.fromkeys(
        board.prompts.values_list("pk", flat=True), 3
    )
    assert not ledger.verify_ratings(board)


def test_missing_outputs_are_excluded_from_ballots_and_quota():
    rows = build_output_rows(prompt_count=3)
    rows[0]["output"], rows[1]["output"] = " \n", None
    del rows[4]  # the second prompt now has only one output
    board = make_arena(rows, quota=10)
    assert next_ballot.get_next_ballot(board, "bone").progress == {"done": 0, "quota": 4}
    shown_pairs, _ = cast_all_ballots(board)
    assert Counter(prompt for prompt, *_ in shown_pairs) == {"Question 0?": 1, "Question 2?": 3}
    assert (
        next_ballot.get_next_ballot(make_arena(build_output_rows(MODELS[:1]), "lone"), "bone").end
        == "too_few"
    )


def test_prefetched_arena_ballots_are_distinct_and_second_vote_on_same_pair_is_not_counted():
    board = make_arena(build_output_rows(prompt_count=1))
    prefetched_ballots = []
    while ballot := next_ballot.get_next_ballot(
        board, "bone", holding=[prefetched["ballot"] for prefetched in prefetched_ballots]
    ).ballot:
        prefetched_ballots.append(ballot)
    assert (
        len({get_prompt_and_models(ballot) for ballot in prefetched_ballots}) == len(prefetched_ballots) == 3
    )
    reissued_ballot = next_ballot.get_next_ballot(board, "bone").ballot
    assert cast_choice(board, prefetched_ballots[0]).counted
    second_receipt = cast_choice(board, reissued_ballot, "right")
    assert (second_receipt.reason, second_receipt.extra_fields["models"]) == ("repeat", None)


def test_arena_ballot_does_not_reveal_model_names_or_ids_before_vote(client):
    board = make_arena()
    ballot_response = client.get("/api/boards/demo/ballot?html=page")
    report = ballot_response.json()["left"]["report"]
    for response in ballot_response, client.get("/b/demo/"), client.get(report):
        assert response.status_code == 200
        assert not re.search("|".join([*MODELS, r"/items/\d"]), response.text)
    assert not {"id", "name"} & ballot_response.json()["left"].keys()
    schemas.FirstBallot(**ballot_response.json())

    # A ballot whose models were revealed must not help to identify the models of another ballot.
    issued_ballots = [next_ballot.get_next_ballot(board, f"b{n:03}").ballot for n in range(240)]
    masks = [ballot["ballot"].split(".")[3] for ballot in issued_ballots]
    assert len(set(masks)) == len(masks)
    left_counts = Counter(get_model_name(ballot["left"]) for ballot in issued_ballots)
    assert min(left_counts[model] for model in MODELS) > 45
    assert len({ballot[side]["report"] for ballot in issued_ballots for side in ("left", "right")}) == 12
    small_id_ballot, large_id_ballot = (ballots.Ballot("bone", 1, key, 2, 0, 0, 1) for key in (1, 2**31))
    assert (
        len(ballots.sign_ballot(board, small_id_ballot).split(".")[3])
        - len(ballots.sign_ballot(board, large_id_ballot).split(".")[3])
        == 0
    )


def test_vote_reveals_model_names_and_cannot_be_undone(client):
    board = make_arena(hide_standings=True)
    ballot = client.get("/api/boards/demo/ballot").json()
    vote = {"ballot": ballot["ballot"], "choice": "cant_judge"}
    for counted in True, False:  # the second request is a retry after a lost response
        receipt = schemas.Receipt(**client.post("/api/boards/demo/votes", vote, "application/json").json())
        assert (receipt.counted, receipt.change) == (counted, None)
        assert [receipt.models.left.name, receipt.models.right.name] == [
            get_model_name(ballot[side]) for side in ("left", "right")
        ]
    undo = client.post("/api/boards/demo/undo", {"ballot": ballot["ballot"]}, "application/json")
    assert (undo.status_code, board.matches.effective().count()) == (409, 1)
    assert get_model_name(ballot["left"]) in client.get("/b/demo/?cast=1").text  # the page without JavaScript


def test_blind_arena_hides_model_names_and_allows_undo(client):
    board = make_arena(blind=True)
    ballot = client.get("/api/boards/demo/ballot").json()
    receipt = cast_choice(board, ballot)
    assert (receipt.counted, receipt.extra_fields["models"], receipt.change) == (True, None, None)
    assert not re.search("|".join([*MODELS, r"Entry \d"]), client.get("/b/demo/?cast=1").text)
    reissued_ballot = cast_vote.undo_ballot(board, ballot["ballot"], address="127.0.0.1").ballot
    assert [reissued_ballot[part] for part in ("prompt", "left", "right")] == [
        ballot[part] for part in ("prompt", "left", "right")
    ]
    assert cast_choice(board, reissued_ballot, "right").counted


def test_taking_down_reported_output_resolves_report_and_rejects_votes_on_that_output():
    board = make_arena(build_output_rows(prompt_count=2))
    ballot = next_ballot.get_next_ballot(board, "bone").ballot
    assert Client().post(ballot["left"]["report"], {"reason": "Rude"}).status_code == 302
    report = Report.objects.get()
    assert (report.item.name, report.prompt.description) == (
        get_model_name(ballot["left"]),
        get_prompt_and_models(ballot)[0],
    )

    set_output_taken_down(Output.objects.get(model=report.item, prompt=report.prompt), taken_down=True)
    assert not Report.objects.filter(resolved=False).exists()
    assert Client().get(ballot["left"]["report"]).status_code == 404
    receipt = cast_choice(board, ballot)
    assert (receipt.reason, receipt.extra_fields["models"]) == ("withdrawn", None)
    set_prompt_retired(board.prompts.exclude(pk=report.prompt_id).get(), retired=True)
    board.refresh_from_db()
    assert len(cast_all_ballots(board)[0]) == 1


def test_finished_voter_gets_new_ballots_when_outputs_are_added():
    board = make_arena(build_output_rows(MODELS[:2], 1))
    assert len(cast_all_ballots(board)[0]) == 1
    import_rows(board, build_output_rows(prompt_count=2))
    assert len(cast_all_ballots(board)[0]) == 5


def test_vote_on_non_arena_board_does_not_query_arena_tables(board):
    ballot = next_ballot.get_next_ballot(board, "bone").ballot
    statements = []
    if connection.vendor == "sqlite":  # the vote's statements bypass Django's cursor
        connection.connection.set_trace_callback(statements.append)
    with CaptureQueriesContext(connection) as queries:
        assert cast_choice(board, ballot).counted
    if connection.vendor == "sqlite":
        connection.connection.set_trace_callback(None)
        assert any("INSERT INTO ratings_match" in sql for sql in statements)
    assert not re.search(
        "ratings_(output|prompt)", " ".join(statements + [query["sql"] for query in queries])
    )
    assert Match.objects.get().prompt is None


@pytest.mark.parametrize("change", [{"arena": False}, {"entries": "ideas"}, {"allow_repeats": True}])
def test_arena_board_rejects_disabling_arena_mode_or_enabling_entries_or_repeat_votes(change):
    with pytest.raises(ApplicationError, match="arena"):
        ledger.update_board(make_arena([]), **change)


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("def f():\n    return 1\n# Try it", False),
        ("Like so:\n```\ndef f():\n    return 1\n```", True),
        ("**Steps**:\n  - one\n  - two", True),
        ("**Steps**:\n  First multiply.\n\n## Result", True),
        ("1. **Set up**:\n   \\[\n   A = B\n   \\]", True),
        ("if you want more:\n  add **salt**", True),
        ("$$\n\\boxed{\n  x\n}\n$$", True),
        ("Like so:\nfor i in range(1, 3):\n    print(i)", False),
        ('{\n  "a": 1\n}', False),
        ("# compose\nservices:\n  web: {}", False),
    ],
)
def test_markdown_is_disabled_when_output_is_unfenced_code(text, markdown):
    board = make_arena([row | {"output": text} for row in build_output_rows(prompt_count=1)])
    assert next_ballot.get_next_ballot(board, "bone").ballot["left"]["markdown"] is markdown
