"""Export of the text notes that voters attach to votes, as CSV or JSON, grouped by item."""

from collections.abc import Iterator

from ratings.exporting.board_data import format_voter_label
from ratings.models import Board
from ratings.results import notes
from ratings.tables.writers import WRITERS, ExportRow

NOTE_COLUMNS = ("item", "item_id", "note", "result", "side", "against", "voter", "time", "match_id")


def export_notes(board: Board, file_format: str) -> Iterator[str]:
    return WRITERS[file_format](NOTE_COLUMNS, _iter_note_rows(board))


def _iter_note_rows(board: Board) -> Iterator[ExportRow]:
    for note in notes.iter_board_notes(board):
        voter_label = note.voter and format_voter_label(note.voter.pk, note.voter.key, note.voter.name)
        note_cells = note.item.name, note.item.pk, note.text, note.result, note.side, note.opponent.name
        yield *note_cells, voter_label, note.played_at.isoformat(), note.match_id
