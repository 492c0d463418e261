"""Time zone lookup by name, and conversion to UTC."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import available_timezones

from ratings.errors import ApplicationError
from ratings.names import compute_search_key

REGIONS = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")


@cache
def list_time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def resolve_time_zone(query: str) -> str:
    """Return the time zone name that matches `query`, such as Europe/Lisbon for "lisbon".

    If none matches, return `query` unchanged, for field validation to reject.
    """
    if query in list_time_zones():
        return query
    query_key = compute_search_key(query).replace(" ", "_")
    candidates = [zone for zone in list_time_zones() if query_key in (zone.lower(), _get_city(zone))]
    # A few cities are listed twice, for the same clocks: America/Buenos_Aires is also under Argentina.
    return max(candidates, key=len, default=query)


def _get_city(zone: str) -> str | None:
    return zone.rpartition("/")[2].lower() if zone.startswith(REGIONS) else None


def to_utc(timestamp: datetime) -> datetime:
    """Convert `timestamp` to UTC. PostgreSQL rejects offsets of 16 hours or more, which ISO 8601 allows."""
    try:
        return timestamp.astimezone(UTC)
    except OverflowError:
        raise ApplicationError("Give a date between the years 1000 and 8999.") from None
