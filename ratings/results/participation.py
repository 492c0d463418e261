"""Result filters on voter participation: whether a voter finished, plus any that the board type defines."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from ratings.boards.quota import build_finished_condition, tracks_voter_completion
from ratings.models import Board, Voter

OWNER = "participant"  # as in `--where participant.finished=yes`
VALUES = ("yes", "no")


def get_filter_names(board: Board) -> list[str]:
    """Return the names of the voter participation filters available on `board`, such as "finished"."""
    return ["finished"] * tracks_voter_completion(board) + list(board.type.build_participation_conditions())


def select_voters(board: Board, name: str, values: Collection[str]) -> QuerySet[Voter]:
    """Return the voters whose value ("yes" or "no") for the participation filter `name` is in `values`."""
    if len(set(values)) == len(VALUES):
        return board.voters.all()
    if name == "finished":
        condition = build_finished_condition(board)
    else:  # a queued job can name a filter that the board has since lost, which every voter then passes
        condition = board.type.build_participation_conditions().get(name, Q())
    matching_voters = board.voters.filter(condition)
    return matching_voters if "yes" in values else board.voters.exclude(pk__in=matching_voters)
