"""Further questions and notes, from the vote to their results and downloads."""

import json
import random
import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.exporting.board_data import export_matches
from ratings.exporting.notes import export_notes
from ratings.exporting.questions import export_answers, export_questions
from ratings.features.studies.configuration import update_study
from ratings.importing.matches.importer import import_matches
from ratings.models import Match
from ratings.results import fit
from ratings.results.selection import Selection
from tests.admin.helpers import get_form_values, submit_form
from tests.voting.test_casting import cast_ballot, request_ballot, undo_ballot

QUESTION_SETTINGS = {
    "title": "Better?",
    "question_2": "Clearer?",
    "question_4": "Newer?",
    "choices": "both_bad",
}


def parse_json_export(chunks):
    return json.loads("".join(chunks))


def get_fit_by_name(board, question=1):
    board.refresh_from_db()
    rows = fit.export_fit_rows(board, Selection(question=question))
    return {
        row["name"]: (round(row["logit"], 3), round(row["rating"], 6), row["wins"], row["draws"])
        for row in rows
    }


@pytest.fixture
def voted_board(make_board, settings):
    """Question 1 favours A over B over C over D, question 2 the reverse, and question 4 is chance."""
    settings.VOTER_RATE = settings.ADDRESS_RATE = 10**6
    board, rng = make_board(items=4, **QUESTION_SETTINGS), random.Random(1)
    for voter in range(5):
        while ballot := request_ballot(f"b{voter}").ballot:
            first, last = sorted(["left", "right"], key=lambda side: ballot[side]["name"])
            random_choice = rng.choice(["left", "right", "tie", "both_bad", "cant_judge"])
            cast_ballot(ballot, first if voter else "cant_judge", answers={2: last, 4: random_choice})
    return board


def test_each_question_has_separate_ranking_and_only_first_question_changes_elo_ratings(voted_board, client):
    assert "".join(get_fit_by_name(voted_board)) == "ABCD" == "".join(get_fit_by_name(voted_board, 2))[::-1]
    assert list(voted_board.items.order_by("-rating").values_list("name", "wins")) == [
        *zip("ABCD", (12, 8, 4, 0), strict=True)
    ]
    assert (
        get_fit_by_name(voted_board, 2)["D"][2] == 15
    )  # with those of the voter who could not judge the first question
    combined_rows = parse_json_export(export_questions(voted_board, "json", since=timezone.now()))
    assert [(row["name"], row["rank_1"], row["rank_2"]) for row in combined_rows] == [
        *zip("ABCD", (1, 2, 3, 4), (4, 3, 2, 1), strict=True)
    ]
    page = client.get("/b/demo/results/questions/")
    assert [[cell["rank"] for cell in row["figures"][:2]] for row in page.context["rows"]] == [
        [n, 5 - n] for n in (1, 2, 3, 4)
    ]


def test_importing_exported_answers_to_a_question_into_new_board_reproduces_its_ranking(
    voted_board, make_board
):
    download = "".join(export_answers(voted_board, "csv", question=4))
    import_matches(fresh := make_board("fresh", items=4), download.encode(), "answers.csv")
    assert get_fit_by_name(fresh) == get_fit_by_name(voted_board, 4)
    answers = [match.answers[2] for match in voted_board.matches.all()]
    assert fresh.matches.count() == len(answers) - answers.count("cant_judge") < len(answers)
    assert fresh.matches.filter(tie_reason="both_bad").count() == answers.count("both_bad") > 0


def test_both_bad_tie_reason_is_preserved_by_match_export_and_reimport(make_board):
    text = "model_a,model_b,winner\nA,B,tie (bothbad)\nA,C,tie\nB,C,cant_judge\nC,B,model_a\n"
    import_matches(board := make_board(), text.encode(), "arena.csv")
    assert [*board.matches.order_by("pk").values_list("tie_reason", flat=True)] == [
        "both_bad",
        "",
        "cant_judge",
        "",
    ]
    download = "".join(export_matches(board, "csv")).encode()
    import_matches(copy := make_board("copy"), download, "matches.csv")
    assert [*copy.matches.order_by("pk").values_list("tie_reason", flat=True)] == ["both_bad", "", ""]
    assert get_fit_by_name(copy) == get_fit_by_name(board)


