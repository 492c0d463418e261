"""Convert decoder exceptions to an application error for one file, so that an import continues."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ratings.errors import ApplicationError

logger = logging.getLogger(__name__)


@contextmanager
def wrap_decoder_errors() -> Iterator[None]:
    """Re-raise decoder exceptions in the block as ApplicationError. An OSError with an errno propagates.

    Use this around decoding only, never around storage or database calls.
    """
    try:
        yield
    except ApplicationError:
        raise
    except MemoryError as error:
        raise ApplicationError("There is not enough memory to decode the file.", code="damaged") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        logger.warning("A decoder raised an unexpected exception.", exc_info=True)
        message = f"The file cannot be decoded ({type(error).__name__}). Save it in another format."
        raise ApplicationError(message, code="damaged") from error
