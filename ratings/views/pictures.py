"""The view that serves a board's pictures to visitors who pass its access check."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from ratings.boards.access import AccessLevel, Visitor
from ratings.infra import storage
from ratings.media import store
from ratings.models import PICTURE_SIZES
from ratings.views import files
from ratings.views.guard import require_board_access

CONTENT_TYPES = {"jpg": "image/jpeg", "webp": "image/webp"}


@require_safe
@require_board_access(AccessLevel.ITEMS)
def serve_picture(request: HttpRequest, visitor: Visitor, size: int, name: str) -> HttpResponse:
    file_info = files.get_visible_file(visitor, "picture", name)
    if size not in PICTURE_SIZES:
        raise files.build_not_found_error()
    size = store.get_stored_size(size, file_info.max_edge_pixels)
    stem, _, extension = name.partition(".")
    headers = files.build_cache_headers(visitor, file_info, f"{stem}-{size}")
    return files.serve_whole_file(
        request, storage.get_picture_path(name, size), CONTENT_TYPES[extension], headers
    )


urlpatterns = [path("b/<slug:slug>/pictures/<int:size>/<str:name>", serve_picture, name="picture")]
