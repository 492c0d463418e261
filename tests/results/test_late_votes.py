from datetime import timedelta

import pytest
from django.utils import timezone

from ratings.models import Board
from tests.results.vote_factories import record_games


@pytest.mark.parametrize("closed_manually", [True, False])
@pytest.mark.parametrize("seconds", [1, 600])
def test_results_page_keeps_polling_after_board_closes(client, board, closed_manually, seconds):
    record_games(board, ["A>B"])
    when = timezone.now() - timedelta(seconds=seconds)
    Board.objects.update(
        **({"status": "closed", "closed_at": when} if closed_manually else {"closes_at": when})
    )
    page = client.get("/b/demo/results/").text
    assert "final results" in page
    assert 'id="live"' in page
