import numpy as np
import pytest
from scipy.optimize import minimize

from ratings.maths.bradley_terry.covariate import EFFECT_PRIOR_SD, compute_log_length_ratio
from ratings.maths.bradley_terry.results_table import build_results_table
from tests.benchmarks.arena_intervals import fit_verbose_model_arena, measure_arena_coverage, simulate_arena

DESIGN = {"models": 12, "prompts": 20, "votes": 2000, "runs": 25}


@pytest.mark.parametrize("switch", [False, True])
def test_confidence_intervals_contain_true_strengths_when_strengths_vary_by_prompt(switch):
    assert 0.91 <= measure_arena_coverage(**DESIGN, switch=switch) <= 0.98


def test_confidence_intervals_are_too_narrow_when_clustered_by_voter_only():
    assert measure_arena_coverage(**DESIGN, by_prompt=False) < 0.85


def test_length_control_removes_lead_of_model_that_wins_only_by_longer_outputs():
    unadjusted, adjusted = fit_verbose_model_arena(seed=0)
    assert (unadjusted.item[0], adjusted.item[0]) == (0, 1)
    assert abs(adjusted.logit[adjusted.item == 0]) < 0.25
    assert unadjusted.effect is None
    assert adjusted.effect.size == pytest.approx(0.9, abs=0.15)  # 1, flattened by what varies by prompt


def test_bradley_terry_fit_with_covariate_equals_scipy_minimize_solution():
    arena = simulate_arena(np.random.default_rng(1), np.arange(4.0), prompts=30, votes=300, length_effect=1.0)
    votes = arena.votes

    def compute_loss(values):
        gap = values[votes.left] - values[votes.right] + values[4] * arena.advantage
        prior = values[:4] @ values[:4] / 3**2 + (values[4] / EFFECT_PRIOR_SD) ** 2
        return np.sum(np.logaddexp(0, gap) - votes.score * gap) + prior / 2

    table = build_results_table(votes, 4, prior_sd=3, advantage=arena.advantage)
    actual = [*table.logit[np.argsort(table.item)], table.effect.size]
    assert actual == pytest.approx(minimize(compute_loss, np.zeros(5)).x, abs=1e-4)


def test_log_length_ratio_is_zero_when_unknown_and_clipped_when_extreme():
    actual = compute_log_length_ratio(np.array([200, 0, 50, 10**6]), np.array([100, 100, 0, 1]))
    assert np.exp(actual) == pytest.approx([2, 1, 1, 20])


def test_prompt_clustering_adds_no_variance_to_model_without_votes():
    arena = simulate_arena(np.random.default_rng(0), np.linspace(-1, 1, 10), prompts=10, votes=3000)
    by_voter, by_prompt = (
        build_results_table(arena.votes, 12, extra_groupings=groupings) for groupings in ([], [arena.prompt])
    )
    assert by_prompt.se[by_prompt.item > 9] == pytest.approx(by_voter.se[by_voter.item > 9])
