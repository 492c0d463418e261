"""Tests of a participant's flow through a study, from consent to the completion code."""

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from ratings import ledger
from ratings.boards.invitations import create_invitations
from ratings.features.studies.configuration import add_check_pair, update_study
from ratings.models import Board, Item, Match, Participant, Voter
from ratings.results.fit import get_fit
from ratings.results.selection import DEFAULT_SELECTION, AttributeFilter
from tests.features.studies.helpers import (
    API,
    QUESTIONS,
    add_attention_checks,
    cast_participant_votes,
    configure_study,
    export_rows,
    get_ballot,
    post_ballot,
    submit_first_form,
)

INTRO_SETTINGS = {
    "opening": "# Hello\n<b>x</b>",
    "consent": "I am 18.",
    "questions": QUESTIONS,
    "practice": 2,
}
RETURN_URL = "https://recruiter.example/done?who={id}&cc={code}&s={SESSION}"


def test_completion_code_is_returned_only_after_last_vote(db):
    call_command("create_board", "demo", quota=3, participant="PID", code="C0DE", access="public")
    ledger.add_items(Board.objects.get(), [Item(name=name) for name in "ABCD"])
    earlier_votes = cast_participant_votes("secret-id", 2)
    [(last_ballot, receipt)] = cast_participant_votes("secret-id", 1)  # on another device
    assert last_ballot["progress"] == {"done": 2, "quota": 3}
    assert "C0DE" not in str([earlier_votes, last_ballot])
    assert "secret-id" not in str([earlier_votes, last_ballot, receipt])
    assert receipt["completion"] == {"code": "C0DE", "redirect": ""}
    assert post_ballot("votes", last_ballot, choice="left")["completion"] == receipt["completion"]
    assert get_ballot("secret-id")["completion"] == receipt["completion"]
    assert post_ballot("undo", last_ballot)["code"] == "no_undo"
    assert {row["voter"] for row in export_rows("matches")} == {"secret-id"}


def test_invalid_study_options_create_no_board(db):
    with pytest.raises(CommandError, match="own links use “key”"):
        call_command("create_board", "demo", participant="key")
    assert not Board.objects.exists()


def test_prefetching_past_last_ballot_does_not_return_study_completion_code(make_board):
    configure_study(make_board(items=2, quota=1))
    assert get_ballot("p", holding=get_ballot("p")["ballot"]).keys() == {"detail", "code"}


def test_completion_code_stays_visible_after_items_are_added_and_board_closes(make_board, client):
    board = configure_study(make_board(quota=40))
    assert cast_participant_votes("done", 3)[-1][1]["completion"]["code"] == "C0DE"
    cast_participant_votes("early", 2)
    ledger.add_items(board, [Item(name="Late")])
    ledger.update_board(board, status="closed")
    assert "C0DE" in client.get("/b/demo/?PID=done").text
    assert "C0DE" not in client.get("/b/demo/?PID=early").text


def test_missing_or_placeholder_participant_id_shows_error_page(board, client):
    configure_study(board)
    client.get("/b/demo/?PID=earlier")
    placeholder_values = [
        "",
        "+",
        "{{%PID%}}",
        "%SURVEY_CODE%",
        "%CASE_ID%",
        "${e://Field/id}",
        "[id]",
        "PID",
        "null",
    ]
    for query in ["", *(f"PID={value}" for value in [*placeholder_values, "a%00", "x" * 201, "a&PID=b"])]:
        page = client.get(f"/b/demo/?{query}")
        assert (page.status_code, "This link is incomplete" in page.text) == (403, True), query
        assert client.get(f"{API}/ballot?{query}").json()["code"] == "participant_needed"
    assert client.get("/b/demo/?PID={{%PID%}}&PID=+earlier").status_code == 200
    assert [voter.name for voter in board.voters.all()] == ["earlier"]


