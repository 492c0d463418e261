"""Rate limiting of password attempts, for every login form."""

from math import ceil
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext as _

from ratings.errors import RateLimitExceeded
from ratings.infra import rate_limit

WINDOW_SECONDS = 600
# Multiplies LOGIN_RATE for one address over all accounts, and for one account over all addresses.
AGGREGATE_RATE_MULTIPLIER = 10


class ThrottledBackend(ModelBackend):
    """Rate-limits failed logins only, in such a way that no single address can lock another user out."""

    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> Any:
        network = rate_limit.get_network_key(request.META.get("REMOTE_ADDR", "")) if request else ""
        limits = [
            ("login", f"{network} {username}", settings.LOGIN_RATE),
            ("login from", network, settings.LOGIN_RATE * AGGREGATE_RATE_MULTIPLIER),
            ("login as", f"{username}", settings.LOGIN_RATE * AGGREGATE_RATE_MULTIPLIER),
        ]
        # Consume tokens first and refund them on success, so that concurrent guesses are all counted.
        try:
            for bucket, subject, rate in limits:
                rate_limit.consume_tokens(bucket, subject, rate=rate, period_seconds=WINDOW_SECONDS)
        except RateLimitExceeded as error:
            message = _("Too many wrong passwords. Try again in %(minutes)s min.")
            minutes = ceil(error.retry_after / 60)
            raise ValidationError(message, code="throttled", params={"minutes": minutes}) from None
        user = super().authenticate(request, username, password, **kwargs)
        if user:
            for bucket, subject, rate in limits:
                rate_limit.consume_tokens(
                    bucket, subject, rate=rate, period_seconds=WINDOW_SECONDS, cost=-1, allow_debt=True
                )
        return user
