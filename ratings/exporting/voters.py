"""Export of per-voter statistics as CSV or JSON."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ratings.boards.participation import (
    ParticipationRecord,
    iter_participation_records,
    select_participating_voters,
)
from ratings.boards.quota import tracks_voter_completion
from ratings.exporting.board_data import build_attribute_headers, format_voter_label
from ratings.models import Board
from ratings.results import fit, voter_report
from ratings.results.fit_result import FitResult
from ratings.results.quarantine import get_quarantined_groups
from ratings.results.result_cache import ResultsPendingError
from ratings.results.voter_stats import VoterReport
from ratings.tables.writers import WRITERS, ExportRow

STATISTIC_COLUMNS = ("median_ms", "agreement", "infit", "left_share", "skip_share", "voided")
VOTER_COLUMNS = ("voter", "votes", "flag", "camp", *STATISTIC_COLUMNS)


def export_voters(board: Board, file_format: str, *, since: datetime | None = None) -> Iterator[str]:
    """Return the export, in text chunks, of per-voter statistics. With `since`, raise ResultsPendingError
    until the statistics include all votes cast before that time; without `since`, wait for current
    statistics.
    """
    wait = since is None
    with suppress(ResultsPendingError):  # so that the first request starts both jobs
        voter_report.reports.get(board, wait=wait, since=since)
    fit_results = fit.get_fit(board, wait=wait, since=since)
    report = voter_report.reports.get(board, wait=wait, since=since).value
    attribute_dicts = board.voters.exclude(attributes={}).order_by("pk").values_list("attributes", flat=True)
    attribute_names = list(
        dict.fromkeys(name for attributes in attribute_dicts.iterator() for name in attributes)
    )
    builtin_columns = VOTER_COLUMNS + (ParticipationRecord._fields if tracks_voter_completion(board) else ())
    return WRITERS[file_format](
        (*builtin_columns, *build_attribute_headers(attribute_names, builtin_columns)),
        _iter_voter_rows(board, report, fit_results, attribute_names),
    )


def _iter_voter_rows(
    board: Board, report: VoterReport, fit_results: FitResult, attribute_names: list[str]
) -> Iterator[ExportRow]:
    quarantined_voter_ids = {pk for group in get_quarantined_groups(board) for pk in group.voter_ids}
    includes_voters_without_votes = board.type.exports_voters_without_votes
    for pk, label, attributes, participation_values in _iter_voter_details(board):
        extra_cells = (*participation_values, *map(attributes.get, attribute_names))
        if stats := report.get_by_voter_id(pk):
            flags_text = " ".join(stats.get_flags() + ["stuffing"] * (pk in quarantined_voter_ids))
            cluster_number = fit_results.clusters and fit_results.clusters.get_cluster_number(pk)
            yield (
                label,
                stats.votes,
                flags_text,
                cluster_number,
                *(getattr(stats, statistic) for statistic in STATISTIC_COLUMNS),
                *extra_cells,
            )
        elif includes_voters_without_votes:  # the participant started but has no rated vote
            yield label, 0, "", None, *[None] * len(STATISTIC_COLUMNS), *extra_cells


def _iter_voter_details(board: Board) -> Iterator[tuple[int, str, dict[str, str], ExportRow]]:
    """Yield each voter's id, label, attributes and ParticipationRecord values, which are empty if the board
    does not track completion.
    """
    if tracks_voter_completion(board):
        for voter, record in iter_participation_records(
            board, select_participating_voters(board).order_by("pk")
        ):
            cells = [cell.isoformat() if isinstance(cell, datetime) else cell for cell in record]
            yield voter.pk, format_voter_label(voter.pk, voter.key, voter.name), voter.attributes, cells
    else:
        rows = board.voters.order_by("pk").values_list("pk", "key", "name", "attributes")
        for pk, key, name, attributes in rows.iterator():
            yield pk, format_voter_label(pk, key, name), attributes, ()
