"""The startup check of the Redis or Valkey connection."""

import logging

lazy from redis import AuthenticationError, ResponseError

from facemash.config.environment import build_setting_error
from ratings.infra.redis_client import get_redis_client

log = logging.getLogger(__name__)


def check_connection() -> None:
    """Raise ImproperlyConfigured if the server rejects FACEMASH_CACHE_URL. Warn if it is unreachable."""
    try:
        get_redis_client().client.ping()
    except (AuthenticationError, ResponseError, TypeError, ValueError) as error:
        raise build_setting_error(
            "CACHE_URL", f"was refused ({error}). Check its password, number and options."
        ) from None
    except get_redis_client().error_types as error:
        log.warning("FACEMASH_CACHE_URL does not answer. Starting without it: %s", error)
