"""The summary of an item import or of its dry run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ratings.importing.batch_errors import FileError, format_file_errors
from ratings.importing.items.rows import ItemRow
from ratings.plurals import format_count
from ratings.tables.layout import Layout


@dataclass
class ItemSummary:
    dry_run: bool = False
    added: int = 0
    repeated: int = 0  # already on the board; includes `completed` and `differing`
    completed: int = 0
    differing: int = 0
    items: list[int] = field(default_factory=list)  # new and existing ids in input order; empty in a dry run
    refused: list[FileError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layout: Layout | None = None  # of the table, if there was one
    sample: Sequence[ItemRow] = ()

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

    def format_lines(self, noun: str = "item") -> list[str]:
        add_verb, fill_verb = ("Would add", "Would fill") if self.dry_run else ("Added", "Filled")
        lines = [f"{add_verb} {format_count(self.added, noun, noun + 's')}."]
        if self.repeated:
            lines.append(f"{format_count(self.repeated, 'was', 'were')} on the board already.")
        if self.completed:
            lines.append(
                f"{fill_verb} in missing details of {format_count(self.completed, noun, noun + 's')}."
            )
        if self.differing:
            items = format_count(self.differing, noun, noun + "s")
            lines.append(f"Kept the board's details of {items} where the file differs.")
        lines += self.notes
        if self.refused:
            lines.append(f"Left out {format_count(len(self.refused), 'file', 'files')}:")
        return lines + format_file_errors(self.refused)
