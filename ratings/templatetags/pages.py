"""Filters that format ratings, and tags for the public pages."""

from functools import lru_cache
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.translation import get_language, pgettext
from django.utils.translation import gettext as _

from ratings.boards.access import Visitor
from ratings.boards.cards import LARGE, build_picture_url
from ratings.boards.covers import annotate_covers
from ratings.infra import links
from ratings.infra.cache import VersionedCache
from ratings.maths.elo.rules import round_half_away_from_zero
from ratings.models import Board

register = template.Library()
_cover_cache = VersionedCache[str | None](max_size=256)


@register.filter
def format_rating(rating: float) -> str:
    return str(int(round_half_away_from_zero(rating))).replace("-", "−")


@register.filter
def format_change(change: float) -> str:
    return {"up": "+", "down": "", "": "±"}[get_change_class(change)] + format_rating(change)


@register.filter
def get_change_class(change: float) -> str:
    """Return the CSS class for the direction of `change` after rounding."""
    return "" if not round_half_away_from_zero(change) else "up" if change > 0 else "down"


@register.filter
def render_result_chips(results: list[str] | str) -> str:
    """Render one match result, or a list of them, as W, D and L badges."""
    return _render_chips((results,) if isinstance(results, str) else tuple(results), get_language())


@lru_cache(maxsize=1200)  # every sequence of five results, in three languages
def _render_chips(results: tuple[str, ...], _language: str) -> str:
    labels = {
        "win": (_("Won"), pgettext("short for won", "W")),
        "draw": (_("Drawn"), pgettext("short for drawn", "D")),
        "loss": (_("Lost"), pgettext("short for lost", "L")),
    }
    chips = format_html_join("", '<i class="{}">{}</i>', ((result, labels[result][1]) for result in results))
    aria_label = ", ".join(labels[result][0] for result in results)
    return (
        format_html('<span class="recent-results" role="img" aria-label="{}">{}</span>', aria_label, chips)
        if results
        else ""
    )


@register.simple_tag
def render_options(choices: list[tuple[int, str]], selected_value: int | str) -> str:
    """Render a long list of <option> elements, much faster than a template loop."""
    rows = ((value, " selected" * (value == selected_value), label) for value, label in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


@register.inclusion_tag("parts/link_preview.html")
def render_link_preview(visitor: Visitor) -> dict[str, Any]:
    """Render the board's link preview meta tags.

    Chat apps cache and forward previews, so a non-public board exposes only its title.
    """
    board = visitor.board
    is_public = board.access == "public" and board.get_state() != "draft"
    cover_picture = None
    if is_public:
        cover_pictures = annotate_covers(Board.objects.filter(pk=board.pk)).values_list("cover", flat=True)
        cover_picture = _cover_cache.get(board.pk, board.items_version, cover_pictures.first)
    return {
        "public": is_public,
        "title": board.title,
        "description": (is_public and board.description) or _("Two at a time: you choose."),
        "url": is_public and links.build_public_url(visitor.request, visitor.request.path),
        "image": cover_picture
        and links.build_public_url(visitor.request, build_picture_url(board, cover_picture, LARGE)),
    }


@register.simple_tag(takes_context=True)
def include_slot(context: template.Context, board: Board, slot_name: str, **extra_context: Any) -> str:
    """Render the template that the board's type declares for `slot_name`; return an empty string if none."""
    if not (template_name := board.type.template_slots.get(slot_name)):
        return ""
    with context.push(extra_context):
        return template.Engine.get_default().get_template(template_name).render(context)
