"""Messages about missing optional dependencies."""

import shlex
import sys
import tomllib

import pytest
from django.core.exceptions import ImproperlyConfigured

from facemash.config import environment
from ratings import extras
from ratings.features.learning import encoders
from tests.servers import ROOT


def test_install_command_matches_pyproject_extras_and_current_interpreter():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    del declared["dev"]
    assert declared == extras.REQUIREMENTS
    assert shlex.split(extras.build_install_command("s3")) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        *declared["s3"],
    ]


def test_missing_learn_extra_message_gives_install_command_and_cpu_hint(monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    assert encoders.get_missing_extra_message().endswith(
        f"CPU build is installed first. Run: {extras.build_install_command('learn')}"
    )


def test_setting_error_gives_install_command_when_extra_is_missing(monkeypatch):
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    monkeypatch.setenv("FACEMASH_DATABASE_URL", "postgres://me@127.0.0.1/site")
    with pytest.raises(
        ImproperlyConfigured, match=r"postgres extra\. Run: .+ -m pip install 'psycopg\[binary\]"
    ):
        environment.get_postgres_config("DATABASE_URL")
