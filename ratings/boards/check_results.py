"""Queries for voters' passed and failed attention checks, including archived counts of deleted matches."""

from django.db.models import Q
from django.db.models.expressions import CombinedExpression
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from ratings.ledger.check_archive import ARCHIVE_FIELDS, build_check_verdict_count_expression
from ratings.models import Board, Match, Participant


def build_attention_check_count(verdict: Match.Void) -> CombinedExpression:
    """Return a Voter expression that counts attention checks with `verdict` (passed or failed)."""
    archived_count = Coalesce(f"participant__{ARCHIVE_FIELDS[verdict]}", 0)
    return build_check_verdict_count_expression(Match.objects.all(), verdict) + archived_count


def build_no_failed_check_condition() -> Q:
    """Return a Q for voters with no failed attention check, including voters who were shown none."""
    return Q(Exact(build_attention_check_count(Match.Void.CHECK_FAILED), 0))


def find_failed_voter_ids(board: Board) -> set[int]:
    """Return the ids of the voters of `board` who have failed an attention check, in two queries."""
    failed_check_matches = board.matches.filter(void__gt=0, void=Match.Void.CHECK_FAILED, voter__isnull=False)
    archived_participants = Participant.objects.filter(voter__board=board, archived_checks_failed__gt=0)
    return {
        *failed_check_matches.values_list("voter", flat=True),
        *archived_participants.values_list("pk", flat=True),
    }
