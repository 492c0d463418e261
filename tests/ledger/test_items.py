"""Item validation applies at every entry point, and changes are written to the audit log."""

import pytest
from django.core.management import call_command

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.models import Item


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"name": "x" * 301},
        {"description": "a\0"},
        {"description": "x" * 20_001},
        {"link": "javascript:alert(1)"},
        {"link": "http://not a host"},
        {"start_rating": float("nan")},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_add_items_and_update_item_reject_invalid_field_and_change_no_rows(board, fields):
    with pytest.raises(ApplicationError):
        ledger.add_items(board, [Item(name="Good"), Item(**{"name": "Bad"} | fields)])
    original_rows = list(board.items.values())
    with pytest.raises(ApplicationError):
        ledger.update_item(board.items.first(), **fields)
    assert (len(original_rows), list(board.items.values())) == (3, original_rows)


def test_item_link_with_dotless_hostname_is_accepted_by_import_and_update(board, tmp_path):
    (tmp_path / "items.csv").write_text("name,link\nWiki,http://intranet/page\n")
    call_command("import_items", "demo", str(tmp_path / "items.csv"))
    ledger.update_item(board.items.get(name="Wiki"), name="Handbook")
    ledger.update_item(board.items.get(name="A"), link="http://intranet/page")
    assert {item.name for item in board.items.filter(link="http://intranet/page")} == {"Handbook", "A"}


def test_item_owner_from_another_board_is_rejected(board, make_board):
    other_board_voter = make_board("other").voters.create(key="ix")
    with pytest.raises(ApplicationError, match="own board"):
        ledger.update_item(board.items.first(), entered_by=other_board_voter)


def test_pending_item_cannot_be_retired_by_status_change_or_activated_by_update_item(board):
    [pending_item] = ledger.add_items(board, [Item(name="Waiting", status="pending")])
    assert ledger.set_item_status(board, board.items.filter(pk=pending_item.pk), "retired") == 0
    with pytest.raises(ApplicationError, match="cannot be edited"):
        ledger.update_item(pending_item, status="active")
    with pytest.raises(ApplicationError, match="cannot be set"):
        ledger.set_item_status(board, board.items.all(), "merged")


def test_audit_log_records_actor_of_each_change(board, admin_user):
    a, b, c = board.items.order_by("pk")
    board.history.all().delete()
    with audit_log.use_actor(audit_log.Actor("api", admin_user.pk)):
        ledger.update_item(a, name="Alpha", link="")
        ledger.update_item(a, name="Alpha")
        ledger.merge_items(keep=a, duplicate=b)
    with audit_log.use_actor(audit_log.Actor("command")):
        ledger.set_item_status(board, board.items.filter(pk=c.pk), "removed")
    ledger.delete_items(board, board.items.filter(pk=c.pk))
    assert [(entry.actor_label, entry.redacted_text) for entry in board.history.order_by("pk")] == [
        ("admin through the API", "Changed “A” (name: Alpha)."),
        ("admin through the API", "Merged “B” into “Alpha”."),
        ("On the command line", "Took down “C”."),
        ("From a script", "Deleted “C” for good."),
    ]
