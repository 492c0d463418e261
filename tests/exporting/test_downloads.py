"""Streaming of large downloads."""

import pytest
from django.db import connection

from ratings import ledger
from ratings.exporting import spooling
from tests.results.vote_factories import record_games


@pytest.mark.django_db(transaction=True)
def test_stalled_download_holds_no_transaction_and_third_concurrent_download_is_rejected(
    board, admin_client, monkeypatch
):
    monkeypatch.setattr(spooling, "MAX_IN_MEMORY_BYTES", 10)
    monkeypatch.setattr(spooling, "BLOCK_SIZE", 10)
    record_games(board, ["A>B", "B>C"])
    url = f"/admin/ratings/board/{board.pk}/downloads/matches.csv"
    first, second = admin_client.get(url), admin_client.get(url)
    first_block = next(first.streaming_content)
    driver = connection.connection
    assert not (driver.in_transaction if connection.vendor == "sqlite" else driver.info.transaction_status)
    assert "Too many files" in admin_client.get(url, follow=True).text

    ledger.void_matches(board, board.matches.all())
    full_body = first_block + first.getvalue()
    assert (len(full_body), full_body.count(b"\r\n")) == (int(first["Content-Length"]), 3)
    assert admin_client.get(url).getvalue().count(b"\r\n") == 1
    assert second.getvalue() == full_body
