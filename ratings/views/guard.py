"""The `require_board_access` decorator, which checks a visitor's access to a board before a view runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from ratings.boards.access import AccessLevel, Visitor
from ratings.errors import ApplicationError
from ratings.ledger.board_cache import get_current_board
from ratings.voting import resume_voter

View = Callable[..., HttpResponseBase]


def require_board_access(access_level: AccessLevel, *, carry_key: bool = False) -> Callable[[View], View]:
    """Turn `view(request, visitor, ...)` into a view that takes `slug` and requires `access_level`.

    The view runs in the board's time zone. Its response is private, unless it sets Cache-Control itself.
    """

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            visitor = None
            response: HttpResponseBase
            try:
                visitor = Visitor(request, get_current_board(slug), carry_key=carry_key)
                if "resume" in request.GET and not carry_key:
                    response = _resume_embedded_voter(request, visitor)
                else:
                    visitor.require_access(access_level)
                    with timezone.override(visitor.board.zone):
                        response = view(request, visitor, **kwargs)
            except ApplicationError as error:
                response = render_error_page(request, error)
            if visitor:  # also after an error: a link to a page that is still hidden is valid
                visitor.apply_cookies(response)
            response.headers.setdefault("Cache-Control", "private, no-cache")
            return response

        return wrapper

    return decorator


def _resume_embedded_voter(request: HttpRequest, visitor: Visitor) -> HttpResponseBase:
    """Assign this browser the voter identity from the ballot token in the `resume` query parameter, and
    redirect.

    Links from an embedded board include the token. The redirect removes the token, so that the URL is safe to
    share. If `resume` is empty, as in `Board.voting_url`, the redirect adds the ID of `visitor.participant`
    to the URL instead.
    """
    query = request.GET.copy()
    # the iframe is same-site wherever it is embedded
    if request.headers.get("Sec-Fetch-Site") != "cross-site":
        if ballot_token := request.GET["resume"]:
            with suppress(ApplicationError):
                resume_voter.assign_voter_to_browser(visitor, ballot_token)
        elif visitor.participant:
            query.setdefault(visitor.board.type.voter_id_parameter, visitor.participant.name)
    del query["resume"]
    return redirect(f"{request.path}?{query.urlencode()}".removesuffix("?"))


def render_error_page(request: HttpRequest, error: ApplicationError) -> HttpResponseBase:
    if error.code == "login_needed":
        return redirect_to_login(request.get_full_path())
    return error.apply_to_response(render(request, "application_error.html", {"refusal": error}))
