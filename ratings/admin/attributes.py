"""The view that selects which item attributes voters see."""

from django import forms
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from ratings import ledger
from ratings.admin.lists import get_changelist_url
from ratings.admin.screens import register_board_view, render_admin_page, show_audit_messages
from ratings.boards.cards import list_attribute_names
from ratings.models import Board


@register_board_view("attributes/", "attributes")
def edit_visible_attributes(request: HttpRequest, board: Board) -> HttpResponseBase:
    form = forms.Form(request.POST if request.method == "POST" else None)
    form.fields["shown"] = forms.MultipleChoiceField(
        choices=[(name, name) for name in list_attribute_names(board)],
        initial=board.shown_attributes.splitlines(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    if form.is_valid():
        with show_audit_messages(request):
            ledger.update_board(board, shown_attributes="\n".join(form.cleaned_data["shown"]))
        return redirect(get_changelist_url(board, "item"))
    return render_admin_page(request, board, "admin/board/attributes.html", "Attributes", {"form": form})
