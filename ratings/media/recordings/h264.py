"""Inspect and filter the NAL units of an H.264 stream that may be copied."""

from collections.abc import Iterator
from typing import Any

# Keeps slices, parameter sets and delimiters. It removes filler data, private types and SEI (type 6), where
# cameras store their settings, the time and their location. Decoding from an IDR picture needs no SEI.
METADATA_FILTER = "filter_units=pass_types=1-5|7-11"
_IDR_SLICE = 5  # a value of nal_unit_type
_MAX_NAL_UNIT_COUNT = 32  # read from one packet


def has_idr_picture(packet: Any) -> bool:
    return any(header & 0x1F == _IDR_SLICE for header in _read_nal_headers(packet))


def _read_nal_headers(packet: Any) -> Iterator[int]:
    """Yield the first byte of each NAL unit. Units are length-prefixed if the stream has an avcC record."""
    data, extradata = bytes(packet), packet.stream.cctx.extradata or b""
    if len(extradata) < 5 or extradata[0] != 1:
        yield from (unit[0] for unit in data.split(b"\0\0\1", _MAX_NAL_UNIT_COUNT)[1:] if unit)
        return
    prefix_size, offset = (extradata[4] & 3) + 1, 0
    for _ in range(_MAX_NAL_UNIT_COUNT):
        start = offset + prefix_size
        yield from data[start : start + 1]
        offset = start + int.from_bytes(data[offset:start])
