"""Handling of X-Forwarded-* headers, and validation of the Host header."""

import logging
import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from ratings.infra import request_time

log = logging.getLogger(__name__)

_LOCAL_DOMAIN_SUFFIXES = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localhost")
_REQUEST_START_PATTERN = re.compile(r"t=([0-9]{10}(?:\.[0-9]+)?)")
UNKNOWN_HOST_MESSAGE = (
    "This site does not answer to that host name. "
    "If you run the site, set FACEMASH_URL to the address that people use."
)


def apply_forwarded_headers(meta: dict[str, Any]) -> None:
    """Set the client address, scheme and arrival time in `meta` from a trusted proxy's headers."""
    if not _is_trusted_proxy(_parse_address(meta.get("REMOTE_ADDR", ""))):
        _warn_of_undeclared_proxy()
        return
    # Each proxy appends its peer's address. Entries left of the first untrusted address can be forged.
    for hop in reversed(meta.get("HTTP_X_FORWARDED_FOR", "").split(",")):
        address = _parse_address(hop.strip())
        if address is None:
            break
        meta["REMOTE_ADDR"] = str(address)
        if not _is_trusted_proxy(address):
            break
    scheme = meta.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip()
    if scheme in ("http", "https"):
        meta["wsgi.url_scheme"] = scheme
    if start_match := _REQUEST_START_PATTERN.fullmatch(meta.get("HTTP_X_REQUEST_START", "")):
        meta[request_time.ARRIVAL_TIME_KEY] = datetime.fromtimestamp(float(start_match[1]), UTC)


def is_allowed_host(host: str) -> bool:
    """Return whether `host` is in ALLOWED_HOSTS.

    If that is a wildcard (a local network with no FACEMASH_URL), accept only IP addresses and local names,
    which DNS rebinding cannot use.
    """
    name, _port = split_domain_port(host)
    if settings.ALLOWED_HOSTS[0] != "*":
        return validate_host(name, settings.ALLOWED_HOSTS)
    is_local = "." not in name or name.endswith(_LOCAL_DOMAIN_SUFFIXES) or name == settings.HOST
    return bool(name) and (is_local or _parse_address(name) is not None)


@lru_cache(maxsize=1024)
def _parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """Return the IP address in `text`, or None. Some proxies add a port: 192.0.2.1:80 or [2001:db8::1]:80."""
    if text.startswith("[") or text.count(":") == 1:
        text = split_domain_port(text)[0].strip("[]")
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_trusted_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.PROXIES)


@cache
def _warn_of_undeclared_proxy() -> None:
    log.warning(
        "Ignoring X-Forwarded headers from an undeclared sender. If it is your proxy, put its address in "
        "FACEMASH_PROXY, or all visitors will share one address's rate limits."
    )