def test_results_filtered_by_survey_answer_include_votes_cast_before_the_answer(board, client):
    configure_study(board)
    cast_participant_votes("p", 1)
    update_study(board, questions=QUESTIONS)
    left_handed_selection = DEFAULT_SELECTION.add_filters(AttributeFilter("voter", "hand", "Left"))
    assert get_fit(Board.objects.get(), left_handed_selection).vote_count == 0
    submit_first_form(client, client.get("/b/demo/?PID=p"), **{"answer-hand": "Left"})
    assert get_fit(Board.objects.get(), left_handed_selection).vote_count == 1


def test_request_log_omits_participant_id(board, client, caplog):
    configure_study(board, consent="I am 18.")
    with caplog.at_level("DEBUG", "django.request"):
        client.get(f"{API}/ballot?PID=secret-id")
    assert f"{API}/ballot" in caplog.text
    assert "secret-id" not in caplog.text


def test_participant_completes_study_without_javascript(make_board, client):
    board = make_board(items=5, quota=2, question_2="And prettier?")
    configure_study(board, **INTRO_SETTINGS, parameters="SESSION", redirect=RETURN_URL)
    page = client.get("/b/demo/", {"PID": "a&b é", "SESSION": "s1", "other": "dropped"})
    assert "<h2>Hello</h2>" in page.text
    assert "<b>x" not in page.text
    assert page["Referrer-Policy"] == "strict-origin"
    assert "You are not taking part" in submit_first_form(client, page, decline="").text
    assert get_ballot("a&b é")["code"] == "not_started"
    assert not Voter.objects.exists()

    opening_page, page = page, submit_first_form(client, page)
    assert "That was not sent" in submit_first_form(client, page, **{"answer-hand": "Neither"}).text
    page = submit_first_form(client, page, **{"answer-hand": "Left"})
    for text in "Practice 1 of 2", "Practice 2 of 2", "The practice is over", "1 of 2":
        assert text in page.text
        assert "C0DE" not in page.text
        assert "a%26b" not in page.text
        assert Match.objects.count() == (text == "1 of 2")
        second_question = submit_first_form(client, page, choice="left")
        assert "Question 2 of 2" in second_question.text
        page = submit_first_form(client, second_question, choice="left")
        if text == "Practice 1 of 2":  # resubmitting a form must not advance the participant
            submit_first_form(client, opening_page)
            page = submit_first_form(client, second_question, choice="left")
    assert page["Refresh"] == "2; url=https://recruiter.example/done?who=a%26b%20%C3%A9&cc=C0DE&s=s1"

    [row] = export_rows()
    assert (row["participant"], row["finished"], row["SESSION"], row["hand"]) == ("a&b é", True, "s1", "Left")
    assert row["started_at"] <= row["consented_at"] < row["finished_at"]
    assert Participant.objects.get().consented_to == "I am 18."
    update_study(board, closing="What this was about")
    assert "Refresh" not in client.get("/b/demo/", {"PID": "a&b é"})


@pytest.mark.parametrize("entry_point", ["browser", "invitation", "frame"])
def test_consent_is_recorded_when_study_has_no_participant_ids(make_board, client, entry_point):
    board = make_board(
        quota=1, allow_embed=True, access="invite" if entry_point == "invitation" else "public"
    )
    configure_study(board, participant="", consent="I am 18.")
    query = {"key": create_invitations(board, ["Guest"])[0].invitation} if entry_point == "invitation" else {}
    page = client.get("/b/demo/embed/" if entry_point == "frame" else "/b/demo/", query)
    if entry_point == "browser":  # a client without the cookie cannot submit the consent form
        assert "needs cookies" in submit_first_form(Client(), page).text
        assert not Participant.objects.exists()
    for button in {}, {"choice": "left"}:
        page = submit_first_form(Client() if entry_point == "frame" else client, page, **button)
    assert "C0DE" in page.text
    assert Participant.objects.get().consented_at


def test_study_consent_page_is_translated_by_accept_language(board, client):
    configure_study(board, **INTRO_SETTINGS)
    for language, expected_text in ("es", "No acepto"), ("pt", "Não concordo"):
        assert expected_text in client.get("/b/demo/?PID=p", headers={"Accept-Language": language}).text


