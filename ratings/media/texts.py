"""Decode uploaded text files in any common encoding."""

import re

from ratings.errors import ApplicationError
from ratings.media import file_types
from ratings.names import normalize_text
from ratings.tables.formats import decode_text
from ratings.tables.options import Options


def parse_text_file(name: str, data: bytes) -> tuple[str, bool]:
    """Return the decoded text of the file `data`, and whether to render that text as Markdown. Source code is
    wrapped in a fenced code block for syntax highlighting.
    """
    text = normalize_text(_decode_text(data))
    if not text:
        raise ApplicationError("The file is empty.", code="empty")
    suffix = file_types.get_suffix(name)
    if suffix in file_types.LANGUAGE_BY_SUFFIX:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        text = f"{fence}{file_types.LANGUAGE_BY_SUFFIX[suffix]}\n{text}\n{fence}"
    return text, suffix != ".txt"


def _decode_text(data: bytes) -> str:
    not_text_error = ApplicationError(
        "The file is not text. Save it as plain text, in UTF-8.", code="damaged"
    )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError:
        try:
            text, _encoding = decode_text(data, Options())
        except ApplicationError:
            raise not_text_error from None
    if "\0" in text:
        raise not_text_error
    return text
