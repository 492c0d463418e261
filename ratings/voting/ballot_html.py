"""Renders a ballot's item pair as HTML, for the voting page and for API responses to the page's script."""

import re
from typing import Any

from django.template.loader import render_to_string
from django.utils.http import urlencode
from django.utils.translation import get_language
from pydantic_core import to_json

from ratings.infra.cache import VersionedCache
from ratings.models import Board

# The limits of the word and sentence layouts. Beyond them, both sides use the essay layout.
MAX_WORD_LENGTH, MAX_SENTENCE_LENGTH, MAX_SENTENCE_LINES = 48, 280, 5
_INDENTED_LINE_PATTERN = re.compile(r"^[ \t]", re.MULTILINE)
_KEYBOARD_SHORTCUTS = {"left": {"arrow": "←", "digit": 1}, "right": {"arrow": "→", "digit": 2}}
MAX_CACHED_CARD_BYTES = 2000

_side_html_cache = VersionedCache[str](max_size=4096)


def render_pair(board: Board, ballot: dict[str, Any] | None, *, key: str, embedded: bool) -> str:
    """Return the HTML of the item pair in `ballot`. If `ballot` is None, return empty placeholders for a
    later ballot.
    """
    side_labels, card_layout = board.type.side_labels, board.type.voting_layout.card_layout
    if side_labels and ballot:
        ballot = ballot | {side: ballot[side] | {"name": name} for side, name in side_labels.items()}
    context = {
        "board": board,
        "layout": card_layout or (_choose_layout(ballot) if ballot else "word"),
        "embedded": embedded,
        "query": build_query_string(key=key, resume=ballot["ballot"] if ballot and embedded else ""),
    }
    html_by_side = {
        side: _render_side(board, side, ballot and ballot[side], context) for side in _KEYBOARD_SHORTCUTS
    }
    return render_to_string("vote/pair.html", {"ballot": ballot, **context, **html_by_side})


def _render_side(board: Board, side: str, card: dict[str, Any] | None, context: dict[str, Any]) -> str:
    """Return the HTML of one side of a ballot.

    The HTML of small items is cached, as rendering costs as much as the rest of a vote.
    """

    def render_template() -> str:
        return render_to_string(
            "vote/side.html", {"side": side, "card": card, **_KEYBOARD_SHORTCUTS[side], **context}
        )

    card_json = to_json(card)
    if context["embedded"] or len(card_json) > MAX_CACHED_CARD_BYTES:  # an embed's links hold its ballot
        return render_template()
    cache_key = board.pk, side, card_json, context["layout"], context["query"], get_language()
    return _side_html_cache.get(cache_key, board.items_version, render_template)


def build_query_string(**parameters: Any) -> str:
    """Return "?name=value&..." for the non-empty `parameters`, or an empty string."""
    non_empty_parameters = {name: value for name, value in parameters.items() if value}
    return f"?{urlencode(non_empty_parameters)}" if non_empty_parameters else ""


def _choose_layout(ballot: dict[str, Any]) -> str:
    """Return "word", "sentence" or "essay". Both sides share a layout, so that neither is more prominent."""
    cards = [ballot[side] for side in ("left", "right") if not ballot[side]["picture"]]
    texts = [card["name"] + card["description"] for card in cards]
    if any(
        card["markdown"] or card["media"] or _INDENTED_LINE_PATTERN.search(card["description"])
        for card in cards
    ):
        return "essay"
    if any(len(text) > MAX_SENTENCE_LENGTH or len(text.splitlines()) > MAX_SENTENCE_LINES for text in texts):
        return "essay"
    return "sentence" if any(len(card["name"]) > MAX_WORD_LENGTH for card in cards) else "word"
