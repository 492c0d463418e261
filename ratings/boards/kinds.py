"""The board presets (kinds) that the New board form and `create_board --kind` offer."""

from ratings.board_types.options import BoardKind
from ratings.board_types.registry import BOARD_TYPES

DEFAULT_KIND = "vote"
_VOTING_ENABLED_SETTINGS = {"takes_votes": True}  # under any rating rule
CORE_KINDS = {
    DEFAULT_KIND: BoardKind("People vote on items that I add", "Pictures, names or texts.", {}),
    "blind": BoardKind(
        "People judge work blind",
        "Essays or designs, with names and standings hidden.",
        {"blind": True, "hide_standings": True, **_VOTING_ENABLED_SETTINGS},
    ),
    "pictures": BoardKind(
        "People send in pictures, then vote",
        "You approve the entries, then open the voting.",
        {"entries": "pictures", "status": "draft", **_VOTING_ENABLED_SETTINGS},
    ),
    "ideas": BoardKind(
        "People suggest ideas as they vote",
        "You approve each idea.",
        {"entries": "ideas", **_VOTING_ENABLED_SETTINGS},
    ),
}


def get_kinds() -> dict[str, BoardKind]:
    """Return all board presets by name: the core presets, then those of the registered board types."""
    return CORE_KINDS | {name: kind for board_type in BOARD_TYPES for name, kind in board_type.kinds.items()}
