"""One simulated voter on a learning board, with the product's own fit and pair planning."""

import numpy as np

from ratings.maths.bradley_terry.feature_prior import fit_with_feature_prior
from ratings.maths.bradley_terry.votes import Votes
from ratings.maths.pair_counts import aggregate_pairs
from ratings.maths.pairing import adaptive, planning
from tests.benchmarks.simulation import RECENT_ITEM_COUNT, Simulation

UNLIMITED_VOTES = 10**9


class BaselineSimulation(Simulation):
    """One voter on a board with learning off."""

    def __init__(self, true_strengths, *, seed, top=None):
        mode = "top" if top else "adaptive"
        super().__init__(
            seed=seed,
            spread=0,
            mode=mode,
            top=top,
            items=len(true_strengths),
            votes_per_voter=UNLIMITED_VOTES,
        )
        self.true_strengths = list(true_strengths)


class LearningSimulation(BaselineSimulation):
    """Refits only when the vote count has grown by the factor `refit_growth`. A site refits more often."""

    def __init__(self, true_strengths, features, *, seed, top=None, refit_growth=4 / 3):
        super().__init__(true_strengths, seed=seed, top=top)
        self.features, self.refit_growth = features, refit_growth
        self.generator, self.fitted_count, self.next_plan_at = np.random.default_rng(seed), None, 0

    def get_votes(self):
        return super().get_votes() if self.log else Votes(*np.zeros((3, 0), np.int64), np.zeros(0))

    def fit(self):
        votes = self.get_votes()
        return fit_with_feature_prior(
            aggregate_pairs(len(self.item_ids), votes.left, votes.right, votes.score), self.features
        )

    def refresh_shortlist(self):
        pass

    def iter_candidate_pairs(self):
        cast_count = len(self.log)
        if self.fitted_count is None or cast_count > self.refit_growth * self.fitted_count + 25:
            self.guide, self.fitted_count = planning.LowRankPosterior.from_fit(self.fit()), cast_count
        if cast_count >= self.next_plan_at:
            plan_lifetime = adaptive.get_plan_lifetime(self.fitted_count)
            self.next_plan_at = cast_count + plan_lifetime
            self.plan = planning.plan_pairs(
                self.guide,
                self.get_votes().select_rows(slice(self.fitted_count, None)),
                active=np.arange(len(self.item_ids)),
                top=self.top,
                count=adaptive.get_plan_size(plan_lifetime),
                rng=self.generator,
            )
        yield from adaptive.sample_planned_pairs(
            self.plan, len(self.item_ids), recent_ids=self.recent_items[-RECENT_ITEM_COUNT:], rng=self.rng
        )
        while True:
            yield self.rng.sample(self.item_ids, 2)
