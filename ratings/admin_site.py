"""The admin site, which makes every form submission idempotent."""

import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from html import unescape
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.messages.storage.base import Message
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path
from django.utils import timezone
from django.utils.html import strip_tags
from django.utils.safestring import SafeData

from ratings.infra.database import write_transaction
from ratings.infra.signing import compute_hmac
from ratings.ledger import audit_log
from ratings.models import AuditLogEntry, IdempotencyRecord

View = Callable[..., HttpResponse]

_SEARCH_PARAMETERS = ("q", "_changelist_filters")  # their values may hold a person's name
# How long a duplicate submission blocks on the first before it is redirected to a status page.
DUPLICATE_WAIT_SECONDS = 1.0


class OrganisersSite(admin.AdminSite):
    site_header = site_title = "Facemash"
    index_title = "Boards"
    enable_nav_sidebar = False

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        return super().admin_view(_make_idempotent(view), cacheable)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # Django's "view on site" would tell any organiser the address of any board.
        default_urls = [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]
        return [
            path("sent/<slug:key>/", self.admin_view(self.show_submission_status), name="sent"),
            *default_urls,
        ]

    def show_submission_status(self, request: HttpRequest, key: str) -> HttpResponse:
        """Render the page on which a duplicate submission waits for the first one to complete."""
        record = IdempotencyRecord.objects.filter(pk=key).first()
        if record and record.redirect_url:
            return _replay_response(request, record)
        title = "This form was sent twice" if record else "That did not go through"
        context = self.each_context(request) | {"title": title, "sent": record}
        return TemplateResponse(
            request, "admin/duplicate_submission.html", context, headers={"Refresh": "2"} if record else {}
        )


def mark_form_completed(request: HttpRequest, message: str) -> None:
    """Mark a form submission as successful when its view renders a page instead of redirecting.

    A duplicate submission is shown `message`.
    """
    vars(request)["replay_message"] = message


def _make_idempotent(view: View) -> View:
    """Wrap `view` so that a duplicate POST replays the first response instead of running again.

    A submission counts as successful if it ends in a redirect with no error message.
    """

    @wraps(view)
    def idempotent_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST" or "csrfmiddlewaretoken" not in request.POST:
            return view(request, *args, **kwargs)
        record, is_first = _acquire_idempotency_key(_compute_idempotency_key(request))
        if not is_first:
            return (
                _replay_response(request, record)
                if record.redirect_url
                else redirect("admin:sent", record.key)
            )
        previous_message_count = len(_get_pending_messages(request))
        try:
            with audit_log.collect_entries() as log_entries:
                response = view(request, *args, **kwargs)
            new_messages = _get_pending_messages(request)[previous_message_count:]
            if "replay_message" in vars(request):
                record.redirect_url = _remove_search_parameters(request.get_full_path())
                record.messages = [vars(request)["replay_message"]]
            elif all(message.level < messages.ERROR for message in new_messages):
                record.redirect_url = _remove_search_parameters(response.get("Location", ""))
                entry_ids = {_collapse_whitespace(entry.text): entry.pk for entry in log_entries}
                record.messages = [entry_ids.get(text, text) for text in map(_to_plain_text, new_messages)]
            return response
        finally:
            with write_transaction():
                if record.redirect_url:
                    record.save()
                else:
                    record.delete()

    return idempotent_view


def _compute_idempotency_key(request: HttpRequest) -> str:
    """Return an HMAC of the user, path, POST data and uploads.

    Django masks the CSRF token anew on each page, so a form that is filled in again has another key.
    """
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append((name, upload.name, digest.hexdigest()))
    submission = (request.user.pk, request.get_full_path(), list(request.POST.lists()), files)
    return compute_hmac("sent form", ascii(submission)).hex()


def _acquire_idempotency_key(key: str) -> tuple[IdempotencyRecord, bool]:
    """Return the IdempotencyRecord for `key`, and whether this request created it and must run the view."""
    deadline = time.monotonic() + DUPLICATE_WAIT_SECONDS
    while True:
        with write_transaction():
            # No session lasts longer, and a form cannot be resubmitted without its session.
            expiry_cutoff = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
            IdempotencyRecord.objects.filter(submitted_at__lt=expiry_cutoff).delete()
            record, is_first = IdempotencyRecord.objects.get_or_create(key=key)
        if is_first or record.redirect_url or time.monotonic() > deadline:
            return record, is_first
        time.sleep(0.1)


def _replay_response(request: HttpRequest, record: IdempotencyRecord) -> HttpResponse:
    """Return the redirect stored in `record`, and queue its messages again.

    After a double click, a browser shows only the second response.
    """
    pending_messages = {_to_plain_text(message) for message in _get_pending_messages(request)}
    for message in record.messages:
        text = message if isinstance(message, str) else AuditLogEntry.objects.get(pk=message).text
        if _collapse_whitespace(text) not in pending_messages:
            messages.info(request, text)
    messages.info(request, "That form was sent twice, and counts once.")
    # Search parameters are not stored. Recover them from this request if the form redirects to its own page.
    request_urls = request.get_full_path(), request.headers.get("Referer", "")
    return redirect(
        next(
            (url for url in request_urls if _remove_search_parameters(url) == record.redirect_url),
            record.redirect_url,
        )
    )


def _remove_search_parameters(url: str) -> str:
    base_url, _separator, query = url.partition("?")
    parameters = parse_qsl(query, keep_blank_values=True)
    remaining_parameters = [(name, value) for name, value in parameters if name not in _SEARCH_PARAMETERS]
    return (
        url
        if remaining_parameters == parameters
        else f"{base_url}?{urlencode(remaining_parameters)}".removesuffix("?")
    )


def _get_pending_messages(request: HttpRequest) -> list[Message]:
    """Return the messages queued for the next page, without consuming them."""
    storage: Any = messages.get_messages(request)
    was_used = storage.used
    pending_messages = [] if was_used else list(storage)
    storage.used = was_used
    return pending_messages


def _to_plain_text(message: Message) -> str:
    text = unescape(strip_tags(message.message)) if isinstance(message.message, SafeData) else str(message)
    return _collapse_whitespace(text)


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
