"""Identifying a participant from the query string of a study's link."""

import re
from typing import NamedTuple

from django.http import QueryDict
from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.features.studies.plan import get_study_plan
from ratings.infra.signing import compute_hmac
from ratings.models import Board, VoterKey, VoterType
from ratings.models.people import MAX_ATTRIBUTE_LENGTH

# A recruiter's placeholder that was not filled in: {{%PROLIFIC_PID%}}, %SURVEY_CODE%, ${e://Field/id}, [id].
_UNFILLED_PLACEHOLDER_PATTERN = re.compile(
    r".*[{}].*|%.*%|\[.*\]|<.*>|null|undefined|ASSIGNMENT_ID_NOT_AVAILABLE", re.IGNORECASE | re.DOTALL
)


class ParticipantIdentity(NamedTuple):
    voter: str  # a VoterKey
    name: str
    attributes: dict[str, str]


def parse_identity(board: Board, query: QueryDict, *, voter: str, name: str = "") -> ParticipantIdentity:
    """Return the participant identity from the study link's `query`. Raise a 403 ApplicationError for a
    missing or invalid participant ID.

    The default voter key `voter` and the default `name` are used if the study has no ID parameter, or if
    `query` has no ID and `voter` is already a participant key.
    """
    plan = get_study_plan(board)
    attributes = {
        parameter: values[0]
        for parameter in plan.parameters
        if (values := _get_valid_values(query, parameter))
    }
    if not plan.participant or (plan.participant not in query and is_participant(voter)):
        return ParticipantIdentity(voter, name, attributes)
    participant_ids = _get_valid_values(query, plan.participant)
    if len(participant_ids) != 1:
        raise (
            build_missing_id_error()
            if plan.participant not in query
            else _build_invalid_id_error(plan.participant)
        )
    # Only a keyed hash of the ID goes into ballots.
    digest = compute_hmac("participant", f"{board.pk}:{participant_ids[0]}").hex()[:24]
    return ParticipantIdentity(VoterKey.build(VoterType.PARTICIPANT, digest), participant_ids[0], attributes)


def build_entry_path(board: Board, placeholder: str) -> str:
    """Return the board's shareable URL path, with `placeholder` as the participant ID if the study has a
    participant ID parameter.
    """
    path, parameter = board.share_path, board.is_study and get_study_plan(board).participant
    return f"{path}{'&' if '?' in path else '?'}{parameter}={placeholder}" if parameter else path


def is_participant(voter: str) -> bool:
    return bool(voter) and VoterKey(voter).type is VoterType.PARTICIPANT


def build_missing_id_error() -> ApplicationError:
    message = _(
        "This link has no participant ID. Open the study from the site or message that sent you here."
    )
    return ApplicationError(message, code="participant_needed", status=403)


def _build_invalid_id_error(parameter: str) -> ApplicationError:
    message = _(
        "The participant ID in this link (%(parameter)s) was not filled in properly. "
        "Open the study again from the site or message that sent you here, or tell the researcher."
    )
    return ApplicationError(message % {"parameter": parameter}, code="participant_needed", status=403)


def _get_valid_values(query: QueryDict, name: str) -> list[str]:
    """Return the distinct valid values of the parameter `name`, which a recruiter may have repeated."""
    values = dict.fromkeys(value.strip() for value in query.getlist(name))
    return [
        value
        for value in values
        if 0 < len(value) <= MAX_ATTRIBUTE_LENGTH
        and value.isprintable()
        and value != name
        and "\ufffd" not in value  # as %CA in %CASE_ID% is decoded
        and not _UNFILLED_PLACEHOLDER_PATTERN.fullmatch(value)
    ]
