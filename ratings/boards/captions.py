"""Removes captions from items' display data, so that file names do not bias voters."""

from typing import Any

from ratings.boards.cards import format_blind_name


def strip_caption(card: dict[str, Any], item_number: int) -> dict[str, Any]:
    """Return the item display data `card` with a generic name from `item_number`, and no link or caption.

    A name or description that is itself the content being judged is kept.
    """
    if card["picture"] or card["media"]:
        return card | {"name": format_blind_name(item_number), "link": "", "description": ""}
    return card | {"name": format_blind_name(item_number), "link": ""} if card["description"] else card
