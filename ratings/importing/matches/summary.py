"""The summary of a match import or of its dry run."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ratings.plurals import format_count
from ratings.tables.layout import Layout

SAMPLE_SIZE = 10


class SampleRow(NamedTuple):
    """A parsed row, for display in the preview."""

    row: int
    played_at: datetime | None
    left: str
    result: str
    right: str
    competition: str
    voter: str


@dataclass
class MatchSummary:
    dry_run: bool
    only_shootouts: bool
    layout: Layout
    excluded_counts: Counter[str]
    notes: list[str]
    added: int = 0
    repeated: int = 0
    corrected: int = 0
    new_items: list[str] = field(default_factory=list)
    sample: list[SampleRow] = field(default_factory=list)

    def format_lines(self, get_term: Callable[[str], str] = str) -> list[str]:
        """Return the summary as sentences. `get_term` maps “match” and “item” to the board's custom terms."""
        matches, items = (get_term("match"), get_term("matches")), (get_term("item"), get_term("items"))
        verb = "Would add" if self.dry_run else "Added"
        if self.only_shootouts:
            lines = [f"{verb} the shoot-out winner to {format_count(self.added, *matches)}."]
        else:
            lines = [f"{verb} {format_count(self.added, *matches)}."]
        if self.corrected:
            correct_verb = "Would correct" if self.dry_run else "Corrected"
            lines.append(f"{correct_verb} {format_count(self.corrected, *matches)}.")
        if self.new_items:
            item_names = ", ".join(self.new_items[:SAMPLE_SIZE]) + ", …" * (len(self.new_items) > SAMPLE_SIZE)
            lines.append(f"{verb} {format_count(len(self.new_items), *items)}: {item_names}")
        if self.repeated:
            lines.append(f"{format_count(self.repeated, 'row was', 'rows were')} imported before.")
        lines += [
            f"Left out {format_count(count, 'row', 'rows')}: {reason}."
            for reason, count in self.excluded_counts.items()
        ]
        return lines + self.notes

    def __str__(self) -> str:
        return "\n".join(self.format_lines())
