"""`BoardType` hooks that add admin tabs and template content."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from ratings.board_types.hook_group import HookGroup


class AdminTab(NamedTuple):
    """A tab that a board type adds to a board's admin pages."""

    label: str
    view_name: str  # as passed to `register_board_view`
    before: str = "Downloads"  # the label of the core tab that follows it
    # Other path prefixes under which it is the current tab, relative to the board's overview.
    subpaths: tuple[str, ...] = ()


class AdminHooks(HookGroup):
    offers_text_items = True  # whether the Add items page of a board with votes has the forms for texts
    # The template that each `{% include_shared_slot %}` renders, by slot name. It is read from every
    # registered type, so the template appears on boards of any type.
    shared_template_slots: ClassVar[Mapping[str, str]] = {}

    def get_admin_tabs(self) -> list[AdminTab]:
        """Return the tabs to add to the board's admin pages."""
        return []
