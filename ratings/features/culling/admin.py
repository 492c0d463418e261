"""The admin page that lists a board's top-ranked items, with file path and XMP sidecar downloads."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.http import content_disposition_header

from ratings.admin.forms import Form
from ratings.admin.screens import handle_application_errors, register_board_view, render_admin_page
from ratings.boards.cards import THUMBNAIL
from ratings.exporting.spooling import build_attachment_response
from ratings.features.culling import sidecars
from ratings.features.culling.winners import Winner, export_path_list, export_path_table, select_winners
from ratings.models import Board, PerceptualHash
from ratings.results.ranked_items import get_deciding_fit

MAX_WINNERS, MAX_LISTED_WINNERS = 5000, 200


class WinnersForm(Form):
    top = forms.IntegerField(label="How many?", min_value=1, max_value=MAX_WINNERS)
    best_of_burst = forms.BooleanField(label="Only the best of each burst of near-duplicates", required=False)


@register_board_view("winners/", "winners")
def show_winners(request: HttpRequest, board: Board) -> HttpResponseBase:
    form = WinnersForm(request.GET if "top" in request.GET else {"top": board.top})
    if not PerceptualHash.objects.filter(item__board=board).exists():
        del form.fields["best_of_burst"]
    winners: list[Winner] = []
    if form.is_valid():
        # Wait for a current fit only on a culling board: elsewhere, new votes may never stop arriving.
        fit = get_deciding_fit(board, since=timezone.now() if board.sorting else None)
        with handle_application_errors(request, form):
            best_of_burst = form.cleaned_data.get("best_of_burst", False)
            winners = select_winners(board, fit, top=form.cleaned_data["top"], best_of_burst=best_of_burst)
    if winners and (download := _build_download(board, winners, request.GET.get("download", ""))):
        return download
    context = {
        "form": form,
        "winners": winners[:MAX_LISTED_WINNERS],
        "size": THUMBNAIL,
        "more": len(winners[MAX_LISTED_WINNERS:]),
        "untraced": sum(not winner.files for winner in winners),
        "edited": sum(bool(sidecars.find_existing_sidecar_names(winner)) for winner in winners),
        "unseen": sum(not winner.item.played for winner in winners),
        "uploaded": any(not file.location for winner in winners for file in winner.files.values()),
    }
    return render_admin_page(request, board, "features/culling/admin/winners.html", "Winners", context)


def _build_download(board: Board, winners: list[Winner], file_format: str) -> HttpResponseBase | None:
    filename = f"{board.slug}-winners.{file_format}"
    if file_format == "zip":
        headers = {"Content-Disposition": content_disposition_header(True, filename)}
        return HttpResponse(
            sidecars.build_sidecar_zip(winners, f"{board.slug}-stars"), "application/zip", headers=headers
        )
    if file_format == "txt":
        return build_attachment_response(
            export_path_list(winners), filename=filename, content_type="text/plain; charset=utf-8"
        )
    if file_format == "csv":
        return build_attachment_response(
            export_path_table(winners), filename=filename, content_type="text/csv; charset=utf-8"
        )
    return None
