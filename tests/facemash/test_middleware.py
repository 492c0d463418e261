"""The site's middleware, error responses and log formatter."""

import errno
import gzip
import logging
import sqlite3
from ipaddress import ip_network

import pytest
from django.db import OperationalError, connection
from django.templatetags.static import static
from django.test import Client
from django.utils import timezone

from facemash.database.outages import is_outage
from facemash.server.log_formatter import RedactingFormatter
from ratings.infra.request_time import get_arrival_time

BALLOT_PATH, VOTES_PATH = "/api/boards/demo/ballot", "/api/boards/demo/votes"
pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "path", ["/b/demo/", BALLOT_PATH, "/api/boards/none/ballot", "/admin/login/", "/nowhere/"]
)
def test_every_response_has_strict_content_security_policy(client, board, path):
    response = client.get(path)
    assert response["Content-Security-Policy"].startswith("default-src 'self';")
    assert response["Content-Security-Policy"].endswith("frame-ancestors 'none'")
    assert "unsafe" not in response["Content-Security-Policy"]
    assert response["X-Content-Type-Options"] == "nosniff"


def test_embed_page_allows_framing(client, make_board):
    make_board(allow_embed=True)
    response = client.get("/b/demo/embed/")
    assert "frame-ancestors" not in response["Content-Security-Policy"]
    assert "X-Frame-Options" not in response


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected_address"),
    [
        ("198.51.100.7", "203.0.113.9", "198.51.100.7"),
        ("192.0.2.1", "203.0.113.9", "203.0.113.9"),
        ("192.0.2.1", "forged, 198.51.100.1, 203.0.113.9, 192.0.2.2", "203.0.113.9"),
        ("::ffff:192.0.2.1", "203.0.113.9:4711", "203.0.113.9"),
        ("192.0.2.1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("192.0.2.1", "203.0.113.9, un:known:", "192.0.2.1"),
    ],
)
def test_forwarded_headers_apply_only_from_trusted_proxy(client, settings, peer, forwarded, expected_address):
    settings.PROXIES = [ip_network("192.0.2.0/24")]
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"}
    request = client.get("/healthz", REMOTE_ADDR=peer, headers=headers).wsgi_request
    assert request.META["REMOTE_ADDR"] == expected_address
    assert request.is_secure() == ("192.0.2." in peer)


def test_https_redirect_occurs_only_when_proxy_reports_http(client, settings, board):
    settings.SECURE_SSL_REDIRECT, settings.SECURE_SSL_HOST = True, "vote.example.org"
    settings.PROXIES = [ip_network("127.0.0.1")]
    assert client.get(BALLOT_PATH).status_code == client.get("/b/demo/").status_code == 200
    http_headers = {"X-Forwarded-Proto": "http"}
    assert client.get(BALLOT_PATH, headers=http_headers).url == f"https://vote.example.org{BALLOT_PATH}"
    assert client.get("/healthz", headers=http_headers).status_code == 200


def test_csrf_check_accepts_only_configured_origin_when_proxy_omits_host_and_scheme(make_site):
    code = """
from django.test import Client
client = Client(enforce_csrf_checks=True, headers={"Host": "127.0.0.1:8000"})
cookie = client.get("/admin/login/").cookies["csrftoken"]
for origin in ("https://vote.example.org", "https://elsewhere.example"):
    response = client.post("/admin/login/", {"csrfmiddlewaretoken": cookie.value}, headers={"Origin": origin})
    print(response.status_code, "FACEMASH_URL" in response.text, cookie["secure"])"""
    output = make_site(FACEMASH_URL="https://vote.example.org").run_python(code)
    assert output.splitlines() == ["200 False True", "403 True True"]


@pytest.mark.parametrize(
    ("host", "loopback_status", "network_status"),
    [
        ("localhost:8000", 200, 200),
        ("192.0.2.5:8000", 400, 200),
        ("[2001:db8::1]", 400, 200),
        ("laptop.local", 400, 200),
        ("rebound.example", 400, 400),
        ("not a host", 400, 400),
    ],
)
def test_disallowed_host_header_returns_400_with_hint_except_on_health_check(
    settings, board, host, loopback_status, network_status
):
    for allowed_hosts, status in ((["localhost"], loopback_status), (["*"], network_status)):
        settings.ALLOWED_HOSTS, client = allowed_hosts, Client(headers={"Host": host})
        for path in (BALLOT_PATH, "/b/demo/"):
            response = client.get(path)
            assert response.status_code == status
            assert ("FACEMASH_URL" in response.text) == (status == 400)
        assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize(
    ("path", "length", "rejects_visitor", "rejects_admin"),
    [
        (VOTES_PATH, 17_000, True, False),
        ("/b/demo/", 1_000_001, True, True),
        ("/b/demo/enter/", 40_000_000, False, False),
        ("/b/demo/enter/", 42_000_000, True, True),
        ("/admin/", 4_000_000_000, True, False),
        ("/admin/", 4_002_000_000, True, True),
    ],
)
def test_request_returns_413_when_body_exceeds_limit_for_its_path_and_user(
    client, admin_client, board, path, length, rejects_visitor, rejects_admin
):
    for user_client, is_rejected in ((client, rejects_visitor), (admin_client, rejects_admin)):
        response = user_client.options(path, CONTENT_LENGTH=str(length))
        assert (response.status_code == 413) == is_rejected


