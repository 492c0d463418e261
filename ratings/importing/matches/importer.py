"""Atomic import of the new rows in a table of matches."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from django.utils import timezone

from ratings import ledger
from ratings.importing import column_mappings
from ratings.importing.item_resolver import ItemResolver
from ratings.importing.matches.columns import MATCH_SCHEMA
from ratings.importing.matches.corrections import build_corrections, find_edited_results
from ratings.importing.matches.duplicates.detection import match_duplicate_rows
from ratings.importing.matches.duplicates.log_comparison import LogComparison, compute_fingerprint
from ratings.importing.matches.duplicates.match_log import build_logs
from ratings.importing.matches.outcomes import DRAW, LEFT, RIGHT, SKIP
from ratings.importing.matches.rows import MatchDetails, MatchRows, read_matches
from ratings.importing.matches.shootouts import compute_shootout_changes
from ratings.importing.matches.summary import SAMPLE_SIZE, MatchSummary, SampleRow
from ratings.importing.matches.timestamps import EPOCH, TICK, UNDATED, compute_day_ordinals, to_datetime
from ratings.infra import jobs
from ratings.ledger.bulk.import_batch import ImportBatch
from ratings.ledger.bulk.pending_updates import FieldChanges
from ratings.maths.elo.competitions import DEFAULT_WEIGHT, get_competition_name_for_year, get_preset_weight
from ratings.media.sources import get_display_name
from ratings.models import Board, Item, Prompt
from ratings.names import compute_name_key
from ratings.plurals import format_count
from ratings.tables.column import Array, Column, combine_columns, iter_scalars
from ratings.tables.layout import quote_text
from ratings.tables.options import NO_OPTIONS, Options
from ratings.tables.table import InvalidCellError

_RESULT_VERBS = {LEFT: "beat", RIGHT: "lost to", DRAW: "drew with", SKIP: "was skipped with"}


def import_matches(
    board: Board,
    data: bytes,
    filename: str,
    *,
    options: Options = NO_OPTIONS,
    dry_run: bool = False,
    upload: str = "",
) -> MatchSummary:
    schema = board.type.get_match_schema(MATCH_SCHEMA)
    rows = read_matches(data, filename, column_mappings.apply_board_options(options, board), schema=schema)
    name = get_display_name(filename)
    del data  # free the file's bytes, which may be much of the memory in use
    if dry_run:
        return _MatchImportPlan(board, rows, name, dry_run=True).summary
    # Plan inside the import, so that two concurrent imports cannot both add a row.
    with ledger.begin_import(
        board, name=name, fingerprint=compute_fingerprint(rows.digests), upload=upload
    ) as batch:
        plan = _MatchImportPlan(batch.board, rows, name, dry_run=False)
        plan.write(batch)
    column_mappings.save_mapping(board, rows.table.layout, options)
    return plan.summary


class _MatchImportPlan:
    """The changes that one match import would make; only `write` saves them. `is_new` is a mask of the rows
    to add. `item_ids` has the board's id for each item in the file, or 0 for a new item.
    """

    def __init__(self, board: Board, rows: MatchRows, name: str, *, dry_run: bool) -> None:
        jobs.report_progress(0, None, "Comparing with the board")
        self.board, self.rows = board, rows
        self.summary = summary = MatchSummary(
            dry_run, rows.only_shootouts, rows.table.layout, rows.excluded_counts.copy(), rows.notes
        )
        self.resolver, self.ambiguity_errors = ItemResolver(board, rows.items), dict[int, str]()
        self.item_ids = np.fromiter(map(self._resolve_item_id, range(len(rows.items))), np.int64)
        self.is_new = np.ones(len(rows), bool)
        self.changes: FieldChanges = {}
        self.prompts = rows.prompts.map(board.type.build_prompt_lookup(rows.prompts.values))
        if rows.only_shootouts:
            self._reject_ambiguous_names()
            self.is_new[:] = False
            self.changes = compute_shootout_changes(board, rows, self.item_ids, summary)
            return
        if board.rule == "football" and "competition" in rows.table:
            self._apply_dated_competition_names()
        self._compare_with_board(name)
        self._reject_ambiguous_names()
        # Two names in the file may be one item on the board.
        if (
            is_self_match := self.is_new
            & (self.item_ids[rows.left] == self.item_ids[rows.right])
            & (self.item_ids[rows.left] > 0)
        ).any():
            self.is_new &= ~is_self_match
            summary.excluded_counts["an item against itself"] += int(is_self_match.sum())
        self._update_summary()

    def _compare_with_board(self, name: str) -> None:
        board, rows, summary = self.board, self.rows, self.summary
        # New items get negative ids, which match no existing item.
        probable_ids = [
            self.item_ids[index] or self.resolver.find_similar_item(item) or -1 - index
            for index, item in enumerate(rows.items)
        ]
        if compared_logs := build_logs(board, rows, np.array(probable_ids, np.int64), self._get_prompt_ids()):
            comparison = LogComparison(board, rows, name, *compared_logs)
            summary.notes += match_duplicate_rows(comparison)
            edited_pairs = find_edited_results(comparison, summary.notes)
            self.is_new[comparison.duplicate_pairs.rows] = self.is_new[edited_pairs.rows] = False
            self.changes = build_corrections(board, comparison, edited_pairs, summary.notes)
            summary.repeated, summary.corrected = len(comparison.duplicate_pairs.rows), len(self.changes)

    def _resolve_item_id(self, item_index: int) -> int:
        item = self.rows.items[item_index]
        try:
            return self.resolver.resolve_item(item) or 0
        except InvalidCellError as error:
            self.ambiguity_errors[item_index] = f"{quote_text(str(item))} {error}"
            return 0

    def _reject_ambiguous_names(self) -> None:
        rows = self.rows
        for item_index, error in list(self.ambiguity_errors.items())[:SAMPLE_SIZE]:
            for index in iter_scalars(
                np.flatnonzero(self.is_new & ((rows.left == item_index) | (rows.right == item_index)))[:1]
            ):
                rows.table.add_error(
                    index, "a" if (rows.left[index] == item_index) != rows.swapped[index] else "b", error
                )
        rows.table.raise_if_errors()

    def _apply_dated_competition_names(self) -> None:
        rows = self.rows
        day_ordinals = Column.from_values(
            iter_scalars(compute_day_ordinals(self._get_instants(), self.board.zone))
        )
        rows.details = combine_columns(
            lambda details, year: details._replace(
                competition=get_competition_name_for_year(details.competition, year)
            ),
            rows.details,
            day_ordinals.map(lambda day: date.fromordinal(day).year).compact(),
        )

    def _get_instants(self) -> Array:
        return np.where(self.rows.instants == UNDATED, (timezone.now() - EPOCH) // TICK, self.rows.instants)

    def _get_prompt_ids(self) -> Array:
        """Return each row's prompt id: 0 if it has no prompt, and -1 if the prompt is new."""
        return self.prompts.map_to_array(lambda prompt: (prompt.pk or -1) if prompt else 0, np.int32)

    def _get_new_prompts(self) -> list[Prompt]:
        prompts = self.prompts.take(self.is_new).values
        return list({id(prompt): prompt for prompt in prompts if prompt and not prompt.pk}.values())

    def _get_used_item_indexes(self) -> list[int]:
        return list(iter_scalars(np.union1d(self.rows.left[self.is_new], self.rows.right[self.is_new])))

    def _update_summary(self) -> None:
        rows, summary, rule = self.rows, self.summary, self.board.rule
        summary.added = int(self.is_new.sum())
        summary.new_items = [
            str(rows.items[item_index])
            for item_index in self._get_used_item_indexes()
            if not self.item_ids[item_index]
        ]
        for index in iter_scalars(np.flatnonzero(self.is_new)[:SAMPLE_SIZE]):
            outcome, instant = rows.outcomes[index], int(rows.instants[index])
            summary.sample.append(
                SampleRow(
                    row=int(rows.table.row_numbers[index]),
                    played_at=None if instant == UNDATED else to_datetime(instant),
                    left=str(rows.items[rows.left[index]]),
                    result=_RESULT_VERBS[outcome.winner]
                    if outcome.left_score is None
                    else f"{outcome.left_score}–{outcome.right_score}",
                    right=str(rows.items[rows.right[index]]),
                    competition=rows.details[index].competition,
                    voter=rows.voters[index],
                )
            )
        if new_prompt_count := len(self._get_new_prompts()):
            summary.notes += self.board.type.describe_new_prompts(new_prompt_count)
        if undated_count := int((self.is_new & (rows.instants == UNDATED)).sum()):
            summary.notes.append(
                f"{format_count(undated_count, 'row has', 'rows have')} no date: the import's time is used."
            )
        details = rows.details.take(self.is_new).values
        if rule == "elo":
            if any(detail.weight is not None for detail in details):
                summary.notes.append("Weights are kept, but this board's rule, elo, weighs every match by K.")
        elif default_weight_names := self._find_default_weight_competitions(details):
            summary.notes.append(
                f"These competitions have the default weight, {DEFAULT_WEIGHT[rule]:g}, which you can change "
                f"in the admin: {'; '.join(default_weight_names)}."
            )

    def _find_default_weight_competitions(self, details: list[MatchDetails]) -> list[str]:
        rule = self.board.rule
        custom_weight_names = self.board.competitions.exclude(weight=DEFAULT_WEIGHT[rule]).values_list(
            "name", flat=True
        )
        custom_weight_keys = set(map(compute_name_key, custom_weight_names))
        names = {detail.competition for detail in details if detail.competition and detail.weight is None}
        return sorted(
            name
            for name in names
            if get_preset_weight(rule, name) is None and compute_name_key(name) not in custom_weight_keys
        )

    def write(self, batch: ImportBatch) -> None:
        rows = self.rows
        competition_names = [detail.competition for detail in rows.details.take(self.is_new).values]
        competition_names += [change.get("competition", "") for change in self.changes.values()]
        competitions = (
            batch.add_competitions(filter(None, dict.fromkeys(competition_names)))
            if any(competition_names)
            else {}
        )
        for change in self.changes.values():
            if "competition" in change:
                change["competition_id"] = competitions[change.pop("competition")]
        batch.correct_matches(self.changes)
        if not self.summary.added:
            return
        batch.update_items(
            {pk: {"source_id": source_id} for pk, source_id in self.resolver.source_id_updates.items()}
        )
        new_item_indexes = [
            item_index for item_index in self._get_used_item_indexes() if not self.item_ids[item_index]
        ]
        self.item_ids[new_item_indexes] = [
            item.pk for item in batch.add_items(list(map(self._build_item, new_item_indexes)))
        ]
        batch.add_prompts(self._get_new_prompts())
        voters = batch.add_voters(filter(None, rows.voters.take(self.is_new).values))
        batch.add_results(self._iter_results(competitions, voters), self.summary.added)

    def _build_item(self, item_index: int) -> Item:
        item, status = (
            self.rows.items[item_index],
            Item.Status.REMOVED if item_index in self.rows.taken_down else Item.Status.ACTIVE,
        )
        return Item(name=str(item), source_id=item.source_id, status=status)

    def _iter_results(
        self, competitions: dict[str, int], voters: dict[str, int]
    ) -> Iterator[ledger.MatchResult]:
        """Yield the new rows' results in chronological order."""
        rows, instants = self.rows, self._get_instants()
        order = np.flatnonzero(self.is_new)
        order = order[np.argsort(instants[order], kind="stable")]
        encoded_columns: dict[str, Column[Any]] = {
            "outcome": rows.outcomes.map(lambda outcome: DRAW if outcome.winner == SKIP else outcome.winner),
            "skipped": rows.outcomes.map(lambda outcome: outcome.winner == SKIP),
            **{name: rows.outcomes.map(attrgetter(name)) for name in ("left_score", "right_score")},
            "competition_id": rows.details.map(lambda detail: competitions.get(detail.competition)),
            **{
                name: rows.details.map(attrgetter(name))
                for name in ("weight", "neutral", "knockout", "shootout", "tie_reason")
            },
            "voter_id": rows.voters.map(voters.get),
            "response_ms": rows.response_ms,
            "prompt_id": self.prompts.map(lambda prompt: prompt and prompt.pk),
        }
        for row_indexes in np.array_split(order, len(order) // 10_000 + 1):
            columns: dict[str, Iterable[Any]] = {
                **{name: repeat(default) for name, default in ledger.MatchResult._field_defaults.items()},
                **{name: column.iter_values_at(row_indexes) for name, column in encoded_columns.items()},
                "played_at": map(to_datetime, iter_scalars(instants[row_indexes])),
                "left_id": iter_scalars(self.item_ids[rows.left[row_indexes]]),
                "right_id": iter_scalars(self.item_ids[rows.right[row_indexes]]),
                "date_only": iter_scalars(rows.date_only[row_indexes]),
                "undated": iter_scalars(rows.instants[row_indexes] == UNDATED),
                "row_digest": iter_scalars(rows.digests[row_indexes]),
            }
            yield from map(
                ledger.MatchResult, *(columns[name] for name in ledger.MatchResult._fields), strict=False
            )
