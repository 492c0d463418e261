"""Tests of the encoders with the default models, which are downloaded once (about 180 MB)."""

from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.features.learning.encoders import PictureEncoder, TextEncoder
from ratings.models import Item
from tests.commands import run_command

pytestmark = pytest.mark.skipif(
    not find_spec("transformers"), reason="the learn extra is not installed: see docs/learning.md"
)

TEXTS = {
    "cat": "A cat is asleep on the sofa.",
    "kitten": "The kitten naps on a couch all through the long afternoon.",
    "tax": "Quarterly tax returns are due in April.",
}


def compute_cosine_similarity(first, second):
    first, second = (np.frombuffer(vector, "<f2").astype(float) for vector in (first, second))
    return first @ second / np.sqrt((first @ first) * (second @ second))


@pytest.fixture
def learning_board(make_board):
    return make_board(items=0, learn=True)


def test_similar_pictures_and_texts_get_similar_vectors(learning_board, tmp_path):
    fractal = Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 50)
    fractal.save(tmp_path / "fractal.jpg")
    fractal.crop((20, 10, 290, 190)).save(tmp_path / "cropped.png")
    Image.radial_gradient("L").convert("RGBA").rotate(30).save(tmp_path / "glow.png")
    run_command("import_items", "demo", tmp_path)
    ledger.add_items(learning_board, [Item(name=name, description=text) for name, text in TEXTS.items()])

    assert "6 now" in run_command("learn", "demo")[1]
    vector = {row.item.name.lower(): row.vector for row in learning_board.embeddings.all()}
    assert (
        compute_cosine_similarity(vector["fractal"], vector["cropped"])
        > compute_cosine_similarity(vector["fractal"], vector["glow"]) + 0.05
    )
    assert (
        compute_cosine_similarity(vector["cat"], vector["kitten"])
        > compute_cosine_similarity(vector["cat"], vector["tax"]) + 0.05
    )


def test_encoder_loads_local_model_ignores_batch_padding_and_rejects_invalid_model_directory(
    settings, tmp_path
):
    hub_encoder = TextEncoder()
    batch_vectors = hub_encoder.embed_batch(hub_encoder.prepare_batch(list(TEXTS.values())))
    hub_encoder.network.save_pretrained(tmp_path)
    hub_encoder.tokenizer.save_pretrained(tmp_path)
    settings.TEXT_MODEL = settings.PICTURE_MODEL = str(tmp_path)
    local_encoder = TextEncoder()
    [single_vector] = local_encoder.embed_batch(local_encoder.prepare_batch([TEXTS["cat"]]))
    assert compute_cosine_similarity(single_vector, batch_vectors[0]) > 0.9999

    with pytest.raises(ApplicationError, match="does not read pictures"):
        PictureEncoder()
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ApplicationError, match="could not be loaded"):
        TextEncoder()
    settings.TEXT_MODEL = str(tmp_path / "nowhere")
    with pytest.raises(ApplicationError, match="FACEMASH_TEXT_MODEL"):
        TextEncoder()
