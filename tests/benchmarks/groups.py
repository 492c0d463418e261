"""False positive and detection rates of the comparison between two simulated groups of voters."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ratings.maths.bradley_terry.group_differences import Estimate, compute_group_differences
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import Votes


class CrowdDesign(NamedTuple):
    voters: tuple[int, int] = (50, 50)
    votes_per_voter: int = 40
    items: int = 20
    spread: float = 1  # of the items' strengths, in log-odds
    voter_sd: float = 0  # of each voter's own strength for an item, around the crowd's


def estimate_group_strengths(rng, crowd, voters, truth):
    voter = np.repeat(np.arange(voters), crowd.votes_per_voter)
    left = rng.integers(crowd.items, size=len(voter))
    right = (left + rng.integers(1, crowd.items, size=len(voter))) % crowd.items
    voter_strengths = truth + crowd.voter_sd * rng.standard_normal((voters, crowd.items))
    score = (
        rng.random(len(voter)) < expit(voter_strengths[voter, left] - voter_strengths[voter, right])
    ).astype(float)
    table = build_results_table(Votes(voter, left, right, score), crowd.items)
    return [Estimate(table.logit[index], table.se[index]) for index in np.argsort(table.item)]


def find_significant_items(seed, crowd, gap):
    """Return whether each item differs significantly, when the second group rates item 0 higher by `gap`."""
    rng = np.random.default_rng(seed)
    truth = crowd.spread * rng.standard_normal(crowd.items)
    shifted_truth = truth + gap * (np.arange(crowd.items) == 0)
    groups = (
        estimate_group_strengths(rng, crowd, *entry)
        for entry in zip(crowd.voters, (truth, shifted_truth), strict=True)
    )
    return [entry.is_significant for entry in compute_group_differences(*groups)]


def measure_false_positive_rate(crowd, runs):
    return np.mean([any(find_significant_items(seed, crowd, 0)) for seed in range(runs)])


def measure_detection_rate(crowd, runs):
    return np.mean([find_significant_items(seed, crowd, 1)[0] for seed in range(runs)])


def main(runs=400):
    print(f"Over {runs} runs of each crowd: any item marked with no gap; a gap of 1 found.")
    crowds = (
        CrowdDesign(),
        CrowdDesign(voter_sd=0.5),
        CrowdDesign(voter_sd=1),
        CrowdDesign((5, 5), voter_sd=1),
        CrowdDesign((10, 90), voter_sd=0.5),
    )
    for crowd in crowds:
        print(
            f"{measure_false_positive_rate(crowd, runs):6.1%} {measure_detection_rate(crowd, runs):6.1%} "
            f" {crowd}",
            flush=True,
        )


if __name__ == "__main__":
    main()
