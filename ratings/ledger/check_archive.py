"""Preserves voters' attention check results when the Match rows that store those results are deleted."""

from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from ratings.models import Match, Participant

ARCHIVE_FIELDS = {
    Match.Void.CHECK_PASSED: "archived_checks_passed",
    Match.Void.CHECK_FAILED: "archived_checks_failed",
}


def archive_check_results(matches: QuerySet[Match]) -> None:
    """Add the attention check results in `matches` to each voter's archived pass and fail counts.

    The caller must delete `matches` in the same transaction.
    """
    attention_check_matches = matches.filter(void__in=Match.CHECKS, voter__isnull=False)
    if not (voter_ids := set(attention_check_matches.values_list("voter", flat=True))):
        return
    Participant.objects.bulk_create([Participant(voter_id=pk) for pk in voter_ids], ignore_conflicts=True)
    Participant.objects.filter(pk__in=voter_ids).update(
        **{
            field: F(field) + build_check_verdict_count_expression(attention_check_matches, verdict)
            for verdict, field in ARCHIVE_FIELDS.items()
        }
    )


def build_check_verdict_count_expression(matches: QuerySet[Match], verdict: Match.Void) -> Coalesce:
    """Return an expression that counts, per voter, the `matches` whose void reason is `verdict`."""
    matches_by_voter = matches.filter(voter=OuterRef("pk"), void=verdict).order_by().values("voter")
    return Coalesce(Subquery(matches_by_voter.values(match_count=Count("pk"))), 0)
