"""The comparative-judgement studies in the shared data, as votes."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ratings.maths.bradley_terry.votes import Votes

SHARED_DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"


class Study(NamedTuple):
    name: str
    votes: Votes
    names: list[str]
    voters: int

    @property
    def items(self):
        return len(self.names)


def load_study(name, data_directory=SHARED_DATA_DIRECTORY):
    """Return the study `name`. Sides are assigned at random, as the files do not record them."""
    with (data_directory / "studies" / f"{name}.csv").open() as file:
        table = np.array(list(csv.reader(file))[1:])
    judges, voter = np.unique(table[:, 0], return_inverse=True)
    names, sides = np.unique(table[:, 1:3], return_inverse=True)
    (winner, loser), left_won = sides.T, np.random.default_rng(0).random(len(table)) < 0.5
    votes = Votes(
        voter, np.where(left_won, winner, loser), np.where(left_won, loser, winner), left_won.astype(float)
    )
    return Study(name, votes.select_rows(winner != loser), names.tolist(), len(judges))


def load_all_studies(data_directory=SHARED_DATA_DIRECTORY):
    with (data_directory / "studies.csv").open() as file:
        return [load_study(row["study"], data_directory) for row in csv.DictReader(file)]
