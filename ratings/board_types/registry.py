"""The registered board types, and the modules of the features in `settings.FEATURES`."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from django.conf import settings

from ratings.board_types.base import BoardType
from ratings.board_types.hook_group import combine_hook_classes

if TYPE_CHECKING:
    from ratings.models import Board

BOARD_TYPES: list[type[BoardType]] = []


def register_board_type[T: type[BoardType]](board_type: T) -> T:
    """Class decorator: add `board_type` to BOARD_TYPES. Earlier registrations override later ones."""
    BOARD_TYPES.append(board_type)
    return board_type


def get_board_type(board: Board) -> BoardType:
    """Return a BoardType for `board` that inherits from every registered type that applies to the board."""
    matching_types = [candidate for candidate in BOARD_TYPES if candidate.is_type_of(board)]
    return combine_hook_classes(matching_types, BoardType)(board)


def import_feature_modules(module_name: str) -> list[ModuleType]:
    """Import and return the module `module_name`, such as "urls", of each feature that has one."""
    module_paths = [f"{feature}.{module_name}" for feature in settings.FEATURES]
    return [import_module(path) for path in module_paths if find_spec(path)]
