"""A log formatter that redacts secrets."""

import logging
import re

from facemash.database.outages import is_outage

_SECRET_PATTERN = re.compile(
    r"((?:key|token|ballot|holding|password)(?:=|%3D)|bearer |://[^/\s:@]*:(?=\S*@))[^\s&'\"@]+", re.I
)


class RedactingFormatter(logging.Formatter):
    """Redacts keys, tokens, ballots and passwords, and omits the traceback of an outage."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s [%(process)d] %(message)s", "%Y-%m-%dT%H:%M:%S%z")

    def format(self, record: logging.LogRecord) -> str:
        if record.exc_info and is_outage(error := record.exc_info[1]):
            # During an outage every request fails alike, and the traceback adds nothing to the error.
            message = f"{record.getMessage()} ({type(error).__name__}: {' '.join(str(error).split())})"
            record = logging.makeLogRecord({**vars(record), "msg": message, "args": (), "exc_info": None})
            record.exc_text = None
        return _SECRET_PATTERN.sub(r"\1[hidden]", super().format(record))
