"""Files to upload to entry points. Each is unique, so that none is skipped as a duplicate."""

import io
import wave
from datetime import UTC, datetime, timedelta
from secrets import token_bytes, token_hex

from django.core.files.base import ContentFile
from PIL import Image

from tests.benchmarks.boards import generate_item_name
from tests.media.recordings import build_phone_video
from tests.media.samples import build_zip, encode_image

ROW_COUNT = 200


def _build_upload(data, suffix):
    return ContentFile(data, f"New {token_hex()}.{suffix}")


def _build_random_image():
    return Image.frombytes("RGB", (9, 6), token_bytes(162)).resize((1200, 800), Image.Resampling.BICUBIC)


def build_picture_file():
    return _build_upload(encode_image(_build_random_image(), "JPEG"), "jpg")


def build_pdf_file():
    """Return a three-page PDF."""
    return _build_upload(
        encode_image(
            _build_random_image(),
            "PDF",
            save_all=True,
            append_images=[_build_random_image(), _build_random_image()],
        ),
        "pdf",
    )


def build_audio_file():
    """Return a ten-second WAV."""
    file = io.BytesIO()
    with wave.open(file, "wb") as samples:
        samples.setparams((1, 2, 44_100, 0, "NONE", ""))
        samples.writeframes(token_bytes(882) * 1000)
    return _build_upload(file.getvalue(), "wav")


def build_video_file():
    """Return a three-second MOV, made unique by a trailing box of random bytes."""
    return _build_upload(build_phone_video(seconds=3) + b"\0\0\0\x10free" + token_bytes(8), "mov")


def build_audio_outputs_zip():
    """Return a zip of four models' audio outputs for one prompt."""
    prompt = token_hex()
    return _build_upload(
        build_zip({f"{generate_item_name(n)}/{prompt}.wav": build_audio_file().read() for n in range(4)}),
        "zip",
    )


def _build_csv(header, rows):
    return _build_upload("\n".join([header, *rows]).encode(), "csv")


def build_items_csv(row_count=ROW_COUNT):
    return _build_csv("name,description", (f"New {token_hex()},A thing" for _ in range(row_count)))


def build_matches_csv(row_count=ROW_COUNT, days_ago=0):
    """Return a CSV of matches, all by the voter named Leaver."""
    start = datetime.now(UTC) - timedelta(days_ago)
    times = (start + timedelta(microseconds=n) for n in range(row_count))
    lines = (
        f"{generate_item_name(n % 11)},{generate_item_name(11)},left,Leaver,{time.isoformat()}"
        for n, time in enumerate(times)
    )
    return _build_csv("left,right,winner,voter,time", lines)


def build_outputs_csv(row_count=ROW_COUNT):
    lines = (f"{generate_item_name(n % 4)},Question {n // 4}?,Answer {token_hex()}" for n in range(row_count))
    return _build_csv("model,prompt,output", lines)
