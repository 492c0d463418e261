"""Template tags for the admin: a board's navigation tabs and badge counts, and home page data."""

from typing import Any

from django import template
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils.safestring import SafeString

from ratings.admin.activity import get_item_counts, get_open_reports, has_voters
from ratings.admin.lists import get_changelist_url
from ratings.board_types.registry import BOARD_TYPES
from ratings.boards.access import get_managed_boards
from ratings.boards.cards import build_content, build_picture_url
from ratings.boards.quota import build_count_subquery, count_required_votes
from ratings.infra import jobs
from ratings.ledger.descriptions import apply_board_terms
from ratings.media.conversions import get_blocking_error
from ratings.models import AuditLogEntry, Board, Item, Match, Voter

MAX_HOME_BOARDS = 24

register = template.Library()
register.filter(apply_board_terms)
register.simple_tag(build_picture_url, name="get_admin_picture_url")
register.simple_tag(build_content, name="get_content")


@register.simple_tag
def get_conversion_job(board: Board) -> jobs.JobStatus | None:
    return next(iter(jobs.list_unfinished_jobs(board.pk, queue_type=jobs.QueueType.MEDIA)), None)


@register.simple_tag
def get_conversion_error(board: Board) -> str:
    return get_blocking_error(board.pk)


@register.simple_tag
def count_items_to_moderate(board: Board) -> int:
    return get_item_counts(board).pending + get_open_reports(board).values("item").distinct().count()


@register.simple_tag
def get_board_tabs(request: HttpRequest, board: Board) -> list[dict[str, Any]]:
    def get_tab_url(name: str) -> str:
        return reverse(f"admin:ratings_board_{name}", args=[board.pk])

    overview_url = get_tab_url("overview")
    # Each tab's label, its URL, and other path prefixes under which it is the current tab.
    tabs: list[tuple[str, str, tuple[str, ...]]] = [
        ("Overview", overview_url, ()),
        (
            "Items",
            get_changelist_url(board, "item"),
            (f"{overview_url}items/", f"{overview_url}import/items/", get_tab_url("attributes")),
        ),
        (
            "Matches",
            get_changelist_url(board, "match"),
            (get_tab_url("result"), f"{overview_url}import/matches/"),
        ),
        ("Moderation", get_tab_url("moderation"), ()),
        *([("Invitations", get_tab_url("invitations"), ())] if board.access == "invite" else []),
        *([("Voters", get_tab_url("voters"), ())] if has_voters(board) else []),
        *([("Notes", get_tab_url("notes"), ())] if board.takes_notes else []),
        *([("Competitions", get_tab_url("competitions"), ())] if board.rule != "elo" else []),
        ("Downloads", get_tab_url("downloads"), ()),
        ("Settings", get_tab_url("change"), (get_tab_url("delete"),)),
        ("Organisers", get_tab_url("organisers"), ()),
        ("History", get_tab_url("history"), ()),
    ]
    for tab in board.type.get_admin_tabs():
        index = [label for label, _, _ in tabs].index(tab.before)
        prefixes = tuple(overview_url + subpath for subpath in tab.subpaths)
        tabs.insert(index, (tab.label, get_tab_url(tab.view_name), prefixes))
    return [
        {
            "label": apply_board_terms(label, board),
            "url": url,
            "current": request.path == overview_url
            if url == overview_url
            else request.path.startswith((url.partition("?")[0], *other_prefixes)),
        }
        for label, url, other_prefixes in tabs
    ]


@register.simple_tag(takes_context=True)
def include_shared_slot(context: template.Context, slot_name: str) -> str:
    """Render and concatenate the templates that all registered board types declare for `slot_name`."""
    engine = template.Engine.get_default()
    names = filter(None, (board_type.shared_template_slots.get(slot_name) for board_type in BOARD_TYPES))
    return SafeString("".join(engine.get_template(name).render(context) for name in names))


@register.simple_tag
def get_admin_home(user: Any) -> dict[str, Any]:
    latest_match_time = (
        Match.objects.filter(board=OuterRef("pk")).order_by("-played_at").values("played_at")[:1]
    )
    boards = get_managed_boards(user).annotate(
        pending=build_count_subquery(Item.objects.filter(board=OuterRef("pk"), status=Item.Status.PENDING)),
        reports=build_count_subquery(get_open_reports(OuterRef(OuterRef("pk")))),
        latest=Subquery(latest_match_time),
    )
    newest_boards = list(boards.order_by("-pk")[: MAX_HOME_BOARDS + 1])
    audit_entries = AuditLogEntry.objects.all() if user.is_superuser else user.history.all()
    return {
        "boards": newest_boards[:MAX_HOME_BOARDS],
        "more": len(newest_boards) > MAX_HOME_BOARDS,
        "changes": audit_entries.select_related("user").order_by("-pk")[:8],
    }


@register.simple_tag
def get_voter_quota(board: Board, voter: Voter) -> int:
    return count_required_votes(board, voter.key)


@register.filter
def get_attribute_pairs(item: Item) -> list[tuple[str, str]]:
    """Return the item's attributes as (name, value) pairs.

    In a template, `attributes.items` would resolve to an attribute named “items”, if there is one.
    """
    return list(item.attributes.items())
