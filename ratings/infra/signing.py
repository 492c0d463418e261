"""Keyed hashes, with a separate key derived from SECRET_KEY for each purpose."""

import hashlib
from functools import cache

from django.conf import settings
from django.utils.crypto import salted_hmac


@cache
def _derive_key(purpose: str) -> bytes:
    return salted_hmac(f"facemash.{purpose}", "", settings.SECRET_KEY, algorithm="sha256").digest()


def compute_hmac(purpose: str, text: str) -> bytes:
    """Return a 128-bit keyed BLAKE2b hash of `text`, under a key derived from SECRET_KEY and `purpose`."""
    return hashlib.blake2b(text.encode(errors="replace"), key=_derive_key(purpose), digest_size=16).digest()
