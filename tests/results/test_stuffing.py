import pytest

from tests.benchmarks.stuffing import simulate_stuffing


@pytest.mark.parametrize(("pairing", "top"), [("random", None), ("adaptive", None)])
def test_simulated_vote_stuffing_is_quarantined_and_does_not_change_target_item_rank(db, pairing, top):
    outcome = simulate_stuffing(seed=0, pairing=pairing, top=top, honest=300, stuffed=60)
    assert (outcome.rank_change, outcome.stuffed_quarantined_share) == (0, 1)
    assert outcome.honest_quarantined_share <= 0.02
