"""`BoardType` hooks for a board's default settings, validation, UI terms and settings form."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from ratings.board_types.hook_group import HookGroup
from ratings.board_types.options import BoardKind, SettingField

if TYPE_CHECKING:
    from pathlib import Path

    from ratings.models import Board


class ConfigurationHooks(HookGroup):
    # These attributes are read from every registered board type, as the board may not have the type yet.
    kinds: ClassVar[Mapping[str, BoardKind]] = {}
    new_board_fields: ClassVar[Sequence[SettingField]] = ()
    settings_fields: ClassVar[Sequence[SettingField]] = ()
    # If not empty, an update that would add or remove this type is rejected with this message.
    conversion_error: ClassVar[str] = ""

    @classmethod
    def detect_settings(cls, path: Path) -> dict[str, Any]:
        """Return the settings that a new board needs to import `path`, if this type recognises its format."""
        return {}

    @property
    def default_settings(self) -> dict[str, Any]:
        """The default field values of a new board of this type. Explicit settings override them."""
        return {}

    def get_conversion_settings(self, previous: Board) -> dict[str, Any]:
        """Return extra settings to apply when the board is updated from its earlier state, `previous`.

        Settings that the update changes explicitly take precedence.
        """
        return {}

    def validate_settings(self, previous: Board | None) -> None:
        """Raise ApplicationError if the settings conflict. `previous` is None for a new board."""

    def describe_side_effects(self, changes: Mapping[str, Any]) -> list[str]:
        """Return messages about consequences of the saved `changes` that an organiser might not expect."""
        return []

    @property
    def unavailable_settings(self) -> Collection[str]:
        """The names of the Board fields that the Settings form omits for this board type."""
        return ()

    @property
    def voting_required_by(self) -> str:
        """The name of the board type that requires voting, such as "An arena", for an error message.

        Empty if voting may be disabled.
        """
        return ""

    @property
    def is_bound_to_source(self) -> bool:
        """Whether the `serve PATH` command may reuse this board only if the board's items were imported from
        PATH.
        """
        return False

    @property
    def terms(self) -> Mapping[str, str]:
        """The words that replace default UI terms, such as {"item": "model"}, in order of application."""
        return {}
