"""HTML fragments that pages poll for updates, cached per process for up to one second."""

import hashlib
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseNotModified
from django.utils.translation import get_language

from ratings.infra.cache import VersionedCache
from ratings.models import Board


class Fragment(NamedTuple):
    html: str
    etag: str
    rendered_at_ms: str  # lets a page discard a response that is older than the one it shows
    state: str  # the board's state


_fragment_cache = VersionedCache[Fragment](max_size=256, ttl_seconds=1)


def get_fragment(board: Board, cache_key: Hashable, render: Callable[[], str]) -> Fragment:
    """Return the HTML from `render` with its ETag, cached for up to one second.

    `cache_key` must hold everything that the HTML depends on, except the board and the language.
    """
    state = board.get_state()

    def build_fragment() -> Fragment:
        rendered_at_ms, html = str(time.time_ns() // 1_000_000), render()
        digest = hashlib.blake2b(f"{state}{html}".encode(), digest_size=12).hexdigest()
        return Fragment(html, f'"{digest}"', rendered_at_ms, state)

    return _fragment_cache.get((board.pk, cache_key, get_language()), (board.revision, state), build_fragment)


def build_poll_response(request: HttpRequest, fragment: Fragment) -> HttpResponse:
    if request.META.get("HTTP_IF_NONE_MATCH") == fragment.etag:
        return HttpResponseNotModified(headers={"ETag": fragment.etag})
    return HttpResponse(
        fragment.html,
        headers={"ETag": fragment.etag, "X-Made": fragment.rendered_at_ms, "X-State": fragment.state},
    )
