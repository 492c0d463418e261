"""Login rate limits."""

import time

import pytest

THROTTLED = "Too many wrong passwords"


@pytest.fixture(autouse=True)
def _set_login_rate_to_two(settings, organiser):
    settings.LOGIN_RATE = 2


def attempt_login(client, password, *, path="/admin/login/", username="organiser", address="127.0.0.1"):
    response = client.post(path, {"username": username, "password": password}, REMOTE_ADDR=address)
    client.cookies.clear()
    return (
        "logged_in"
        if response.status_code == 302
        else "throttled"
        if THROTTLED in response.text
        else "rejected"
    )


@pytest.mark.parametrize("path", ["/admin/login/", "/accounts/login/"])
def test_login_throttle_blocks_correct_password_after_failed_attempts(client, monkeypatch, path):
    outcomes = [attempt_login(client, password, path=path) for password in ("a", "b", "c", "correct horse")]
    assert outcomes == ["rejected", "rejected", "throttled", "throttled"]
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    assert attempt_login(client, "correct horse", path=path) == "logged_in"


def test_successful_logins_are_not_throttled(client):
    assert {attempt_login(client, "correct horse") for _ in range(25)} == {"logged_in"}


def test_failed_logins_from_one_ip_address_do_not_block_login_from_another_address(client):
    for _ in range(25):
        attempt_login(client, "a", address="127.0.0.2")
    assert attempt_login(client, "correct horse") == "logged_in"


def test_failed_logins_to_many_accounts_from_one_ip_address_are_throttled(client):
    assert [attempt_login(client, "a", username=f"user{n}") for n in range(21)][-2:] == [
        "rejected",
        "throttled",
    ]


def test_failed_logins_to_one_account_from_many_ip_addresses_are_throttled(client):
    assert [attempt_login(client, "a", address=f"127.0.1.{n}") for n in range(21)][-2:] == [
        "rejected",
        "throttled",
    ]
