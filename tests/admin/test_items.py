"""Adding, editing, merging, moderating and deleting items in the admin."""

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from ratings import ledger
from ratings.infra import storage
from ratings.models import Item, Report
from tests.admin.helpers import (
    FormValuesParser,
    get_admin_url,
    get_form_values,
    get_last_audit_entry,
    get_verified_ratings,
    record_win,
    run_admin_action,
    submit_form,
)
from tests.media.samples import build_picture, build_zip


def upload_files(client, board, files, headers=None, **extra_data):
    data = {"files": [SimpleUploadedFile(*file) for file in files.items()], **extra_data}
    return client.post(get_admin_url("add_items", board), data, follow=True, headers=headers)


def get_item_statuses(board):
    return dict(board.items.values_list("name", "status"))


def is_picture_stored(item):
    return default_storage.exists(storage.get_picture_path(item.picture, 240))


def test_upload_form_imports_pictures_and_zips_and_lists_rejected_files(staff_client, owned_board):
    files = {
        "red.jpg": build_picture(),
        "more.zip": build_zip({"blue.jpg": build_picture("blue")}),
        "bad.jpg": b"no",
    }
    page = upload_files(staff_client, owned_board, files | {"Thumbs.db": b"\0"}).text
    assert owned_board.items.exclude(picture="").count() == 2
    assert page.count("bad.jpg") == 1
    assert "Thumbs" not in page
    assert f"/pictures/240/{owned_board.items.last().picture}" in page


def test_file_upload_json_response_reports_added_and_duplicate_item_counts(staff_client, owned_board):
    payloads = [
        upload_files(
            staff_client, owned_board, {"a.jpg": build_picture()}, {"Accept": "application/json"}
        ).json()
        for _ in "12"
    ]
    assert [(payload["added"], payload["repeated"]) for payload in payloads] == [(1, 0), (0, 1)]
    assert get_last_audit_entry() == "organiser: Added 1 item from “a.jpg”."


def test_add_items_form_creates_one_item_per_new_non_blank_pasted_line(staff_client, owned_board):
    staff_client.post(get_admin_url("add_items", owned_board), {"lines": "a\r\n\r\nSalt, pepper\r\n007\r\n"})
    assert set(get_item_statuses(owned_board)) == {"A", "B", "C", "Salt, pepper", "007"}


def test_text_file_can_be_imported_as_one_item(staff_client, owned_board):
    essay = "Olá.\r\n\r\nSecond paragraph."
    files = {"one.txt": essay.encode("utf-16"), "long.txt": b"x" * 20_001, "blank.txt": b" "}
    page = upload_files(staff_client, owned_board, files, texts="on").text
    assert owned_board.items.exclude(description="").get().description == "Olá.\n\nSecond paragraph."
    assert "At most 20,000 characters" in page
    page = staff_client.post(
        get_admin_url("add_items", owned_board), {"name": "one", "text": "Another essay"}
    ).text
    assert "already an item called" in page
    assert "Another essay" in page


def test_submitting_stale_item_form_does_not_overwrite_concurrent_changes(staff_client, owned_board):
    item = owned_board.items.get(name="A")
    path = f"/admin/ratings/item/{item.pk}/change/"
    form = get_form_values(staff_client, path)
    record_win(owned_board, "A", "B")
    ledger.update_item(item, description="Written by a colleague")
    submit_form(staff_client, path, form, name="Alpha", rating=9999, wins=50)
    assert get_verified_ratings(owned_board) == {"Alpha": 1515, "B": 1485, "C": 1500}
    assert owned_board.items.get(name="Alpha").description == "Written by a colleague"
    submit_form(staff_client, path, start_rating=1900)
    assert get_verified_ratings(owned_board)["Alpha"] == 1902.7
    assert "valid URL" in submit_form(staff_client, path, link="javascript:alert(1)").text


def test_item_with_invalid_stored_link_can_be_renamed(staff_client, owned_board):
    owned_board.items.update(link="http://old server/page")
    submit_form(
        staff_client, f"/admin/ratings/item/{owned_board.items.get(name='A').pk}/change/", name="Alpha"
    )
    assert "Alpha" in get_item_statuses(owned_board)


