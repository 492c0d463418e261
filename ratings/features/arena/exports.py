"""Exports an arena's votes in Chatbot Arena's format, or as (prompt, chosen, rejected) training rows."""

from collections.abc import Iterator
from itertools import batched
from typing import Any, NamedTuple

from ratings.board_types.files import ExtraDownload
from ratings.boards.cards import CONTENT_COLUMNS, build_content
from ratings.exporting.board_data import format_voter_label
from ratings.features.arena.outputs import build_output_subquery, require_arena
from ratings.features.arena.prompts import format_prompt_key
from ratings.infra.database import read_snapshot
from ratings.models import Board, Match, Output, Prompt
from ratings.tables.writers import WRITERS, to_json_lines

WRITERS_BY_FORMAT = {**WRITERS, "jsonl": to_json_lines}
# CSV escapes a text that starts like a formula, such as a bullet, so training data is not offered in it.
EXPORT_FORMATS = {"battles": ("csv", "json", "jsonl"), "preferences": ("jsonl", "json")}
_WINNER_LABELS = {"left": "model_a", "right": "model_b", "tie": "tie"}
_BATCH_SIZE = 400  # votes per batch; a batch's prompts and outputs take one query each


class Battle(NamedTuple):
    question_id: str | None
    model_a: str
    model_b: str
    winner: str
    judge: str | None
    tstamp: float
    prompt: str | None
    response_a: str | None  # None if the arena lacks it, or it was taken down
    response_b: str | None


def export_battles(board: Board, file_format: str) -> Iterator[str]:
    require_arena(board)
    return WRITERS_BY_FORMAT[file_format](Battle._fields, _iter_battles(board))


def export_preferences(board: Board, file_format: str) -> Iterator[str]:
    """Return the export in chunks: a (prompt, chosen, rejected) row per vote that preferred one output.

    Votes with a missing output or two identical outputs are omitted.
    """
    require_arena(board)
    rows = (
        (battle.prompt, *(responses if battle.winner == "model_a" else responses[::-1]))
        for battle in _iter_battles(board)
        if battle.winner.startswith("model_")
        and all(responses := (battle.response_a, battle.response_b))
        and battle.response_a != battle.response_b
    )
    return WRITERS_BY_FORMAT[file_format](("prompt", "chosen", "rejected"), rows)


EXPORTS = {"battles": export_battles, "preferences": export_preferences}
DOWNLOADS = {
    "battles": ExtraDownload(
        "Votes for other tools",
        "In Chatbot Arena’s columns, with each prompt and both outputs.",
        EXPORT_FORMATS["battles"],
        export_battles,
    ),
    "preferences": ExtraDownload(
        "Preferences",
        "Prompt, chosen and rejected, for training. Ties are left out.",
        EXPORT_FORMATS["preferences"],
        export_preferences,
    ),
}


def _iter_battles(board: Board) -> Iterator[Battle]:
    visible_outputs = Output.objects.filter(taken_down=False)
    with read_snapshot():
        model_names_by_id = dict(board.items.values_list("pk", "name"))
        voter_labels_by_id = {
            row[0]: format_voter_label(*row) for row in board.voters.values_list("pk", "key", "name")
        }
        matches = board.matches.counted(board).order_by("played_at", "pk")
        matches = matches.annotate(
            a=build_output_subquery("left", "pk", visible_outputs),
            b=build_output_subquery("right", "pk", visible_outputs),
        )
        columns = ("prompt", "left", "right", "a", "b", "outcome", "tie_reason", "voter", "played_at")
        vote_iterator = matches.values_list(*columns, named=True).iterator()
        for votes in batched(vote_iterator, _BATCH_SIZE, strict=False):
            prompts = _read_prompts(board, {vote.prompt for vote in votes})
            responses = _read_responses(board, {pk for vote in votes for pk in (vote.a, vote.b)})
            for vote in votes:
                label, text = prompts.get(vote.prompt, (None, None))
                yield Battle(
                    question_id=label,
                    model_a=model_names_by_id[vote.left],
                    model_b=model_names_by_id[vote.right],
                    winner="tie (bothbad)"
                    if vote.tie_reason == Match.TieReason.BOTH_BAD
                    else _WINNER_LABELS[vote.outcome],
                    judge=voter_labels_by_id.get(vote.voter),
                    tstamp=vote.played_at.timestamp(),
                    prompt=text,
                    response_a=responses.get(vote.a),
                    response_b=responses.get(vote.b),
                )


def _read_prompts(board: Board, row_ids: set[int]) -> dict[int, tuple[str, str]]:
    """Return each prompt's label and text, by id."""
    rows = Prompt.objects.filter(pk__in=row_ids).values_list("pk", "key", "digest", *CONTENT_COLUMNS)
    return {
        pk: (
            Prompt.build_label(key, digest),
            _format_content(board, content_columns) or format_prompt_key(key),
        )
        for pk, key, digest, *content_columns in rows
    }


def _read_responses(board: Board, row_ids: set[int]) -> dict[int, str]:
    rows = Output.all_objects.filter(pk__in=row_ids).values_list("pk", *CONTENT_COLUMNS)
    return {pk: _format_content(board, content_columns) for pk, *content_columns in rows}


def _format_content(board: Board, content_columns: list[Any]) -> str:
    """Return a prompt's or output's text, preceded by a line with its file's URL path if it has a file."""
    text, _markdown, picture, _width, _height, media = content_columns
    if not (picture or media):
        return str(text)
    card = build_content(board, content_columns)
    return "\n".join(filter(None, (card["media"]["url"] if card["media"] else card["full"], text)))
