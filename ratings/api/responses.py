"""Builds the API's JSON responses. Tests validate them against the schemas; run-time code does not."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja.decorators import decorate_view
from pydantic_core import to_json

from ratings.errors import ApplicationError

JSON_CONTENT_TYPE = "application/json"
PRIVATE_CACHE_HEADERS = {"Cache-Control": "private, no-cache"}


def build_json_response(data: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(to_json(data), JSON_CONTENT_TYPE, status, headers=PRIVATE_CACHE_HEADERS)


def build_error_response(request: HttpRequest, error: ApplicationError) -> HttpResponse:
    response = error.apply_to_response(build_json_response({"detail": str(error), "code": error.code}))
    if error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def build_next_page_url(request: HttpRequest, **parameters: Any) -> str:
    query = request.GET.copy()
    for name, value in parameters.items():
        query[name] = str(value)
    return f"{request.path}?{query.urlencode()}"


def add_fast_path[View: Callable[..., Any]](
    fast_path: Callable[[HttpRequest, str], HttpResponse | None],
) -> Callable[[View], View]:
    """Return a view decorator that calls `fast_path(request, slug)` before Ninja parses the request.

    Ninja's parsing is an eighth of a vote's cost and most of a leaderboard poll's. If `fast_path` returns
    None, Ninja parses the request and reports any error.
    """

    def wrap_view(ninja_view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        def run(request: HttpRequest, slug: str) -> HttpResponse:
            try:
                return fast_path(request, slug) or ninja_view(request, slug=slug)
            except ApplicationError as error:
                return build_error_response(request, error)

        return run

    return decorate_view(wrap_view)
