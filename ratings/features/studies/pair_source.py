"""A study's `PairSource`, which inserts attention checks among the pairs of another source."""

from functools import partial

from ratings.board_types.pair_source import DrawnPair, Pair, PairRequest, PairSource
from ratings.boards.active_items import get_active_items
from ratings.boards.pairs.source import build_drawn_pair
from ratings.features.studies import attention_checks
from ratings.features.studies.plan import get_study_plan


class StudyPairSource(PairSource):
    def __init__(self, rated_source: PairSource) -> None:
        super().__init__(rated_source.board)
        self.rated_source = rated_source

    def draw_pair(self, request: PairRequest) -> DrawnPair | None:
        """Return the attention check that is due, or else a pair from `rated_source`, or else any attention
        check that the voter has not seen, or None.
        """
        get_due_attention_check = partial(
            attention_checks.get_due_attention_check,
            self.board,
            voter=request.voter,
            voter_id=request.voter_id,
            prefetched_pairs=request.prefetched_pairs,
        )
        attention_check_pairs = attention_checks.get_attention_check_pairs(self.board)
        return (
            build_drawn_pair(self.board, get_due_attention_check(), request.key)
            or self.rated_source.draw_pair(request._replace(excluded_pairs=attention_check_pairs))
            or build_drawn_pair(self.board, get_due_attention_check(ignore_schedule=True), request.key)
        )

    def redraw_pair(self, pair: Pair, *, prompt: int, key: str) -> DrawnPair | None:
        if pair in attention_checks.get_attention_check_pairs(self.board):
            return build_drawn_pair(self.board, attention_checks.read_attention_check_rows(*pair), key)
        return self.rated_source.redraw_pair(pair, prompt=prompt, key=key)

    def is_repeat(self, pair: Pair, *, prompt: int, voter_id: int) -> bool:
        return self.rated_source.is_repeat(pair, prompt=prompt, voter_id=voter_id)

    def has_pairs(self) -> bool:
        return self.rated_source.has_pairs()

    def count_pairs(self, voter: str) -> int:
        """Return the pair count of `rated_source`, plus the number of attention checks that contain a retired
        item.

        `rated_source` already counts attention checks between active items.
        """
        return self.rated_source.count_pairs(voter) + sum(
            get_active_items(self.board)
            .entries.get(voter, set())
            .isdisjoint((attention_check.better, attention_check.worse))
            for attention_check in get_study_plan(self.board).checks
            if attention_check.has_retired_item
        )

    def has_pending_pairs(self, voter: str) -> bool:
        return self.rated_source.has_pending_pairs(voter)

    def is_ready(self) -> bool:
        """Return whether the rated source is ready and every attention check's files are converted.

        Otherwise a voter could finish without seeing an attention check.
        """
        return not get_study_plan(self.board).has_unconverted_check and self.rated_source.is_ready()

    def is_reproducible(self) -> bool:
        return self.rated_source.is_reproducible()
