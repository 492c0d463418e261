"""Access control for a board's pages, API, exports and pictures."""

import hmac
import secrets
from enum import Enum, auto
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

from ratings.boards.active_items import get_active_items
from ratings.boards.ownership import claim_entries
from ratings.errors import ApplicationError
from ratings.infra.signing import compute_hmac
from ratings.ledger.board_cache import get_current_board
from ratings.models import Board, Token, Voter, VoterKey, VoterType

BROWSER_COOKIE = "voter"
COOKIE_MAX_AGE_SECONDS = 400 * 24 * 60 * 60  # the maximum that browsers allow


class AccessLevel(Enum):
    """The permission that a board URL requires. Organisers have access at every level."""

    LOBBY = auto()  # its title and state: a draft shows these if it takes entries or has an opening time
    ITEMS = auto()  # its items and pictures
    STANDINGS = auto()  # ratings, ranks and anything else computed from votes
    ORGANISER = auto()


def get_managed_boards(user: Any) -> QuerySet[Board]:
    """Return the boards that `user` may administer."""
    if not (user.is_active and user.is_staff):
        return Board.objects.none()
    return Board.objects.all() if user.is_superuser else Board.objects.filter(organisers=user)


def authenticate_token(request: HttpRequest) -> Any:
    """Return the user for the request's bearer token, or None if there is no token.

    Raise a 401 ApplicationError if the token is invalid.
    """
    scheme, _space, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    token = Token.objects.filter(digest=Token.compute_digest(secret.strip())).select_related("user").first()
    if token is None or not (token.user.is_active and token.user.is_staff):
        raise ApplicationError(
            "That token is not valid. It may have been revoked.", code="bad_token", status=401
        )
    return token.user


class Visitor:
    """The sender of a request, with their identity and permissions on one board. Lookups are lazy."""

    def __init__(self, request: HttpRequest, board: Board, *, carry_key: bool = False) -> None:
        self.request, self.board, self.carry_key = request, board, carry_key
        self.cookies: dict[str, str] = {}

    @cached_property
    def user(self) -> Any:
        """The user authenticated by the API token or session, or None."""
        user = authenticate_token(self.request)
        if user is None and settings.SESSION_COOKIE_NAME in self.request.COOKIES:
            user = self.request.user
        return user if user and user.is_authenticated else None

    @cached_property
    def organiser(self) -> bool:
        return bool(self.user) and get_managed_boards(self.user).filter(pk=self.board.pk).exists()

    @property
    def sees_names(self) -> bool:
        return not self.board.blind or self.organiser

    @property
    def sees_standings(self) -> bool:
        return (self.board.get_state() != "draft" and not self.board.standings_hidden) or self.organiser

    @cached_property
    def credential(self) -> tuple[str, str] | None:
        """The (access key, voter key) from the URL or else the cookie, or None if there is no valid access
        key.

        The access key is an invitation token or `Board.secret`. For `Board.secret`, the voter key is an empty
        string.
        """
        cookie_name = f"key{self.board.pk}"
        for key in (self.request.GET.get("key", ""), self.request.COOKIES.get(cookie_name, "")):
            if not key:
                continue
            if (voter := _resolve_access_key(self.board, key)) is not None:
                if self.request.COOKIES.get(cookie_name) != key:
                    self.cookies[cookie_name] = key
                return key, voter
            if self.board.access == "invite":
                break  # on a shared computer, the cookie may be someone else's invitation
        return None

    @property
    def key(self) -> str:
        """The access key to append to response URLs for clients without cookies, or an empty string."""
        url_key = (
            self.request.GET.get("key") if self.carry_key and self.board.access in ("link", "invite") else ""
        )
        return url_key if url_key and self.credential and self.credential[0] == url_key else ""

    @property
    def voter(self) -> str | None:
        """The voter key that identifies this visitor's votes, submitted items and reports.

        None for an organiser who has no invitation to an invitation-only board.
        """
        return self.participant.key if self.participant else self.access_voter

    @cached_property
    def participant(self) -> Voter | None:
        """The Voter for the study participant ID that this browser last used, or None if there is no such
        voter.
        """
        if not self.board.type.voter_id_parameter:
            return None
        key = self._read_voter_cookie(f"participant{self.board.pk}")
        return self.board.voters.filter(key=key).first() if key else None

    @cached_property
    def access_voter(self) -> str | None:
        """The voter key from the invitation, account or browser cookie, ignoring any participant ID."""
        if self.board.access == "invite":
            return self.credential[1] if self.credential else None
        if self.board.access == "login":
            return VoterKey.build(VoterType.ACCOUNT, self.user.pk) if self.user else None
        if self.board.type.identifies_organisers_by_account and self.organiser:
            return VoterKey.build(VoterType.ACCOUNT, self.user.pk)
        return self.browser

    @cached_property
    def browser(self) -> str:
        """The voter key derived from the browser's cookie."""
        if assigned_voter_key := self._read_voter_cookie(f"voter{self.board.pk}"):
            return assigned_voter_key
        browser_cookie = self.request.COOKIES.get(BROWSER_COOKIE)
        if not browser_cookie:
            browser_cookie = self.cookies[BROWSER_COOKIE] = secrets.token_urlsafe(18)
        # Hashed per board, so that a ballot gives away neither the cookie nor votes on other boards.
        return VoterKey.build(
            VoterType.BROWSER, compute_hmac("voter", f"{self.board.pk}:{browser_cookie}").hex()[:24]
        )

    @cached_property
    def name(self) -> str:
        """The name on the visitor's invitation or account, or an empty string."""
        if self.board.access == "invite" and self.access_voter:
            return self.board.voters.values_list("name", flat=True).get(key=self.access_voter)
        return self.user.get_username() if self.board.access == "login" and self.user else ""

    def use_invitation(self, key: str) -> None:
        """Identify the visitor by the invitation `key`, and store the key in the cookie. Raise if invalid.

        Use when a form was rendered for `key` but the browser has since opened another invitation.
        """
        if (voter := _resolve_access_key(self.board, key)) is None:
            raise build_not_invited_error()
        self.cookies[f"key{self.board.pk}"] = key
        self.credential, self.access_voter = (key, voter), voter
        vars(self).pop("name", None)

    def set_voter_cookie(self, voter: str) -> None:
        """Make this browser vote on this board under the key `voter`, from its next request on."""
        self.cookies[f"voter{self.board.pk}"] = self._sign_voter_key(voter)

    def set_participant_cookie(self, key: str) -> None:
        """Store the voter key `key` in a signed cookie if it is a study participant's key.

        `participant` reads the cookie from the next request on.
        """
        if key and VoterKey(key).type is VoterType.PARTICIPANT:
            self.cookies[f"participant{self.board.pk}"] = self._sign_voter_key(key)

    def _read_voter_cookie(self, cookie_name: str) -> VoterKey | None:
        """Return the key in the cookie `cookie_name`, or None if it is absent or its signature is invalid."""
        value = self.request.COOKIES.get(cookie_name, "")
        key = value.partition(".")[0]
        is_valid = key and value.isascii() and hmac.compare_digest(value, self._sign_voter_key(key))
        return VoterKey(key) if is_valid else None

    def _sign_voter_key(self, voter: str) -> str:
        return f"{voter}.{compute_hmac('adopted', f'{self.board.pk}:{voter}').hex()}"

    def require_access(self, level: AccessLevel) -> None:
        """Raise ApplicationError unless the visitor has access at `level`.

        Also assign to an invited or logged-in voter the items that their browser submitted anonymously.
        """
        error = _get_credential_error(self) or _get_access_level_error(self.board, level)
        if error and not self.organiser:
            raise error
        has_identified_browser = (
            self.board.access in ("invite", "login") and BROWSER_COOKIE in self.request.COOKIES
        )
        if (
            has_identified_browser
            and self.browser in get_active_items(self.board).unclaimed_entries
            and self.voter
        ):
            claim_entries(self.board, browser=self.browser, voter=self.voter, voter_name=self.name)
            # Reload the board, so that this request's pair excludes the voter's own items.
            self.board = get_current_board(self.board.slug)

    def apply_cookies(self, response: HttpResponseBase) -> None:
        for name, value in self.cookies.items():
            is_https_only = settings.SESSION_COOKIE_SECURE
            response.set_cookie(
                name, value, COOKIE_MAX_AGE_SECONDS, secure=is_https_only, httponly=True, samesite="Lax"
            )


