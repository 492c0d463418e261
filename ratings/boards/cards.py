"""Builds cards, which are dicts of an item's public display fields.

On a blind board, which hides item names from voters, cards omit names and primary keys.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Case, Value, When
from django.db.models.functions import Coalesce, NullIf
from django.utils.translation import gettext as _

from ratings.infra.database import Row
from ratings.models import PICTURE_SIZES, Board, Item, VoterType
from ratings.models.content import Content, get_media_kind, get_page_count
from ratings.names import strip_email_addresses

CONTENT_COLUMNS = ("description", "markdown", "picture", "picture_width", "picture_height", "media")
CARD_COLUMNS = ("id", "number", "name", "link", "attributes", *CONTENT_COLUMNS)
ENTRANT_NAME = Coalesce(  # `get_entrant_name`, in a query
    NullIf("entrant", Value("")),
    Case(When(entered_by__key__startswith=VoterType.PARTICIPANT, then=Value("")), default="entered_by__name"),
    Value(""),
)
THUMBNAIL, SMALL, LARGE, FULL = PICTURE_SIZES
_CODE_BLOCK_START_PATTERN = re.compile(
    r"""^[ \t]*+(?:
        (?:async\ )?(?:def|class)\ +\w+\ *(?:\(.*)?:      # Python
      | for\ \w+(?:,\ ?\w+)*+\ in\ [\w.]*+(?:[(\[].*)?:
      | (?:if|while|with)\ (?=.*[=(<>]).*: | try:
      | [^\\$\n]*\{                                      # JSON, CSS and the C family, but not TeX
      | [a-z_][\w.-]*+:(?=\ *\n[ \t]+[a-z_][\w.-]*+:)    # YAML
    )\ *\r?\n[ \t]+\S""",
    re.VERBOSE | re.MULTILINE,
)


def build_picture_url(board: Board, picture: str, size: int, key: str = "") -> str:
    url = f"/b/{board.slug}/pictures/{size}/{picture}"
    return f"{url}?key={key}" if key else url


def get_public_id_field(board: Board) -> str:
    """Return the name of the Item field used as the public id and to break ties.

    A blind board uses `number`, because primary keys reveal insertion order.
    """
    return "number" if board.blind else "id"


def get_public_id(board: Board, item: Item) -> int:
    return item.number if board.blind else item.pk


def get_items_by_public_id(board: Board, ids: Iterable[int]) -> dict[int, Item]:
    """Return the items of `board` that have these public `ids`, keyed by public id."""
    ids = [item_id for item_id in ids if item_id < 2**63]
    # Keys are looked up alone, so that the planner cannot prefer an index over all of the board's items.
    items = board.items.filter(number__in=ids) if board.blind else Item.objects.filter(pk__in=ids)
    return {get_public_id(board, item): item for item in items if item.board_id == board.pk}


def format_blind_name(number: int) -> str:
    return _("Entry %(number)s") % {"number": number}


def get_entrant_name(item: Item) -> str:
    """Return the submitter's name as typed in the submission form, or else the name of the voter who owns
    `item`.
    """
    if item.entrant or not item.entered_by:
        return item.entrant
    return "" if item.entered_by.type is VoterType.PARTICIPANT else item.entered_by.name  # an ID is private


def get_public_entrant_name(board: Board, item: Item) -> str:
    """Return the name of the item's submitter for the public results, with email addresses removed.

    Return an empty string if `board.blind` or `item.entrant_hidden` is set.
    """
    return "" if board.blind or item.entrant_hidden else strip_email_addresses(get_entrant_name(item))


def build_card(board: Board, item: Item | Row, *, names: bool, key: str = "") -> dict[str, Any]:
    """Return the public display fields of `item`, an Item or a row of CARD_COLUMNS.

    If `names` is false, the name and link are hidden. `key` is the access key to append to file URLs.
    """
    row = [getattr(item, column) for column in CARD_COLUMNS] if isinstance(item, Item) else item
    pk, number, name, link, attributes = row[:5]
    return {
        "id": number if board.blind else pk,
        "name": name if names else format_blind_name(number),
        "link": link if names else "",
        "attributes": _get_visible_attributes(board, attributes),
        **build_content(board, row[5:], key=key),
    }


def _get_visible_attributes(board: Board, stored_attributes: str | dict[str, str]) -> list[tuple[str, str]]:
    if not board.shown_attributes:
        return []
    attributes = (
        json.loads(stored_attributes) if isinstance(stored_attributes, str) else stored_attributes
    )  # as plain SQL gives it
    return [(name, attributes[name]) for name in board.shown_attributes.splitlines() if name in attributes]


def list_attribute_names(board: Board) -> list[str]:
    """Return the attribute names of all the board's items, including those hidden from voters."""
    attribute_rows = board.items.exclude(attributes={}).order_by("pk").values_list("attributes", flat=True)
    return list(dict.fromkeys(name for attributes in attribute_rows.iterator() for name in attributes))


def build_content(board: Board, source: Content | Sequence[Any], *, key: str = "") -> dict[str, Any]:
    """Return the text, picture and media fields of `source` for display, without identifying the author.

    `source` is a model instance or a row of CONTENT_COLUMNS.
    """
    row = [getattr(source, column) for column in CONTENT_COLUMNS] if isinstance(source, Content) else source
    description, markdown, picture, width, height, media = row
    fields = {
        "description": description,
        "markdown": bool(
            description and (markdown or (board.markdown and not _is_unfenced_code(description)))
        ),
        "media": _build_media(board, media, key) if media else None,
        **dict.fromkeys(("picture", "thumbnail", "full", "srcset", "width", "height")),
    }
    if picture:
        urls_by_size = {size: build_picture_url(board, picture, size, key) for size in PICTURE_SIZES}
        long_edge = max(width, height, 1)
        # Sizes are by longest edge and never enlarged, while a srcset wants true and distinct widths.
        urls_by_width = {
            max(1, round(width * min(size / long_edge, 1))): urls_by_size[size]
            for size in (FULL, LARGE, SMALL)
        }
        fields |= {
            "picture": urls_by_size[LARGE],
            "thumbnail": urls_by_size[THUMBNAIL],
            "full": urls_by_size[FULL],
            "srcset": ", ".join(f"{url} {pixels}w" for pixels, url in reversed(urls_by_width.items())),
            "width": width,
            "height": height,
        }
    return fields


def _is_unfenced_code(text: str) -> bool:
    """Return whether `text` has indented source code but no code fence. Markdown would alter the code."""
    return "```" not in text and _CODE_BLOCK_START_PATTERN.search(text) is not None


def _build_media(board: Board, media: str, key: str) -> dict[str, Any] | None:
    if not (media_type := get_media_kind(media)):
        return None
    # Omit the extension, which could identify the model that made an output.
    url, query = f"/b/{board.slug}/media/{media.partition('.')[0]}", f"?key={key}" if key else ""
    fields: dict[str, Any] = {"kind": media_type, "url": url + query}
    if media_type == "document":
        fields["pages"] = [f"{url}/{page + 1}.jpg{query}" for page in range(get_page_count(media))]
    return fields
