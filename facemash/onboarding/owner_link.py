"""The signed login link that `facemash serve PATH` prints for a private board. It is valid for a day.

The link logs in to a passwordless account that organises only the private boards that `serve` created.
"""

from django.contrib.auth import login
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from facemash.http.error_responses import build_error_response
from facemash.onboarding.first_admin import LINK_MAX_AGE_SECONDS
from ratings.boards.access import get_managed_boards
from ratings.infra.database import write_transaction
from ratings.infra.signing import compute_hmac
from ratings.models import Board

USERNAME = "Folder owner"  # forms reject the space, so no other user can have this name


def build_login_link(board: Board) -> str:
    """Make the owner account an organiser of `board`, and return the signed login URL path."""
    with write_transaction():
        defaults = {"is_staff": True, "password": make_password(None)}
        board.organisers.add(User.objects.get_or_create(username=USERNAME, defaults=defaults)[0])
    return f"/sort/{board.slug}/?key={_get_signer().sign(_compute_board_token(board))}"


@never_cache
def login_owner(request: HttpRequest, name: str) -> HttpResponse:
    if board := get_managed_boards(request.user).filter(slug=name).first():
        return redirect(board)
    owner = User.objects.filter(username=USERNAME).first()
    board = get_managed_boards(owner).filter(slug=name).first() if owner else None
    try:
        token = _get_signer().unsign(request.GET.get("key", ""), max_age=LINK_MAX_AGE_SECONDS)
    except signing.BadSignature:
        token = ""
    if not (board and constant_time_compare(token, _compute_board_token(board))):
        message = "This link is incomplete or has expired. Serve the folder again, which prints a new one."
        return build_error_response(request, 403, "bad_link", message)
    login(request, owner)
    return redirect(board)


def _compute_board_token(board: Board) -> str:
    """Return an HMAC of the board's ID and secret, so that rotating the secret revokes the login link."""
    return compute_hmac("owner", f"{board.pk}:{board.secret}").hex()[:12]


def _get_signer() -> signing.TimestampSigner:
    # The salt is part of links that have been handed out, so it must not follow the module's name.
    return signing.TimestampSigner(salt="facemash.install.owner", sep=".")
