"""Tests of downloading, caching and pinning the embedding models."""

import socket
from importlib.util import find_spec

import pytest

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.features.learning import encoders, model_hub
from ratings.features.learning.embedding import embed_items
from ratings.infra import jobs
from ratings.models import Item
from tests.admin.helpers import get_admin_url

requires_learn_extra = pytest.mark.skipif(
    not find_spec("transformers"), reason="the learn extra is not installed"
)


@requires_learn_extra
@pytest.mark.parametrize("model_class", [encoders.TextEncoder, encoders.PictureEncoder])
def test_cached_embedding_model_loads_without_hub_request(model_class, monkeypatch):
    commit = model_class().revision
    requests = []
    monkeypatch.setattr(model_hub, "_set_timeouts", requests.append)
    assert model_class().revision == model_class(commit).revision == commit
    assert (len(commit), requests) == (40, [])


@requires_learn_extra
def test_hub_request_times_out_when_server_never_answers(monkeypatch):
    from huggingface_hub import HfApi

    monkeypatch.setattr(model_hub, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    model_hub.configure_client()
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(Exception, match="timed out"):
        HfApi(endpoint=f"http://127.0.0.1:{server.getsockname()[1]}").model_info("some/model")


def test_describe_root_cause_returns_chained_exception_instead_of_outer_message():
    error = OSError("Check your internet connection.")
    error.__cause__ = OSError(28, "No space left on device")
    assert model_hub.describe_root_cause(error) == "OSError: [Errno 28] No space left on device"


def test_new_items_are_embedded_with_model_revision_of_existing_embeddings(
    make_board, fake_model, monkeypatch
):
    latest_commits = ["a" * 40, "b" * 40]

    def load_model(model, revision):
        model.revision = revision or latest_commits.pop(0)

    monkeypatch.setattr(encoders.Encoder, "__init__", load_model)
    board = make_board(learn=True)
    embed_items.run(board.pk)
    ledger.add_items(board, [Item(name="D")])
    embed_items.run(board.pk)
    assert list(board.embeddings.values_list("revision", flat=True)) == ["a" * 40] * 4


def test_admin_overview_shows_model_download_error_and_retry_action_computes_embeddings(
    make_board, fake_model, admin_client, run_jobs
):
    def fail_download(model, revision):
        raise ApplicationError("ConnectError: Connection refused")

    board = make_board(learn=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoders.Encoder, "__init__", fail_download)
        embed_items.start(board.pk)
        run_jobs()
    page = admin_client.get(get_admin_url("overview", board)).text
    assert "Connection refused" in page
    assert get_admin_url("retry_learning", board) in page
    assert not jobs.list_unfinished_jobs(board.pk, jobs.QueueType.MEDIA)
    admin_client.post(get_admin_url("retry_learning", board))
    run_jobs()
    assert board.embeddings.count() == 3
