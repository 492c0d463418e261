"""`VotingLayout`, the voting page's options. A feature's markup goes in `template_slots`."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class VotingLayout(NamedTuple):
    """The stylesheets, script configuration and text layout that a board type sets on the voting page."""

    stylesheets: tuple[str, ...] = ()  # static paths, loaded after vote.css
    script_config: Mapping[str, Any] = {}  # added to the configuration that vote.js reads
    card_layout: str = ""  # "word", "sentence" or "essay"; if empty, each ballot's texts decide
