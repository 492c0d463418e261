"""The signed link that creates the first admin. It is valid for a day, while the site has no superuser."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from facemash.http.error_responses import build_error_response
from ratings.infra.database import write_transaction

LINK_MAX_AGE_SECONDS = 24 * 60 * 60
_SETUP_LOCK_ID = 0


def is_setup_needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def build_setup_link() -> str:
    return f"/setup/?key={_get_signer().sign('first')}"


@never_cache
def create_first_admin(request: HttpRequest) -> HttpResponse:
    if not is_setup_needed():
        return redirect("admin:index")
    try:
        _get_signer().unsign(request.GET.get("key", ""), max_age=LINK_MAX_AGE_SECONDS)
    except signing.BadSignature:
        message = "This link is incomplete or has expired. Restart Facemash, and it prints a new one."
        return build_error_response(request, 403, "bad_link", message)
    form: Any = UserCreationForm(request.POST if request.method == "POST" else None, label_suffix="")
    form.fields["username"].help_text = form.fields["password2"].help_text = ""
    if not form.is_valid():
        return render(request, "site/first_admin.html", {"form": form})
    user = form.save(commit=False)
    user.is_staff = user.is_superuser = True
    with write_transaction() as db:
        db.lock_board(_SETUP_LOCK_ID, shared=False)  # so that only one of two concurrent requests succeeds
        if is_first_admin := is_setup_needed():
            user.save()
    if is_first_admin:
        login(request, user)
    return redirect("admin:index")


def _get_signer() -> signing.TimestampSigner:
    # The salt is part of links that have been handed out, so it must not follow the module's name.
    return signing.TimestampSigner(salt="facemash.install.first_admin", sep=".")
