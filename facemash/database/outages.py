"""Classification of exceptions as transient infrastructure failures or programming errors."""

import errno
import sqlite3

from django.db import InterfaceError, OperationalError

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ServiceUnavailableError(Exception):
    """A call was not attempted, because the service is known to be unavailable."""


def is_outage(error: BaseException | None) -> bool:
    """Return whether `error` means that the database or S3 is down or overloaded, or a disk is full."""
    # Checked first, because S3 timeouts are also OSErrors.
    if isinstance(error, ServiceUnavailableError) or type(error).__module__.startswith(
        ("botocore.", "boto3.", "s3transfer.")
    ):
        return True
    if isinstance(error, OSError):
        return error.errno in _DISK_FULL_ERRNOS
    if isinstance(error, OperationalError | InterfaceError | sqlite3.OperationalError):
        # SQLite reports faulty SQL under the same class, with its generic code.
        return getattr(error.__cause__ or error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
    return False
