"""An arena's view for reporting an output, and its template context for the model and results pages."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from ratings.boards.access import AccessLevel, Visitor
from ratings.boards.cards import build_content
from ratings.features.arena import prompts
from ratings.features.arena.pair_source import get_output_by_handle
from ratings.models import Board, Item
from ratings.results import filters
from ratings.results.fit_result import FitResult
from ratings.views.entries import handle_report_form, require_form_methods
from ratings.views.guard import require_board_access


@require_form_methods
@require_board_access(AccessLevel.ITEMS)
def report_output(request: HttpRequest, visitor: Visitor, prompt_id: int, handle: str) -> HttpResponse:
    output = get_output_by_handle(visitor.board, prompt_id, handle)
    return handle_report_form(
        request, visitor, output.model, build_content(visitor.board, output), prompt_id=prompt_id
    )


def build_best_and_worst_context(visitor: Visitor, model: Item) -> list[tuple[str, list[dict[str, Any]]]]:
    """Return (heading, rows) for the prompts on which `model` does best and worst.

    Return an empty list while voting is possible, unless `visitor` is an organiser.
    """
    board = visitor.board
    if board.takes_votes and board.get_state() != "closed" and not visitor.organiser:
        return []

    def build_row(record: prompts.PromptRecord) -> dict[str, Any]:
        output = record.output
        return record._asdict() | {
            "prompt": prompts.build_prompt_card(board, output.prompt),
            "output": build_content(board, output),
        }

    headings = _("Its best prompts"), _("Its worst prompts")
    return [
        (heading, list(map(build_row, records)))
        for heading, records in zip(headings, prompts.find_best_and_worst_prompts(board, model), strict=True)
    ]


def build_length_switch_context(board: Board, results: FitResult) -> dict[str, str] | None:
    """Return the template context for toggling length-bias correction, or None if outputs are not text.

    It has the `off` and `on` query strings, and the win `chance` of an output twice as long.
    """
    if not prompts.has_text_outputs(board):
        return None
    off_query, on_query = (
        filters.build_query_string(replace(results.selection, length_control=is_enabled))
        for is_enabled in (False, True)
    )
    return {
        "off": off_query,
        "on": on_query,
        "chance": f"{results.double_length_win_chance:.0%}" if results.double_length_win_chance else "",
    }
