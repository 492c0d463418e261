"""Drawing an arena's next ballot: a prompt and two models' outputs, without the models' names."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations
from sys import maxsize

from django.utils.translation import gettext as _

from ratings.board_types.pair_source import DrawnPair, Pair, PairRequest, PairSource
from ratings.boards.active_items import get_active_items
from ratings.boards.cards import build_content
from ratings.boards.pairs.selection import create_pair_rng, select_informative_pairs
from ratings.boards.pairs.source import has_unconverted_items
from ratings.errors import ApplicationError
from ratings.features.arena import prompts, sql
from ratings.features.arena.prompt_order import iter_prompt_ids
from ratings.infra.database import Database
from ratings.infra.signing import compute_hmac
from ratings.models import Board, Import, Output


class OutputPairSource(PairSource):
    """Draws pairs of models, offering each pair once per prompt for which both models have an output."""

    def draw_pair(self, request: PairRequest) -> DrawnPair | None:
        """Return an unjudged prompt and model pair, or None. The voter's unseen prompts come first."""
        board, voter_id, prefetched_ballots = self.board, request.voter_id, request.prefetched_ballots
        db, prompt_ids, model_ids = (
            Database(),
            prompts.get_offered_prompt_ids(board),
            get_active_items(board).ids,
        )
        if not prompt_ids or len(model_ids) < 2:
            return None
        rng = create_pair_rng(board, request)
        preferred_pairs: list[Sequence[int]] = []
        if board.pairing != "random":
            preferred_pairs += select_informative_pairs(db, board, voter_id, request.prefetched_pairs, rng)
        preferred_pairs.append(rng.sample(model_ids, 2))
        for prompt in iter_prompt_ids(
            board,
            voter=request.voter,
            voter_id=voter_id,
            seed=request.seed,
            prefetched_ballots=prefetched_ballots,
        ):
            prefetched_pairs = [
                {ballot.left, ballot.right} for ballot in prefetched_ballots if ballot.prompt == prompt
            ]
            for pairs in preferred_pairs, _iter_unjudged_pairs(db, prompt, voter_id, rng):
                for left, right in pairs:
                    if rng.random() < 0.5:
                        left, right = right, left
                    if {left, right} not in prefetched_pairs and (
                        drawn_pair := _read_drawn_pair(
                            board, prompt, left, right, key=request.key, unless_seen_by=voter_id
                        )
                    ):
                        return drawn_pair
            preferred_pairs = []
        return None

    def redraw_pair(self, pair: Pair, *, prompt: int, key: str) -> DrawnPair | None:
        return _read_drawn_pair(self.board, prompt, *pair, key=key)

    def is_repeat(self, pair: Pair, *, prompt: int, voter_id: int) -> bool:
        return sql.is_pair_judged(Database(), pair, prompt, voter_id)

    def has_pairs(self) -> bool:
        return bool(prompts.get_offered_prompt_ids(self.board))

    def count_pairs(self, voter: str) -> int:
        return prompts.count_distinct_ballots(self.board, self.board.quota or maxsize)

    def has_pending_pairs(self, voter: str) -> bool:
        running_imports = self.board.imports.filter(state=Import.State.WRITING)
        return (
            has_unconverted_items(self.board, voter)
            or Output.all_objects.filter(imported__in=running_imports).exists()
            or prompts.has_unconverted_files(self.board)
        )


def _read_drawn_pair(
    board: Board, prompt: int, left: int, right: int, *, key: str, unless_seen_by: int | None = None
) -> DrawnPair | None:
    output_pair = sql.fetch_output_pair(prompt, left, right, unless_seen_by=unless_seen_by)
    if output_pair is None:
        return None
    display_data_by_role = {
        "prompt": prompts.fill_empty_prompt_card(
            build_content(board, output_pair.prompt, key=key), output_pair.prompt_key
        )
    }
    for side, model, output in ("left", left, output_pair.left), ("right", right, output_pair.right):
        report_url = (
            f"/b/{board.slug}/prompts/{prompt}/outputs/{_compute_opaque_output_id(prompt, model)}/report/"
        )
        display_data_by_role[side] = build_content(board, output, key=key) | {"report": report_url}
    return DrawnPair(left, right, display_data_by_role, prompt)


def _iter_unjudged_pairs(
    db: Database, prompt_id: int, voter_id: int | None, rng: random.Random
) -> Iterator[Pair]:
    """Yield the model pairs with outputs for `prompt_id` that the voter has not judged, in random order."""
    model_ids, judged_pairs = (
        sql.fetch_model_ids_with_output(db, prompt_id),
        sql.fetch_judged_pairs(db, voter_id, prompt_id),
    )
    if len(model_ids) > 1:
        lower_id, higher_id = sorted(rng.sample(model_ids, 2))
        if (lower_id, higher_id) not in judged_pairs:
            yield lower_id, higher_id
    pairs = [pair for pair in combinations(model_ids, 2) if pair not in judged_pairs]
    rng.shuffle(pairs)
    yield from pairs


def _compute_opaque_output_id(prompt_id: int, model_id: int) -> str:
    """Return an opaque id for an output's URLs, as the order of primary keys would reveal the model."""
    return compute_hmac("output", f"{prompt_id}:{model_id}").hex()


def get_output_by_handle(board: Board, prompt: int, handle: str) -> Output:
    """Return the Output for `prompt` whose opaque URL id is `handle`, or raise a 404 ApplicationError."""
    outputs = Output.objects.filter(Output.VISIBLE, prompt=min(prompt, 2**63 - 1), prompt__board=board)
    for pk, model in outputs.values_list("pk", "model"):
        if _compute_opaque_output_id(prompt, model) == handle:
            return outputs.get(pk=pk)
    raise ApplicationError(_("This board has no such item."), code="not_found", status=404)
