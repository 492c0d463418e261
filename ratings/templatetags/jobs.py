"""Template tags that look up a board's background jobs."""

from django import template

from ratings.infra import jobs
from ratings.models import Board

register = template.Library()


@register.simple_tag
def get_ledger_job(board: Board) -> jobs.JobStatus | None:
    """Return the unfinished rating recalculation, import or deletion job of `board`, or None."""
    return next(iter(jobs.list_unfinished_jobs(board.pk)), None)
