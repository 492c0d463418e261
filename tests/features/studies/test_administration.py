"""Tests of administering a study: settings, attention checks, invitations and erasure."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from ratings import ledger
from ratings.boards import invitations
from ratings.errors import ApplicationError
from ratings.features.studies.configuration import update_study
from ratings.ledger import batching
from ratings.ledger.erasure import erase_voter
from ratings.models import Board, IdempotencyRecord
from ratings.results import fit
from tests.admin.helpers import (
    get_admin_url,
    get_form_values,
    get_last_audit_entry,
    get_verified_ratings,
    submit_form,
)
from tests.features.studies.helpers import (
    QUESTIONS,
    add_attention_checks,
    cast_participant_votes,
    configure_study,
    export_rows,
    get_ballot,
    post_ballot,
)


def test_admin_study_form_saves_valid_settings_and_rejects_unknown_redirect_placeholder(staff_client):
    page = submit_form(staff_client, "/admin/ratings/board/add/", title="Demo", kind="study")
    board = Board.objects.get()
    assert "Set up the study" in page.text
    assert board.standings_hidden
    error_page = submit_form(
        staff_client,
        get_admin_url("study", board),
        participant="PID",
        quota=5,
        redirect="https://x.example/{who}",
    )
    assert "Its placeholders: {id}" in error_page.text
    assert Board.objects.get().quota is None
    page = submit_form(
        staff_client,
        get_admin_url("study", board),
        participant="PID",
        quota=5,
        questions=QUESTIONS.replace("\n", "\r\n"),
    )
    assert f"/b/demo/?key={board.secret}&amp;PID={{{{%PROLIFIC_PID%}}}}" in page.text
    assert Board.objects.get().quota == 5


def test_study_defaults_to_link_access_and_hidden_standings(make_board, organiser, staff_client):
    add_board_url = "/admin/ratings/board/add/"
    call_command("create_board", "by-id", "--participant", "PID")
    call_command("create_board", "by-code", "--code", "C0DE")
    call_command("create_board", "told", "--kind", "study", "--access", "public")
    submit_form(staff_client, add_board_url, title="By form", kind="study")
    submit_form(staff_client, add_board_url, title="Told by form", kind="study", access="public")
    submit_form(staff_client, add_board_url, title="Plain")
    for slug, access in ("ticked", "public"), ("invited", "invite"):
        submit_form(
            staff_client,
            get_admin_url("change", make_board(slug, access=access, organiser=organiser)),
            is_study="on",
        )
    assert {board.slug: (board.access, board.hide_standings) for board in Board.objects.all()} == {
        **dict.fromkeys(["by-id", "by-code", "by-form", "ticked"], ("link", True)),
        **dict.fromkeys(["told", "told-by-form"], ("public", True)),
        "invited": ("invite", True),
        "plain": ("public", False),
    }


def test_admin_adds_and_removes_attention_check_pair_and_rejects_invalid_pairs(
    make_board, organiser, staff_client
):
    board = configure_study(make_board(organiser=organiser, quota=2))
    checks_url = get_admin_url("study_checks", board)
    assert "A is better than B" in submit_form(staff_client, checks_url, better="a", worse="B").text
    for better, worse, expected_message in (
        ("B", "A", "already"),
        ("C", "C", "different"),
        ("A", "C", "none would be rated"),
    ):
        assert expected_message in submit_form(staff_client, checks_url, better=better, worse=worse).text
    assert (
        "There are none yet" in submit_form(staff_client, checks_url, remove=board.check_pairs.get().pk).text
    )


def test_invalid_study_settings_raise_specific_errors(board):
    for fields, message in [
        ({"participant": "?PID=1"}, "not a parameter's name"),
        ({"participant": "PID", "parameters": "a, PID"}, "used twice"),
        ({"questions": "How old are you?\nYoung\nOld"}, "one-word name"),
        ({"questions": "age: How old?\nYoung\nYoung"}, "different choices"),
        ({"redirect": "javascript:alert(1)"}, "valid URL"),
        ({"participant": "PID", "redirect": "https://{id}/"}, "after the site's name"),
        ({"practice": 21}, "less than or equal to 20"),
    ]:
        with pytest.raises(ApplicationError, match=message):
            update_study(board, **fields)
    assert not Board.objects.get().is_study


def test_invitation_csv_columns_become_voter_attributes(make_board, organiser, staff_client):
    board = make_board(organiser=organiser, access="invite")
    [existing_voter] = invitations.create_invitations(board, ["One <one@x.example>"])

    def upload_csv(text):
        table = SimpleUploadedFile("people.csv", text.encode("utf-8-sig"))
        return submit_form(staff_client, get_admin_url("invitations", board), table=table).text

    assert "called name, email or id" in upload_csv("a,b\n1,2\n")
    assert "is also in row 2" in upload_csv("name,team\nTwo,x\ntwo,y\n")
    upload_csv("Name;E-mail;Department\nOne;one@x.example;Sales\n;two@x.example;Diseño\n")
    assert {voter.name: voter.attributes for voter in board.voters.all()} == {
        "One <one@x.example>": {"Department": "Sales"},
        "two@x.example": {"Department": "Diseño"},
    }
    assert board.voters.get(pk=existing_voter.pk).invitation == existing_voter.invitation


def dump_database():
    return str([list(model._base_manager.values()) for model in apps.get_models()])


@pytest.mark.parametrize("max_inline_rows", [3000, 2])
def test_erasing_participant_deletes_their_data_and_replays_ratings(
    make_board, organiser, staff_client, run_jobs, monkeypatch, max_inline_rows
):
    board = make_board(items=5, quota=6, organiser=organiser, takes_notes=True)
    add_attention_checks(configure_study(board, parameters="lab"), 1)
    cast_participant_votes("stays", 3)
    expected_ratings = get_verified_ratings(board)
    post_ballot("votes", get_ballot("leaver-id", lab="leaver-lab"), choice="left", note="leaver-note")
    pending_ballot = cast_participant_votes("leaver-id", 3)[-1][1]["next"]
    voter = board.voters.get(name="leaver-id")
    for form in {"voter": voter.pk}, {"restore": voter.pk}:
        submit_form(
            staff_client,
            get_admin_url("voters_void", board),
            get_form_values(staff_client, get_admin_url("voters", board)),
            **form,
        )
    assert IdempotencyRecord.objects.exists()
    assert "leaver-id" not in str(IdempotencyRecord.objects.values())
    rated_count = voter.matches.filter(void=0).count()  # the check pair may come after their fourth vote
    assert get_last_audit_entry() == f"organiser: Restored {rated_count} votes by leaver-id."
    fit.fits.compute_and_store(board, {})
    assert "leaver-lab" in staff_client.get(get_admin_url("study_participants", board), {"q": "leaver"}).text

    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", max_inline_rows)
    assert (
        "a voter and their 4 votes"
        in submit_form(staff_client, get_admin_url("erase_voter", board, voter.pk)).text
    )
    run_jobs()
    assert post_ballot("votes", pending_ballot, choice="left")["code"] == "not_started"
    assert get_verified_ratings(board) == expected_ratings
    assert not re.search(f"leaver|{voter.key}", dump_database())
    assert not board.stored_results.exists()
    assert [row["voter"] for row in export_rows()] == ["stays"]


def test_erasing_invited_voter_redacts_current_and_former_names_but_no_other_audit_log_text(
    make_board, client
):
    board = make_board(access="invite")
    erased_voter, other = invitations.create_invitations(board, ["Former name", "20 and more"])
    invitations.renew_invitation(board, erased_voter.pk)
    invitations.rename_invitation(board, erased_voter.pk, "20")
    ledger.update_board(board, k=20)
    erased_voter.refresh_from_db()
    pending_ballot = client.get("/api/boards/demo/ballot", {"key": erased_voter.invitation}).json()
    call_command("erase_voter", "demo", "20")
    assert "Former name" not in dump_database()
    assert [line.text for line in board.history.order_by("pk")][-4:-2] == [
        "Renamed the invitation of [erased] to [erased].",
        "Changed the settings (k: 20).",
    ]
    assert post_ballot("votes", pending_ballot, choice="left")["code"] == "invitation_needed"
    assert list(invitations.get_invited_voters(board)) == [other]
    with pytest.raises(CommandError, match="No voter"):
        call_command("erase_voter", "demo", "20")
    with pytest.raises(ApplicationError, match="erased already"):
        erase_voter(make_board("another"), other.pk)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not on PATH")
def test_r_example_in_study_docs_prints_expected_scores_from_exported_csv_files(
    make_board, organiser, staff_client, tmp_path
):
    def choose_alphabetical(ballot):
        left, right = (ballot[side]["name"] for side in ("left", "right"))
        return "left" if left.startswith("Good") or (left < right and "Good" not in right) else "right"

    def choose_reverse_alphabetical(ballot):
        return "right" if choose_alphabetical(ballot) == "left" else "left"

    board = add_attention_checks(configure_study(make_board(quota=4, organiser=organiser)), 1)
    cast_participant_votes("007", 4, choose_alphabetical)
    cast_participant_votes("7", 4, choose_reverse_alphabetical)
    cast_participant_votes("8", 3, choose_reverse_alphabetical)
    for export_name in "matches", "voters":
        (tmp_path / f"demo-{export_name}.csv").write_bytes(
            staff_client.get(get_admin_url("download", board, export_name, "csv")).content
        )
    guide_text = (Path(__file__).parents[3] / "docs" / "studies.md").read_text()
    [example] = re.findall(r"```r\n(.*?)```", guide_text, re.DOTALL)
    assert len(example.splitlines()) == 5
    (tmp_path / "example.R").write_text(example)
    process = subprocess.run(
        ["Rscript", "example.R"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert process.stdout.split() == ["A", "B", "C", "1.0", "0.5", "0.0"]
