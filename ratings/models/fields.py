"""Shared field defaults and validators. Migrations refer to these functions by name."""

import math
import secrets
import zoneinfo
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator

MIN_DATETIME = datetime(1000, 1, 1, tzinfo=UTC)  # no match is older
ENTRY_NUMBERS = range(100_000, 1_000_000)


def new_secret() -> str:
    return secrets.token_urlsafe(18)


def new_stamp() -> int:
    """Return a random 62-bit cache version. A counter would repeat values after a database restore."""
    return secrets.randbits(62)


def new_entry_number() -> int:
    return secrets.choice(ENTRY_NUMBERS)


def draw_entry_numbers(count: int, *, total: int) -> list[int]:
    """Return `count` distinct random values for `Item.number`, on a board with `total` items.

    The range of numbers is extended by one digit at a time until the range holds at least twice `total`
    numbers.
    """
    numbers = ENTRY_NUMBERS
    while 2 * total > len(numbers):
        numbers = range(numbers.start, numbers.stop * 10)
    return secrets.SystemRandom().sample(numbers, count)


def validate_finite(value: float) -> None:
    if not math.isfinite(value):
        raise ValidationError("Enter a number.")


def validate_link(url: str) -> None:
    """Require an http(s) URL. Django's URLValidator would reject an intranet host, which has no dot."""
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.scheme in ("http", "https") and url.isprintable() else None
    except ValueError:
        host = None
    if not host or " " in host:
        raise ValidationError("Enter a valid URL, which starts with https:// or http://.")


def validate_moment(timestamp: datetime) -> None:
    """Require a year from 1000 to 8999, so that no date arithmetic can overflow Python's range."""
    if not MIN_DATETIME.year <= timestamp.year < 9000:
        raise ValidationError("Give a date between the years 1000 and 8999.")


def validate_time_zone(name: str) -> None:
    try:
        zoneinfo.ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValidationError(f"“{name}” is not a time zone. Use a name like Europe/Lisbon.") from None


Validators = list[Callable[[Any], None]]
RATING_VALIDATORS: Validators = [validate_finite, MinValueValidator(-1_000_000), MaxValueValidator(1_000_000)]
WEIGHT_VALIDATORS: Validators = [validate_finite, MinValueValidator(0), MaxValueValidator(10_000)]
