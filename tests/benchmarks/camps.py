"""Detection and false positive rates of voter clustering: python -m tests.benchmarks.camps [RUNS]"""

import sys

import numpy as np

from ratings.maths.voter_quality.voter_clusters import find_voter_clusters
from tests.benchmarks.intervals import draw_votes
from tests.benchmarks.simulation import Simulation
from tests.benchmarks.studies import load_all_studies

EXPECTS_CLUSTERS = {
    "Spehar2016_expt2-Edges": True,
    "Spehar2016_expt2-Plain": True,
    "Esen2019": True,
    "Vatavu2020": True,
    "Clark2018_Study1": False,
}


def find_study_clusters(study):
    return find_voter_clusters(study.votes, voter_count=study.voters, item_count=study.items)


def find_clusters_in_uniform_crowd(seed):
    """Return the clusters found in a crowd that has none.

    By `seed`, the voters are identical, differ in discrimination, are 20% random clickers, or get adaptive
    pairs.
    """
    rng = np.random.default_rng(seed)
    items, voters, votes_per_voter = (
        int(rng.choice(sizes)) for sizes in ([8, 20, 60], [10, 40, 200, 1000], [3, 12, 25])
    )
    if seed % 4 == 3:
        voters = min(voters, 100)
        board = Simulation(
            seed=seed, spread=1.5, mode="adaptive", items=items, votes_per_voter=votes_per_voter
        )
        return find_voter_clusters(
            board.run(voters * votes_per_voter).get_votes(), voter_count=voters, item_count=items
        )
    discrimination = [np.ones(voters), rng.lognormal(0, 0.7, voters), rng.random(voters) > 0.2][seed % 4]
    votes = draw_votes(
        np.outer(discrimination, rng.normal(0, rng.choice([0.3, 1.5]), items)), votes_per_voter, rng
    )
    return find_voter_clusters(votes, voter_count=voters, item_count=items)


def measure_cluster_recovery(shares, *, seed, items=20, voters=100, votes_per_voter=30):
    """Return the fraction of voters assigned to their true cluster, or 0 if the cluster count is wrong.

    `shares` are the relative sizes of clusters with independent preferences.
    """
    rng = np.random.default_rng(seed)
    true_clusters = np.searchsorted(np.cumsum(shares), (np.arange(voters) + 0.5) / voters)
    votes = draw_votes(rng.normal(0, 1.5, (len(shares), items))[true_clusters], votes_per_voter, rng)
    clusters = find_voter_clusters(votes, voter_count=voters, item_count=items)
    if clusters is None or len(clusters.sizes) != len(shares):
        return 0.0
    return (
        sum(np.bincount(true_clusters[clusters.cluster == camp]).max() for camp in range(len(shares)))
        / voters
    )


def main(runs=400):
    for study in load_all_studies():
        clusters = find_study_clusters(study)
        verdict = {None: "", clusters is not None: ": met", clusters is None: ": MISSED"}[
            EXPECTS_CLUSTERS.get(study.name)
        ]
        print(f"{study.name:34} {'no camps' if clusters is None else clusters.sizes}{verdict}")
    no_cluster_rate = np.mean([find_clusters_in_uniform_crowd(seed) is None for seed in range(runs)])
    print(
        f"one taste: no camps in {no_cluster_rate:.1%} (at least 95%):"
        f" {'met' if no_cluster_rate >= 0.95 else 'MISSED'}"
    )
    for shares in (0.5, 0.5), (0.85, 0.15), (0.4, 0.35, 0.25):
        accuracies = np.array([measure_cluster_recovery(shares, seed=seed) for seed in range(runs // 10)])
        print(
            f"camps of {shares}: found in {np.mean(accuracies > 0):.0%},"
            f" with {accuracies[accuracies > 0].mean():.1%} placed rightly"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
