"""Request validation and language middleware. Validation runs on every vote, so it must stay fast."""

from functools import lru_cache

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from facemash.http import proxy
from facemash.http.body_limits import Handler
from facemash.http.error_responses import build_error_response


class RequestValidationMiddleware:
    """Validates the host, proxy headers and cookies, serves /healthz, and sets the nosniff header."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response
        self.https: bool = settings.SECURE_SSL_REDIRECT
        self.is_allowed_host = lru_cache(maxsize=64)(proxy.is_allowed_host)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        # Assume HTTPS unless a trusted proxy says otherwise, so that a proxy that sends no X-Forwarded-Proto
        # causes no redirect loop.
        if self.https:
            meta["wsgi.url_scheme"] = "https"
        if "HTTP_X_FORWARDED_FOR" in meta or "HTTP_X_FORWARDED_PROTO" in meta:
            proxy.apply_forwarded_headers(meta)
        if "\\" in meta.get("HTTP_COOKIE", ""):  # an escape can encode NUL, which PostgreSQL rejects
            request.COOKIES = {name: value for name, value in request.COOKIES.items() if "\0" not in value}

        response: HttpResponseBase
        if request.path_info == "/healthz":  # before the host check, as probes use the IP address
            response = _check_health()
        elif not self.is_allowed_host(meta.get("HTTP_HOST") or meta["SERVER_NAME"]):
            response = build_error_response(request, 400, "unknown_host", proxy.UNKNOWN_HOST_MESSAGE)
        else:
            response = self.get_response(request)

        response.headers["X-Content-Type-Options"] = "nosniff"
        return response


class LanguageMiddleware(LocaleMiddleware):
    """Activates the browser's language, except in the admin, which is only partly translated."""

    def process_request(self, request: HttpRequest) -> None:
        if request.path_info.startswith(("/admin/", "/setup/")):
            translation.activate(settings.LANGUAGE_CODE)
            request.LANGUAGE_CODE = settings.LANGUAGE_CODE
        else:
            super().process_request(request)


def _check_health() -> HttpResponse:
    """Query the database and respond 200. An outage becomes a 503, and Django closes the connection."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM ratings_board LIMIT 1")
    return HttpResponse("ok\n", content_type="text/plain", headers={"Cache-Control": "no-store"})
