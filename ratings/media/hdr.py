"""Convert wide-gamut and HDR pictures that have no ICC profile to sRGB.

The transfer curves and the reference white are those of ITU-R BT.2100 and BT.2408.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ColourSignal = tuple[str, str | float]  # gamut, and the transfer curve's name or exponent
FloatArray = NDArray[np.floating]

_PRIMARIES_BY_GAMUT = {
    "srgb": [(0.640, 0.330), (0.300, 0.600), (0.150, 0.060)],
    "adobe": [(0.640, 0.330), (0.210, 0.710), (0.150, 0.060)],
    "p3": [(0.680, 0.320), (0.265, 0.690), (0.150, 0.060)],
    "bt2020": [(0.708, 0.292), (0.170, 0.797), (0.131, 0.046)],
}
_D65_WHITE_POINT = (0.3127, 0.3290)
_REFERENCE_WHITE_NITS = 203
_HIGHLIGHT_KNEE = 0.5


def convert_signal_to_srgb(signal: ColourSignal, frame: Image.Image) -> Image.Image:
    gamut, transfer_curve = signal
    matrix = np.linalg.solve(_compute_xyz_matrix("srgb"), _compute_xyz_matrix(gamut)).astype(np.float32)
    linear_rgb = _to_linear_light(transfer_curve, np.arange(256) / 255).astype(np.float32)[
        np.asarray(frame.convert("RGB"))
    ]
    linear_rgb = np.maximum(linear_rgb @ matrix.T, 0)
    if transfer_curve in ("pq", "hlg"):
        linear_rgb = _compress_highlights(linear_rgb)
    linear_rgb = np.minimum(linear_rgb, 1)
    encoded_values = np.where(
        linear_rgb <= 0.0031308, 12.92 * linear_rgb, 1.055 * linear_rgb ** (1 / 2.4) - 0.055
    )
    return Image.fromarray((encoded_values * 255 + 0.5).astype(np.uint8))


def _compute_xyz_matrix(gamut: str) -> FloatArray:
    columns: FloatArray = np.array(
        [(x / y, 1, (1 - x - y) / y) for x, y in (*_PRIMARIES_BY_GAMUT[gamut], _D65_WHITE_POINT)]
    ).T
    primaries: FloatArray = columns[:, :3]
    white_point: FloatArray = columns[:, 3]
    primary_scales: FloatArray = np.linalg.solve(primaries, white_point)
    return primaries * primary_scales


def _to_linear_light(transfer_curve: str | float, encoded_values: FloatArray) -> FloatArray:
    """Return `encoded_values` decoded by `transfer_curve` to linear light, where 1 is the reference white."""
    if transfer_curve == "pq":
        root = encoded_values ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return np.asarray(ratio ** (1 / 0.1593017578125) * 10_000 / _REFERENCE_WHITE_NITS)
    if transfer_curve == "hlg":
        log_segment = (np.exp((encoded_values - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.asarray(
            np.where(encoded_values <= 0.5, encoded_values**2 / 3, log_segment) ** 1.2
            * 1000
            / _REFERENCE_WHITE_NITS
        )
    if not isinstance(transfer_curve, str):
        return encoded_values**transfer_curve
    return np.where(
        encoded_values <= 0.04045, encoded_values / 12.92, ((encoded_values + 0.055) / 1.055) ** 2.4
    )


def _compress_highlights(linear_rgb: FloatArray) -> FloatArray:
    """Return `linear_rgb` with values above `_HIGHLIGHT_KNEE` compressed towards white, preserving hue."""
    peak_channel = np.maximum(linear_rgb.max(axis=-1, keepdims=True), _HIGHLIGHT_KNEE)
    excess_over_knee = (peak_channel - _HIGHLIGHT_KNEE) / (1 - _HIGHLIGHT_KNEE)
    return np.asarray(
        linear_rgb
        * (_HIGHLIGHT_KNEE + (1 - _HIGHLIGHT_KNEE) * excess_over_knee / (1 + excess_over_knee))
        / peak_channel
    )
