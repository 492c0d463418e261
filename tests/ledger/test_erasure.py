"""History refers to people by id, and an erasure deletes the copies outside a person's own rows."""

import os
import re
import sqlite3
import time
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection

from ratings import ledger
from ratings.boards import invitations
from ratings.errors import ApplicationError
from ratings.importing import uploads
from ratings.infra import compaction, jobs
from ratings.infra.database import Database
from ratings.ledger.erasure import erase_voter
from ratings.ledger.erasure_cleanup import delete_outdated_upgrade_copies
from ratings.ledger.recovery import restart_failed_writes
from ratings.models import AuditLogEntry, Erasure, IdempotencyRecord, Report, Voter
from ratings.results import fit, result_cache
from tests.admin.helpers import get_admin_url, get_form_values, record_win


def get_history(board):
    return [entry.text for entry in board.history.order_by("pk")]


def test_voter_erasure_redacts_only_erased_voter_in_audit_log_when_voter_names_overlap(board):
    for name in "Ana and Bo", "Ana", "[erased]":
        record_win(board, "A", "B", voter=name)
    first, second, third = board.voters.order_by("pk")
    ledger.void_voters(board, [first.pk, second.pk])
    ledger.restore_voters(board, [second.pk])
    ledger.void_voters(board, [second.pk, third.pk])
    erase_voter(board, first.pk)
    assert get_history(board)[-4:-1] == [
        "Voided 2 votes by [erased] and Ana.",
        "Restored 1 vote by Ana.",
        "Voided 2 votes by Ana and [erased].",
    ]


def test_voter_erasure_redacts_current_and_former_entrant_names_of_voter_item_in_audit_log(make_board):
    board = make_board(access="invite")
    [owner] = invitations.create_invitations(board, ["Ana"])
    duplicate, keep = board.items.get(name="A"), board.items.get(name="B")
    ledger.update_item(duplicate, entrant="Anna")
    ledger.update_item(duplicate, entrant="Ana R.", entered_by=owner, link="https://example.org")
    assert (
        get_history(board)[-1] == "Changed “A” (link: https://example.org; entrant: Ana R.; belongs to: Ana)."
    )
    ledger.merge_items(keep=keep, duplicate=duplicate)
    erase_voter(board, owner.pk)
    assert not any("An" in entry for entry in get_history(board))


def test_deleting_unused_invitation_removes_invitee_name_from_every_database_table(make_board, admin_client):
    board = make_board(access="invite")
    invitations.invite_with_attributes(board, {"Leaver": {"email": "Leaver@example.org"}})
    voter_id = board.voters.get().pk
    invitations.renew_invitation(board, voter_id)
    search_url = f"http://testserver{get_admin_url('invitations', board)}?q=Leaver"
    form = {
        "csrfmiddlewaretoken": get_form_values(admin_client, search_url)["csrfmiddlewaretoken"],
        "delete": "",
    }
    for _ in range(2):
        response = admin_client.post(
            get_admin_url("invitation", board, voter_id), form, headers={"Referer": search_url}
        )
        assert response["Location"] == search_url
    assert "Deleted the invitation of Leaver." in admin_client.get(get_admin_url("invitations", board)).text
    assert IdempotencyRecord.objects.exists()
    assert "Leaver" not in str([list(model._base_manager.values()) for model in apps.get_models()])


@pytest.mark.django_db(transaction=True)
def test_migration_links_existing_audit_log_entries_to_voters(make_board):
    board = make_board(access="invite")
    ana, bo, namesake = invitations.create_invitations(board, ["Ana to B", "Bo", "Cy"])
    Voter.objects.create(board=board, key="iold", name="Ann", revoked=True)
    report = board.items.first().reports.create(reporter="iold")
    board.items.filter(name="A").update(entrant="Ana; R.", entered_by=ana)
    templates = [
        "Gave {Ann} a new link. The old one no longer works.",
        "Renamed the invitation of {Ann} to {Ana to B}.",
        "Revoked the invitation of {Ana to B}.",
        "Voided 1,200 votes by {Ana to B} and Bo.",
        "Changed “A” (entrant: {Ana; R.}; belongs to: {Ana to B}; ID: 7).",
        "Voided 9 votes by 3 voters.",
        "Changed the settings (title: Ann).",
        "Restored the invitation of <Cy>.",
        "Deleted the invitation of <Cy>.",
        "Revoked the invitation of Cy.",
    ]
    board.history.all().delete()
    for template in templates:
        board.history.create(redacted_text=re.sub("[{}<>]", "", template))
    orphan = AuditLogEntry.objects.create(redacted_text="Revoked the invitation of Dee.")

    # 0028 reverses to a no-op, so it runs again on the rows above.
    try:
        call_command("migrate", "ratings", "0027", verbosity=0)
    finally:
        call_command("migrate", "ratings", verbosity=0)

    templates = [re.sub("<.*?>", "[erased]", template) for template in templates]
    assert get_history(board) == [re.sub("[{}]", "", template) for template in templates]
    assert AuditLogEntry.objects.get(pk=orphan.pk).text == "Revoked the invitation of [erased]."
    assert Report.objects.get(pk=report.pk).reporter == ana.key
    assert set(board.voters.values_list("name", flat=True)) == {"", ana.name, bo.name, namesake.name}
    erase_voter(board, ana.pk)
    assert get_history(board)[:-1] == [re.sub("{.*?}", "[erased]", template) for template in templates]


