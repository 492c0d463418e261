"""Rate limits shared by a node's workers, and with FACEMASH_CACHE_URL by all nodes.

Each bucket stores the seconds until it is full again (the generic cell rate algorithm) and the time of that
calculation. A clock that has moved backwards since then is treated as not having advanced.
"""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from ipaddress import IPv6Address
from math import ceil
from mmap import mmap
from pathlib import Path
from threading import Lock

from django.conf import settings
from django.core.files import locks
from django.utils.translation import gettext as _

from ratings.errors import RateLimitExceeded
from ratings.infra.disk import acquire_file_lock
from ratings.infra.lock_timeouts import MIN_TIMEOUT_SECONDS, LockTimeoutError
from ratings.infra.redis_client import RedisUnavailable, get_redis_client
from ratings.infra.signing import compute_hmac

SLOT_COUNT = 2**18
LOCK_TIMEOUT_SECONDS = 0.5
_thread_lock = Lock()
_SLOT_STRUCT = struct.Struct("<8sdd")  # key prefix, debt in seconds, time of the last update
# `_consume_locally` in Lua, using the server's clock. ARGV is cost_seconds, period_seconds and allow_debt.
_CONSUME_SCRIPT = """
    local clock = redis.call('TIME')
    local now = clock[1] + clock[2] / 1e6
    local owed, since = string.match(redis.call('GET', KEYS[1]) or '', '(%S+) (%S+)')
    owed = math.max((owed or 0) - math.max(now - (since or now), 0), 0)
    local wait = ARGV[3] == '1' and 0 or owed + ARGV[1] - ARGV[2] - 1e-3
    if wait <= 0 then owed = owed + ARGV[1] end
    local life = math.max(math.ceil(owed * 1000), 1)
    redis.call('SET', KEYS[1], string.format('%.6f %.6f', owed, now), 'PX', life)
    return tostring(wait)"""


def consume_tokens(
    bucket: str,
    client_key: str,
    *,
    rate: float,
    period_seconds: float = 60,
    cost: float = 1,
    allow_debt: bool = False,
) -> None:
    """Take `cost` tokens from a bucket that refills at `rate` tokens per `period_seconds`.

    If too few remain, take none and raise RateLimitExceeded. With `allow_debt` the tokens are always taken,
    which delays later calls. Only a keyed hash of `client_key` is stored.
    """
    consume_function = _consume_in_redis if settings.CACHE_URL else _consume_locally
    wait_seconds = consume_function(
        compute_hmac("limits", f"{bucket}:{client_key}"),
        cost * period_seconds / rate,
        period_seconds,
        allow_debt,
    )
    if wait_seconds > 0:
        raise RateLimitExceeded(
            _("That was too fast. Wait a moment and try again."), retry_after=ceil(wait_seconds)
        )


def get_network_key(address: str) -> str:
    """Return the rate limit key of an IP address: itself for IPv4, and its /64 network for IPv6."""
    if ":" not in address:
        return address
    ip = IPv6Address(address)
    return str(ip.ipv4_mapped or int(ip) >> 64)


def _consume_in_redis(key: bytes, cost_seconds: float, period_seconds: float, allow_debt: bool) -> float:
    client = get_redis_client()
    try:
        return float(
            client.execute_command(
                "EVAL",
                _CONSUME_SCRIPT,
                1,
                client.key_prefix + key.hex(),
                cost_seconds,
                period_seconds,
                int(allow_debt),
            )
        )
    except RedisUnavailable:
        return _consume_locally(key, cost_seconds, period_seconds, allow_debt)


def _consume_locally(key: bytes, cost_seconds: float, period_seconds: float, allow_debt: bool) -> float:
    """Consume tokens in the node's shared memory table. Return the seconds to wait, or <= 0 on success.

    A hash collision with another key resets the slot.
    """
    offset = int.from_bytes(key[8:]) % SLOT_COUNT * _SLOT_STRUCT.size
    table = _get_slot_table(settings.DATA_DIR, os.getpid())
    with table.lock():
        stored_key, debt_seconds, updated_at = _SLOT_STRUCT.unpack_from(table.slots, offset)
        now = time.time()
        debt_seconds = max(debt_seconds - max(now - updated_at, 0), 0) if stored_key == key[:8] else 0
        wait_seconds: float = 0 if allow_debt else debt_seconds + cost_seconds - period_seconds - 1e-3
        _SLOT_STRUCT.pack_into(
            table.slots, offset, key[:8], debt_seconds + (cost_seconds if wait_seconds <= 0 else 0), now
        )
        return wait_seconds


class _SlotTable:
    """The rate limit slots, in a file that all workers memory-map."""

    def __init__(self, data_directory: Path) -> None:
        self.path, size = data_directory / "limits", SLOT_COUNT * _SLOT_STRUCT.size
        self.file = os.fdopen(os.open(self.path, os.O_CREAT | os.O_RDWR | os.O_APPEND, 0o600), "ab", 0)
        self.lock_timeout = LOCK_TIMEOUT_SECONDS
        with self.lock():  # real zeros: on a full disk, filling a hole through the map would kill the worker
            while (missing_bytes := size - os.fstat(self.file.fileno()).st_size) > 0:
                self.file.write(bytes(missing_bytes))
        self.slots = mmap(self.file.fileno(), size)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the slot table against other threads and processes in the block.

        If a stopped process holds the file lock, continue without the file lock, and do not wait again until
        the lock has been released. At worst, two simultaneous updates of one slot are then counted once.
        """
        with _thread_lock:
            if locks.lock(self.file, locks.LOCK_EX | locks.LOCK_NB):
                self.lock_timeout = LOCK_TIMEOUT_SECONDS
                try:
                    yield
                finally:
                    locks.unlock(self.file)
                return
            with ExitStack() as stack:
                try:
                    stack.enter_context(acquire_file_lock(self.path, timeout=self.lock_timeout))
                except LockTimeoutError:
                    self.lock_timeout = MIN_TIMEOUT_SECONDS
                yield


@lru_cache(maxsize=256)
def _get_slot_table(data_directory: Path, process_id: int) -> _SlotTable:
    return _SlotTable(data_directory)