def test_chunked_body_without_content_length_gets_411(client):
    assert client.generic("POST", VOTES_PATH, headers={"Transfer-Encoding": "chunked"}).status_code == 411


@pytest.mark.parametrize("path", ["/healthz", BALLOT_PATH, "/b/demo/"])
@pytest.mark.parametrize(
    ("error", "status"),
    [(OperationalError("gone"), 503), (OSError(errno.ENOSPC, "full"), 503), (ZeroDivisionError("bug"), 500)],
)
def test_database_or_disk_outage_returns_503_and_other_exception_returns_500(board, path, error, status):
    def raise_error(*_):
        raise error

    with connection.execute_wrapper(raise_error):
        response = Client(raise_request_exception=False).get(path, headers={"Accept": "text/html"})
    assert response.status_code == status
    assert ("Retry-After" in response) == (status == 503)
    assert "Try again shortly" in response.text


def test_is_outage_returns_false_for_invalid_sql_error():
    with pytest.raises(sqlite3.OperationalError) as raised:
        sqlite3.connect(":memory:").execute("SELECT nothing")
    assert not is_outage(raised.value)


def test_response_is_gzipped_unless_request_has_key_parameter_or_admin_session(
    client, admin_client, make_board
):
    make_board(items=30)
    path, accept = "/b/demo/leaderboard/rows/", {"Accept-Encoding": "gzip"}
    compressed = client.get(path, headers=accept)
    assert gzip.decompress(compressed.content) == client.get(path).content
    assert "Accept-Encoding" in compressed["Vary"]
    assert client.get(path, headers=accept | {"If-None-Match": compressed["ETag"]}).status_code == 304
    assert "Content-Encoding" not in client.get(f"{path}?key=secret", headers=accept)
    assert "Content-Encoding" not in admin_client.get(path, headers=accept)


def test_static_file_has_immutable_cache_header_only_when_url_has_current_checksum(client):
    current, old = client.get(static("css/base.css")), client.get("/static/00000000/css/base.css")
    assert current.content == old.content != b""
    assert "immutable" in current["Cache-Control"]
    assert "max-age=0" in old["Cache-Control"]
    assert client.get(static("css/base.css"), headers={"If-None-Match": current["ETag"]}).status_code == 304
    assert client.get(static("admin/css/base.css")).status_code == 200


def test_admin_login_page_is_english_when_accept_language_is_spanish(client):
    assert client.get("/admin/login/", headers={"Accept-Language": "es"})["Content-Language"] == "en"


@pytest.mark.parametrize(
    "text",
    [
        "Referer checking failed - https://example.org/b/demo/?key=SECRET&page=2 does not match",
        "/accounts/login/?next=/b/demo/%3Fkey%3DSECRET",
        "Authorization: Bearer SECRET",
        "cannot reach redis://:SECRET@cache:6379",
    ],
)
def test_log_formatter_redacts_secrets(text):
    line = RedactingFormatter().format(logging.makeLogRecord({"msg": "%s", "args": (text,)}))
    assert "SECRET" not in line
    assert "[hidden]" in line


def add_marker_header(get_response):
    def process_request(request):
        response = get_response(request)
        response["Seen"] = "yes"
        return response

    return process_request


@pytest.mark.parametrize(
    ("setting_names", "runs_for_votes", "uses_short_chain"),
    [
        (["MIDDLEWARE"], True, False),
        (["MIDDLEWARE", "COMMON_MIDDLEWARE"], True, True),
        (["MIDDLEWARE", "PAGE_MIDDLEWARE"], False, True),
    ],
)
def test_custom_middleware_runs_for_vote_requests_unless_added_only_to_page_middleware(
    client, settings, board, setting_names, runs_for_votes, uses_short_chain
):
    added = [f"{__name__}.add_marker_header"]
    for name in setting_names:
        old = getattr(settings, name)
        setattr(settings, name, added + old if "COMMON_MIDDLEWARE" in setting_names else old + added)
    vote = {"ballot": client.get(BALLOT_PATH).json()["ballot"], "choice": "left"}
    response = client.post(VOTES_PATH, vote, "application/json")
    assert response.json()["counted"]
    assert ("Seen" in response, not hasattr(response.wsgi_request, "session")) == (
        runs_for_votes,
        uses_short_chain,
    )
    assert "Seen" in client.get("/b/demo/")


@pytest.mark.parametrize(
    ("peer", "header_age", "expected_age"),
    [("192.0.2.1", 3, 3), ("192.0.2.1", 3600, 10), ("192.0.2.1", -60, 0), ("198.51.100.7", 3, 0)],
)
def test_arrival_time_uses_clamped_x_request_start_header_only_from_trusted_proxy(
    client, settings, monkeypatch, peer, header_age, expected_age
):
    settings.PROXIES, now = [ip_network("192.0.2.0/24")], timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    headers = {"X-Forwarded-For": "203.0.113.9", "X-Request-Start": f"t={now.timestamp() - header_age:.3f}"}
    request = client.get("/healthz", REMOTE_ADDR=peer, headers=headers).wsgi_request
    assert (now - get_arrival_time(request)).total_seconds() == pytest.approx(expected_age, abs=0.01)
