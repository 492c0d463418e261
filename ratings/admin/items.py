"""Views that list, edit, merge and permanently delete a board's items."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import floatformat, truncatechars
from django.utils.html import format_html

from ratings import ledger
from ratings.admin.forms import EditForm, TextField, get_form_kwargs
from ratings.admin.lists import BoardRowAdmin, get_changelist_url, get_current_board, parse_ids
from ratings.admin.moderation import apply_status_transition
from ratings.admin.screens import (
    handle_application_errors,
    register_board_view,
    render_admin_page,
    show_audit_messages,
)
from ratings.boards import search
from ratings.boards.cards import THUMBNAIL, build_picture_url, get_entrant_name, get_public_id
from ratings.boards.invitations import get_invited_voters
from ratings.boards.ownership import filter_unclaimed_entries
from ratings.errors import ApplicationError
from ratings.importing import uploads
from ratings.importing.items.importer import Upload, replace_file
from ratings.ledger import audit_log
from ratings.ledger.bulk.deletion import get_item_matches
from ratings.ledger.descriptions import apply_board_terms
from ratings.ledger.item_statuses import format_item_names
from ratings.ledger.items import get_merge_error
from ratings.media import ingestion, sources
from ratings.media.file_types import FileType
from ratings.models import Board, Item, Voter
from ratings.models.fields import RATING_VALIDATORS
from ratings.plurals import format_count

MAX_ITEMS_PER_DELETION = 5_000


class ItemForm(EditForm):
    name = forms.CharField(max_length=300)
    description = TextField(label="Text", max_length=20_000, required=False)
    markdown = forms.BooleanField(label="The text is Markdown", required=False)
    link = forms.CharField(
        max_length=1000,
        required=False,
        help_text="Starts with https:// or http://",
    )
    picture = forms.FileField(
        label="New file",
        required=False,
        help_text="A picture, sound, video, PDF or text. The item keeps its matches.",
    )
    entrant = forms.CharField(
        max_length=200,
        required=False,
        help_text="Whose it is. The podium shows this, unless the board is blind.",
    )
    entered_by = forms.ModelChoiceField(
        Voter.objects.none(),
        label="Belongs to",
        required=False,
        empty_label="No invited person",
        help_text="They will not be asked to vote on it, and their earlier votes on it stop counting.",
    )
    start_rating = forms.FloatField(
        label="Starting rating",
        required=False,
        validators=RATING_VALIDATORS,
        help_text="Leave empty for the board's. A change rates every match again.",
    )

    def __init__(self, item: Item, **kwargs: Any) -> None:
        initial = {name: getattr(item, name) for name in self.base_fields if name != "picture"}
        invitees = get_invited_voters(item.board).order_by("name")
        initial["entered_by"] = invitees.filter(pk=item.entered_by_id or 0).first()
        super().__init__(initial=initial, **kwargs)
        for field in self.fields.values():
            field.help_text = apply_board_terms(str(field.help_text), item.board)
        if invitees.exists() and not item.board.type.has_prompts:
            cast("forms.ModelChoiceField[Voter]", self.fields["entered_by"]).queryset = invitees
        else:
            del self.fields["entered_by"]


@admin.register(Item)
class ItemAdmin(BoardRowAdmin):
    list_display = ["item", "status_badge", "rounded_rating", "win_draw_loss"]
    ordering = ["status", "-rating", "id"]
    sortable_by = ("item",)
    actions = ["retire", "restore", "approve", "take_down", "merge", "delete_for_good"]

    def get_rows(self, request: HttpRequest, board: Board) -> QuerySet[Item]:
        items: QuerySet[Item] = board.items.all()
        if search_term := request.GET.get("q", "").replace("\0", "").strip():
            items = search.filter_items_by_name(board, items, search_term).prefetch_related("board")
        if request.GET.get("status") in Item.Status.values:
            items = items.filter(status=request.GET["status"])
        if "untied" in request.GET:
            items = filter_unclaimed_entries(items)
        return items.order_by(*self.ordering).prefetch_related("entered_by")

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["item", *["number"] * get_current_board(request).blind, *self.list_display[1:]]

    def get_list_context(self, request: HttpRequest, board: Board) -> dict[str, Any]:
        return {"statuses": [("", "All"), *Item.Status.choices]}

    @admin.display(description="Name", ordering="name_key")
    def item(self, item: Item) -> str:
        url = build_picture_url(item.board, item.picture, THUMBNAIL)
        picture = format_html('<img src="{}" alt="" loading="lazy">', url) if item.picture else ""
        text = truncatechars(item.description, 90)
        entrant_html = (
            format_html('<span class="entrant">From {}</span>', name)
            if (name := get_entrant_name(item))
            else ""
        )
        template = '<span class="item-label">{}<span>{} {} <small>{}</small></span></span>'
        return format_html(template, picture, item.name, entrant_html, text)

    @admin.display(description="status")
    def status_badge(self, item: Item) -> str:
        return format_html('<span class="pill {}">{}</span>', item.status, item.get_status_display())

    @admin.display(description="rating")
    def rounded_rating(self, item: Item) -> str:
        return floatformat(item.rating, 0)

    @admin.display(description="won–drawn–lost")
    def win_draw_loss(self, item: Item) -> str:
        return f"{item.wins}–{item.draws}–{item.losses}"

    @admin.action(description="Retire")
    def retire(self, request: HttpRequest, items: QuerySet[Item]) -> None:
        apply_status_transition(request, get_current_board(request), items, "retire")

    @admin.action(description="Restore")
    def restore(self, request: HttpRequest, items: QuerySet[Item]) -> None:
        apply_status_transition(request, get_current_board(request), items, "restore")

    @admin.action(description="Approve")
    def approve(self, request: HttpRequest, items: QuerySet[Item]) -> None:
        apply_status_transition(request, get_current_board(request), items, "approve")

    @admin.action(description="Take down")
    def take_down(self, request: HttpRequest, items: QuerySet[Item]) -> None:
        apply_status_transition(request, get_current_board(request), items, "take_down")

    @admin.action(description="Merge two duplicates…")
    def merge(self, request: HttpRequest, items: QuerySet[Item]) -> HttpResponse:
        first_item, second_item = _require_two_items(items)
        item_pair = [
            (first_item, get_merge_error(first_item, second_item)),
            (second_item, get_merge_error(second_item, first_item)),
        ]
        return render_admin_page(
            request,
            get_current_board(request),
            "admin/board/merge.html",
            apply_board_terms("Merge two items", get_current_board(request)),
            {"pair": item_pair},
        )

    @admin.action(description="Delete for good…")
    def delete_for_good(self, request: HttpRequest, items: QuerySet[Item]) -> HttpResponse:
        return _render_delete_confirmation(request, get_current_board(request), items)

    def edit_row(self, request: HttpRequest, row: Item) -> HttpResponse:
        form = ItemForm(row, **get_form_kwargs(request))
        if form.is_valid():
            with handle_application_errors(request, form), show_audit_messages(request):
                _save_item(request, row, form.get_changes())
                return redirect(get_changelist_url(row.board, "item"))
        context = {"form": form, "item": row, "shown_id": get_public_id(row.board, row), "submit": "Save"}
        return render_admin_page(request, row.board, "admin/board/item.html", row.name, context)


def _save_item(request: HttpRequest, item: Item, changes: dict[str, Any]) -> None:
    # Save the file first, because no other change can still be rejected.
    if file := changes.pop("picture", None):
        if ingestion.validate_file_type(sources.from_stream(file.name, file)) in (
            FileType.PICTURE,
            FileType.TEXT,
        ):
            replace_file(item, Upload(file.name, file))
        else:
            _, token, name = uploads.store_upload(item.board, file.name, file)
            actor = list(audit_log.get_actor())
            uploads.replace_later.start(item.board_id, item_id=item.pk, token=token, name=name, actor=actor)
            messages.info(request, "The new file takes the old one's place once it has been converted.")
    if changes:
        ledger.update_item(item, **changes)


def _require_two_items(items: QuerySet[Item]) -> list[Item]:
    item_pair = list(items[:3])
    if len(item_pair) != 2:
        raise ApplicationError("Choose exactly two items to merge.")
    return item_pair


@register_board_view("items/merge/", "merge")
def merge_items(request: HttpRequest, board: Board) -> HttpResponse:
    item_pair = _require_two_items(board.items.filter(pk__in=parse_ids(request.POST.getlist("item"))))
    kept_item = get_object_or_404(board.items, pk__in=parse_ids([request.POST.get("keep", "")]))
    if kept_item not in item_pair:
        raise ApplicationError("Choose which of the two to keep.")
    item_pair.remove(kept_item)
    with show_audit_messages(request):
        ledger.merge_items(keep=kept_item, duplicate=item_pair[0])
    return redirect(get_changelist_url(board, "item"))


def _render_delete_confirmation(request: HttpRequest, board: Board, items: QuerySet[Item]) -> HttpResponse:
    item_ids = list(items.values_list("pk", flat=True)[: MAX_ITEMS_PER_DELETION + 1])
    if not 0 < len(item_ids) <= MAX_ITEMS_PER_DELETION:
        raise ApplicationError(f"Choose between 1 and {MAX_ITEMS_PER_DELETION:,} items to delete.")
    check_pair_count = board.check_pairs.filter(Q(better__in=item_ids) | Q(worse__in=item_ids)).count()
    context = {
        # the POST deletes only these, even if more are added later
        "ids": " ".join(map(str, item_ids)),
        "losses": [
            format_item_names(items, len(item_ids)),
            apply_board_terms(
                f"{format_count(get_item_matches(item_ids).count(), 'match')}; "
                "the other items are rated again without them",
                board,
            ),
            format_count(items.exclude(picture="", media="").count(), "file"),
            *[f"{format_count(check_pair_count, 'check pair')}; participants keep their passes and failures"]
            * bool(check_pair_count),
        ],
        "advice": apply_board_terms(
            "To take an item out of the voting and keep its matches, retire it instead.", board
        ),
    }
    title = apply_board_terms(f"Delete {format_count(len(item_ids), 'item')} for good?", board)
    return render_admin_page(request, board, "admin/board/delete.html", title, context)


@register_board_view("items/delete/", "delete_items")
def delete_items(request: HttpRequest, board: Board) -> HttpResponse:
    if request.method != "POST":
        selected_items = board.items.filter(pk__in=parse_ids(request.GET.getlist("item")))
        return _render_delete_confirmation(request, board, selected_items)
    items = board.items.filter(
        pk__in=parse_ids(request.POST.get("items", "").split()[:MAX_ITEMS_PER_DELETION])
    )
    with show_audit_messages(request):
        ledger.delete_items(board, items)
    return redirect(get_changelist_url(board, "item"))
