"""Fixtures that replace the embedding models."""

import re
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from ratings.features.learning import encoders


@pytest.fixture
def fake_model(monkeypatch):
    """Replace the encoders with fakes, and return the list that collects every embedded content.

    A text's vector encodes its first number, and a picture's vector encodes its colour.
    """
    embedded_contents = []

    def embed_content(content):
        if isinstance(content, bytes):
            values = np.array(Image.open(BytesIO(content)).convert("RGB").getpixel((0, 0))) / 255
        else:
            number = float(next(iter(re.findall(r"\d+", content)), 0))
            values = np.array([number / 100, np.sin(7 * number), np.cos(3 * number)])
        return values.astype("<f2").tobytes()

    def prepare_batch(self, contents):
        embedded_contents.extend(contents)
        return {"contents": contents}

    monkeypatch.setattr(encoders, "find_spec", lambda name: True)
    monkeypatch.setattr(encoders.Encoder, "__init__", lambda self, revision: None)
    monkeypatch.setattr(
        encoders.Encoder, "embed_batch", lambda self, batch: list(map(embed_content, batch["contents"]))
    )
    for encoder_class in (encoders.PictureEncoder, encoders.TextEncoder):
        monkeypatch.setattr(encoder_class, "prepare_batch", prepare_batch)
    return embedded_contents


@pytest.fixture
def missing_learn_extra(monkeypatch):
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
