"""Request size limits, enforced on Content-Length before any of the body is read."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _

from facemash.http.error_responses import build_error_response
from ratings.boards.access import authenticate_token
from ratings.boards.entry_files import FILE_POLICIES
from ratings.errors import ApplicationError
from ratings.media.limits import ORGANISER_LIMITS, VISITOR_LIMITS
from ratings.media.picture_limits import MAX_ZIP_BYTES, MEGA
from ratings.models import Board

MAX_SMALL_BODY_BYTES = 16_000  # ample for a vote; anything larger counts as an upload
MAX_FORM_BYTES = MEGA

_ENTRY_PATH_PATTERN = re.compile(r"/b/([-\w]+)/enter/")
Handler = Callable[[HttpRequest], HttpResponseBase]


def get_content_length(meta: dict[str, Any]) -> int:
    try:
        return int(meta.get("CONTENT_LENGTH") or 0)
    except ValueError:
        return 0


def limit_body_size(get_response: Handler) -> Handler:
    def process_request(request: HttpRequest) -> HttpResponseBase:
        length = get_content_length(request.META)
        if not length and "HTTP_TRANSFER_ENCODING" in request.META:  # Django would read it as empty
            return build_error_response(
                request, 411, "length_required", "Send the body with a Content-Length header."
            )
        if length > MAX_SMALL_BODY_BYTES and length > (
            limit := _get_max_body_bytes(request, request.path_info)
        ):
            size = f"{limit // MEGA} MB" if limit >= MEGA else f"{limit // 1000} kB"
            message = _("That is too large to send. The limit here is %(size)s.") % {"size": size}
            return build_error_response(request, 413, "too_large", message)
        return get_response(request)

    return process_request


def check_upload_size(request: HttpRequest) -> HttpResponse:
    """Respond 204 if the X-Original-Length header is within the limit for X-Original-URI, or else 403.

    The proxy calls this before it buffers a large body, with the original request's headers.
    """
    path = unquote(request.headers.get("X-Original-URI", "").partition("?")[0])
    length = get_content_length({"CONTENT_LENGTH": request.headers.get("X-Original-Length")})
    return HttpResponse(status=204 if length <= _get_max_body_bytes(request, path) else 403)


def _get_max_body_bytes(request: HttpRequest, path: str) -> int:
    if path.startswith("/admin/") and request.user.is_staff:
        return MAX_ZIP_BYTES + MAX_FORM_BYTES
    if path.startswith("/api/"):
        return (
            ORGANISER_LIMITS.max_recording_bytes + MAX_FORM_BYTES
            if _is_organiser(request)
            else MAX_SMALL_BODY_BYTES
        )
    if entry_match := _ENTRY_PATH_PATTERN.fullmatch(path):
        entry_type = Board.objects.filter(slug=entry_match[1]).values_list("entries", flat=True).first()
        return (
            max(VISITOR_LIMITS.pictures.max_bytes, FILE_POLICIES[entry_type or Board.Entries.OFF].max_bytes)
            + MAX_FORM_BYTES
        )
    return MAX_FORM_BYTES


def _is_organiser(request: HttpRequest) -> bool:
    try:
        return bool(request.user.is_staff or authenticate_token(request))
    except ApplicationError:
        return False
