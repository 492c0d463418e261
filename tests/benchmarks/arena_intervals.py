"""Arena interval coverage and length control: python -m tests.benchmarks.arena_intervals [RUNS]"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ratings.maths.bradley_terry.covariate import compute_log_length_ratio
from ratings.maths.bradley_terry.fit import Z_95, fit_bradley_terry
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.elo.rules import FLAT_PRIOR_SD
from ratings.maths.pair_counts import PairCounts


class SimulatedArena(NamedTuple):
    votes: Votes
    prompt: np.ndarray
    advantage: np.ndarray


def simulate_arena(
    rng,
    strength,
    *,
    prompts,
    votes,
    voters=40,
    prompt_sd=1.0,
    voter_sd=0.0,
    log_length=0.0,
    length_effect=0.0,
):
    """Simulate votes. Strengths vary by prompt with deviation `prompt_sd`, and by voter with `voter_sd`.

    `log_length` is the logarithm of each model's relative output length, weighted by `length_effect`.
    """
    models = len(strength)
    length = np.exp(6 + log_length + rng.normal(0, 0.5, (prompts, models))).astype(int) + 1
    appeal = strength + rng.normal(0, prompt_sd, (prompts, models)) + length_effect * np.log(length)
    voter_offsets = rng.normal(0, voter_sd, (voters, models))
    prompt, voter, left = (rng.integers(count, size=votes) for count in (prompts, voters, models))
    right = (left + rng.integers(1, models, votes)) % models
    gap = (
        appeal[prompt, left]
        - appeal[prompt, right]
        + voter_offsets[voter, left]
        - voter_offsets[voter, right]
    )
    simulated_votes = Votes(voter, left, right, (rng.random(votes) < expit(gap)).astype(float))
    return SimulatedArena(
        simulated_votes, prompt, compute_log_length_ratio(length[prompt, left], length[prompt, right])
    )


def compute_population_strengths(strength, spread):
    """Return the fit's limit for infinitely many votes and prompts, by quadrature."""
    first, second = np.triu_indices(len(strength), 1)
    points, weights = np.polynomial.hermite_e.hermegauss(31)
    gaps = (strength[first] - strength[second])[:, None] + 2**0.5 * spread * points
    wins = expit(gaps) @ weights / weights.sum()
    pairs = PairCounts(len(strength), first, second, np.ones(len(wins)), wins, np.zeros(len(wins)))
    return fit_bradley_terry(pairs, prior_sd=FLAT_PRIOR_SD).strength


def measure_arena_coverage(
    *, models, runs, by_prompt=True, switch=False, prompt_sd=1.0, voter_sd=0.0, **design
):
    """Return the fraction of true strengths inside their 95% intervals. `switch` enables length control."""
    is_covered = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        strength = rng.normal(0, 1, models)
        style = {"log_length": rng.normal(0, 0.5, models), "length_effect": 1.0} if switch else {}
        arena = simulate_arena(rng, strength, prompt_sd=prompt_sd, voter_sd=voter_sd, **style, **design)
        table = build_results_table(
            arena.votes,
            models,
            extra_groupings=[arena.prompt] * by_prompt,
            advantage=arena.advantage if switch else None,
        )
        error = (
            table.logit - compute_population_strengths(strength, np.hypot(prompt_sd, voter_sd))[table.item]
        )
        is_covered.append(np.abs(error) <= Z_95 * table.se)
    return np.mean(is_covered)


def fit_verbose_model_arena(seed):
    """Return the tables without and with length control.

    Model 0 is average but its outputs are four times as long. Model 1 is the best.
    """
    strength, log_length = np.array([0, 0.6, 0.2, -0.2, -0.6, 0]), np.log([4, 1, 1, 1, 1, 1])
    rng = np.random.default_rng(seed)
    arena = simulate_arena(
        rng, strength, prompts=200, votes=4000, prompt_sd=0.5, log_length=log_length, length_effect=1.0
    )
    return [
        build_results_table(arena.votes, 6, extra_groupings=[arena.prompt], advantage=advantage)
        for advantage in (None, arena.advantage)
    ]


def main(runs=100):
    print("models prompts  votes varies taste  by voter alone  by prompt too  length taken out")
    for models, prompts, votes, prompt_sd, voter_sd in [
        (6, 200, 2000, 1, 0),
        (6, 20, 2000, 1, 0),
        (20, 10, 4000, 1, 0),
        (20, 50, 4000, 0.5, 0.5),
        (20, 50, 4000, 0, 0),
        (20, 2000, 4000, 1, 0),
        (60, 13, 9000, 1, 0.3),
    ]:
        design = {
            "models": models,
            "prompts": prompts,
            "votes": votes,
            "prompt_sd": prompt_sd,
            "voter_sd": voter_sd,
        }
        by_voter_coverage, by_prompt_coverage, length_controlled = (
            measure_arena_coverage(runs=runs, **design, **variant)
            for variant in ({"by_prompt": False}, {}, {"switch": True})
        )
        verdict = (
            "91-98% met"
            if 0.91
            <= min(by_prompt_coverage, length_controlled)
            <= max(by_prompt_coverage, length_controlled)
            <= 0.98
            else "MISSED"
        )
        print(
            f"{models:6}{prompts:8}{votes:7}{prompt_sd:7}{voter_sd:6}"
            f"{by_voter_coverage:16.1%}{by_prompt_coverage:15.1%}{length_controlled:18.1%}  {verdict}",
            flush=True,
        )
    plain, length_controlled = np.sum(
        [[table.item[0] == 0 for table in fit_verbose_model_arena(seed)] for seed in range(runs)], 0
    )
    print(f"The longer model leads in {plain} of {runs} arenas; under the switch, in {length_controlled}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