def test_undoing_or_voiding_vote_excludes_its_answers_to_all_questions_and_its_note(make_board):
    board = make_board(items=2, takes_notes=True, **QUESTION_SETTINGS)

    def count_votes_and_notes():
        board.refresh_from_db()
        votes = [fit.get_fit(board, Selection(question=number)).vote_count for number in (1, 2, 4)]
        return votes, len(parse_json_export(export_notes(board, "json")))

    cast_ballot(ballot := request_ballot().ballot, answers={2: "left", 4: "tie"}, note="Close")
    assert count_votes_and_notes() == ([1, 1, 1], 2)
    reissued = undo_ballot(ballot).ballot
    assert count_votes_and_notes() == ([0, 0, 0], 0)
    cast_ballot(reissued, answers={4: "right"}, note="Not close")
    assert count_votes_and_notes() == ([1, 0, 1], 2)
    ledger.void_matches(board, board.matches.all())
    assert count_votes_and_notes() == ([0, 0, 0], 0)
    ledger.restore_matches(board, board.matches.all())
    assert count_votes_and_notes() == ([1, 0, 1], 2)


@pytest.mark.parametrize(
    "invalid_fields",
    [
        *({"answers": {number: "left"}} for number in ("1", "3", "99", "-1", "x")),
        *({"answers": {"2": choice}} for choice in ("skip", "maybe", None)),
        *({"note": note} for note in ("x" * 1001, 7)),
    ],
)
def test_api_rejects_invalid_answers_without_consuming_ballot(make_board, client, invalid_fields):
    make_board(takes_notes=True, **QUESTION_SETTINGS)
    first = client.get("/api/boards/demo/ballot").json()
    assert first["asked"]["questions"] == {"1": "Better?", "2": "Clearer?", "4": "Newer?"}

    def send_vote(extra_fields):
        vote = {"ballot": first["ballot"], "choice": "left"} | extra_fields
        return client.post("/api/boards/demo/votes", vote, content_type="application/json")

    assert send_vote(invalid_fields).status_code in (400, 422)
    assert send_vote({"answers": {"2": "tie"}, "note": " Fine\r\nwork "}).json()["counted"]
    assert Match.objects.values_list("answers", "note").get() == (["tie"], "Fine\nwork")


def test_form_asks_one_question_at_a_time_and_can_go_back(make_board, client):
    make_board(takes_notes=True, **QUESTION_SETTINGS)
    page = client.get("/b/demo/")
    token = page.context["offer"].ballot["ballot"]
    for choice, expected_question in (
        ("left", "Clearer?"),
        ("left", "Newer?"),
        ("back", "Clearer?"),
        ("tie", "Newer?"),
    ):
        earlier_answers = re.findall(r'name="given" value="(\w+)"', page.text)
        page = client.post(
            "/b/demo/", {"ballot": token, "choice": choice, "given": earlier_answers, "note": "<b>Hm"}
        )
        assert f">{expected_question}</h1>" in page.text
        assert token in page.text
        assert "&lt;b&gt;Hm</textarea>" in page.text
    assert not Match.objects.exists()
    client.post("/b/demo/", {"ballot": token, "choice": "right", "given": ["left", "tie"], "note": "Hm"})
    assert Match.objects.values_list("outcome", "answers", "note").get() == (
        "left",
        ["tie", None, "right"],
        "Hm",
    )
    assert "no longer open" in client.post("/b/demo/", {"ballot": token, "choice": "left"}).text


