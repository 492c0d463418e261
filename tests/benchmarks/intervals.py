"""Coverage of the intervals when voters disagree: python -m tests.benchmarks.intervals [SPLITS]"""

import csv
import sys

import numpy as np

from ratings.maths.bradley_terry.clustered_errors import add_clustered_errors
from ratings.maths.bradley_terry.fit import Z_95
from ratings.maths.bradley_terry.results_table import build_results_table
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.elo.rules import FLAT_PRIOR_SD
from tests.benchmarks.studies import SHARED_DATA_DIRECTORY, load_all_studies, load_study


def fit_by_voter(votes, items):
    return add_clustered_errors(votes.fit_strengths(items), votes, [votes.voter])


def measure_split_half_disagreement(study, *, splits, fit=fit_by_voter):
    """Return the fraction of items on which two halves of the judges differ beyond their 95% interval."""
    rng, votes, shares = np.random.default_rng(0), study.votes, []
    for _ in range(splits):
        first = rng.permutation(study.voters)[votes.voter] < study.voters // 2
        halves = votes.select_rows(first), votes.select_rows(~first)
        in_both = np.intersect1d(*(np.union1d(half.left, half.right) for half in halves))
        first_fit, second_fit = (fit(half, study.items) for half in halves)
        gap = (first_fit.strength - second_fit.strength)[in_both]
        shares.append(
            np.mean(
                np.abs(gap - gap.mean()) > Z_95 * np.sqrt(first_fit.variance + second_fit.variance)[in_both]
            )
        )
    return np.mean(shares)


def draw_votes(voter_strengths, votes_per_voter, rng):
    """Return votes on random pairs. Each row of `voter_strengths` is one voter's strengths."""
    voters, items = voter_strengths.shape
    voter = np.repeat(np.arange(voters), votes_per_voter)
    left = rng.integers(items, size=len(voter))
    right = (left + rng.integers(1, items, size=len(voter))) % items
    left_won = rng.logistic(size=len(voter)) < voter_strengths[voter, left] - voter_strengths[voter, right]
    return Votes(voter, left, right, left_won.astype(float))


def measure_voter_coverage(*, items, voters, votes_per_voter, voter_sd, runs, fit=fit_by_voter):
    """Return how often an interval contains the population's strength.

    Each voter's strengths are the common ones plus normal offsets with standard deviation `voter_sd`.
    """
    shares = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        common = rng.normal(0, 1, items)
        result = fit(
            draw_votes(common + rng.normal(0, voter_sd, (voters, items)), votes_per_voter, rng), items
        )
        # Averaging over voters attenuates the log-odds, by the slope of this logistic regression.
        gaps = rng.normal(0, 2**0.5, 20_000)
        wins = 1 / (1 + np.exp(-gaps - rng.normal(0, voter_sd * 2**0.5, len(gaps))))
        slope = 0.5
        for _ in range(6):
            expected = 1 / (1 + np.exp(-slope * gaps))
            slope += gaps @ (wins - expected) / (gaps**2 @ (expected * (1 - expected)))
        shares.append(np.mean(np.abs(slope * (common - common.mean()) - result.strength) <= result.margin))
    return np.mean(shares)


def compare_with_published(data_directory=SHARED_DATA_DIRECTORY):
    """Return, by column, our flat-prior estimates and those published from R's sirt, for one study."""
    study = load_study("Clark2018_Study1", data_directory)
    with (data_directory / "studies" / "Clark2018_Study1-published.csv").open() as file:
        published = {row["item"]: row for row in csv.DictReader(file)}
    table = build_results_table(study.votes, study.items, prior_sd=FLAT_PRIOR_SD)
    return {
        column: (ours, [float(published[study.names[item]][column]) for item in table.item])
        for column, ours in {"theta": table.logit, "infit": table.infit, "outfit": table.outfit}.items()
    }


def main(splits=10):
    shares = []
    for study in load_all_studies():
        shares.append(measure_split_half_disagreement(study, splits=splits))
        naive = measure_split_half_disagreement(study, splits=splits, fit=Votes.fit_strengths)
        print(
            f"{study.name:34} {study.items:4} items {study.voters:4} judges:"
            f" {shares[-1]:5.1%} ({naive:.1%} if independent)"
        )
    is_target_met = 0.03 <= np.mean(shares) <= 0.07 and max(shares) <= 0.12
    print(
        f"mean {np.mean(shares):.1%} (3-7%), worst {max(shares):.1%} (at most 12%):"
        f" {'met' if is_target_met else 'MISSED'}"
    )
    for column, both in compare_with_published().items():
        agreement = np.corrcoef(*both)[0, 1]
        print(
            f"{column} beside sirt's: r = {agreement:.3f} (0.95): {'met' if agreement >= 0.95 else 'MISSED'}"
        )
    for items, voters, votes_per_voter, runs in (
        (20, 2, 150, 60),
        (20, 5, 100, 60),
        (20, 40, 100, 30),
        (600, 3, 6000, 2),
        (600, 12, 3000, 2),
    ):
        for voter_sd in 0, 1:
            design = {
                "items": items,
                "voters": voters,
                "votes_per_voter": votes_per_voter,
                "voter_sd": voter_sd,
                "runs": runs,
            }
            print(
                f"{items:3} items, {voters:2} voters of {votes_per_voter:4} votes, tastes differ by"
                f" {voter_sd}:"
                f" {measure_voter_coverage(**design):.1%} held"
                f" ({measure_voter_coverage(**design, fit=Votes.fit_strengths):.1%} if independent)"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
