"""Queries on an arena's prompts. Most results are cached per process until `Board.items_version` changes."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import comb
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from ratings.boards.cards import build_content
from ratings.infra.cache import VersionedCache
from ratings.models import Board, Import, Item, Output, Prompt
from ratings.models.content import UNCONVERTED
from ratings.results.match_history import count_records

MAX_CATEGORY_VALUES, MAX_CATEGORY_VALUE_LENGTH = 50, 60  # limits for an attribute to be a results filter
BEST_AND_WORST_PROMPT_COUNT = 3  # how many best prompts, and how many worst, a model's page lists

# Prompt ids by attribute name, then by attribute value.
PromptIdsByAttribute = Mapping[str, Mapping[str, Sequence[int]]]

_offered_id_cache = VersionedCache[Sequence[int]](max_size=128)
_pair_count_cache = VersionedCache[dict[int, int]](max_size=128)
_attribute_cache = VersionedCache[PromptIdsByAttribute](max_size=32)


def select_prompts(board: Board) -> QuerySet[Prompt]:
    return board.prompts.exclude(imported__state=Import.State.WRITING)


def select_active_outputs() -> QuerySet[Output]:
    return Output.objects.filter(taken_down=False, model__status=Item.Status.ACTIVE)


def get_offered_prompt_ids(board: Board) -> Sequence[int]:
    """Return the ids of the prompts that have at least two outputs to compare."""

    def query_database() -> Sequence[int]:
        second_output = select_active_outputs().filter(prompt=OuterRef("pk"))[1:]
        prompts = board.prompts.filter(Exists(second_output), retired=False)
        return array("q", sorted(prompts.values_list("pk", flat=True)))

    return _offered_id_cache.get(board.pk, board.items_version, query_database)


def has_unconverted_files(board: Board) -> bool:
    """Return whether any active prompt or output of `board` has a media file that still awaits format
    conversion.
    """
    is_unconverted = Q(media__gt="", media__endswith=UNCONVERTED)
    return (
        board.prompts.filter(is_unconverted, retired=False).exists()
        or select_active_outputs().filter(is_unconverted, prompt__board=board, prompt__retired=False).exists()
    )


def count_pairs_by_prompt(board: Board) -> Mapping[int, int]:
    """Return the number of pairs of outputs that can be offered, by prompt id."""

    def query_pair_counts() -> dict[int, int]:
        outputs = select_active_outputs().filter(prompt__board=board, prompt__retired=False)
        output_counts = outputs.values("prompt").annotate(count=Count("pk")).values_list("prompt", "count")
        return {prompt_id: comb(output_count, 2) for prompt_id, output_count in output_counts}

    return _pair_count_cache.get(board.pk, board.items_version, query_pair_counts)


def count_distinct_ballots(board: Board, limit: int) -> int:
    """Return the number of distinct (prompt, model pair) combinations that one voter can judge, capped at
    `limit`.
    """
    if len(get_offered_prompt_ids(board)) >= limit:
        return limit
    return min(limit, sum(count_pairs_by_prompt(board).values()))


def get_prompt_attributes(board: Board) -> PromptIdsByAttribute:
    def query_database() -> PromptIdsByAttribute:
        prompt_ids: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for pk, attributes in select_prompts(board).values_list("pk", "attributes").iterator():
            for name, value in attributes.items():
                prompt_ids[name][value].append(pk)
        return {name: dict(values) for name, values in prompt_ids.items()}

    return _attribute_cache.get(board.pk, board.items_version, query_database) if board.arena else {}


def get_prompt_categories(board: Board) -> dict[str, list[str]]:
    """Return the sorted values of each prompt attribute that can be a results filter, by attribute name.

    Attributes with too many values, or overly long ones, are omitted.
    """
    return {
        name: sorted(values, key=str.casefold)
        for name, values in sorted(get_prompt_attributes(board).items())
        if len(values) <= MAX_CATEGORY_VALUES
        and max(map(len, values)) <= MAX_CATEGORY_VALUE_LENGTH
        and (len(values) > 1 or len(*values.values()) < len(get_offered_prompt_ids(board)))
    }


def has_text_outputs(board: Board) -> bool:
    """Return whether the arena's outputs are text, based on a sample from the first 20 prompts."""
    lengths = Output.objects.filter(prompt__in=get_offered_prompt_ids(board)[:20]).values_list(
        "length", flat=True
    )
    return board.arena and any(lengths[:200])


def build_prompt_card(board: Board, prompt: Prompt, *, key: str = "") -> dict[str, Any]:
    return fill_empty_prompt_card(build_content(board, prompt, key=key), prompt.key)


def fill_empty_prompt_card(card: dict[str, Any], prompt_key: str) -> dict[str, Any]:
    """Return the prompt display data `card`, with `prompt_key` as the description if `card` has no text,
    picture or media.
    """
    if card["description"] or card["picture"] or card["media"]:
        return card
    return card | {"description": format_prompt_key(prompt_key)}


def format_prompt_key(prompt_key: str) -> str:
    return prompt_key.replace("_", " ")


class PromptRecord(NamedTuple):
    """One model's wins, draws and losses on one prompt."""

    output: Output
    wins: int
    draws: int
    losses: int


def find_best_and_worst_prompts(board: Board, model: Item) -> tuple[list[PromptRecord], list[PromptRecord]]:
    """Return the win/draw/loss records for the prompts on which `model` does best, and worst.

    Each win rate includes one extra win and one extra loss, so that a single vote does not outrank many.
    """
    records_by_prompt_id = count_records(board, [model.pk], group_by="prompt")
    outputs = Output.objects.filter(model=model, taken_down=False, prompt__retired=False)

    def compute_sort_key(prompt_id: int) -> tuple[float, int]:
        wins, draws, losses = records_by_prompt_id[prompt_id]
        return (wins + draws / 2 + 1) / (wins + draws + losses + 2), -prompt_id

    ranked_prompt_ids = sorted(
        records_by_prompt_id.keys() & outputs.values_list("prompt", flat=True),
        key=compute_sort_key,
        reverse=True,
    )
    best_prompt_ids = ranked_prompt_ids[: min(BEST_AND_WORST_PROMPT_COUNT, (len(ranked_prompt_ids) + 1) // 2)]
    worst_prompt_ids = ranked_prompt_ids[len(best_prompt_ids) :][::-1][:BEST_AND_WORST_PROMPT_COUNT]
    outputs_by_prompt = {
        output.prompt_id: output
        for output in outputs.filter(prompt__in=best_prompt_ids + worst_prompt_ids).select_related("prompt")
    }

    def build_records(ids: list[int]) -> list[PromptRecord]:
        return [
            PromptRecord(outputs_by_prompt[prompt_id], *records_by_prompt_id[prompt_id])
            for prompt_id in ids
            if prompt_id in outputs_by_prompt
        ]

    return build_records(best_prompt_ids), build_records(worst_prompt_ids)
