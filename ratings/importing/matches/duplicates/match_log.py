"""A common array representation of a file's rows and a board's matches, for duplicate detection."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from ratings.importing.matches.outcomes import DRAW, LEFT, RIGHT, SKIP, Outcome
from ratings.importing.matches.rows import MatchDetails, MatchRows
from ratings.importing.matches.timestamps import (
    DAY,
    EPOCH,
    MINUTE,
    SECOND,
    TICK,
    UNDATED,
    compute_day_ordinals,
    to_datetime,
)
from ratings.models import Board, Match, VoterKey, VoterType
from ratings.names import compute_name_key
from ratings.tables.column import Array, Column, ValueEncoder

_WINNER_CODES = {LEFT: 0, RIGHT: 1, DRAW: 2, SKIP: 3}
_MAX_ROWS_FOR_TIME_FILTER = 5_000
_CHUNK_SIZE = 2_000


def hash_columns(columns: Iterable[Array]) -> Array:
    """Return a 64-bit hash of each row of the integer arrays in `columns`."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = np.add(hashes, column, dtype=np.uint64, casting="unsafe")
        hashes += np.uint64(1)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


@dataclass
class ComparedLog:
    """A list of matches as parallel arrays. `left` and `right` hold item ids, and `voters` holds 0 for an
    unnamed voter. A facet is one comparable property of a match, such as its result or its day.
    """

    left: Array
    right: Array
    outcomes: Column[Outcome]
    details: Column[MatchDetails]
    voters: Array
    prompts: Array  # prompt ids, or 0 for no prompt
    times: Array
    date_only: Array
    digests: Array
    zone: tzinfo

    @cached_property
    def days(self) -> Array:
        return compute_day_ordinals(self.times, self.zone)

    def compute_keys(self, facets: Sequence[str], indexes: Array) -> Array:
        """Return a hash for each match at `indexes`, equal for matches that agree in all `facets`."""
        index_chunks = np.array_split(
            indexes, len(indexes) // 100_000 + 1
        )  # chunked to keep intermediate arrays small
        return np.concatenate(
            [hash_columns(self.get_facet(name, chunk) for name in facets) for chunk in index_chunks]
        )

    def get_facet(self, name: str, indexes: Array) -> Array:
        """Return the integer value of the facet `name` for each match at `indexes`. The “meeting” facet is
        the unordered pair of items.
        """
        facet_values: Array
        if name == "meeting":
            left, right = self.left[indexes], self.right[indexes]
            facet_values = hash_columns([np.minimum(left, right), np.maximum(left, right)])
        elif name == "result":
            winner_codes = self.outcomes.take(indexes).map_to_array(
                lambda outcome: _WINNER_CODES[outcome.winner], np.int8
            )
            winners = np.select(
                [winner_codes == 0, winner_codes == 1], [self.left[indexes], self.right[indexes]], 0
            )
            facet_values = hash_columns(
                [self.get_facet("meeting", indexes), winners, np.where(winner_codes < 2, 0, winner_codes)]
            )
        elif name == "scores":
            facet_values = self.outcomes.take(indexes).map_to_array(_hash_scores, np.int32)
        elif name == "competition":
            facet_values = self.details.take(indexes).map_to_array(
                lambda details: hash(compute_name_key(details.competition)), np.int64
            )
        elif name in ("second", "minute"):
            facet_values = self.times[indexes] // (SECOND if name == "second" else MINUTE)
        else:
            facet_values = getattr(self, name)[indexes]
        return facet_values

    def is_facet_missing(self, name: str, indexes: Array) -> Array:
        """Return a mask of the matches at `indexes` that have no value for the facet `name`. For “minute” and
        “days”, mask the timestamps that have no finer precision than that unit.
        """
        if name == "days":
            return self.date_only[indexes]
        is_missing: Array = (
            self.times[indexes] % MINUTE == 0 if name == "minute" else self.get_facet(name, indexes) == 0
        )
        return is_missing


def _hash_scores(outcome: Outcome) -> int:
    """Return a nonzero hash of the two scores in `outcome`, or 0 if `outcome` has no scores. The hash ignores
    the order of the scores, which the winner already determines.
    """
    return (
        0
        if outcome.left_score is None
        else hash(frozenset([outcome.left_score, outcome.right_score])) % 2**31 | 1
    )


@dataclass
class BoardLog(ComparedLog):
    """A board's matches, including voided ones, in insertion order."""

    ids: Array
    imports: Array  # each match's import id, or 0 if it has none
    undated: Array
    is_effective: Array  # false for a voided match or a “can't judge” vote


