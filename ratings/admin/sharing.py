"""Build a board's share link, embed code and QR code, and rotate the secret in its link."""

import io
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST
lazy import segno

from ratings import ledger
from ratings.admin.screens import redirect_back, register_board_view
from ratings.infra import links
from ratings.models import Board
from ratings.models.fields import new_secret


def build_sharing_context(request: HttpRequest, board: Board) -> dict[str, object]:
    link = links.build_public_url(request, board.share_path)
    embed_url = link.replace(board.get_absolute_url(), reverse("embed", args=[board.slug]))
    embed_template = '<iframe src="{}" title="{}" width="100%" height="600" loading="lazy"></iframe>'
    return {
        "link": link,
        "local": links.is_local_host(urlsplit(link).hostname or ""),
        "in_container": settings.IN_CONTAINER,
        "embed": format_html(embed_template, embed_url, board.title),
    }


@register_board_view("qr.png", "qr")
def serve_qr_code(request: HttpRequest, board: Board) -> HttpResponse:
    buffer = io.BytesIO()
    segno.make_qr(links.build_public_url(request, board.share_path)).save(buffer, kind="png", scale=24)
    return HttpResponse(buffer.getvalue(), content_type="image/png")


@register_board_view("secret/", "secret")
@require_POST
def replace_secret(request: HttpRequest, board: Board) -> HttpResponse:
    ledger.update_board(board, secret=new_secret())
    messages.success(request, "The board has a new link. The old one no longer works.")
    return redirect_back(request, board)
