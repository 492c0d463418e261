"""Computation of a board's Bradley-Terry fit. This module imports NumPy and SciPy, so import it lazily."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet, Sum
from django.utils import timezone
from scipy.special import expit

from ratings.boards.cards import get_public_id_field
from ratings.infra.database import read_snapshot
from ratings.maths.bradley_terry.covariate import compute_log_length_ratio
from ratings.maths.bradley_terry.fit import fit_bradley_terry
from ratings.maths.bradley_terry.results_table import build_results_table, rank_strengths
from ratings.maths.bradley_terry.votes import NO_GROUP, Votes, index_unique_values
from ratings.maths.elo.rules import RULES
from ratings.maths.pair_counts import Floats, Integers, PairCounts, aggregate_pairs
from ratings.maths.voter_quality.voter_clusters import find_highlights, find_voter_clusters
from ratings.models import Board, Item, Match
from ratings.results import questions
from ratings.results.arrays import (
    PROMPT_COLUMN,
    VOTER_COLUMN,
    build_doubled_score,
    index_groups,
    pack_column,
    read_integer_columns,
)
from ratings.results.filtered_records import count_outcomes, replay_filtered_ratings
from ratings.results.fit_result import HEAD_TO_HEAD_ITEM_COUNT, FitColumns, FitResult, HeadToHead
from ratings.results.quarantine import count_quarantined_votes
from ratings.results.selection import DEFAULT_SELECTION, Selection
from ratings.results.voter_clusters import HIGHLIGHT_COUNT, ClusterSummary, ItemClusterRanks


class VoteLog(NamedTuple):
    """A board's matches as NumPy index arrays.

    Matches against retired items count, but only `active` items are ranked.
    """

    votes: Votes
    item_ids: Integers  # sorted; `votes` holds indexes into this and `voter_ids`
    voter_ids: Integers
    active: Integers  # indexes into `item_ids`, in the order in which ties are listed
    mean_rating: float
    quarantined_count: int  # quarantined votes on the whole board, regardless of filters
    prompt: Integers | None = None  # each vote's prompt index, if votes are grouped by prompt
    advantage: Floats | None = None  # each vote's log length ratio, under length control


def read_vote_log(
    board: Board, matches: QuerySet[Match] | None = None, question: int = 1, *, with_lengths: bool = False
) -> VoteLog:
    """Return `matches` as NumPy arrays, scored by their answers to `question`.

    `matches` defaults to all of the board's matches that count towards ratings. `with_lengths` also sets
    `advantage`, the log ratio of each vote's output lengths.
    """
    prompt_columns = [PROMPT_COLUMN] if board.type.has_prompts else []
    length_columns = board.type.build_length_columns() if with_lengths else ()
    with read_snapshot():
        active_ids, tiebreak_keys = read_integer_columns(
            board.items.filter(status=Item.Status.ACTIVE), "id", get_public_id_field(board)
        )
        rating_sum = (
            board.items.filter(status=Item.Status.ACTIVE).aggregate(total=Sum("rating"))["total"] or 0
        )
        inactive_ratings = dict(board.items.exclude(status=Item.Status.ACTIVE).values_list("id", "rating"))
        matches = board.matches.counted(board) if matches is None else matches
        columns = read_integer_columns(
            matches,
            VOTER_COLUMN,
            "left_id",
            "right_id",
            build_doubled_score(question),
            *prompt_columns,
            *length_columns,
        )
        quarantined_count = count_quarantined_votes(board)
    voter_id_column, left, right, doubled_scores, *extra_columns = columns
    # Find the played items from the matches, as the `Item` counters lag during a replay.
    item_ids, indexes = index_unique_values(
        np.concatenate([active_ids[tiebreak_keys.argsort()], left, right])
    )
    active_indexes, left, right = np.split(indexes, [len(active_ids), len(active_ids) + len(left)])
    rating_sum += sum(
        inactive_ratings.get(item_id, board.start_rating)
        for item_id in np.delete(item_ids, active_indexes).tolist()
    )
    mean_rating = round(rating_sum / len(item_ids), 6) if len(item_ids) else board.start_rating
    voter_ids, voter_indexes = index_groups(voter_id_column)
    votes = Votes(voter_indexes, left, right, doubled_scores / 2)
    prompt_indexes = index_groups(extra_columns[0])[1] if prompt_columns else None
    advantage = compute_log_length_ratio(*extra_columns[-2:]) if length_columns and len(left) else None
    return VoteLog(
        votes, item_ids, voter_ids, active_indexes, mean_rating, quarantined_count, prompt_indexes, advantage
    )


def _select_filtered_matches(board: Board, selection: Selection) -> QuerySet[Match] | None:
    """Return the matches that pass the filters in `selection`. Return None, meaning all counted matches, if
    `selection` filters no matches and is for question 1.
    """
    if selection.narrows_votes or selection.question > 1:
        return selection.filter_matches(board, questions.select_counted_matches(board, selection.question))
    return None


def read_selected_votes(board: Board, selection: Selection) -> VoteLog:
    vote_log = read_vote_log(
        board,
        _select_filtered_matches(board, selection),
        selection.question,
        with_lengths=selection.length_control,
    )
    if selection.build_condition("item"):
        [listed_ids] = read_integer_columns(selection.select_items(board), "id")
        vote_log = vote_log._replace(
            active=vote_log.active[np.isin(vote_log.item_ids[vote_log.active], listed_ids)]
        )
    return vote_log


def fit_board(board: Board, prior_sd: float | None, selection: Selection = DEFAULT_SELECTION) -> FitResult:
    now = timezone.now()
    vote_log = read_selected_votes(board, selection)
    if not len(vote_log.active):
        return FitResult(
            FitColumns(*[()] * len(FitColumns._fields)),
            (),
            [],
            None,
            0,
            0,
            0,
            0.0,
            None,
            now,
            selection=selection,
        )
    winner_count = board.top if board.pairing == "top" else None
    features = board.type.build_prior_features(vote_log.item_ids) if prior_sd is None else None
    results_table = build_results_table(
        vote_log.votes,
        len(vote_log.item_ids),
        ranked_items=vote_log.active,
        prior_sd=prior_sd,
        extra_groupings=[] if vote_log.prompt is None else [vote_log.prompt],
        advantage=vote_log.advantage,
        features=features,
        top=winner_count or 1,
    )
    columns = (
        *(
            vote_log.item_ids[results_table.item],
            results_table.rank,
            *results_table.to_rating_scale(vote_log.mean_rating, RULES[board.rule].scale),
        ),
        *(
            results_table.rank_best,
            results_table.rank_worst,
            results_table.chance_best,
            results_table.chance_top,
        ),
        *(
            results_table.logit,
            results_table.se,
            results_table.infit,
            results_table.outfit,
            results_table.predicted,
        ),
    )
    return FitResult(
        columns=FitColumns._make(map(pack_column, columns)),
        indexes_by_id=pack_column(np.argsort(results_table.item)),
        head_to_head=_build_head_to_head(
            results_table.pairs,
            results_table.item[:HEAD_TO_HEAD_ITEM_COUNT],
            results_table.logit[:HEAD_TO_HEAD_ITEM_COUNT],
        ),
        rival_index=1 + int(results_table.chance_best[1:].argmax()) if len(results_table.item) > 1 else None,
        vote_count=results_table.vote_count,
        component_count=results_table.component_count,
        unplayed_count=results_table.unplayed_count,
        reliability=results_table.reliability,
        votes_needed=results_table.votes_needed,
        computed_at=now,
        voter_count=results_table.voter_count,
        has_single_voter=results_table.has_single_voter,
        voters_needed=results_table.voters_needed,
        expected_top_correct=float(results_table.chance_top[:winner_count].sum()) if winner_count else None,
        quarantined_vote_count=vote_log.quarantined_count,
        uses_features=features is not None,
        predicted_count=int(results_table.predicted.sum()),
        prompt_count=0 if vote_log.prompt is None else int(vote_log.prompt.max(initial=NO_GROUP)) + 1,
        double_length_win_chance=results_table.effect and float(expit(results_table.effect.size * np.log(2))),
        clusters=_build_cluster_summary(vote_log),
        selection=selection,
        records=_build_filtered_records(board, selection, vote_log, results_table.item),
    )


def _build_filtered_records(
    board: Board, selection: Selection, vote_log: VoteLog, listed_indexes: Integers
) -> dict[str, Sequence[Any]]:
    record_columns = {}
    if (matches := _select_filtered_matches(board, selection)) is not None:
        outcome_count_columns = (
            pack_column(column[listed_indexes])
            for column in count_outcomes(vote_log.votes, len(vote_log.item_ids))
        )
        record_columns = dict(zip(("wins", "draws", "losses"), outcome_count_columns, strict=True))
        record_columns["rating"] = pack_column(
            replay_filtered_ratings(board, matches, vote_log.item_ids[listed_indexes], selection.question)
        )
    return record_columns


def _build_cluster_summary(vote_log: VoteLog) -> ClusterSummary | None:
    clusters = find_voter_clusters(
        vote_log.votes, voter_count=len(vote_log.voter_ids), item_count=len(vote_log.item_ids)
    )
    if clusters is None:
        return None
    highlights, has_cluster = (
        find_highlights(clusters.strength[:, vote_log.active], HIGHLIGHT_COUNT),
        clusters.cluster != NO_GROUP,
    )

    def build_item_ranks(items: Integers) -> list[ItemClusterRanks]:
        return [
            ItemClusterRanks(int(vote_log.item_ids[vote_log.active[item]]), highlights.rank[:, item].tolist())
            for item in items
        ]

    return ClusterSummary(
        sizes=clusters.sizes.tolist(),
        favourites=[build_item_ranks(items) for items in highlights.favourites],
        dividing=build_item_ranks(highlights.dividing),
        shared=build_item_ranks(highlights.shared),
        voter_ids=pack_column(vote_log.voter_ids[has_cluster]),
        cluster_numbers=pack_column(clusters.cluster[has_cluster] + 1),
    )


def rank_by_matches(board: Board, matches: QuerySet[Match]) -> dict[int, int]:
    """Return each active item's rank by item id, best first, from a Bradley-Terry fit to `matches`.

    Return an empty dictionary if there are no matches.
    """
    vote_log = read_vote_log(board, matches)
    if not len(vote_log.votes.score):
        return {}
    return _build_ranks_by_id(
        vote_log.votes.fit_strengths(len(vote_log.item_ids)).strength, vote_log.item_ids, vote_log.active
    )


def rank_connected_items(board: Board, matches: QuerySet[Match]) -> tuple[dict[int, int], dict[int, int]]:
    """Return two dictionaries keyed by item id: each item's Bradley-Terry rank from `matches`, and the label
    of the item's connected component in the match graph.

    Only active items that played in `matches` are included.
    """
    vote_log = read_vote_log(board, matches)
    _, left, right, score = vote_log.votes
    if not len(score):
        return {}, {}
    pairs = aggregate_pairs(len(vote_log.item_ids), left, right, score)
    played_indexes = vote_log.active[np.isin(vote_log.active, [left, right])]
    component_labels = dict(
        zip(
            vote_log.item_ids[played_indexes].tolist(),
            pairs.find_components()[played_indexes].tolist(),
            strict=True,
        )
    )
    ranks = _build_ranks_by_id(fit_bradley_terry(pairs).strength, vote_log.item_ids, vote_log.active)
    return {item_id: ranks[item_id] for item_id in component_labels}, component_labels


def rank_by_choices(choices: Sequence[tuple[int, int]], ranked_ids: Collection[int]) -> dict[int, int]:
    """Return the Bradley-Terry rank of each of `ranked_ids`, from `choices` of (winner id, loser id)."""
    ids, indexes = np.unique(choices, return_inverse=True)
    pairs = aggregate_pairs(len(ids), indexes[:, 0], indexes[:, 1], np.ones(len(choices)))
    return _build_ranks_by_id(
        fit_bradley_terry(pairs).strength, ids, np.flatnonzero(np.isin(ids, list(ranked_ids)))
    )


def _build_ranks_by_id(strength: Floats, ids: Integers, ranked_indexes: Integers) -> dict[int, int]:
    order, rank = rank_strengths(strength[ranked_indexes])
    return dict(zip(ids[ranked_indexes[order]].tolist(), rank.tolist(), strict=True))


def _build_head_to_head(
    pairs: PairCounts, leader_indexes: Integers, strength: Floats
) -> list[list[HeadToHead]]:
    wins, games = pairs.build_head_to_head_tables(leader_indexes)
    win_probabilities = expit(strength[:, None] - strength)
    return [
        [HeadToHead(*cell) for cell in zip(*row, strict=True)]
        for row in zip(wins.tolist(), games.astype(int).tolist(), win_probabilities.tolist(), strict=True)
    ]
