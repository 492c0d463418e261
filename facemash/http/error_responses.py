"""Site-wide error responses. None of them uses the database."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from facemash.database.outages import is_outage


def build_error_response(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    """Return an HTML error page for a browser outside /api/, or else JSON with `code` and `message`."""
    if "text/html" in request.META.get("HTTP_ACCEPT", "") and not request.path.startswith("/api/"):
        context = {"heading": _("That did not work"), "message": message}
        response = HttpResponse(render_to_string("site/failure.html", context), status=status)
    else:
        response = JsonResponse({"code": code, "detail": message}, status=status)
    response["Cache-Control"] = "no-store"
    if status == 503:
        response["Retry-After"] = "2"
    return response


def build_unavailable_response(request: HttpRequest) -> HttpResponse:
    return build_error_response(
        request, 503, "unavailable", _("The site is unavailable for a moment. Try again shortly.")
    )


def handle_server_error(request: HttpRequest) -> HttpResponse:
    if is_outage(sys.exception()):
        return build_unavailable_response(request)
    return build_error_response(
        request, 500, "server_error", _("Something went wrong on our side. Try again shortly.")
    )


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if reason.startswith(("Origin checking", "Referer checking")):
        message = (
            "This form was sent from an address that the site does not know as its own. "
            "If you run the site, set FACEMASH_URL to the address that people use, with its https://."
        )
    else:
        message = _("This form has expired, or cookies are blocked. Go back, reload the page and try again.")
    return build_error_response(request, 403, "csrf", message)
