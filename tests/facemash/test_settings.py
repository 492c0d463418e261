"""Parsing and validation of the FACEMASH_* settings."""

import os
import re
import subprocess
import sys

import pytest

from facemash.config import environment
from tests import servers

PRINT_SETTINGS_SCRIPT = (
    "import sys, facemash.settings as s; print(*(getattr(s, name) for name in sys.argv[1:]))"
)


def test_settings_page_documents_exactly_the_environment_variables_that_facemash_reads():
    page = (servers.ROOT / "docs/settings.md").read_text()
    assert set(re.findall(r"^\| `FACEMASH_(\w+)`", page, re.MULTILINE)) == environment.known_names


def test_source_docs_and_deployment_files_mention_only_defined_facemash_environment_variables():
    patterns = (
        "facemash/**/*.py",
        "ratings/**/*.py",
        "deploy/*",
        "docs/*.md",
        "*.md",
        "Dockerfile",
        "*.yaml",
    )
    texts = [path.read_text() for pattern in patterns for path in servers.ROOT.glob(pattern)]
    assert set(re.findall(r"FACEMASH_([A-Z]\w+)", "\n".join(texts))) - {"S3_"} <= environment.known_names


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("URL", "vote.example.org", "must look like https://vote.example.org"),
        ("URL", "https://example.org/vote", "must have no path"),
        ("URL", "https://example.org:port", "must look like"),
        ("VOTER_RATE", "0", "whole number, 1 or more"),
        ("THREADS", "many", "whole number"),
        ("PROXY", "nginx", "addresses or networks"),
        ("LOG_LEVEL", "loud", "one of: warning, info"),
        ("SECRET_KEY", "hunter2", "openssl rand"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/site", "postgres://"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1", "the database's name"),
        ("DATABASE_ULR", "postgres://me:hunter2@127.0.0.1/site", "Did you mean FACEMASH_DATABASE_URL?"),
        ("CACHE_URL", "127.0.0.1:6379", "redis://"),
        ("S3_REGION", "eu-west-1", "FACEMASH_S3_BUCKET must name"),
        ("DATA", f"{os.devnull}/data", "Name a folder"),
    ],
)
def test_invalid_setting_prints_one_line_hint_and_creates_no_files(tmp_path, name, value, hint):
    result = servers.Site(tmp_path / "data", {f"FACEMASH_{name}": value}).run("verify", check=False)
    [message] = result.stderr.splitlines()
    assert result.returncode == 1
    assert f"FACEMASH_{name[:2]}" in message
    assert hint in message
    assert "hunter2" not in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://Vote.Example.org/", "https://vote.example.org"),
        ("https://example.org:443", "https://example.org"),
        ("http://[::1]:8080", "http://[::1]:8080"),
    ],
)
def test_url_setting_is_normalized_to_origin_header_format(monkeypatch, url, origin):
    monkeypatch.setenv("FACEMASH_URL", url)
    assert environment.get_origin("URL", "") == origin


def test_deploy_check_passes_with_https_url(make_site):
    result = make_site(FACEMASH_URL="https://vote.example.org").run(
        "check", "--deploy", "--fail-level", "WARNING"
    )
    assert "no issues (2 silenced)" in result.stdout


def test_concurrent_processes_create_one_shared_secret_key_file_with_mode_0600(tmp_path):
    site = servers.Site(tmp_path / "data")
    command = [sys.executable, "-c", PRINT_SETTINGS_SCRIPT, "SECRET_KEY"]
    options = {"env": site.env, "cwd": servers.ROOT}
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, **options) for _ in range(4)]
    keys = {process.communicate()[0] for process in processes} | {subprocess.check_output(command, **options)}
    assert keys == {(site.data / "secret_key").read_bytes() + b"\n"}
    assert (site.data / "secret_key").stat().st_mode & 0o777 == 0o600
    assert site.data.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("patch_code", "hints"),
    [
        ("platform.system = lambda: 'Windows'", ["needs WSL", "wsl --install"]),
        (
            "sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 34, 1), '3.34.1'",
            ["SQLite 3.37 or later", "has 3.34.1", "FACEMASH_DATABASE_URL"],
        ),
    ],
)
def test_command_exits_with_one_line_hint_on_windows_or_outdated_sqlite(tmp_path, patch_code, hints):
    site = servers.Site(tmp_path / "data")
    site.program = [
        sys.executable,
        "-c",
        f"import platform, sqlite3, facemash.cli as c; {patch_code}; c.main()",
    ]
    result = site.run("verify", check=False, cwd=servers.ROOT)
    [message] = result.stderr.splitlines()
    assert result.returncode == 1
    assert [hint for hint in hints if hint not in message] == []
    assert not list(tmp_path.iterdir())


def test_systemd_unit_sets_protect_home_to_tmpfs():
    assert re.findall(r"(?m)^ProtectHome=(.*)", (servers.ROOT / "deploy/facemash.service").read_text()) == [
        "tmpfs"
    ]