def authorize_request(
    request: HttpRequest, board: Board, level: AccessLevel, *, carry_key: bool = False
) -> Visitor:
    """Return the request's Visitor, or raise ApplicationError if the visitor has no access at `level`.

    If `carry_key` is true, `Visitor.key` returns the URL's access key for use in the response's links.
    """
    visitor = Visitor(request, board, carry_key=carry_key)
    visitor.require_access(level)
    return visitor


def _resolve_access_key(board: Board, key: str) -> str | None:
    """Return the voter key for the invitation `key`, "" for the board's secret, or None if it is invalid."""
    if not (key.isascii() and key.isprintable()):
        return None
    if board.access == "invite":
        return board.voters.filter(invitation=key, revoked=False).values_list("key", flat=True).first()
    return "" if board.access == "link" and hmac.compare_digest(key, board.secret) else None


def _get_credential_error(visitor: Visitor) -> ApplicationError | None:
    access = visitor.board.access
    if access == "login" and not visitor.user:
        return ApplicationError(_("Log in to see this board."), code="login_needed", status=401)
    if access == "link" and not visitor.credential:
        message = _("This board is private. Ask its organiser for the current link.")
        return ApplicationError(message, code="link_needed", status=403)
    if access == "invite" and not visitor.credential:
        return build_not_invited_error()
    return None


def _get_access_level_error(board: Board, level: AccessLevel) -> ApplicationError | None:
    if level is AccessLevel.ORGANISER:
        return ApplicationError(
            _("Only this board's organisers can do that."), code="organisers_only", status=403
        )
    if board.get_state() == "draft" and not (
        level is AccessLevel.LOBBY and (board.opens_at or board.entries != "off")
    ):
        return build_not_open_error()
    if level is AccessLevel.STANDINGS and board.standings_hidden:
        return ApplicationError(_("The standings are hidden until voting closes."), code="hidden", status=403)
    return None


def build_not_invited_error() -> ApplicationError:
    message = _("This board is by invitation. Open your personal link, or ask the organiser for one.")
    return ApplicationError(message, code="invitation_needed", status=403)


def build_not_open_error() -> ApplicationError:
    return ApplicationError(_("This board is not open yet."), code="draft", status=403)
