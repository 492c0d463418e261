"""Text descriptions of matches, imports and changes, for the audit log and the admin."""

import unicodedata
from collections.abc import Mapping
from datetime import datetime, tzinfo

from ratings.models import Board, Import, Item, Match
from ratings.plurals import format_count


def describe_match(match: Match) -> str:
    left, right = _get_bidi_isolated_name(match.left), _get_bidi_isolated_name(match.right)
    if match.left_score is not None:
        return f"{left} {match.left_score}–{match.right_score} {right}"
    verbs = {"left": "beat", "right": "lost to", "tie": "skipped with" if match.skipped else "drew with"}
    if match.tie_reason:
        return f"{left} and {right}: {match.get_tie_reason_display().lower()}"
    return f"{left} {verbs[match.outcome]} {right}"


def describe_import(import_record: Import, item_count: int | None = None) -> str:
    """Return text such as "30 matches and 4 items from “a.csv”". `item_count` overrides the stored count."""
    counts = {"match": import_record.match_count, "output": import_record.output_count}
    counts["item"] = import_record.item_count if item_count is None else item_count
    counts_text = " and ".join(
        format_count(count, apply_board_terms(noun, import_record.board))
        for noun, count in counts.items()
        if count
    )
    return f"{counts_text or 'nothing'} from “{import_record.name}”"


def describe_changes(changes: Mapping[str, object], zone: tzinfo) -> str:
    """Return `changes` as text for the audit log, such as "k: 20; blind: on". Times are shown in `zone`."""
    return "; ".join(
        f"{name.replace('_', ' ')}: {_format_value(value, zone)}" for name, value in changes.items()
    )


def _format_value(value: object, zone: tzinfo) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, datetime):
        return f"{value.astimezone(zone):%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "none" if value in (None, "") else str(value)[:80]


def _get_bidi_isolated_name(item: Item) -> str:
    """Return the item's name, wrapped in Unicode bidirectional isolates if the name has right-to-left
    characters.

    Without the isolates, an adjacent score of 3–1 would be displayed as 1–3.
    """
    is_right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in item.name)
    return f"\u2068{item.name}\u2069" if is_right_to_left else item.name


def apply_board_terms(text: str, board: Board) -> str:
    """Return `text` with each default noun replaced by the board type's term, such as "item" by "player".

    `text` must not contain user input, which would be altered too.
    """
    for default_term, board_term in board.type.terms.items():
        text = text.replace(default_term, board_term).replace(
            default_term.capitalize(), board_term.capitalize()
        )
    return text