class _MatchColumns(NamedTuple):
    """A chunk of Match rows transposed into columns. The field names are passed to `values_list`."""

    pk: Sequence[int]
    left: Sequence[int]
    right: Sequence[int]
    played_at: Sequence[datetime]
    date_only: Sequence[bool]
    undated: Sequence[bool]
    row_digest: Sequence[int | None]
    imported: Sequence[int | None]
    voter__key: Sequence[str | None]
    prompt: Sequence[int | None]
    void: Sequence[int]
    tie_reason: Sequence[str]
    skipped: Sequence[bool]
    outcome: Sequence[str]
    left_score: Sequence[int | None]
    right_score: Sequence[int | None]
    competition: Sequence[int | None]
    weight: Sequence[float | None]
    neutral: Sequence[bool]
    knockout: Sequence[bool]
    shootout: Sequence[str]


def build_logs(
    board: Board, rows: MatchRows, item_ids: Array, prompt_ids: Array
) -> tuple[ComparedLog, BoardLog] | None:
    """Return array representations of the file's `rows` and of the board's matches that those rows could
    duplicate. Return None if the board has no such matches.
    """
    matches = board.matches.order_by("pk")
    if 0 < len(rows) <= _MAX_ROWS_FOR_TIME_FILTER and rows.instants.min() > UNDATED:
        time_range = (
            to_datetime(int(rows.instants.min()) - 2 * DAY),
            to_datetime(int(rows.instants.max()) + 2 * DAY),
        )
        matches = matches.filter(
            Q(played_at__range=time_range) | Q(undated=True) | Q(row_digest__in=rows.digests.tolist())
        )
    voter_encoder = ValueEncoder({"": 0})
    board_log = _read_board_log(board, matches, voter_encoder)
    if not len(board_log.ids):
        return None
    file_log = ComparedLog(
        left=item_ids[rows.left],
        right=item_ids[rows.right],
        outcomes=rows.outcomes,
        details=rows.details,
        voters=rows.voters.map_to_array(voter_encoder.__getitem__, np.int32),
        prompts=prompt_ids,
        times=rows.instants,
        date_only=rows.date_only,
        digests=rows.digests,
        zone=board.zone,
    )
    return file_log, board_log


def _read_board_log(board: Board, matches: QuerySet[Match], voter_encoder: ValueEncoder) -> BoardLog:
    outcome_encoder, details_encoder = ValueEncoder(), ValueEncoder()

    def encode_columns(match_columns: _MatchColumns) -> Mapping[str, Iterable[int]]:
        winners = (
            SKIP if skip else winner
            for skip, winner in zip(match_columns.skipped, match_columns.outcome, strict=True)
        )
        results = zip(winners, match_columns.left_score, match_columns.right_score, strict=True)
        detail_tuples = zip(
            match_columns.competition,
            match_columns.weight,
            match_columns.neutral,
            match_columns.knockout,
            match_columns.shootout,
            strict=True,
        )
        return {
            "ids": match_columns.pk,
            "left": match_columns.left,
            "right": match_columns.right,
            "times": ((played_at - EPOCH) // TICK for played_at in match_columns.played_at),
            "digests": (digest or 0 for digest in match_columns.row_digest),
            "imports": (pk or 0 for pk in match_columns.imported),
            "prompts": (pk or 0 for pk in match_columns.prompt),
            # Only named voters can appear in a file, so other voter types get code 0.
            "voters": (
                voter_encoder[key.identifier] if key and key.type is VoterType.NAMED else 0
                for key in (raw_key and VoterKey(raw_key) for raw_key in match_columns.voter__key)
            ),
            "outcomes": map(outcome_encoder.__getitem__, results),
            "details": map(details_encoder.__getitem__, detail_tuples),
            "date_only": match_columns.date_only,
            "undated": match_columns.undated,
            # Exports omit voided matches and “can't judge” votes, so a file without them is still complete.
            "is_effective": (
                not void and tie_reason != Match.TieReason.CANT_JUDGE
                for void, tie_reason in zip(match_columns.void, match_columns.tie_reason, strict=True)
            ),
        }

    columns = {name: array("q") for name in ("ids", "left", "right", "times", "digests")}
    columns |= {name: array("i") for name in ("imports", "prompts", "voters", "outcomes", "details")}
    columns |= {name: array("b") for name in ("date_only", "undated", "is_effective")}
    match_rows = matches.values_list(*_MatchColumns._fields).iterator()
    for chunk in batched(match_rows, _CHUNK_SIZE, strict=False):
        for name, values in encode_columns(_MatchColumns(*zip(*chunk, strict=True))).items():
            columns[name].extend(values)
    arrays = {
        name: np.frombuffer(column, column.typecode.replace("b", "?")) for name, column in columns.items()
    }
    competition_names = dict(board.competitions.values_list("pk", "name"))
    return BoardLog(
        outcomes=Column([Outcome(*outcome) for outcome in outcome_encoder], arrays.pop("outcomes")),
        details=Column(
            [
                MatchDetails(competition_names.get(pk, ""), *other_details)
                for pk, *other_details in details_encoder
            ],
            arrays.pop("details"),
        ),
        zone=board.zone,
        **arrays,
    )