def test_answered_question_cannot_be_renumbered(make_board):
    board = make_board(**QUESTION_SETTINGS)
    ledger.update_board(board, question_3="Newer?", question_4="")
    cast_ballot(request_ballot().ballot, answers={2: "left", 3: "left"})
    with pytest.raises(ApplicationError, match="“Newer\\?” has been answered as question 3"):
        ledger.update_board(board, question_2="Newer?", question_3="")
    ledger.update_board(board, question_2="", question_3="More original?")


def test_notes_are_grouped_by_item_and_visible_only_to_organisers(make_board, client, admin_client):
    board = make_board(items=2, takes_notes=True)
    cast_ballot(ballot := request_ballot().ballot, note="=Bold <i>colours</i>")
    winner, loser = ballot["left"], ballot["right"]
    call_command("export_notes", "demo", "--format", "json", stdout=(out := StringIO()))
    assert {(row["item"], row["result"], row["against"]) for row in json.loads(out.getvalue())} == {
        (winner["name"], "win", loser["name"]),
        (loser["name"], "loss", winner["name"]),
    }
    assert "'=Bold" in "".join(export_notes(board, "csv"))
    notes = f"/admin/ratings/board/{board.pk}/notes/"
    assert admin_client.get(notes).text.count("1 note<") == 2
    assert "=Bold &lt;i&gt;colours" in admin_client.get(f"{notes}{loser['id']}/").text
    for path in ("", "results/", f"items/{winner['id']}/", "results/mine/"):
        assert "colours" not in client.get(f"/b/demo/{path}").text


def test_note_is_rejected_when_board_takes_no_notes(board):
    with pytest.raises(ApplicationError, match="takes no notes"):
        cast_ballot(request_ballot().ballot, note="Hello")


def test_api_admin_and_commands_return_results_by_question(voted_board, admin_client):
    def download_json(name):
        response = admin_client.get(f"/admin/ratings/board/{voted_board.pk}/downloads/{name}")
        assert response.status_code == 200
        return json.loads(response.getvalue())

    def run_command(*arguments):
        call_command(*arguments, "--question", "2", "--format", "json", stdout=(out := StringIO()))
        return json.loads(out.getvalue())

    tables = (
        admin_client.get("/api/boards/demo/results?question=2").json()["items"],
        download_json("fit.json?question=2"),
        run_command("leaderboard", "demo", "--by", "fit"),
    )
    assert ["".join(row["name"] for row in table) for table in tables] == ["DCBA"] * 3
    assert (
        download_json("matches.json?question=2")
        == run_command("export_matches", "demo")
        != download_json("matches.json")
    )
    assert download_json("questions.json")[0]["rank_2"] == 4
    assert download_json("notes.json") == []
    assert "?question=4" in admin_client.get(f"/admin/ratings/board/{voted_board.pk}/downloads/").text


@pytest.mark.features
def test_practice_pair_asks_every_question(make_board, client):
    update_study(make_board(is_study=True, access="public", **QUESTION_SETTINGS), practice=1)
    page = client.get("/b/demo/")
    form = {"ballot": page.context["offer"].ballot["ballot"], "choice": "left"}
    second = client.post("/b/demo/", form).text
    assert ">Clearer?</h1>" in second
    assert "Practice 1 of 1" in second
    after = client.post("/b/demo/", form | {"given": ["left", "tie"]}, follow=True).text
    assert "Practice 1 of 1" not in after
    assert not Match.objects.exists()


def test_extra_question_settings_section_is_collapsed_until_a_second_question_is_set(board, admin_client):
    path = f"/admin/ratings/board/{board.pk}/change/"
    assert "card collapsible" in admin_client.get(path).text
    submit_form(
        admin_client, path, get_form_values(admin_client, path), question_2="Clearer?", min_view_seconds=""
    )
    board.refresh_from_db()
    assert (board.question_2, board.min_view_seconds, board.captions) == ("Clearer?", 0, True)
    assert "card collapsible" not in admin_client.get(path).text
