"""Configures the Hugging Face Hub client, and resolves model revisions to commit hashes."""

import os
from pathlib import Path
from typing import Any

lazy import huggingface_hub
lazy from huggingface_hub.utils._http import default_client_factory

TIMEOUT_SECONDS = 30
MAX_TIMEOUT_SECONDS = 600  # a mirror may advise an HF_HUB_ETAG_TIMEOUT of decades, which overflows a socket's


def configure_client() -> None:
    """Disable Hugging Face Hub telemetry, and apply TIMEOUT_SECONDS to requests with no timeout."""
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DISABLE_SAFETENSORS_CONVERSION="1")
    huggingface_hub.set_client_factory(_create_client)


def _create_client() -> Any:
    client = default_client_factory()
    client.event_hooks["request"].append(_set_timeouts)  # a default would lose to an explicit timeout=None
    return client


def _set_timeouts(request: Any) -> None:
    timeouts = request.extensions["timeout"]
    request.extensions["timeout"] = {
        phase: min(seconds or TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS) for phase, seconds in timeouts.items()
    }


def resolve_commit(model_name: str, revision: str, *, cache_only: bool) -> str:
    """Return the commit hash of the model's `revision`, or of its main branch if `revision` is empty.

    Return an empty string if `model_name` is a local directory.
    """
    if Path(model_name).is_dir():
        return ""
    config_path = huggingface_hub.hf_hub_download(
        model_name, "config.json", revision=revision or None, local_files_only=cache_only
    )
    return Path(config_path).parent.name  # the cache keeps each file under snapshots/COMMIT/


def describe_root_cause(error: BaseException) -> str:
    """Return the type name and first message line of the innermost `__cause__` of `error`."""
    while error.__cause__ is not None:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
