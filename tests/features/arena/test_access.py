"""Access matrix for arena-only URLs and for URLs that show an arena's prompts and outputs."""

import io

import pytest

from ratings import ledger
from ratings.models import Output
from ratings.voting import cast_vote, next_ballot
from tests.features.arena.helpers import build_zip, import_rows
from tests.media.samples import build_picture
from tests.test_access_matrix import (
    ADMITTED_VISITORS,
    ARENA,
    ITEM_NAME,
    ORGANISERS,
    ROUTE_ACCESS_LEVELS,
    BoardScenario,
    contains_secret,
)

PROMPT, ANSWER = "Secret prompt", "Secret answer"


@pytest.mark.parametrize(
    ("access", "state"),
    [*((access, "open") for access in ADMITTED_VISITORS), ("public", "hidden"), ("public", "draft")],
)
def test_arena_routes_reject_visitors_without_required_access_and_leak_no_content(
    django_user_model, access, state
):
    scenario = BoardScenario(django_user_model, access=access, arena=True, entries="off")
    files = {
        f"{ITEM_NAME}0/p.txt": ANSWER,
        f"{ITEM_NAME}1/p.png": build_picture("red"),
        "prompts/p.txt": PROMPT,
    }
    import_rows(scenario.board, build_zip(files), "outputs.zip")
    ballot = next_ballot.get_next_ballot(scenario.board, "bone").ballot
    cast_vote.cast_ballot(scenario.board, ballot["ballot"], "left", address="127.0.0.1")
    picture_output = Output.objects.exclude(picture="").get()
    ledger.update_board(
        scenario.board, **{"hidden": {"hide_standings": True}, "draft": {"status": "draft"}}.get(state, {})
    )

    tested_routes = set()
    for name, client, query in scenario.iter_visitors():
        is_admitted = name in ORGANISERS or (name in ADMITTED_VISITORS[access] and state != "draft")
        can_see_standings = name in ORGANISERS or (is_admitted and state != "hidden")
        for path, is_allowed in {
            ballot["left"]["report"]: is_admitted,
            f"/b/demo/pictures/240/{picture_output.picture}": is_admitted,
            f"/b/demo/items/{picture_output.model_id}/": can_see_standings,
            "/b/demo/results/": can_see_standings,
        }.items():
            response = client.get(path, query | {"length_control": 1})
            assert (response.status_code == 200) == is_allowed, f"{name} at {path}"
            assert is_allowed or not contains_secret(response, PROMPT, ANSWER, ITEM_NAME), f"{name} at {path}"
        tested_routes.add("b/{slug}/prompts/{prompt_id}/outputs/{handle}/report/")

        csv_file = io.BytesIO(b"model,prompt,output\nm,q,x")
        csv_file.name = "outputs.csv"
        body = {"outputs": [{"model": "m", "prompt": "q", "output": "x"}]}
        for route, response in {
            "outputs": client.post("/api/boards/demo/outputs", body, "application/json"),
            "outputs/files": client.post("/api/boards/demo/outputs/files", {"file": csv_file}),
            "downloads/{what}.jsonl": client.get("/api/boards/demo/downloads/battles.jsonl"),
        }.items():
            expected = {"organiser's token": 200, "other's token": 403}.get(name, 401)
            assert response.status_code == expected, f"{name} at {route}"
            tested_routes.add(f"api/boards/{{slug}}/{route}")
    assert tested_routes == {route for route, level in ROUTE_ACCESS_LEVELS.items() if level == ARENA}
