"""Each voter's completion, consent, timing and attention check counts, used to approve study payments."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery

from ratings.boards.check_results import build_attention_check_count
from ratings.boards.quota import build_finished_condition
from ratings.models import Board, Match, Voter, VoterKey, VoterType


class ParticipationRecord(NamedTuple):
    participant: str  # the ID from their link
    finished: bool
    checks_passed: int
    checks_failed: int
    seconds: int | None  # from their start to their last vote
    started_at: datetime | None
    consented_at: datetime | None
    finished_at: datetime | None
    consented_to: str  # the statement as it stood at `consented_at`

    @property
    def duration(self) -> str:
        minutes, seconds = divmod(self.seconds or 0, 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def select_participating_voters(board: Board) -> QuerySet[Voter]:
    """Return the voters who have a `Participant` row or have voted."""
    voter_matches = Match.objects.filter(voter=OuterRef("pk"))
    return board.voters.alias(vote=Subquery(voter_matches.values("pk")[:1])).filter(
        Q(participant__isnull=False) | Q(vote__isnull=False)
    )


def iter_participation_records(
    board: Board, voters: QuerySet[Voter]
) -> Iterator[tuple[Voter, ParticipationRecord]]:
    """Yield (Voter, ParticipationRecord) for each of `voters`, in the queryset's order."""
    votes = Match.objects.filter(voter=OuterRef("pk")).exclude(void=Match.Void.UNDONE)
    ordered_votes, grouped_votes = votes.order_by("pk"), votes.order_by().values("voter")
    rows: QuerySet[Any] = voters.select_related("participant").annotate(
        done=build_finished_condition(board),
        passed=build_attention_check_count(Match.Void.CHECK_PASSED),
        failed=build_attention_check_count(Match.Void.CHECK_FAILED),
        first_at=Subquery(ordered_votes.values("played_at")[:1]),
        first_ms=Subquery(ordered_votes.values("response_ms")[:1]),
        last_at=Subquery(grouped_votes.values(at=Max("played_at"))),
    )
    for voter in rows.iterator():
        participant = getattr(voter, "participant", None)
        first_shown_at = voter.first_at and voter.first_at - timedelta(milliseconds=voter.first_ms or 0)
        started_at = min(filter(None, (participant and participant.started_at, first_shown_at)), default=None)
        ended_at = (participant and participant.finished_at) or voter.last_at
        yield (
            voter,
            ParticipationRecord(
                participant=voter.name if VoterKey(voter.key).type is VoterType.PARTICIPANT else "",
                finished=bool(voter.done),
                checks_passed=voter.passed,
                checks_failed=voter.failed,
                seconds=round((ended_at - started_at).total_seconds()) if started_at and ended_at else None,
                started_at=started_at,
                consented_at=participant.consented_at if participant else None,
                finished_at=ended_at if voter.done else None,
                consented_to=participant.consented_to if participant else "",
            ),
        )
