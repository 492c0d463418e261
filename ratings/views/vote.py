"""Views for the voting page and its iframe embed.

Both views accept votes as form posts. With JavaScript, the page sends votes to the API instead.
"""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csp import csp_override
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from ratings.boards.access import AccessLevel, Visitor
from ratings.errors import ApplicationError
from ratings.views.guard import require_board_access
from ratings.views.voting_page import VotingPage


# The ballot is signed for one voter, which is all that a CSRF token would add, and an embed has no cookies.
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@require_board_access(AccessLevel.LOBBY)
def show_voting_page(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    if not visitor.board.type.accepts_votes and visitor.sees_standings:
        return redirect("leaderboard", visitor.board.slug)
    return _dispatch_voting_page(request, visitor, embedded=False)


@require_board_access(AccessLevel.LOBBY, carry_key=True)
def _render_embed(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    if not visitor.board.allow_embed:
        raise ApplicationError(
            _("This board cannot be shown inside another site."), code="no_embed", status=403
        )
    return _dispatch_voting_page(request, visitor, embedded=True)


@csrf_exempt
@xframe_options_exempt
@csp_override(settings.EMBED_CSP)
def show_embed(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Serve the voting page for an iframe. Error pages may be framed too, as they have no controls to
    clickjack.
    """
    response = _render_embed(request, slug)
    if request.method != "POST" and response.status_code == 302:  # to the login page, which no frame may show
        error = ApplicationError(_("Log in to see this board."), code="login_needed", status=403)
        response = render(request, "application_error.html", {"refusal": error}, status=error.status)
        response["Cache-Control"] = "private, no-cache"
    return response


def _dispatch_voting_page(request: HttpRequest, visitor: Visitor, *, embedded: bool) -> HttpResponse:
    view = visitor.board.type.get_voting_view(_handle_voting_request)
    return view(request, visitor, embedded=embedded)


def _handle_voting_request(request: HttpRequest, visitor: Visitor, *, embedded: bool) -> HttpResponse:
    return VotingPage(request, visitor, embedded=embedded).handle_request()


urlpatterns = [
    path("b/<slug:slug>/", show_voting_page, name="vote"),
    path("b/<slug:slug>/embed/", show_embed, name="embed"),
]
