"""Identifies a voter by an earlier ballot where the cookie is unavailable, such as in an iframe."""

from ratings.boards.access import Visitor
from ratings.voting import ballots


def resolve_voter(visitor: Visitor, token: str) -> str | None:
    """Return the voter key from the ballot `token`, even if expired, or else the visitor's own voter key.

    `token` is ignored on a board that requires an invitation or a login.
    """
    if token and visitor.board.access in ("public", "link"):
        return ballots.parse_ballot(visitor.board, token).voter
    return visitor.access_voter


def assign_voter_to_browser(visitor: Visitor, token: str) -> None:
    """Set cookies that identify this browser as the voter of the ballot `token`.

    The voter cookie is left unchanged if the browser already has a Voter row on the board.
    """
    visitor.set_participant_cookie(ballots.parse_ballot(visitor.board, token).voter)
    voter, current_voter = resolve_voter(visitor, token), visitor.access_voter
    if voter and voter != current_voter and not visitor.board.voters.filter(key=current_voter).exists():
        visitor.set_voter_cookie(voter)
