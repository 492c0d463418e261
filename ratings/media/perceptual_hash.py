"""Detect near-duplicate pictures by a signature: a perceptual hash and a grid of mean colours."""

import io
from collections.abc import Sequence

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ratings.media import store
from ratings.models import PICTURE_SIZES

HASH_BYTES, GRID_SIZE = 8, 4
SIGNATURE_BYTES = HASH_BYTES + 3 * GRID_SIZE**2
# A distance is the Hamming distance (0 to 64) plus half the mean colour difference (0 to 255).
MAX_IDENTICAL_DISTANCE, MAX_SIMILAR_DISTANCE, MAX_HAMMING_DISTANCE = 0.5, 20, 14
MAX_BURST_HAMMING_DISTANCE = 22  # from the first picture of a burst

SignatureArray = NDArray[np.uint8]  # one signature per row


def compute_signature(thumbnail: bytes) -> str:
    with Image.open(io.BytesIO(thumbnail), formats=["JPEG", "WEBP"]) as file:
        picture = Image.new("RGBA", file.size, "silver")
        picture.alpha_composite(file.convert("RGBA"))
    colours = picture.convert("RGB").resize((GRID_SIZE, GRID_SIZE), Image.Resampling.BOX)
    return str(imagehash.phash(picture)) + colours.tobytes().hex()


def compute_stored_signature(picture: str) -> str:
    """Return the signature of the stored `picture`, or an empty string if its file is missing or damaged."""
    try:
        return compute_signature(store.read_picture(picture, PICTURE_SIZES[0]))
    except OSError:
        return ""


def to_signature_array(signatures: Sequence[str]) -> SignatureArray:
    return np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8).reshape(-1, SIGNATURE_BYTES)


def compute_hamming_distances(
    signature: SignatureArray, other_signatures: SignatureArray
) -> NDArray[np.uint8]:
    differing_bits = (other_signatures[..., :HASH_BYTES] ^ signature[:HASH_BYTES]).view(np.uint64)
    return np.bitwise_count(differing_bits[..., 0])


def compute_distances(signature: SignatureArray, other_signatures: SignatureArray) -> NDArray[np.float64]:
    """Return the distance from the picture `signature` to each of `other_signatures`: the Hamming distance of
    the perceptual hashes plus half the mean colour difference.

    A distance is infinite if the hashes differ in more than `MAX_HAMMING_DISTANCE` bits.
    """
    hamming_distances = compute_hamming_distances(signature, other_signatures)
    is_within_hamming_limit = hamming_distances <= MAX_HAMMING_DISTANCE
    distances = np.full(len(other_signatures), np.inf)
    colour_differences = np.abs(
        other_signatures[is_within_hamming_limit, HASH_BYTES:].astype(np.int16) - signature[HASH_BYTES:]
    )
    distances[is_within_hamming_limit] = (
        hamming_distances[is_within_hamming_limit] + colour_differences.mean(axis=1) / 2
    )
    return distances


def is_similar(signature: str, other_signature: str, *, max_distance: float = MAX_SIMILAR_DISTANCE) -> bool:
    return bool(
        signature
        and other_signature
        and compute_distances(to_signature_array([signature])[0], to_signature_array([other_signature]))[0]
        <= max_distance
    )
