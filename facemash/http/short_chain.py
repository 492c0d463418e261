"""Middleware that lets sessionless API, polling and media requests skip PAGE_MIDDLEWARE, for speed."""

import re
from functools import lru_cache

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, ResolverMatch, resolve
from django.utils import translation

from facemash.http.body_limits import MAX_SMALL_BODY_BYTES, Handler, get_content_length

_ANONYMOUS_USER = AnonymousUser()


class ShortChainMiddleware:
    """Calls the view directly for requests that match SHORT_CHAIN_PATHS, skipping PAGE_MIDDLEWARE.

    It disables itself if MIDDLEWARE has an entry in neither COMMON_MIDDLEWARE nor PAGE_MIDDLEWARE, so that
    added middleware is never skipped silently.
    """

    def __init__(self, get_response: Handler) -> None:
        declared_middleware = {
            *settings.COMMON_MIDDLEWARE,
            f"{__name__}.ShortChainMiddleware",
            *settings.PAGE_MIDDLEWARE,
        }
        if not declared_middleware.issuperset(settings.MIDDLEWARE):
            raise MiddlewareNotUsed("other middleware was added, which may need to see every request")
        self.get_response = get_response
        self.https: bool = settings.SECURE_SSL_REDIRECT
        self.session_cookie_prefix = f"{settings.SESSION_COOKIE_NAME}="
        self.resolve_route = lru_cache(maxsize=4096)(_resolve_route)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        meta, route = request.META, self.resolve_route(request.path_info)
        if route is None or self._needs_page_middleware(request, route):
            return self.get_response(request)
        request.user, request.resolver_match = _ANONYMOUS_USER, route
        language_cookie = (
            request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME) if "HTTP_COOKIE" in meta else None
        )
        translation.activate(_select_language(meta.get("HTTP_ACCEPT_LANGUAGE", ""), language_cookie))
        response: HttpResponseBase = route.func(request, *route.args, **route.kwargs)
        return response

    def _needs_page_middleware(self, request: HttpRequest, route: ResolverMatch) -> bool:
        """Return whether `request` needs a session, an HTTPS redirect, a CSRF check or a body size check."""
        meta = request.META
        if self.session_cookie_prefix in meta.get("HTTP_COOKIE", "") or (
            self.https and meta["wsgi.url_scheme"] != "https"
        ):
            return True
        if request.method == "GET":
            return False
        return not (
            getattr(route.func, "csrf_exempt", False) and 0 < get_content_length(meta) <= MAX_SMALL_BODY_BYTES
        )


def _resolve_route(path: str) -> ResolverMatch | None:
    try:
        return (
            resolve(path) if any(re.match(pattern, path) for pattern in settings.SHORT_CHAIN_PATHS) else None
        )
    except Resolver404:
        return None


@lru_cache(maxsize=256)
def _select_language(accept_language: str, language_cookie: str | None) -> str:
    request = HttpRequest()
    request.META["HTTP_ACCEPT_LANGUAGE"] = accept_language
    request.COOKIES = {settings.LANGUAGE_COOKIE_NAME: language_cookie} if language_cookie else {}
    return translation.get_language_from_request(request)
