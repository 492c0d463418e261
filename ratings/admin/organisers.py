"""Views that list, add and remove a board's organisers."""

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from ratings import ledger
from ratings.admin.forms import Form, get_form_kwargs
from ratings.admin.screens import log_action, register_board_view, render_admin_page
from ratings.boards.access import get_managed_boards
from ratings.errors import ApplicationError
from ratings.models import Board


class OrganiserForm(Form):
    account = forms.CharField(label="Their username", max_length=150)

    def clean_account(self) -> User:
        name = self.cleaned_data["account"]
        account = User.objects.filter(username=name, is_staff=True, is_active=True).first()
        if account is None:
            raise forms.ValidationError(f"No organiser is called “{name}”. A superuser can add the account.")
        return account


@register_board_view("organisers/", "organisers")
def list_organisers(request: HttpRequest, board: Board) -> HttpResponse:
    form = OrganiserForm(**get_form_kwargs(request))
    if form.is_valid():
        with ledger.lock_board(board):
            board.organisers.add(form.cleaned_data["account"])
            log_action(request, board, f"Made {form.cleaned_data['account']} an organiser.")
        return redirect(request.path)
    context = {"form": form, "organisers": board.organisers.order_by("username")}
    return render_admin_page(request, board, "admin/board/organisers.html", "Organisers", context)


@register_board_view("organisers/<int:user_id>/remove/", "remove_organiser")
@require_POST
def remove_organiser(request: HttpRequest, board: Board, user_id: int) -> HttpResponse:
    with ledger.lock_board(board):
        account = get_object_or_404(board.organisers, pk=user_id)
        if board.organisers.count() == 1 and not request.user.is_superuser:
            raise ApplicationError("Add another organiser first, or nobody could run this board.")
        board.organisers.remove(account)
        log_action(request, board, f"Removed {account} as an organiser.")
    if get_managed_boards(request.user).filter(pk=board.pk).exists():
        return redirect("admin:ratings_board_organisers", board.pk)
    return redirect("admin:index")
