"""Admin views that create, list and revoke API tokens. A token's secret is shown only at creation, because
only the hash is stored.
"""

import secrets
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from ratings.admin.base import OrganiserScopedAdmin
from ratings.admin.forms import Form, get_form_kwargs
from ratings.admin.screens import log_action, render_admin_page
from ratings.admin_site import mark_form_completed
from ratings.infra.database import write_transaction
from ratings.ledger import audit_log
from ratings.models import Token


class TokenForm(Form):
    name = forms.CharField(label="What is it for?", max_length=100)


def _get_visible_tokens(user: Any) -> QuerySet[Token]:
    tokens = Token.objects.select_related("user").order_by("-pk")
    return tokens if user.is_superuser else tokens.filter(user=user)


def list_tokens(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(**get_form_kwargs(request)), ""
    if form.is_valid():
        secret = f"fm_{secrets.token_urlsafe(32)}"
        with write_transaction():
            fields = {"user": request.user, "digest": Token.compute_digest(secret), **form.cleaned_data}
            token = Token.objects.create(**fields)
            audit_log.write_entry(token, f"Made the API token “{token}”.")
        mark_form_completed(
            request, f"Made the API token “{token}”. If you did not copy it, revoke it and make another."
        )
        form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": _get_visible_tokens(request.user)}
    return render_admin_page(request, None, "admin/tokens.html", "API tokens", context)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(_get_visible_tokens(request.user), pk=pk)
    with write_transaction():
        log_action(request, token, f"Revoked the API token “{token}”.")
        token.delete()
    return redirect("admin:ratings_token_changelist")


@admin.register(Token)
class TokenAdmin(OrganiserScopedAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return _get_visible_tokens(request.user)

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("", admin_view(list_tokens), name="ratings_token_changelist"),
            path("<int:pk>/revoke/", admin_view(revoke_token), name="ratings_token_revoke"),
        ]
