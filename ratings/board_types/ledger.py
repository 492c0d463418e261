"""The hooks for writes to a board's items, matches and imports."""

from typing import TYPE_CHECKING

from ratings.board_types.hook_group import HookGroup

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from ratings.models import Import, Item, Match


class LedgerHooks(HookGroup):
    @property
    def has_prompts(self) -> bool:
        """Whether voters compare the items' outputs for a prompt, instead of the items themselves."""
        return False

    def prepare_merge(self, *, keep: Item, duplicate: Item) -> None:
        """Move this feature's rows from the item `duplicate` to the item `keep` before they are merged.

        Raise ApplicationError to reject the merge. The caller holds the board lock.
        """

    def find_voted_output_ids(self, record: Import, matches: QuerySet[Match]) -> list[int]:
        """Return the ids of the model outputs in the import `record` that `matches` refer to.

        Rolling back the import keeps these outputs.
        """
        return []
