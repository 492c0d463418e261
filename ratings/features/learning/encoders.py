"""The pretrained models that embed a picture or a text. They run locally, on the CPU.

A vector concatenates the mean token after each quarter of a model's layers. The last layer encodes the
subject, but earlier layers encode style, which predicts votes better.
"""

from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from django.conf import settings
lazy import numpy as np
lazy import torch
lazy import transformers
lazy from PIL import Image
lazy from transformers import AutoTokenizer, ImageProcessingMixin

from ratings import extras
from ratings.errors import ApplicationError
from ratings.features.learning import model_hub

DINO_IMAGE_SIZE = 168  # on each side; other models get the size that they were trained on
MAX_TOKENS = 256
LAYER_GROUP_COUNT = 4


def get_missing_extra_message() -> str:
    """Return installation instructions for the `learn` extra, or an empty string if it is installed."""
    if find_spec("torch") and find_spec("transformers"):
        return ""
    return (
        "Learning needs an extra that this site lacks. On Linux it brings gigabytes of CUDA, unless "
        f"PyTorch's CPU build is installed first. Run: {extras.build_install_command('learn')}"
    )


def require_extra() -> None:
    if message := get_missing_extra_message():
        raise ApplicationError(message, code="missing_extra")


class Encoder:
    """Base class for a pretrained model that computes embeddings.

    Call `prepare_batch` from a single thread, then `embed_batch` from any thread.
    """

    setting: str
    revision = ""  # the hub's commit hash; empty for a model in a directory

    def __init__(self, revision: str = "") -> None:
        """Load the model at the commit `revision`, or the cached version if `revision` is empty.

        Files are downloaded only if they are not in the local cache.
        """
        require_extra()
        model_hub.configure_client()
        torch.set_num_threads(1)  # batches run in parallel, which is faster on a busy machine
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with suppress(Exception):  # the second attempt reports any fault other than a cache miss
            self._load_network(revision, cache_only=True)
            return
        try:
            self._load_network(revision, cache_only=False)
        except Exception as error:  # the hub, file formats and models raise different types
            cause = model_hub.describe_root_cause(error)
            raise ApplicationError(
                f"The model “{self.get_model_name()}” could not be loaded ({cause}). "
                "It is downloaded once, so check the network, "
                f"or set FACEMASH_{self.setting} to a folder that holds it.",
                code="missing_model",
            ) from error

    def _load_network(self, revision: str, *, cache_only: bool) -> None:
        name = self.get_model_name()
        self.revision = model_hub.resolve_commit(name, revision, cache_only=cache_only)
        options = {"revision": self.revision or "main", "local_files_only": cache_only}
        self.network = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, **options
        )
        self._configure_encoder(name, options)

    @classmethod
    def get_model_name(cls) -> str:
        return str(getattr(settings, cls.setting))

    def _configure_encoder(self, name: str, hub_options: dict[str, Any]) -> None:
        raise NotImplementedError

    def prepare_batch(self, contents: Sequence[Any]) -> dict[str, Any]:
        raise NotImplementedError

    def embed_batch(self, batch: dict[str, Any]) -> list[bytes]:
        with torch.inference_mode():
            layers = self.network(**batch, output_hidden_states=True).hidden_states
            pooled_vectors = []
            for group_number in range(1, LAYER_GROUP_COUNT + 1):
                tokens = layers[(len(layers) - 1) * group_number // LAYER_GROUP_COUNT]
                if tokens.ndim == 4:  # a convolutional network's grid
                    tokens = tokens.flatten(2).transpose(1, 2)
                if "attention_mask" in batch:
                    tokens = tokens * batch["attention_mask"][:, :, None]
                pooled_vectors.append(torch.nn.functional.normalize(tokens.sum(dim=1)))
            return [vector.tobytes() for vector in torch.cat(pooled_vectors, dim=1).numpy().astype("<f2")]


class PictureEncoder(Encoder):
    setting = "PICTURE_MODEL"

    def _configure_encoder(self, name: str, hub_options: dict[str, Any]) -> None:
        self.network = getattr(self.network, "vision_model", self.network)
        if self.network.main_input_name != "pixel_values":
            raise ValueError("It does not read pictures.")
        config, (processor_config, _) = (
            self.network.config,
            ImageProcessingMixin.get_image_processor_dict(name, **hub_options),
        )
        self.size = (
            DINO_IMAGE_SIZE if config.model_type.startswith("dino") else getattr(config, "image_size", 224)
        )
        self.mean, self.deviation = (
            processor_config.get("image_mean", 0.5),
            processor_config.get("image_std", 0.5),
        )

    def prepare_batch(self, contents: Sequence[bytes]) -> dict[str, Any]:
        """Return the input tensors. Pictures are resized, not cropped, as voters see the whole picture."""
        resized_pictures = []
        for data in contents:
            picture = Image.open(BytesIO(data)).convert("RGBA")
            opaque_picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert(
                "RGB"
            )
            resized_pictures.append(
                np.asarray(opaque_picture.resize((self.size, self.size), Image.Resampling.BICUBIC))
            )
        values = (np.stack(resized_pictures) / 255 - self.mean) / self.deviation
        return {"pixel_values": torch.tensor(values, dtype=torch.float32).permute(0, 3, 1, 2)}


class TextEncoder(Encoder):
    setting = "TEXT_MODEL"

    def _configure_encoder(self, name: str, hub_options: dict[str, Any]) -> None:
        if self.network.main_input_name != "input_ids":
            raise ValueError("It does not read texts.")
        self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **hub_options)

    def prepare_batch(self, contents: Sequence[str]) -> dict[str, Any]:
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS, "return_tensors": "pt"}
        return dict(self.tokenizer(list(contents), **options))
