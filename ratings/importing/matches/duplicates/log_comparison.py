"""State of the comparison between a file's rows and a board's matches, which are grouped by origin."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ratings.importing.matches.duplicates.match_log import BoardLog, ComparedLog
from ratings.importing.matches.duplicates.row_matching import NO_PAIRS, Matching, to_indexes
from ratings.importing.matches.rows import MatchRows
from ratings.importing.matches.timestamps import UNDATED
from ratings.models import Board, Import
from ratings.tables.column import Array, iter_scalars
from ratings.tables.layout import quote_text

LONG_RUN_LENGTH = 12  # unrelated logs almost never share this many consecutive rows
SHORT_RUN_LENGTH = 3
_MAX_LISTED_ROWS = 5


def compute_fingerprint(digests: Array) -> str:
    """Return a SHA-256 hash of a file's row `digests`. Row order is ignored if there are at least
    LONG_RUN_LENGTH rows.
    """
    return hashlib.sha256(
        (np.sort(digests) if len(digests) >= LONG_RUN_LENGTH else digests).tobytes()
    ).hexdigest()


@dataclass(eq=False)
class MatchOrigin:
    """A group of matches with one source: a single import, or all manual entries and votes."""

    matches: Array  # indexes into the board's log
    record: Import | None
    undated: bool
    has_same_rows: bool  # the import's fingerprint equals the file's
    has_same_file_name: bool
    has_duplicates: bool = False  # some of the file's rows duplicate this origin's matches

    def __str__(self) -> str:
        return f"imported from {quote_text(self.record.name)}" if self.record else "on this board"


class LogComparison:
    """Tracks which of a file's rows have been paired with the board's matches as duplicates."""

    def __init__(
        self, board: Board, rows: MatchRows, file_name: str, file_log: ComparedLog, board_log: BoardLog
    ) -> None:
        self.rows, self.file_log, self.board_log, self.options = rows, file_log, board_log, rows.table.options
        self.is_row_dated = file_log.times != UNDATED
        self.duplicate_pairs = NO_PAIRS  # each duplicate row, paired with its existing match
        self.is_row_unpaired = (
            self.is_row_dated.copy() if self.options.undated == "new" else np.ones(len(rows), bool)
        )
        self.is_match_unpaired = np.ones(len(board_log.ids), bool)
        origins = _iter_origins(board, board_log, file_name, compute_fingerprint(rows.digests))
        self.origins = sorted(origins, key=lambda origin: (not origin.has_same_rows, origin.matches[0]))

    @property
    def has_duplicates(self) -> bool:
        return bool(len(self.duplicate_pairs.rows))

    def get_unpaired(self, origin: MatchOrigin, *, timed: bool) -> Matching | None:
        """Return the file's unpaired rows and the unpaired matches of `origin`, or None if either set is
        empty. If `timed` is true, select candidates for pairs in which both row and match have a timestamp.
        Otherwise, select candidates for pairs in which the row or the match has no timestamp.
        """
        is_row_eligible = not timed if origin.undated else self.is_row_dated == timed
        candidates = Matching(
            to_indexes(self.is_row_unpaired & is_row_eligible),
            origin.matches[self.is_match_unpaired[origin.matches]],
        )
        return candidates if len(candidates.rows) and len(candidates.matches) else None

    def add_pairs(self, origin: MatchOrigin, pairs: Matching) -> None:
        self.is_row_unpaired[pairs.rows] = self.is_match_unpaired[pairs.matches] = False
        self.duplicate_pairs, origin.has_duplicates = self.duplicate_pairs.merge_pairs(pairs), True

    def format_pairs(self, pairs: Matching) -> str:
        """Return a truncated list of the row numbers in `pairs`, each with its match id."""
        table = self.rows.table
        listed_pairs = pairs.select_pairs(np.argsort(table.row_numbers[pairs.rows])[:_MAX_LISTED_ROWS])
        rows_and_match_ids = zip(
            iter_scalars(listed_pairs.rows),
            iter_scalars(self.board_log.ids[listed_pairs.matches]),
            strict=True,
        )
        return _format_truncated_list(
            [f"{table.format_row_label(row).lower()} (match {pk})" for row, pk in rows_and_match_ids],
            len(pairs.rows),
        )

    def format_match_ids(self, matches: Array) -> str:
        """Return a truncated list of the ids of `matches`, which are indexes into the board's log."""
        return _format_truncated_list(
            list(map(str, self.board_log.ids[matches[:_MAX_LISTED_ROWS]])), len(matches)
        )


def _iter_origins(
    board: Board, board_log: BoardLog, file_name: str, fingerprint: str
) -> Iterator[MatchOrigin]:
    """Yield a MatchOrigin for each group of the board's matches that share a source. Legacy imported matches
    have no Import record, but each file's matches were inserted chronologically, so a new group starts
    wherever the timestamps go backwards.
    """
    imports_by_id = {
        import_record.pk: import_record for import_record in board.imports.filter(state=Import.State.DONE)
    }
    origin_keys = board_log.imports.astype(np.int64)
    legacy_import_indexes = np.flatnonzero((origin_keys == 0) & (board_log.digests != 0))
    time_deltas = np.diff(board_log.times[legacy_import_indexes], prepend=0)
    origin_keys[legacy_import_indexes] = -1 - np.cumsum(
        (time_deltas < 0) | (board_log.undated[legacy_import_indexes] & (time_deltas != 0))
    )
    origin_keys = 2 * origin_keys + board_log.undated
    order = np.argsort(origin_keys, kind="stable").astype(np.int32)
    for matches in np.split(order, np.flatnonzero(np.diff(origin_keys[order])) + 1):
        import_record = imports_by_id.get(board_log.imports[matches[0]])
        yield MatchOrigin(
            matches,
            import_record,
            undated=bool(board_log.undated[matches[0]]),
            has_same_rows=import_record is not None and import_record.fingerprint == fingerprint,
            has_same_file_name=import_record is not None and import_record.name == file_name,
        )


def _format_truncated_list(labels: list[str], total_count: int) -> str:
    return ", ".join(labels) + (
        f" and {total_count - len(labels):,} more" if total_count > len(labels) else ""
    )
