"""Import of a table of penalty shoot-outs, which sets existing matches' shoot-out winners."""

from datetime import date
from typing import Any, NamedTuple

from ratings.importing.matches.rows import MatchRows
from ratings.importing.matches.summary import MatchSummary
from ratings.importing.matches.timestamps import DAY, UNDATED, to_datetime
from ratings.models import Board
from ratings.tables.column import Array, iter_scalars


class _MatchKey(NamedTuple):
    day: date
    items: frozenset[int]


def compute_shootout_changes(
    board: Board, rows: MatchRows, item_ids: Array, summary: MatchSummary
) -> dict[int, dict[str, Any]]:
    """Return the `shootout` field change for each existing match in `rows` that has no shoot-out winner yet,
    keyed by match id. Update the counts in `summary`.
    """
    rows.table.add_errors(
        rows.instants == UNDATED, "date", lambda _: "a shoot-out needs the date of its match."
    )
    rows.table.raise_if_errors()
    if not len(rows):
        return {}
    zone, left_ids, right_ids = board.zone, item_ids[rows.left].tolist(), item_ids[rows.right].tolist()
    row_keys = [
        _MatchKey(to_datetime(instant).astimezone(zone).date(), frozenset(pair))
        for instant, *pair in zip(iter_scalars(rows.instants), left_ids, right_ids, strict=True)
    ]
    time_range = (to_datetime(int(rows.instants.min()) - DAY), to_datetime(int(rows.instants.max()) + DAY))
    candidates = board.matches.effective().filter(played_at__range=time_range).order_by("played_at", "pk")
    matches: dict[_MatchKey, Any] = dict.fromkeys(row_keys)
    for match in candidates.values_list(
        "id", "played_at", "left", "right", "outcome", "shootout", named=True
    ).iterator():
        key = _MatchKey(match.played_at.astimezone(zone).date(), frozenset([match.left, match.right]))
        # Of two matches on one day, prefer the draw. A second leg can have a shoot-out without being a draw.
        if key in matches and (match.outcome == "tie" or not matches[key]):
            matches[key] = match

    changes: dict[int, dict[str, Any]] = {}
    for key, left, right, details in zip(row_keys, left_ids, right_ids, rows.details, strict=True):
        match, side = matches[key], details.shootout
        if not match or not side:
            summary.excluded_counts[
                "no such match on this board; import the results first" if side else "no winner"
            ] += 1
        elif match.shootout or match.id in changes:
            summary.repeated += 1
        else:
            winner = left if side == "left" else right
            changes[match.id] = {"shootout": "left" if winner == match.left else "right"}
    summary.added = len(changes)
    return changes
