"""Middleware that serves static files from the installed package."""

import re

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from whitenoise.middleware import WhiteNoiseMiddleware

_CHECKSUM_PREFIX_PATTERN = re.compile(r"^/static/[0-9a-f]{8}/")


class StaticFilesMiddleware(WhiteNoiseMiddleware):  # type: ignore[misc]
    """Serves static files under any checksum prefix, so that pages from another version still load them.

    Only responses under the current STATIC_URL are marked immutable.
    """

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        path = request.path_info
        file = (
            self.files.get(_CHECKSUM_PREFIX_PATTERN.sub("/static/", path))
            if path.startswith("/static/")
            else None
        )
        if file is None:
            return self.get_response(request)  # type: ignore[no-any-return]
        file_response = file.get_response(request.method, request.META)
        response = HttpResponse(
            file_response.file or b"", status=file_response.status, headers=dict(file_response.headers)
        )
        if path.startswith(settings.STATIC_URL):
            response["Cache-Control"] = "public, max-age=31536000, immutable"
        return response
