import numpy as np
import pytest

from ratings.maths.bradley_terry.votes import NO_GROUP
from ratings.maths.voter_quality import random_voters
from ratings.maths.voter_quality.voter_checks import check_voters
from tests.benchmarks.intervals import draw_votes
from tests.benchmarks.real_voters import flag_voters, load_all_our_ideas, measure_detection_rate
from tests.benchmarks.studies import load_all_studies


def test_random_voter_detection_flags_no_more_than_four_percent_of_voters_in_real_studies(shared_data):
    flags = [flag_voters(study) for study in load_all_studies(shared_data)]
    assert np.concatenate(flags).mean() <= 0.04
    assert max(study_flags.mean() for study_flags in flags) <= 0.1
    assert flag_voters(load_all_our_ideas(shared_data)).mean() <= 0.12


@pytest.mark.parametrize(("habit", "target"), [("random", 0.6), ("side", 0.95)])
def test_simulated_random_and_side_biased_voters_are_flagged_in_real_study_data(shared_data, habit, target):
    assert measure_detection_rate(load_all_studies(shared_data), habit, runs=1) >= target


def sample_votes_with_dissenters():
    """Return votes in which voter 0 opposes the consensus, 1 has unrelated preferences, and 2 is random."""
    rng = np.random.default_rng(0)
    strengths = np.tile(np.linspace(-2.5, 2.5, 12), (30, 1))
    strengths[0], strengths[1], strengths[2] = -strengths[0], rng.permutation(strengths[0]), 0
    return draw_votes(strengths, 70, rng)


def test_voters_who_consistently_disagree_with_consensus_are_not_flagged_as_random():
    checks = check_voters(sample_votes_with_dissenters(), voter_count=30, item_count=12)
    assert np.flatnonzero(checks.flagged).tolist() == [2]
    assert checks.infit[0] > checks.infit[2] > 1.5
    assert checks.infit[3:].mean() == pytest.approx(1, abs=0.2)


def test_random_voter_detection_uses_anonymous_matches_as_reference():
    votes = sample_votes_with_dissenters()
    checks = check_voters(
        votes._replace(voter=np.where(votes.voter < 6, votes.voter, NO_GROUP)), voter_count=6, item_count=12
    )
    assert checks.flagged.tolist() == [False, False, True, False, False, False]


def test_log_likelihood_ratios_are_independent_of_chunk_size_and_use_limited_choices_per_voter(monkeypatch):
    rng = np.random.default_rng(0)
    voter = rng.permutation(np.repeat(np.arange(30), 70))
    chosen, rejected = 10 * voter + rng.integers(5, size=2100), 10 * voter + rng.integers(5, 10, size=2100)
    arguments = voter, chosen, rejected, np.tile([1.0] * 5 + [-1.0] * 5, 30), np.zeros(300), 30
    expected = random_voters.compute_log_likelihood_ratios(*arguments)
    assert expected[:, 1] == pytest.approx(70 * np.log(2 * 0.8732), rel=1e-3)  # 1 / (1 + e^-2), with lapses
    monkeypatch.setattr(random_voters, "CHUNK_SIZE", 100)
    assert random_voters.compute_log_likelihood_ratios(*arguments) == pytest.approx(expected)
    monkeypatch.setattr(random_voters, "MAX_CHOICES_PER_VOTER", 40)
    assert random_voters.compute_log_likelihood_ratios(*arguments)[:, 1] == pytest.approx(expected[:, 1] / 2)
