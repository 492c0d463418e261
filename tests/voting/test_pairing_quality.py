"""The ranking quality of the `top` pairing."""

from statistics import mean

from tests.benchmarks.replay import RecordedStudy, compute_mean_quality
from tests.benchmarks.speeds import count_true_top_items


def test_top_k_pairing_finds_majority_of_true_top_items_in_simulation_with_high_vote_rate(db):
    assert mean(count_true_top_items(seed=seed, speed=1000) for seed in range(4)) >= 7.5


def test_top_k_pairing_ranks_more_accurately_than_random_pairing_on_recorded_study_data(shared_data):
    study = RecordedStudy(shared_data / "studies" / "Clark2018_Study1.csv")
    random_quality, top_quality = (
        compute_mean_quality(study, mode=mode, top=8, votes=410, runs=8) for mode in ("random", "top")
    )
    assert top_quality > random_quality + 0.1
