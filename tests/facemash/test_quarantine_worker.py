"""Vote quarantine by a real server's worker."""

import json

from tests.servers import open_url, wait_until

BALLOT_STUFFING_SCRIPT = """
from tests.benchmarks.simulated_crowd import simulate_crowd
with simulate_crowd(seed=1, spread=1, items=20) as crowd:
    crowd.cast_honest_votes(60, votes_per_voter=15)
    for _ in range(30):
        crowd.cast_stuffed_vote(crowd.ranked_item_ids[-1])
print(crowd.board.slug)
"""


def test_background_worker_quarantines_ballot_stuffing_votes_without_any_results_page_request(site):
    def count_wins():
        rows = json.load(open_url(f"{server.url}/api/boards/{slug}/leaderboard"))["items"]
        return sum(row["wins"] for row in rows)

    slug = site.run_python(BALLOT_STUFFING_SCRIPT)
    with site.create_server(workers=1) as server:
        wait_until(lambda: count_wins() == 60, "the quarantine")
        assert "Traceback" not in server.log
