"""Records a study participant's progress: consent, opening questions, practice pairs and completion."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from enum import StrEnum
from urllib.parse import quote

from django.conf import settings
from django.db.models import Max
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.translation import gettext as _

from ratings.board_types.vote_hooks import Completion
from ratings.boards.quota import is_finished
from ratings.errors import ApplicationError
from ratings.features.studies.configuration import PLACEHOLDER_PATTERN
from ratings.features.studies.identity import ParticipantIdentity, build_missing_id_error, is_participant
from ratings.features.studies.plan import get_study_plan
from ratings.infra import rate_limit
from ratings.infra.database import write_transaction
from ratings.ledger.locking import lock_board
from ratings.models import Board, Match, Participant, Study, Voter


class StudyStep(StrEnum):
    OPENING = "opening"
    QUESTIONS = "questions"
    PRACTICE = "practice"
    PAIRS = "pairs"
    CLOSING = "closing"


def get_participant(board: Board, voter: str) -> Participant:
    """Return the Participant for the voter key `voter`, or an unsaved Participant if the voter has not
    started the study.
    """
    participants = Participant.objects.filter(voter__board=board, voter__key=voter).select_related("voter")
    return participants.first() or Participant()


def get_current_step(board: Board, participant: Participant) -> StudyStep:
    plan = get_study_plan(board)
    if participant.finished_at:
        return StudyStep.CLOSING
    if (plan.study.opening and not participant.opened) or (
        plan.study.consent and not participant.consented_at
    ):
        return StudyStep.OPENING
    if plan.questions and not participant.answered:
        return StudyStep.QUESTIONS
    return StudyStep.PRACTICE if participant.practised < plan.study.practice else StudyStep.PAIRS


def record_arrival(board: Board, identity: ParticipantIdentity, *, address: str) -> Participant:
    """Return the Participant for `identity`, which may be unsaved.

    A new participant's ID and link parameters are stored, unless the opening page must be shown first.
    """
    participant = get_participant(board, identity.voter)
    has_new_data = not participant.pk and (
        identity.attributes or (is_participant(identity.voter) and identity.name)
    )
    if (
        has_new_data
        and board.get_state() == "open"
        and get_current_step(board, participant) != StudyStep.OPENING
    ):
        with _edit_participant(board, identity, address) as participant:
            pass
    return participant


def record_opening_passed(board: Board, identity: ParticipantIdentity, *, address: str) -> None:
    """Mark the opening page as passed, and record consent if the study asks for it."""
    with _edit_participant(board, identity, address) as participant:
        participant.opened = True
        if (consent_statement := get_study_plan(board).study.consent) and not participant.consented_at:
            participant.consented_at, participant.consented_to = timezone.now(), consent_statement


def record_answers(
    board: Board, identity: ParticipantIdentity, answers: dict[str, str], *, address: str
) -> None:
    with _edit_participant(board, identity, address) as participant:
        if not participant.answered:
            participant.answered = True
            participant.voter.attributes |= answers


def record_practice_pair(board: Board, identity: ParticipantIdentity, number: int, *, address: str) -> None:
    """Record that practice pair `number` was judged. The choice is not stored."""
    with _edit_participant(board, identity, address) as participant:
        participant.practised = max(participant.practised, number)


def needs_enrolment(board: Board) -> bool:
    """Return whether a voter must have a Participant row before their first ballot."""
    return (
        bool(get_study_plan(board).participant) or get_current_step(board, Participant()) != StudyStep.PAIRS
    )


def require_ready(board: Board, voter: str) -> None:
    """Raise a 403 ApplicationError if `voter` has not completed the opening page, opening questions and
    practice pairs, or lacks a required participant ID.
    """
    participant = get_participant(board, voter)
    if get_current_step(board, participant) not in (StudyStep.PAIRS, StudyStep.CLOSING):
        raise ApplicationError(
            _("Go through the study's opening pages first."), code="not_started", status=403
        )
    if get_study_plan(board).participant and not (participant.pk and is_participant(voter)):
        raise build_missing_id_error()


def require_unfinished(board: Board, voter: str) -> None:
    """Raise a 409 error if `voter` has finished, to prevent an undo after a completion code is issued."""
    if get_participant(board, voter).finished_at:
        raise ApplicationError(_("You have finished, so your votes are final."), code="no_undo", status=409)


def get_completion(board: Board, voter_id: int | None) -> Completion | None:
    """Return the completion code and return URL already issued to `voter_id`, or None.

    Changing the board never revokes a completion.
    """
    if not voter_id or not Participant.objects.filter(pk=voter_id, finished_at__isnull=False).exists():
        return None
    voter = Voter.objects.filter(pk=voter_id).first()
    return build_completion(get_study_plan(board).study, voter) if voter else None


def issue_completion(board: Board, voter_id: int | None) -> Completion | None:
    """Return the completion code and return URL if the voter `voter_id` has finished the study, or else None.

    The first call after the voter finishes stores `Participant.finished_at`, which makes the completion
    permanent.
    """
    if voter_id is None or not is_finished(board, voter_id):
        return None
    if completion := get_completion(board, voter_id):
        return completion
    with write_transaction() as db:
        db.lock_board(board.pk, shared=True)  # excludes a concurrent undo or erasure
        if is_finished(board, voter_id):
            votes = Match.objects.filter(voter=voter_id).exclude(void=Match.Void.UNDONE)
            finished_at = votes.aggregate(last=Max("played_at"))["last"] or timezone.now()
            Participant.objects.update_or_create(voter_id=voter_id, defaults={"finished_at": finished_at})
    return get_completion(board, voter_id)


def build_completion(study: Study, voter: Voter) -> Completion:
    placeholder_values = voter.attributes | ({"code": study.code} if study.code else {})
    if is_participant(voter.key):
        placeholder_values |= {"id": voter.name, study.participant: voter.name}
    return_url = PLACEHOLDER_PATTERN.sub(
        lambda placeholder: quote(placeholder_values.get(placeholder[1], ""), safe=""), study.redirect
    )
    return Completion(study.code, iri_to_uri(return_url))


@contextmanager
def _edit_participant(board: Board, identity: ParticipantIdentity, address: str) -> Iterator[Participant]:
    """Get or create the Participant for `identity`, yield the participant inside a transaction, and save the
    participant on exit.

    The URL parameters in `identity.attributes` are stored only when the participant is created.
    """
    # Anyone can invent IDs, and each creates a row.
    rate_limit.consume_tokens(
        "steps", rate_limit.get_network_key(address), rate=max(settings.ADDRESS_RATE // 5, 60)
    )
    with write_transaction() as db:
        db.lock_board(board.pk, shared=True)  # excludes a concurrent erasure
        if (
            is_participant(identity.voter)
            and not identity.name
            and not get_participant(board, identity.voter).pk
        ):
            raise build_missing_id_error()  # the ballot's voter has been erased
        voters = Voter.objects.select_for_update()
        voter, _created = voters.get_or_create(
            board=board, key=identity.voter, defaults={"name": identity.name}
        )
        participant, is_new = Participant.objects.get_or_create(voter=voter)
        participant.voter, original_attributes = voter, dict(voter.attributes)
        if is_new:
            participant.started_at = timezone.now()
            voter.attributes = identity.attributes | voter.attributes
        yield participant
        participant.save()
        voter.save(update_fields=["attributes"])
    # Increment the board's revision, as results filtered by voter attributes are now stale.
    if voter.attributes != original_attributes and voter.matches.exists():
        with lock_board(copy(board)):
            pass
