"""An in-process cache that persists between a worker's requests."""

import time
from collections.abc import Callable, Hashable
from math import inf
from threading import Lock


class VersionedCache[T]:
    """An in-memory cache of up to `max_size` keys. A value expires when its version changes or after
    `ttl_seconds`.
    """

    def __init__(self, max_size: int, ttl_seconds: float = inf) -> None:
        self.max_size, self.ttl_seconds = max_size, ttl_seconds
        self.entries: dict[Hashable, tuple[Hashable, float, T]] = {}
        self.lock = Lock()

    def get(self, key: Hashable, version: Hashable, compute: Callable[[], T]) -> T:
        """Return the value cached for `key` at `version`, or call `compute` and cache its result."""
        now = time.monotonic()
        entry = self.entries.get(key)
        if entry and entry[0] == version and now - entry[1] < self.ttl_seconds:
            return entry[2]
        value = compute()
        with self.lock:
            self.entries.pop(key, None)
            self.entries[key] = (version, now, value)
            if len(self.entries) > self.max_size:
                del self.entries[next(iter(self.entries))]
        return value
