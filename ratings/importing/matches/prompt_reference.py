"""The reference to a prompt in an imported row."""

from typing import NamedTuple


class PromptReference(NamedTuple):
    """A prompt's identifier (`key`) and text, as given in an imported row. Either field may be empty."""

    key: str
    text: str
