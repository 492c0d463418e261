"""Rate limits, with local state and with Redis."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ratings.errors import RateLimitExceeded
from ratings.infra import rate_limit, redis_client
from ratings.infra.redis_client import get_redis_client
from tests import servers


@pytest.fixture
def configured_redis(settings, redis, monkeypatch):
    monkeypatch.setattr(redis_client, "TIMEOUT_SECONDS", 60)  # or a busy machine falls back to local state
    settings.CACHE_URL = redis.url
    return redis


@pytest.fixture(params=["local", "redis"])
def _each_backend(request):
    if request.param == "redis":
        request.getfixturevalue("configured_redis")


def try_consume_tokens(client_key="ada", rate=5, **options):
    try:
        rate_limit.consume_tokens("test", client_key, rate=rate, period_seconds=3600, **options)
    except RateLimitExceeded:
        return False
    return True


@pytest.mark.usefixtures("_each_backend")
def test_rate_limit_allows_exactly_configured_count_of_concurrent_requests_and_sets_retry_after():
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(try_consume_tokens, ["ada"] * 40)) == 5
    with pytest.raises(RateLimitExceeded) as raised:
        rate_limit.consume_tokens("test", "ada", rate=5, period_seconds=3600)
    assert 700 < raised.value.retry_after <= 720
    assert try_consume_tokens("bob")


@pytest.mark.usefixtures("_each_backend")
def test_negative_token_balance_blocks_requests_until_tokens_are_refunded():
    assert try_consume_tokens(cost=6, allow_debt=True)
    assert not try_consume_tokens()
    assert try_consume_tokens(cost=-2, allow_debt=True)
    assert [try_consume_tokens(), try_consume_tokens()] == [True, False]


@pytest.mark.usefixtures("_each_backend")
def test_tokens_refill_after_period():
    rate_limit.consume_tokens("test", "ada", rate=1, period_seconds=0.05)
    time.sleep(0.06)
    rate_limit.consume_tokens("test", "ada", rate=1, period_seconds=0.05)


def test_local_rate_limit_keeps_remaining_tokens_when_system_clock_moves_backwards(monkeypatch):
    clock = SimpleNamespace(time=lambda: now)
    monkeypatch.setattr(rate_limit, "time", clock)
    now = 1_800_000_000
    assert [try_consume_tokens() for _ in range(4)] == [True] * 4
    now -= 86_400
    assert [try_consume_tokens(), try_consume_tokens()] == [True, False]
    now -= 86_400
    assert not try_consume_tokens()
    now += 720
    assert [try_consume_tokens(), try_consume_tokens()] == [True, False]


def test_redis_rate_limit_keeps_remaining_tokens_when_system_clock_moves_backwards(configured_redis):
    assert try_consume_tokens(cost=4)
    [name] = get_redis_client().client.keys()
    used_tokens, updated_at = map(float, get_redis_client().client.get(name).split())
    get_redis_client().client.set(name, f"{used_tokens} {updated_at + 86_400}")
    assert [try_consume_tokens(), try_consume_tokens()] == [True, False]


def test_network_key_groups_ipv6_addresses_by_prefix():
    assert (
        rate_limit.get_network_key("2001:db8::1")
        == rate_limit.get_network_key("2001:db8::2:3")
        != rate_limit.get_network_key("2001:db9::1")
    )
    assert rate_limit.get_network_key("::ffff:192.0.2.1") == "192.0.2.1"


def test_nodes_share_rate_limits_through_redis_without_storing_client_ip_addresses(
    configured_redis, settings, tmp_path
):
    assert try_consume_tokens("192.0.2.1", rate=1)
    settings.DATA_DIR = tmp_path
    assert not try_consume_tokens("192.0.2.1", rate=1)
    assert len(names := get_redis_client().client.keys()) == 1
    assert b"192.0.2.1" not in b"".join(names)


def test_serve_fails_on_wrong_redis_password_but_starts_when_redis_is_down(redis, make_site):
    site = make_site(FACEMASH_CACHE_URL=redis.url.replace("//", "//nobody:hunter2@"))
    error_output = site.run("serve", "--port", servers.find_free_port(), check=False).stderr
    assert "FACEMASH_CACHE_URL was refused" in error_output
    assert "hunter2" not in error_output
    redis.stop()
    with site.create_server(workers=1) as server:
        assert "Starting without it" in server.log


def test_unresponsive_redis_is_called_once_then_local_limits_apply(configured_redis, monkeypatch):
    monkeypatch.setattr(redis_client, "TIMEOUT_SECONDS", 2)
    assert try_consume_tokens("bob", rate=1)
    commands, execute_command = [], get_redis_client().client.execute_command
    monkeypatch.setattr(
        get_redis_client().client,
        "execute_command",
        lambda *args, **kwargs: commands.append(args[0]) or execute_command(*args, **kwargs),
    )
    configured_redis.process.send_signal(signal.SIGSTOP)
    try:
        assert sum(try_consume_tokens() for _ in range(20)) == 5
        assert commands.count("EVAL") == 1
    finally:
        configured_redis.process.send_signal(signal.SIGCONT)
    servers.wait_until(lambda: not get_redis_client().outage_lock.locked(), "the server to be used again")
    assert not try_consume_tokens("bob", rate=1)