def test_voter_erasure_deletes_only_import_files_uploaded_earlier_to_same_board(make_board, board):
    record_win(board, "A", "B", voter="Leaver")
    earlier, replacement = (uploads.store_upload(board, "a.csv", BytesIO(b"Leaver")) for _ in range(2))
    other_board = uploads.store_upload(make_board("other"), "a.csv", BytesIO(b"Leaver"))
    uploads.replace_later.start(board.pk, item_id=0, token=replacement.token, name="a.csv", actor=["script"])
    erase_voter(board, board.voters.get().pk)
    time.sleep(0.002)  # tokens have a resolution of 1 ms
    later = uploads.store_upload(board, "a.csv", BytesIO(b"Other"))
    jobs.run_unfinished_jobs(board.pk)
    exists = [default_storage.exists(upload.path) for upload in (earlier, replacement, other_board, later)]
    assert exists == [False, True, True, True]


@pytest.mark.parametrize("job", [result_cache.refresh, result_cache.refresh_variant])
def test_voter_erasure_deletes_arguments_of_queued_results_jobs(board, job):
    record_win(board, "A", "B", voter="Leaver")
    job.start(board.pk, name="fit", arguments={"selection": "voter.email=leaver@example.org"})
    erase_voter(board, board.voters.get().pk)
    jobs.run_unfinished_jobs(board.pk)
    assert job.get_latest_status(board.pk) is None


def test_erasure_is_rejected_while_import_is_queued(board):
    record_win(board, "A", "B", voter="Leaver")
    uploads.import_file.start(
        board.pk, what="matches", token="1-a", name="a.csv", options={}, actor=["script"]
    )
    with pytest.raises(ApplicationError, match="A file is being read"):
        erase_voter(board, board.voters.get().pk)


def test_pre_upgrade_database_copies_are_deleted_only_when_older_than_voter_erasure(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    older, newer = (tmp_path / f"before-upgrade-2026010{day}-000000-40.sqlite3" for day in (1, 2))
    for path, offset_seconds in (older, -3600), (newer, 3600):
        path.touch()
        os.utime(path, (time.time() + offset_seconds,) * 2)
    delete_outdated_upgrade_copies()
    assert older.exists()
    Erasure.objects.create(needs_vacuum=False)
    delete_outdated_upgrade_copies()
    assert list(tmp_path.iterdir()) == [newer]


if connection.vendor == "sqlite":

    @pytest.mark.django_db(transaction=True)
    def test_voter_erasure_is_reported_incomplete_while_a_reader_blocks_sqlite_wal_reset(
        board, monkeypatch, run_jobs
    ):
        monkeypatch.setattr(compaction, "WAL_RESET_TIMEOUT_SECONDS", 0)
        record_win(board, "A", "B", voter="Leaver")
        with closing(sqlite3.connect(Database().path)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM ratings_voter")
            with pytest.raises(CommandError, match="not complete"):
                call_command("erase_voter", "demo", "Leaver")
            assert get_history(board)[-1] == "Began to erase a voter and their 1 vote."
        restart_failed_writes()
        run_jobs()
        assert get_history(board)[-1] == "Erased a voter."
        assert b"Leaver" not in Path(f"{Database().path}-wal").read_bytes()

    @pytest.mark.django_db(transaction=True)
    def test_retried_database_compaction_keeps_results_cached_after_voter_erasure(
        make_board, monkeypatch, run_jobs
    ):
        monkeypatch.setattr(compaction, "WAL_RESET_TIMEOUT_SECONDS", 0)
        board = make_board(access="invite")
        [voter] = invitations.create_invitations(board, ["Leaver"])
        with closing(sqlite3.connect(Database().path)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM ratings_voter")
            erase_voter(board, voter.pk)
            with pytest.raises(compaction.WalResetTimeoutError):
                jobs.run_unfinished_jobs(board.pk)
        board.refresh_from_db()
        fit.fits.compute_and_store(board, {})
        restart_failed_writes()
        run_jobs()
        assert get_history(board)[-1] == "Erased a voter."
        assert (board.stored_results.count(), Erasure.objects.count()) == (1, 1)
