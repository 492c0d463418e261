"""The Django models. Invariants are database constraints, and no model overrides `save()`."""

from ratings.models.arena import Output, Prompt
from ratings.models.audit_log import AuditLogEntry, Mention
from ratings.models.board import Board, Competition
from ratings.models.column_mapping import ColumnMapping
from ratings.models.content import PICTURE_SIZES
from ratings.models.embedding import Embedding
from ratings.models.erasure import Erasure
from ratings.models.exclusion_check import ExclusionCheck
from ratings.models.idempotency_record import IdempotencyRecord
from ratings.models.imports import Import, PendingUpdate
from ratings.models.item import Item, Report
from ratings.models.match import Match
from ratings.models.original import Original, PerceptualHash
from ratings.models.people import Token, Voter
from ratings.models.stored_result import StoredResult
from ratings.models.study import CheckPair, Participant, Study
from ratings.models.voter_key import VoterKey, VoterType

__all__ = [
    "PICTURE_SIZES",
    "AuditLogEntry",
    "Board",
    "CheckPair",
    "ColumnMapping",
    "Competition",
    "Embedding",
    "Erasure",
    "ExclusionCheck",
    "IdempotencyRecord",
    "Import",
    "Item",
    "Match",
    "Mention",
    "Original",
    "Output",
    "Participant",
    "PendingUpdate",
    "PerceptualHash",
    "Prompt",
    "Report",
    "StoredResult",
    "Study",
    "Token",
    "Voter",
    "VoterKey",
    "VoterType",
]
