"""Client for the optional Redis or Valkey server that all nodes share. A server outage does not block
requests.
"""

import logging
import time
from functools import cache
from threading import Lock, Thread
from typing import Any

from django.conf import settings
lazy from redis import Redis, RedisError
lazy from redis.backoff import NoBackoff
lazy from redis.retry import Retry

from ratings.infra.signing import compute_hmac

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.2


class RedisUnavailable(Exception):
    """The server cannot be reached. Callers fall back to this node's local state."""


class RedisClient:
    def __init__(self, url: str) -> None:
        self.client: Any = Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self.error_types = (RedisError, OSError)
        self.key_prefix = (
            f"facemash:{compute_hmac('shared', '').hex()[:8]}:"  # so that sites can share a server
        )
        self.outage_lock = Lock()

    def execute_command(self, *command: str | bytes | float) -> Any:
        """Run `command`. After a failure, raise RedisUnavailable at once until the server recovers."""
        if self.outage_lock.locked():
            raise RedisUnavailable
        try:
            return self.client.execute_command(*command)
        except self.error_types as error:
            if self.outage_lock.acquire(blocking=False):
                log.warning("FACEMASH_CACHE_URL failed, so this machine keeps its own limits: %s", error)
                Thread(target=self._wait_for_recovery, daemon=True).start()
            raise RedisUnavailable from error

    def _wait_for_recovery(self) -> None:
        while True:
            time.sleep(1)
            try:
                self.client.connection_pool.disconnect()
                self.client.set(
                    f"{self.key_prefix}probe", 1, ex=1
                )  # a full or read-only server answers pings
            except self.error_types:
                continue
            log.warning("FACEMASH_CACHE_URL works again.")
            self.outage_lock.release()
            return


_get_cached_client = cache(RedisClient)


def get_redis_client() -> RedisClient:
    return _get_cached_client(settings.CACHE_URL)
