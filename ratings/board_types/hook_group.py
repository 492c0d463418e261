"""The base class of each group of hooks in `BoardType`."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ratings.models import Board


class HookGroup:
    """Base class for overridable `BoardType` methods bound to one board. The default methods apply if no
    feature is enabled.
    """

    def __init__(self, board: Board) -> None:
        self.board = board


@cache
def _create_subclass(*bases: type) -> type:
    return type("".join(base.__name__ for base in bases), bases, {})


def combine_hook_classes[T: HookGroup](classes: Sequence[type[T]], default: type[T]) -> type[T]:
    """Return a class that inherits from all of `classes`, earlier ones first, or else `default`."""
    if not classes:
        return default
    return _create_subclass(*classes)  # type: ignore[arg-type]  # classes are hashable