def test_item_picture_can_be_replaced(staff_client, owned_board):
    path = f"/admin/ratings/item/{owned_board.items.first().pk}/change/"
    assert 'role="alert"' in submit_form(staff_client, path, picture=SimpleUploadedFile("a.jpg", b"no")).text
    submit_form(staff_client, path, picture=SimpleUploadedFile("a.jpg", build_picture()))
    assert is_picture_stored(owned_board.items.first())


def test_retire_and_restore_actions_change_item_status(staff_client, owned_board):
    first = owned_board.items.get(name="A")
    run_admin_action(staff_client, owned_board, "item", "retire", [first])
    assert get_item_statuses(owned_board) == {"A": "retired", "B": "active", "C": "active"}
    assert get_last_audit_entry() == "organiser: Retired “A”."
    run_admin_action(staff_client, owned_board, "item", "retire", [first], "&q=b", select_across=1)
    assert get_item_statuses(owned_board) == {"A": "retired", "B": "retired", "C": "active"}
    run_admin_action(staff_client, owned_board, "item", "restore", owned_board.items.all())
    assert set(get_item_statuses(owned_board).values()) == {"active"}


@pytest.mark.parametrize("status", ["pending", "removed"])
def test_retire_action_leaves_status_of_pending_or_removed_item_unchanged(staff_client, owned_board, status):
    [item] = ledger.add_items(owned_board, [Item(name="Hidden", status=status)])
    assert "Nothing changed" in run_admin_action(staff_client, owned_board, "item", "retire", [item]).text
    assert get_item_statuses(owned_board)["Hidden"] == status


def test_merge_action_asks_which_item_to_keep_then_moves_matches_to_kept_item(staff_client, owned_board):
    record_win(owned_board, "B", "C")
    pair = list(owned_board.items.filter(name__in="AB"))
    assert (
        "exactly two"
        in run_admin_action(staff_client, owned_board, "item", "merge", owned_board.items.all()).text
    )
    assert run_admin_action(staff_client, owned_board, "item", "merge", pair).text.count("Keep this one") == 2
    staff_client.post(
        get_admin_url("merge", owned_board),
        {"item": [item.pk for item in pair], "keep": owned_board.items.get(name="A").pk},
    )
    assert get_verified_ratings(owned_board) == {"A": 1515, "C": 1485}
    assert get_last_audit_entry() == "organiser: Merged “B” into “A”."


def test_item_deletion_asks_for_confirmation_then_recomputes_ratings_and_deletes_picture_files(
    staff_client, owned_board, run_jobs
):
    upload_files(staff_client, owned_board, {"red.jpg": build_picture(), "blue.jpg": build_picture("blue")})
    red, blue = owned_board.items.exclude(picture="").order_by("pk")
    record_win(owned_board, red.name, "A")
    page = run_admin_action(staff_client, owned_board, "item", "delete_for_good", [red]).text
    assert all(loss in page for loss in (f"“{red.name}”", "1 match;", "1 file"))
    assert is_picture_stored(red)
    staff_client.post(get_admin_url("delete_items", owned_board), FormValuesParser(page).values)
    assert set(get_verified_ratings(owned_board).values()) == {1500}
    run_jobs()
    assert (is_picture_stored(red), is_picture_stored(blue)) == (False, True)
    staff_client.post(get_admin_url("delete", owned_board))
    run_jobs()
    assert not is_picture_stored(blue)


def test_moderation_activates_approved_pending_item_and_removes_rejected_one(staff_client, owned_board):
    good, bad = ledger.add_items(owned_board, [Item(name=name, status="pending") for name in ("Good", "Bad")])
    assert "2 entries waiting" in staff_client.get("/admin/").text
    staff_client.post(get_admin_url("move", owned_board), {"item": bad.pk, "how": "take_down"})
    staff_client.post(get_admin_url("move", owned_board), {"item": [good.pk, bad.pk], "how": "approve"})
    assert (get_item_statuses(owned_board)["Good"], get_item_statuses(owned_board)["Bad"]) == (
        "active",
        "removed",
    )
    assert "Nothing is waiting" in staff_client.get(get_admin_url("moderation", owned_board)).text


