"""Public URLs for links that are shared with other devices."""

from types import SimpleNamespace

import ifaddr
import pytest

from ratings.infra import links


@pytest.fixture(autouse=True)
def _mock_network_adapters(monkeypatch, settings):
    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": ("fe80::1", 0, 0), "wlan0": "192.0.2.5"}
    adapters = [
        SimpleNamespace(nice_name=name, ips=[SimpleNamespace(ip=ip)]) for name, ip in addresses.items()
    ]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    settings.ALLOWED_HOSTS = ["*"]


@pytest.mark.parametrize(
    ("url", "bind_address", "host", "expected"),
    [
        ("https://vote.example.org", "0.0.0.0", "localhost:8000", "https://vote.example.org"),
        ("", "0.0.0.0", "localhost:8000", "http://192.0.2.5:8000"),
        ("", "0.0.0.0", "[::1]", "http://192.0.2.5"),
        ("", "0.0.0.0", "laptop.local:8000", "http://laptop.local:8000"),
        ("", "127.0.0.1", "localhost:8000", "http://localhost:8000"),
    ],
)
def test_public_url_uses_site_url_or_replaces_localhost_with_lan_address_when_bound_to_network(
    rf, settings, url, bind_address, host, expected
):
    settings.SITE_URL, settings.HOST = url, bind_address
    assert links.build_public_url(rf.get("/", headers={"Host": host}), "/b/demo/") == f"{expected}/b/demo/"
