"""Pickling with an allowlist of classes, because a restored database backup may contain untrusted pickles."""

import io
import pickle
from dataclasses import is_dataclass
from typing import Any

_ALLOWED_GLOBALS = {
    *(("array", name) for name in ("array", "_array_reconstructor")),
    *(("datetime", name) for name in ("date", "datetime", "timedelta", "timezone")),
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _ALLOWED_GLOBALS:
            return super().find_class(module, name)
        if module.startswith("ratings.") and "." not in name:
            candidate = super().find_class(module, name)
            if isinstance(candidate, type) and (is_dataclass(candidate) or issubclass(candidate, tuple)):
                return candidate
        raise pickle.UnpicklingError(f"{module}.{name} is not a plain value")


def serialize_value(value: object) -> bytes:
    """Pickle `value`: built-in types, arrays, UTC datetimes, and our dataclasses and named tuples."""
    return pickle.dumps(value, 5)


def deserialize_value(pickle_bytes: bytes | memoryview) -> Any:
    return _RestrictedUnpickler(io.BytesIO(pickle_bytes)).load()
