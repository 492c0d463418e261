"""Sets the audit log's actor for a request, and stops the request from waiting for background jobs."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from ratings.infra.jobs import disable_queue_waiting
from ratings.ledger.audit_log import Actor, EntryPoint, use_actor

View = Callable[..., HttpResponseBase]


def set_session_actor(get_response: View) -> View:
    """Return middleware that attributes audit log entries to the session's user, in the admin."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with use_actor(lambda: Actor(EntryPoint.ADMIN, request.user.pk)), disable_queue_waiting():
            return get_response(request)

    return middleware


def set_token_actor(operation: View) -> View:
    """Decorate an API operation so that audit log entries are attributed to the token's user."""

    @wraps(operation)
    def run_as_token_user(request: Any, **arguments: Any) -> HttpResponseBase:
        with use_actor(Actor(EntryPoint.API, request.auth.pk)), disable_queue_waiting():
            return operation(request, **arguments)

    return run_as_token_user
