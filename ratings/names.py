"""Normalization of names for comparison and search."""

import re
import unicodedata
from collections.abc import Iterable

# An email address, with any brackets round it.
EMAIL_ADDRESS_PATTERN = re.compile(
    r"""[<(]?(?<![^\s<>(),;"])([^\s<>(),;"@]+@[^\s<>(),;"@.]+\.[^\s<>(),;"@]+)[>)]?"""
)

# Accents, and the vowel points of Hebrew and Arabic. Other scripts' marks make another letter, and stay.
_ACCENTS = [*range(0x300, 0x370), *range(0x5B0, 0x5BE), 0x5C1, 0x5C2, *range(0x64B, 0x656)]
_SEARCH_TRANSLATION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("‘’‛ʼʻ´′", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys(map(chr, _ACCENTS), "")
)


def compute_name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, whitespace or Unicode normal form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def compute_search_key(name: str) -> str:
    """Return `compute_name_key(name)` with accents removed and quotation marks and dashes normalized."""
    key = compute_name_key(name)
    if not key.isascii():
        # Recomposed, or a Korean syllable would be found inside a longer one.
        key = unicodedata.normalize(
            "NFC",
            unicodedata.normalize("NFKD", key.translate(_SEARCH_TRANSLATION)).translate(_SEARCH_TRANSLATION),
        )
    return " ".join(key.casefold().split())


def find_matching_ids(rows: Iterable[tuple[int, str]], query: str) -> list[int]:
    """Return the ids of the (id, name) `rows` whose name contains `query`. This is a linear scan."""
    query_key = compute_search_key(query)
    return [pk for pk, name in rows if query_key in compute_search_key(name)]


def strip_email_addresses(name: str) -> str:
    """Return `name` without any email address, for display to other people."""
    return " ".join(EMAIL_ADDRESS_PATTERN.sub("", name).split()).strip(' ,;"')


def normalize_text(text: str) -> str:
    """Normalize line endings and strip outer whitespace, except a multi-line text's first indentation."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    stripped_text = text.lstrip()
    return (
        text[text.rfind("\n", 0, len(text) - len(stripped_text)) + 1 :]
        if "\n" in stripped_text
        else stripped_text
    )


def compute_header_key(label: str) -> str:
    """Return a key that is equal for `Home Team`, `home_team` and `homeTeam `."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label[:100])).casefold()
