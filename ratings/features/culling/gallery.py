"""Views for a photo-sorting board: the gallery, and rejecting or restoring a picture."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import get_items_by_public_id
from ratings.errors import ApplicationError
from ratings.models import Item
from ratings.results.ranked_items import RankedItem, get_deciding_fit, list_ranked_items
from ratings.views.gallery import render_gallery
from ratings.views.guard import require_board_access


def show_culling_gallery(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Render the gallery tab that the query parameter `show` selects.

    "best" lists the top picture of each group of near-duplicates, "rejected" lists retired pictures
    (organisers only), and any other value lists all active pictures.
    """
    board, tab = visitor.board, request.GET.get("show", "")
    tab = tab if tab == "best" or (tab == "rejected" and visitor.organiser) else ""
    rejected_items, fit = board.items.filter(status=Item.Status.RETIRED), None
    if tab == "rejected":
        ranked_items = [
            RankedItem(pk, 0) for pk in rejected_items.order_by("pk").values_list("pk", flat=True)
        ]
    else:
        fit = get_deciding_fit(board)
        ranked_items = list_ranked_items(board, fit, best_of_burst=tab == "best")
    return render_gallery(
        request,
        visitor,
        ranked_items,
        fit,
        status=Item.Status.RETIRED if tab == "rejected" else Item.Status.ACTIVE,
        query={"show": tab} if tab else None,
        template_name="features/culling/gallery.html",
        extra_context={"show": tab, "rejected_count": visitor.organiser and rejected_items.count()},
    )


@require_POST
@require_board_access(AccessLevel.ORGANISER)
def reject_or_restore_picture(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Retire the item whose id is in the POST field `reject`, or reactivate the item whose id is in
    `restore`. Idempotent.
    """
    board, is_restore = visitor.board, "restore" in request.POST
    raw_id = request.POST.get("restore" if is_restore else "reject", "")
    items_by_id = get_items_by_public_id(
        board, [int(raw_id)] if raw_id.isdecimal() and len(raw_id) < 19 else []
    )
    visible_ids = [item.pk for item in items_by_id.values() if item.status in Item.SHOWN]
    if not (board.sorting and visible_ids):
        raise ApplicationError(_("This picture is not available."), code="not_found", status=404)
    status = Item.Status.ACTIVE if is_restore else Item.Status.RETIRED
    ledger.set_item_status(board, board.items.filter(pk__in=visible_ids, status__in=Item.SHOWN), status)
    if request.headers.get("Accept") == "application/json":
        return HttpResponse(status=204)
    return_url = request.POST.get("back", "")
    if return_url.startswith(board.get_absolute_url()) and url_has_allowed_host_and_scheme(return_url, None):
        return redirect(return_url)
    return redirect(board.get_absolute_url() + ("" if is_restore else f"?rejected={int(raw_id)}"))