def test_abuse_reports_are_resolved_by_removing_item_or_dismissing_reports(staff_client, client, owned_board):
    upload_files(staff_client, owned_board, {"red.jpg": build_picture()})
    red, plain = owned_board.items.last(), owned_board.items.first()
    Report.objects.bulk_create(Report(item=item, reason="Not theirs") for item in (red, red, plain))
    assert "2 items wait" in staff_client.get(get_admin_url("overview", owned_board)).text
    assert "Not theirs" in staff_client.get(get_admin_url("moderation", owned_board)).text
    staff_client.post(get_admin_url("move", owned_board), {"item": red.pk, "how": "take_down"})
    staff_client.post(get_admin_url("move", owned_board), {"item": plain.pk, "how": "keep"})
    assert not Report.objects.filter(resolved=False)
    assert get_item_statuses(owned_board)["A"] == "active"
    assert client.get(f"/b/own/pictures/240/{red.picture}").status_code == 404
    staff_client.post(get_admin_url("move", owned_board), {"item": red.pk, "how": "restore"})
    assert client.get(f"/b/own/pictures/240/{red.picture}").status_code == 200


@pytest.mark.parametrize("search_threshold", [0, 100])
@pytest.mark.parametrize(
    ("search_term", "expected_names"),
    [("ÉCLAIR", ["Éclair", "Two éclairs"]), ("o", ["Two éclairs", "Oro"]), ("r%0At", []), ("%25", [])],
)
def test_item_search_matches_substring_case_insensitively(
    staff_client, make_board, organiser, monkeypatch, search_threshold, search_term, expected_names
):
    monkeypatch.setattr("ratings.boards.search.MAX_IDS_PER_LOOKUP", search_threshold)
    make_board("own", ["Éclair", "Two éclairs", "Oro"], organiser=organiser)
    listed_items = staff_client.get(f"/admin/ratings/item/?q={search_term}").context["cl"].result_list
    assert [item.name for item in listed_items] == expected_names


@pytest.mark.parametrize("status", ["pending", "removed", "retired"])
def test_merging_active_item_into_pending_removed_or_retired_item_is_rejected(
    staff_client, owned_board, status
):
    leader, [copy] = (
        owned_board.items.get(name="A"),
        ledger.add_items(owned_board, [Item(name="Copy", status=status)]),
    )
    assert (
        run_admin_action(staff_client, owned_board, "item", "merge", [leader, copy]).text.count(
            "Keep this one"
        )
        == 1
    )
    page = staff_client.post(
        get_admin_url("merge", owned_board), {"item": [leader.pk, copy.pk], "keep": copy.pk}, follow=True
    )
    assert "would hide both" in page.text
    assert get_item_statuses(owned_board)["A"] == "active"


def test_pending_items_cannot_be_approved_after_board_closes(staff_client, owned_board):
    late, rejected = ledger.add_items(
        owned_board, [Item(name=name, status="pending") for name in ("Late", "Refused")]
    )
    ledger.update_board(owned_board, status="closed")
    run_admin_action(
        staff_client, owned_board, "item", "take_down", [rejected, owned_board.items.get(name="A")]
    )
    assert "Voting has closed" in run_admin_action(staff_client, owned_board, "item", "approve", [late]).text
    assert (
        "Voting has closed" in run_admin_action(staff_client, owned_board, "item", "restore", [rejected]).text
    )
    run_admin_action(staff_client, owned_board, "item", "restore", [owned_board.items.get(name="A")])
    assert [get_item_statuses(owned_board)[name] for name in ("Late", "Refused", "A")] == [
        "pending",
        "removed",
        "active",
    ]


def test_dismissing_abuse_reports_leaves_reports_created_after_page_load_unresolved(
    staff_client, owned_board
):
    item = owned_board.items.first()
    item.reports.create(reason="Seen")
    form = get_form_values(staff_client, get_admin_url("moderation", owned_board))
    item.reports.create(reason="Came later")
    staff_client.post(get_admin_url("move", owned_board), form | {"how": "keep"})
    assert [report.reason for report in item.reports.filter(resolved=False)] == ["Came later"]


def test_moderation_queue_is_empty_after_reported_item_is_merged_into_another(staff_client, owned_board):
    keep, duplicate, _ = owned_board.items.all()
    duplicate.reports.create(reason="A duplicate")
    ledger.merge_items(keep=keep, duplicate=duplicate)
    assert "Nothing is waiting" in staff_client.get(get_admin_url("moderation", owned_board)).text