def test_organiser_preview_of_draft_stores_no_voter(make_board, organiser, staff_client):
    board = configure_study(make_board(organiser=organiser, status="draft", quota=2), **INTRO_SETTINGS)
    page = staff_client.get("/b/demo/?walk=1")
    for text in "I am 18.", "Which hand", "Practice 1 of 2", "Practice 2 of 2", "vote-left", "vote-left":
        assert text in page.text
        assert "nothing is saved" in page.text
        page = submit_first_form(staff_client, page, choice="left")
    assert "C0DE" in page.text
    assert not Voter.objects.exists()
    ledger.update_board(board, status="open")
    assert Client().get("/b/demo/?walk=99&PID=p").status_code == 403


def test_attention_checks_are_spread_among_regular_ballots_look_identical_and_change_no_rating(make_board):
    board = add_attention_checks(configure_study(make_board(items=5, quota=6)))
    check_positions, left_initials = set(), set()
    for number in range(8):
        ballots_and_receipts = cast_participant_votes(f"p{number}", 6)
        check_indexes = [
            index for index, (ballot, _) in enumerate(ballots_and_receipts) if len(ballot["left"]["name"]) > 1
        ]
        assert [index // 3 for index in check_indexes] == [0, 1]
        check_positions.add(tuple(check_indexes))
        left_initials |= {ballots_and_receipts[index][0]["left"]["name"][0] for index in check_indexes}
        assert (
            len({(*ballot["left"], ballot["ballot"].count(".")) for ballot, _ in ballots_and_receipts}) == 1
        )
        receipt_fields = [
            (receipt["counted"], receipt["change"], receipt["progress"]["done"])
            for _, receipt in ballots_and_receipts
        ]
        assert receipt_fields == [(True, None, done) for done in range(1, 7)]
    assert len(check_positions) > 1
    assert left_initials == {"G", "B"}
    assert {item.played for item in board.items.filter(status="retired")} == {0}
    assert len(export_rows("matches")) == 8 * 4
    assert {(row["votes"], row["checks_passed"], row["checks_failed"]) for row in export_rows()} == {
        (4, 2, 0)
    }
    assert not ledger.verify_ratings(board)


def test_skipping_attention_check_after_undoing_its_vote_is_recorded_as_one_failure(make_board, client):
    board = add_attention_checks(configure_study(make_board(items=2, quota=9, question_2="And?")), 3)
    ballot, check_count = get_ballot("p"), 0
    assert ballot["progress"]["quota"] == 4
    for _ in range(3):
        page = client.post("/b/demo/?PID=p", {"ballot": ballot["ballot"], "choice": "left"})
        assert "Question 2 of 2" in page.text
        post_ballot("votes", ballot, choice="left", answers={2: "left"})
        assert client.get("/b/demo/?PID=p").context["last"]
        reissued_ballot = post_ballot("undo", ballot)["next"]
        assert reissued_ballot["left"] == ballot["left"]
        check_count += len(ballot["left"]["name"]) > 1
        ballot = post_ballot("votes", reissued_ballot, choice="skip", answers={2: "left"})["next"]
    [row] = export_rows()
    assert (row["checks_passed"], row["checks_failed"], row["finished"]) == (0, check_count, False)
    assert not ledger.verify_ratings(board)


def test_attention_check_pair_of_active_items_is_not_offered_as_regular_pair(make_board):
    board = configure_study(make_board(allow_repeats=True, quota=12))
    add_check_pair(board, better=board.items.get(name="A"), worse=board.items.get(name="B"))
    pairs = [
        {ballot["left"]["name"], ballot["right"]["name"]} for ballot, _ in cast_participant_votes("p", 12)
    ]
    assert pairs.count({"A", "B"}) == 1


def test_vote_on_non_study_board_does_not_query_study_tables(board, client):
    ballot = client.get(f"{API}/ballot").json()
    with CaptureQueriesContext(connection) as queries:
        assert "completion" not in post_ballot("votes", ballot, choice="left")
        page = client.get("/b/demo/")
    assert "study" not in page.text
    tables = "ratings_study", "ratings_participant", "ratings_checkpair"
    assert not [query for query in queries if any(table in query["sql"] for table in tables)]
