"""Import options, with which a user resolves ambiguities in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any, Literal, NamedTuple

from ratings.errors import ApplicationError


class OptionRequiredError(ApplicationError):
    """Raised when a file cannot be imported until the user sets an import option, which the message names."""


class OptionDefinition(NamedTuple):
    """An option's admin field label and help text. `choices` maps command-line values to form labels."""

    label: str
    help: str
    choices: Mapping[str, str] = {}


OPTIONS = {
    "encoding": OptionDefinition("Encoding", "The text encoding, such as cp1252, if accents come out wrong."),
    "sheet": OptionDefinition("Sheet", "The sheet to read, if a workbook has several tables."),
    "header": OptionDefinition(
        "Header row", "The number of the row that names the columns, or 0 if none does."
    ),
    "decimal": OptionDefinition(
        "Decimal mark",
        "The decimal mark, if a number such as 1,500 could be read in two ways.",
        {"point": "point", "comma": "comma"},
    ),
    "dates": OptionDefinition(
        "Dates",
        "The order of day and month, if a date such as 01/02/2024 could be read in two ways.",
        {"day-first": "day first", "month-first": "month first"},
    ),
    "repeats": OptionDefinition(
        "Rows that may be repeats",
        "What to do with rows that look like matches on the board, where that is not certain.",
        {"skip": "leave them out", "add": "add them"},
    ),
    "undated": OptionDefinition(
        "Undated rows",
        "Whether undated rows are all new results, or a version of a file that was imported before.",
        {"new": "all are new", "version": "a version of an earlier file"},
    ),
    "changed": OptionDefinition(
        "Edited rows",
        "Whether a row that was edited since it was imported corrects that match, or is a new one.",
        {"correct": "correct their matches", "new": "are new matches"},
    ),
}
ITEM_OPTION_NAMES = ("encoding", "sheet", "header", "decimal")
MATCH_OPTION_NAMES = tuple(OPTIONS)


@dataclass(frozen=True)
class Options:
    """The options of one import. Each field named in OPTIONS is empty unless the user set it."""

    encoding: str = ""
    sheet: str = ""
    header: str = ""
    decimal: str = ""
    dates: str = ""
    repeats: str = ""
    undated: str = ""
    changed: str = ""
    column: Sequence[str] = ()  # each is ROLE=HEADER, or ROLE=NUMBER
    # The board's saved `column` values by header digest, and the time zone of naive timestamps.
    saved_mappings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    zone: tzinfo = UTC
    # A command, the form with these options, or an upload without options.
    entry_point: Literal["command", "form", "upload"] = "command"

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Options:
        """Build options from a command's arguments or a form's fields."""
        options = {name: values[name] for name in (*OPTIONS, "column") if values.get(name)}
        # Stored job arguments have the entry point under the key "door".
        return cls(**options, entry_point=values.get("door") or "command")

    def format_option_hint(self, name: str, only_choice: str = "") -> str:
        """Return a sentence that tells the user how to set the option `name`: by a command-line flag or in
        the import form, depending on `entry_point`.
        """
        option = OPTIONS[name]
        if self.entry_point == "command":
            choices = (
                [only_choice] if only_choice else option.choices or ["N" if name == "header" else "NAME"]
            )
            flags = [f"--{name} {choice}" for choice in choices]
            return f"Say so with {' or '.join(flags)}."
        return self._format_form_hint(f"set “{option.label}” under Options")

    def format_mapping_hint(self, example: str) -> str:
        """Return a sentence that tells the user how to map columns. `example` is a `--column` flag."""
        if self.entry_point == "command":
            return f"Say what a column is with --column ROLE=HEADER, as in: {example}"
        return self._format_form_hint("choose what each column is under Columns")

    def get_encoding_notes(self, detected_encoding: str) -> list[str]:
        """Return a list with a warning for the user if `detected_encoding` is not Unicode or ASCII, because
        detection of other encodings is unreliable. Otherwise, or if the user set `encoding`, return an empty
        list.
        """
        if not detected_encoding or self.encoding or detected_encoding.lower().startswith(("utf", "ascii")):
            return []
        return [
            f"Read as {detected_encoding}. If accents look wrong, it is another encoding. "
            f"{self.format_option_hint('encoding')}"
        ]

    def _format_form_hint(self, instruction: str) -> str:
        if self.entry_point == "upload":
            return f"Use the admin's “Import items” screen, and {instruction}."
        return f"{instruction[0].upper()}{instruction[1:]}."


NO_OPTIONS = Options()
