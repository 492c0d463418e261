"""Flag rates of the voter checks on real judges: python -m tests.benchmarks.real_voters [RUNS]"""

import csv
import sys
from math import ceil

import numpy as np

from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.voter_quality.voter_checks import check_voters
from tests.benchmarks.studies import SHARED_DATA_DIRECTORY, Study, load_all_studies


def flag_voters(study, votes=None):
    return check_voters(votes or study.votes, voter_count=study.voters, item_count=study.items).flagged


def flag_injected_cheaters(study, behaviour, seed):
    """Give `behaviour` to a tenth of the judges with 25 votes or more. Return whether each is flagged."""
    rng, votes = np.random.default_rng(seed), study.votes
    eligible_voters = np.flatnonzero(np.bincount(votes.voter) >= 25)
    cheaters = rng.choice(eligible_voters, ceil(len(eligible_voters) / 10), replace=False)
    clicks = rng.integers(2, size=len(votes.score)) if behaviour == "random" else votes.voter % 2
    return flag_voters(
        study, votes._replace(score=np.where(np.isin(votes.voter, cheaters), clicks, votes.score))
    )[cheaters]


def measure_detection_rate(studies, behaviour, runs):
    return np.concatenate(
        [flag_injected_cheaters(study, behaviour, seed) for study in studies for seed in range(runs)]
    ).mean()


def load_all_our_ideas(data_directory=SHARED_DATA_DIRECTORY):
    with (data_directory / "votes" / "allourideas-votes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["Valid"] == "TRUE"]
    voters, voter = np.unique([row["Voter"] for row in rows], return_inverse=True)
    names, sides = np.unique(
        [(row["Left Choice ID"], row["Right Choice ID"]) for row in rows], return_inverse=True
    )
    score = np.array([float(row["Winner ID"] == row["Left Choice ID"]) for row in rows])
    return Study("All Our Ideas", Votes(voter, *sides.T, score), names.tolist(), len(voters))


def main(runs=10):
    studies = load_all_studies()
    flags = [flag_voters(study) for study in studies]
    for study, is_flagged in zip(studies, flags, strict=True):
        print(
            f"{study.name:34} {is_flagged.sum():3} of {study.voters:3} judges flagged:"
            f" {is_flagged.mean():.1%}"
        )
    overall, worst = np.concatenate(flags).mean(), max(is_flagged.mean() for is_flagged in flags)
    is_target_met = overall <= 0.04 and worst <= 0.1
    print(
        f"all {overall:.1%} (at most 4%), worst {worst:.1%} (at most 10%):"
        f" {'met' if is_target_met else 'MISSED'}"
    )
    for behaviour, target in ("random", 0.6), ("side", 0.95):
        detection_rate = measure_detection_rate(studies, behaviour, runs)
        print(
            f"planted, habit {behaviour}: {detection_rate:.1%} (target {target:.0%}):"
            f" {'met' if detection_rate >= target else 'MISSED'}"
        )
    ideas = load_all_our_ideas()
    is_flagged = flag_voters(ideas)
    print(
        f"{ideas.name}: {is_flagged.mean():.1%} of voters flagged,"
        f" who cast {is_flagged[ideas.votes.voter].mean():.1%} of the votes"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
