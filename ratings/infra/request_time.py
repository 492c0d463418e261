"""Reads the time at which a request reached the reverse proxy, which can precede the start of the view."""

from datetime import datetime, timedelta

from django.http import HttpRequest
from django.utils import timezone

# In request.META: the time by a declared proxy's clock. No header can set a key of this form.
ARRIVAL_TIME_KEY = "facemash.arrived"
# A proxy that does not set the header forwards the client's value, so it is trusted only this far back.
MAX_QUEUE_DELAY = timedelta(seconds=10)


def get_arrival_time(request: HttpRequest) -> datetime:
    """Return the time at which `request` reached the reverse proxy, at most MAX_QUEUE_DELAY ago, or now if
    unknown.

    Call at the start of the view.
    """
    now = timezone.now()
    proxy_time: datetime = request.META.get(ARRIVAL_TIME_KEY, now)
    return max(now - MAX_QUEUE_DELAY, min(proxy_time, now))
