"""Absolute URLs for use on other devices: in QR codes, invitations and terminal output."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
lazy import ifaddr

WILDCARD_ADDRESSES = ("0.0.0.0", "::")
# Containers, virtual machines and tunnels: a phone in the same room reaches none of these.
_VIRTUAL_INTERFACE_PREFIXES = (
    "br-",
    "bridge",
    "docker",
    "tailscale",
    "tun",
    "utun",
    "vbox",
    "veth",
    "virbr",
    "vmnet",
    "wg",
)


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return `path` as an absolute URL that other devices can reach."""
    if settings.SITE_URL:
        return f"{settings.SITE_URL}{path}"
    host = request.get_host()
    parts = urlsplit(f"//{host}")
    if (
        settings.HOST in WILDCARD_ADDRESSES
        and is_local_host(parts.hostname or "")
        and (address := get_lan_address())
    ):
        host = f"{address}:{parts.port}" if parts.port else address
    return f"{request.scheme}://{host}{path}"


def is_local_host(host: str) -> bool:
    """Return whether `host` is localhost, a loopback address or a wildcard address."""
    try:
        return host in WILDCARD_ADDRESSES or ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def get_lan_address() -> str | None:
    """Return this machine's most likely LAN address, read from its interfaces.

    Return None in a container, whose interfaces are on a private network that other devices cannot reach.
    """
    if settings.IN_CONTAINER:
        return None
    candidates = [
        (
            adapter.nice_name.lower().startswith(_VIRTUAL_INTERFACE_PREFIXES),
            not ip.ip.startswith("192.168."),
            ip.ip,
        )
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if isinstance(ip.ip, str) and not ip.ip.startswith(("127.", "169.254."))
    ]
    return min(candidates)[2] if candidates else None
