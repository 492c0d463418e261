"""Gzip middleware for text. Unlike Django's, it caches compressed bodies that many clients poll for."""

import gzip
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers

from facemash.http.body_limits import Handler

_TEXT_CONTENT_TYPES = ("text/", "application/json", "application/javascript", "image/svg")
_PACKET_BYTES = 1400


def compress_responses(get_response: Handler) -> Handler:
    def process_request(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if "HTTP_IF_NONE_MATCH" in meta:  # compression, here or in a proxy, makes ETags weak
            meta["HTTP_IF_NONE_MATCH"] = meta["HTTP_IF_NONE_MATCH"].removeprefix("W/")
        response = get_response(request)
        if isinstance(response, HttpResponse) and len(response.content) > _PACKET_BYTES:
            _compress_response(request, response)
        return response

    return process_request


def _can_contain_secret(request: HttpRequest) -> bool:
    """Return whether the response may contain a secret, which its compressed size could leak (BREACH)."""
    if request.path_info.startswith("/static/"):
        return False
    return settings.SESSION_COOKIE_NAME in request.COOKIES or "key=" in request.META.get("QUERY_STRING", "")


def _compress_bytes(content: bytes) -> bytes:
    return gzip.compress(content, 4, mtime=0)


_compress_bytes_cached = lru_cache(maxsize=16)(_compress_bytes)


def _compress_response(request: HttpRequest, response: HttpResponse) -> None:
    is_text = response.get("Content-Type", "").startswith(_TEXT_CONTENT_TYPES)
    if not is_text or "Content-Encoding" in response.headers or _can_contain_secret(request):
        return
    patch_vary_headers(response, ["Accept-Encoding"])
    if response.status_code == 200 and "gzip" in request.META.get("HTTP_ACCEPT_ENCODING", ""):
        is_cacheable = "ETag" in response.headers and len(response.content) < 200_000
        response.content = (_compress_bytes_cached if is_cacheable else _compress_bytes)(response.content)
        response["Content-Encoding"] = "gzip"
        response["Content-Length"] = len(response.content)
        if response.get("ETag", "").startswith('"'):
            response["ETag"] = f"W/{response['ETag']}"
