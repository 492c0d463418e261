"""The form that filters the admin's voter list by name, vote time, vote count, failed attention check or
quarantine group.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

from django import forms

from ratings.admin.quarantine import NamedQuarantineGroup
from ratings.boards.check_results import find_failed_voter_ids
from ratings.boards.search import search_voter_ids
from ratings.models import Board
from ratings.models.fields import validate_moment
from ratings.results.voter_stats import VoterReport
from ratings.time_zones import to_utc


def _build_datetime_field(label: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, required=False, widget=widget, validators=[validate_moment])


class VoterFilterForm(forms.Form):
    q = forms.CharField(
        label="Name", required=False, max_length=200, widget=forms.TextInput({"type": "search"})
    )
    since = _build_datetime_field("Voted from")
    until = _build_datetime_field("Voted until")
    fewest = forms.IntegerField(label="Fewest votes", required=False, min_value=0)
    most = forms.IntegerField(label="Most votes", required=False, min_value=0)
    failed_check = forms.BooleanField(label="Failed a check", required=False, widget=forms.HiddenInput)
    group = forms.CharField(required=False, widget=forms.HiddenInput)

    def filter_indexes(
        self, board: Board, report: VoterReport, order: str, quarantine_groups: Sequence[NamedQuarantineGroup]
    ) -> Sequence[int]:
        """Return the row indexes in `report` of the voters that match the form, sorted by the column `order`.

        Return an empty list if the form is invalid.
        """
        if not self.is_valid():
            return []
        indexes, (voter_ids, vote_counts) = report.orders[order], report.columns[:2]
        for matching_ids in self._iter_matching_id_sets(board, quarantine_groups):
            indexes = [index for index in indexes if voter_ids[index] in matching_ids]
        if (min_votes := self.cleaned_data["fewest"]) is not None:
            indexes = [index for index in indexes if vote_counts[index] >= min_votes]
        if (max_votes := self.cleaned_data["most"]) is not None:
            indexes = [index for index in indexes if vote_counts[index] <= max_votes]
        return indexes

    def _iter_matching_id_sets(
        self, board: Board, quarantine_groups: Sequence[NamedQuarantineGroup]
    ) -> Iterator[Collection[int | None]]:
        filters = self.cleaned_data
        if filters["q"]:
            yield set(search_voter_ids(board.voters.all(), filters["q"]))
        if filters["failed_check"]:
            yield find_failed_voter_ids(board)
        if filters["group"]:
            yield {
                pk
                for group in quarantine_groups
                if group.key == filters["group"]
                for pk in group.quarantine.voter_ids
            }
        if filters["since"] or filters["until"]:
            matches = board.matches.order_by()
            if filters["since"]:
                matches = matches.filter(played_at__gte=to_utc(filters["since"]))
            if filters["until"]:  # to the end of that minute
                matches = matches.filter(played_at__lt=to_utc(filters["until"]) + timedelta(minutes=1))
            yield set(matches.values_list("voter", flat=True).distinct())
