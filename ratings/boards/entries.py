"""Entries (items that visitors submit for approval) and visitors' reports about items."""

from copy import copy
from typing import IO, Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ratings import ledger
from ratings.boards import entry_files, moderation
from ratings.boards.cards import get_items_by_public_id
from ratings.errors import ApplicationError, RateLimitExceeded
from ratings.infra import rate_limit
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.ledger.item_validation import validate_items
from ratings.ledger.locking import validate_model
from ratings.media import conversions, sources, store
from ratings.models import Board, Item, Report
from ratings.names import compute_name_key

SECONDS_PER_HOUR = 60 * 60
# (per voter, per address). A club or a class may share an address.
HOURLY_RATE_LIMITS = {"entry": (20, 300), "report": (20, 200)}


def require_entries_open(board: Board) -> None:
    """Raise ApplicationError if `board` has item submissions disabled or has closed."""
    if board.entries == Board.Entries.OFF:
        raise ApplicationError(_("This board does not take entries."), code="no_entries", status=404)
    if board.status == Board.Status.CLOSED or board.is_overdue():
        raise ApplicationError(
            _("This board has closed, and takes no more entries."), code="closed", status=403
        )


def submit_entry(
    board: Board,
    *,
    voter: str | None,
    address: str,
    consent: bool,
    name: str,
    voter_name: str = "",
    browser: str = "",
    description: str = "",
    entrant: str = "",
    picture: tuple[str, IO[bytes]] | None = None,
) -> Item:
    """Create and return an item that a visitor submitted, with the status PENDING.

    If the visitor already has an identical pending item, the new item replaces that item.
    """
    _require_entry_allowed(board, has_picture=picture is not None)
    if not consent:
        raise ApplicationError(_("Confirm that you have the right to enter this."), code="no_consent")
    if board.blind and not (picture or description):
        raise ApplicationError(
            _("Voters do not see titles here, so put your entry in this box."), code="description"
        )
    item = Item(name=name, description=description, entrant=entrant, status=Item.Status.PENDING)
    validate_items(board, [item])
    item.entered_in, item.entry_bytes = browser, len(f"{name}{description}{entrant}".encode())
    _consume_rate_limit("entry", voter, address)
    with store.open_saver() as saver:
        if picture:
            fields = entry_files.ingest_entry_file(board, sources.from_stream(*picture), saver)
            text = "\n\n".join(filter(None, [description, fields.get("description")]))
            vars(item).update(fields, description=text)
            item.entry_bytes += sum(saver.sizes.values()) + len(text.encode()) - len(description.encode())
        with ledger.lock_board(copy(board)) as board:
            _require_entry_allowed(board, has_picture=picture is not None)
            if voter:  # the row that their votes go under, so that they are never offered their own entry
                item.entered_by, _created = board.voters.get_or_create(
                    key=voter, defaults={"name": voter_name}
                )
            # A new item and not an edit, so that an organiser cannot approve words that they have not seen.
            if superseded_entries := _find_superseded_entries(board, item):
                with audit_log.disable_entries():
                    ledger.delete_items(board, superseded_entries)
            ledger.add_items(board, [item])
            conversions.enqueue_conversion(board.pk, saver)
    return item


def list_visitor_entries(board: Board, voter: str | None, browser: str) -> list[dict[str, Any]]:
    """Return the name and status of the 50 latest items that `voter` or `browser` submitted."""
    own_entries = board.items.filter(_build_submitter_condition(board, voter, browser))
    return [
        {"name": name, "status": status}
        for name, status in own_entries.order_by("-pk").values_list("name", "status")[:50]
    ]


def get_reportable_item(board: Board, item_id: int) -> Item:
    item = get_items_by_public_id(board, [item_id]).get(item_id)
    if item is None or item.status not in Item.SHOWN:
        raise ApplicationError(_("This item is no longer on the board."), code="not_found", status=404)
    return item


def submit_report(
    board: Board, *, item_id: int, voter: str | None, address: str, reason: str, prompt_id: int | None = None
) -> None:
    """Store a visitor's report about an item, unless the visitor has an equivalent unresolved report."""
    validate_model(Report(reason=reason), exclude=("item",))
    _consume_rate_limit("report", voter, address)
    with write_transaction() as db:
        db.lock_board(board.pk, shared=False)
        item = get_reportable_item(board, item_id)
        open_reports = item.reports.filter(reporter=voter or "", prompt=prompt_id, resolved=False)
        if not (open_reports.filter(reason=reason) if reason else open_reports).exists():
            item.reports.create(reporter=voter or "", prompt_id=prompt_id, reason=reason)


def _require_entry_allowed(board: Board, *, has_picture: bool) -> None:
    require_entries_open(board)
    policy = entry_files.FILE_POLICIES[board.entries]
    if has_picture and not policy.kinds:
        raise ApplicationError(_("This board does not take pictures."), code="picture")
    if not has_picture and policy.required:
        message = _("Choose a picture.") if entry_files.is_picture_only(board) else _("Choose a file.")
        raise ApplicationError(message, code="picture")
    if moderation.get_capacity_error(board):
        message = _("There is no room for more entries just now. Try again later.")
        raise RateLimitExceeded(message, retry_after=SECONDS_PER_HOUR)


def _build_submitter_condition(board: Board, voter: str | None, browser: str) -> Q:
    """Return a Q for the items submitted by `voter`, or by `browser` if there is no voter key."""
    if voter:
        return Q(entered_by__board=board, entered_by__key=voter)
    return Q(entered_by=None, entered_in=browser) & ~Q(entered_in="")


def _find_superseded_entries(board: Board, item: Item) -> QuerySet[Item]:
    """Return the same submitter's pending items that are duplicates of `item`, for the caller to delete.

    Raise a 409 ApplicationError if `item` has duplicates but no duplicate can be replaced.
    """
    if item.digest:
        duplicates = board.items.filter(digest=item.digest)
    else:
        duplicates = board.items.filter(
            digest="", name_key=compute_name_key(item.name), description=item.description
        )
    if not duplicates.exists():
        return duplicates.none()
    own_entries = duplicates.filter(
        _build_submitter_condition(board, item.entered_by.key if item.entered_by else None, item.entered_in)
    )
    if pending_entries := own_entries.filter(status=Item.Status.PENDING, last_played_at=None):
        return pending_entries
    if not own_entries:
        message = _("That has been entered already.")
    elif own_entries[0].status == Item.Status.REMOVED:
        message = _(
            "You sent this before, and it was not accepted. Ask an organiser if you think that is a mistake."
        )
    else:
        message = _("You sent this before, and it was accepted. Only an organiser can change it now.")
    raise ApplicationError(message, code="repeat", status=409)


def _consume_rate_limit(submission_type: str, voter: str | None, address: str) -> None:
    voter_rate, address_rate = HOURLY_RATE_LIMITS[submission_type]
    try:
        rate_limit.consume_tokens(
            f"{submission_type}-voter", voter or "", rate=voter_rate, period_seconds=SECONDS_PER_HOUR
        )
        rate_limit.consume_tokens(
            f"{submission_type}-address",
            rate_limit.get_network_key(address),
            rate=address_rate,
            period_seconds=SECONDS_PER_HOUR,
        )
    except RateLimitExceeded as error:
        message = _("You have sent a lot in a short time. Try again in a few minutes.")
        raise RateLimitExceeded(message, retry_after=error.retry_after) from None
