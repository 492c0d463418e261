"""Votes needed with and without learning, on two collections whose scores are published.

python -m tests.benchmarks.learning [--runs 12] [--only websites] [--keep FOLDER] [--chart docs/learning.svg]

It needs the learn extra and ../shared/data. The items are imported and read by the product's own commands.
"""

import argparse
import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from ratings.maths.bradley_terry.content_features import ModelEmbeddings, build_features
from tests import servers
from tests.benchmarks import learning_chart
from tests.benchmarks.learning_simulation import BaselineSimulation, LearningSimulation

DATA_DIRECTORY = servers.ROOT.parent / "shared" / "data" / "learning"
SPREAD = 1.5
DUMP_VECTORS_SCRIPT = """
import numpy as np
from ratings.models import Embedding
rows = list(Embedding.objects.values_list("item__name", "vector"))
np.savez({path!r}, names=[name for name, _ in rows], vectors=[np.frombuffer(v, "<f2") for _, v in rows])
"""


class QualityGoal(NamedTuple):
    name: str
    seeks_top: bool
    goal: float
    learning_checkpoints: tuple[float, ...]  # votes per item at which the runs with learning are scored
    baseline_checkpoints: tuple[float, ...]  # the same for the baseline and shuffled runs
    targets: dict[str, float]  # maximum votes, as a fraction of the baseline's


QUALITY_GOALS = [
    QualityGoal("Spearman 0.8", False, 0.8, (0.1, 0.25, 0.5, 0.75, 1, 2, 3.25), (0.25, 1, 2, 2.5, 3.25),
        {"websites": 1 / 3, "passages": 1 / 2}),
    QualityGoal("half of the best tenth", True, 0.5, (0.05, 0.1, 0.2, 0.35, 0.5, 1), (1, 1.4, 1.8),
        {"websites": 1 / 4, "passages": 2 / 3}),
]  # fmt: skip


def load_collection(name, directory):
    """Return the items' true strengths and features. The vectors are cached in `directory`."""
    if not (path := directory / f"{name}.npz").exists():
        with servers.create_site() as site:
            site.run("create_board", name, "--learn")
            site.run("import_items", name, next(DATA_DIRECTORY.glob(f"{name}.csv"), DATA_DIRECTORY / name))
            site.run("learn", name)
            site.run_python(DUMP_VECTORS_SCRIPT.format(path=str(path)))
    with (DATA_DIRECTORY / f"{name}-published.csv").open() as file:
        scores = {key.removesuffix(".jpg"): float(score) for key, score in list(csv.reader(file))[1:]}
    saved = np.load(path)
    truth = np.array([scores[name] for name in saved["names"]])
    item_features = build_features(len(truth), [ModelEmbeddings(np.arange(len(truth)), saved["vectors"])])
    return SPREAD * (truth - truth.mean()) / truth.std(), item_features


def score_simulation(board, votes_per_item):
    """Return the quality, the interval coverage, and the covered and total counts of unseen items."""
    truth = np.array(board.true_strengths)
    fit = board.run(round(votes_per_item * len(truth))).fit()
    if board.top:
        best = (set(np.argsort(-values)[: board.top]) for values in (fit.strength, truth))
        quality = len(set.intersection(*best)) / board.top
    else:
        quality = spearmanr(fit.strength, truth).statistic
    covered, unseen = (
        abs(fit.strength - truth) < fit.margin,
        np.bincount(fit.components)[fit.components] == 1,
    )
    return quality, covered.mean(), covered[unseen].sum(), unseen.sum()


def measure_learning_curve(label, boards, checkpoints, goal):
    """Print the mean scores. Return (checkpoint, quality) pairs and the votes per item that reach `goal`."""
    means = np.mean(
        [[score_simulation(board, votes_per_item) for votes_per_item in checkpoints] for board in boards],
        axis=0,
    )
    quality = means[:, 0]
    needed = np.interp(goal, np.maximum.accumulate(quality), checkpoints, right=np.nan)
    print(f"  {label:9} {needed:.2f} votes an item")
    for votes_per_item, (value, covered, hits, unseen) in zip(checkpoints, means, strict=True):
        unseen_note = f", {hits / unseen:.1%} of the {unseen:.0f} unseen" if unseen >= 10 else ""
        print(f"    at {votes_per_item:4}: {value:.3f}; covered {covered:.1%}{unseen_note}", flush=True)
    return list(zip(checkpoints, quality, strict=True)), needed


def compare_learning_curves(name, truth, item_features, quality_goal, runs):
    top, seeds = len(truth) // 10 if quality_goal.seeks_top else None, range(runs)
    print(f"{name}, {quality_goal.name}")

    def shuffle_features(seed):
        return item_features._replace(values=np.random.default_rng(seed).permutation(item_features.values))

    baseline_curve, baseline_votes = measure_learning_curve(
        "off",
        [BaselineSimulation(truth, seed=seed, top=top) for seed in seeds],
        quality_goal.baseline_checkpoints,
        quality_goal.goal,
    )
    learning_curve, learning_votes = measure_learning_curve(
        "learning",
        [LearningSimulation(truth, item_features, seed=s, top=top) for s in seeds],
        quality_goal.learning_checkpoints,
        quality_goal.goal,
    )
    shuffled_boards = [
        LearningSimulation(truth, shuffle_features(seed), seed=seed, top=top) for seed in seeds
    ]
    _, shuffled_votes = measure_learning_curve(
        "shuffled", shuffled_boards, quality_goal.baseline_checkpoints, quality_goal.goal
    )
    for label, ratio, target in (
        ("learning", learning_votes / baseline_votes, quality_goal.targets[name]),
        ("shuffled", shuffled_votes / baseline_votes, 1.1),
    ):
        print(f"  {label} / off: {ratio:.2f}, at most {target:.2f}, {'met' if ratio <= target else 'MISSED'}")
    return baseline_curve, learning_curve


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--only", choices=["websites", "passages"])
    parser.add_argument("--keep", type=Path, help="a folder in which the vectors are kept between runs")
    parser.add_argument("--chart", type=Path, help="where to draw the websites' curves")
    options = parser.parse_args()
    with servers.create_temp_directory() as directory:
        for name in [options.only] if options.only else ["websites", "passages"]:
            truth, item_features = load_collection(name, options.keep or directory)
            curves = [
                compare_learning_curves(name, truth, item_features, quality_goal, options.runs)
                for quality_goal in QUALITY_GOALS
            ]
            if options.chart and name == "websites":
                options.chart.write_text(learning_chart.render_svg(*curves[0]))


if __name__ == "__main__":
    main()
