"""Ballots: signed tokens that let one voter vote on one pair."""

import hmac
import time
from typing import NamedTuple

from django.utils.translation import gettext as _

from ratings.errors import ApplicationError
from ratings.infra.signing import compute_hmac
from ratings.models import Board

TTL_MS = 24 * 60 * 60 * 1000


class Ballot(NamedTuple):
    voter: str
    sequence: int  # orders the voter's ballots, and seeds the next pair
    left: int
    right: int
    issued_ms: int
    serial: int = 0  # distinguishes it from another device's ballot with the same sequence number
    prompt: int = 0  # the id of the prompt that it shows, if any


def get_now_ms() -> int:
    return time.time_ns() // 1_000_000


def sign_ballot(board: Board, ballot: Ballot) -> str:
    ballot = _toggle_id_mask(board, ballot) if board.blind or board.type.side_labels else ballot
    body = ".".join(map(str, (board.pk, *ballot)))
    return f"{body}.{_compute_signature(board, body)}"


def parse_ballot(board: Board, token: str) -> Ballot:
    """Verify `token` against `board` and return its Ballot. Expiry is not checked."""
    body, _dot, signature = token.rpartition(".")
    board_id, *fields = body.split(".")
    if token.isascii() and hmac.compare_digest(signature, _compute_signature(board, body)):
        ballot = Ballot(fields[0], *map(int, fields[1:]))
        return _toggle_id_mask(board, ballot) if ballot.left < 0 else ballot
    if board_id.isdecimal() and board_id != str(board.pk):
        raise ApplicationError(_("That ballot belongs to another board."), code="bad_ballot")
    raise build_invalid_ballot_error()


def require_unexpired(ballot: Ballot) -> None:
    if get_now_ms() - ballot.issued_ms > TTL_MS:
        raise ApplicationError(
            _("That ballot has expired. Reload the page for a new pair."), code="expired_ballot"
        )


def build_invalid_ballot_error() -> ApplicationError:
    return ApplicationError(_("That ballot is not valid. Reload the page for a new pair."), code="bad_ballot")


def _toggle_id_mask(board: Board, ballot: Ballot) -> Ballot:
    """Return `ballot` with its item ids masked, or unmasked if they were masked. Masked ids are negative.

    Plain ids would reveal insertion order. Each XOR pad is used once and is wider than any id, so not even
    the number of digits leaks.
    """
    xor_pad = compute_hmac(
        "mask", f"{board.pk}:{ballot.voter}:{ballot.sequence}:{ballot.issued_ms}:{ballot.serial}"
    )
    return ballot._replace(
        left=~(ballot.left ^ int.from_bytes(xor_pad[:8])), right=~(ballot.right ^ int.from_bytes(xor_pad[8:]))
    )


def _compute_signature(board: Board, body: str) -> str:
    """Return the hexadecimal HMAC of `body`, `board.access` and `board.secret`.

    Changing the access mode or the secret therefore invalidates all outstanding ballots.
    """
    return compute_hmac("ballot", f"{board.pk}:{board.access}:{board.secret}:{body}").hex()
