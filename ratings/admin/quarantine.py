"""Admin helpers and view for votes quarantined as suspected ballot stuffing: label each group with its target
item, and void or accept the group's votes.
"""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.screens import redirect_back, register_board_view, show_audit_messages
from ratings.errors import ApplicationError
from ratings.ledger.batching import split_ids
from ratings.ledger.voters import clear_voters
from ratings.models import Board
from ratings.results.quarantine import QuarantinedGroup, get_quarantined_groups


class NamedQuarantineGroup(NamedTuple):
    quarantine: QuarantinedGroup
    item_name: str

    @property
    def key(self) -> str:
        """The group's identifier in forms and URLs, such as `for-12`. It is stable as the group grows."""
        return f"{'for' if self.quarantine.favours else 'against'}-{self.quarantine.item_id}"

    @property
    def reason(self) -> str:
        direction = "for" if self.quarantine.favours else "against"
        return f"Held as stuffing: seems to have fished for “{self.item_name}”, to vote {direction} it."


def get_named_quarantine_groups(board: Board) -> list[NamedQuarantineGroup]:
    groups = get_quarantined_groups(board)
    item_names_by_id = dict(
        board.items.filter(pk__in=[group.item_id for group in groups]).values_list("pk", "name")
    )
    return [
        NamedQuarantineGroup(group, item_names_by_id[group.item_id])
        for group in groups
        if group.item_id in item_names_by_id
    ]


@register_board_view("voters/held/", "voters_held")
@require_POST
def resolve_quarantine(request: HttpRequest, board: Board) -> HttpResponseBase:
    groups = {group.key: group for group in get_named_quarantine_groups(board)}
    group, decision = groups.get(request.POST.get("group", "")), request.POST.get("decision")
    if group is None:
        raise ApplicationError("Those votes are no longer held, so nothing was changed.")
    if decision not in ("void", "count"):
        raise ApplicationError("Choose whether to void the votes or let them count.")
    voter_ids = list(group.quarantine.voter_ids)
    with show_audit_messages(request):
        if decision == "count":
            clear_voters(board, voter_ids)
        else:
            for voter_id_batch in split_ids(voter_ids):
                ledger.void_voters(board, voter_id_batch)
    return redirect_back(request, board)
