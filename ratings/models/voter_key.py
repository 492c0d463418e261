"""The key that identifies a voter on a board, in the database, cookies and ballots."""

from enum import StrEnum
from typing import Self


class VoterType(StrEnum):
    """How a voter is identified. Each value is the prefix of the stored keys, so it must not change."""

    BROWSER = "b"  # by a keyed hash of a cookie
    ACCOUNT = "u"  # by the primary key of a user
    INVITED = "i"  # by a random string
    NAMED = "n"  # by the name that a file or a script gave
    PARTICIPANT = "p"  # by a keyed hash of the participant ID in a study's link
    PLACEHOLDER = "x"  # not a person: a voter being erased, or a preview of a study


_TYPES_BY_PREFIX = {voter_type.value: voter_type for voter_type in VoterType}


class VoterKey(str):
    """A `VoterType` prefix followed by an identifier. It compares, hashes and is stored as that string."""

    __slots__ = ()

    @classmethod
    def build(cls, voter_type: VoterType, identifier: str | int = "") -> Self:
        return cls(f"{voter_type}{identifier}")

    @property
    def type(self) -> VoterType:
        return _TYPES_BY_PREFIX[self[0]]

    @property
    def identifier(self) -> str:
        return self[1:]
