"""A study's parsed settings and attention check pairs, cached per process until `Board.items_version`
changes.
"""

from typing import NamedTuple

from django.db.models import Q

from ratings.features.studies.configuration import OpeningQuestion, parse_parameters, parse_questions
from ratings.infra.cache import VersionedCache
from ratings.models import Board, Item, Study
from ratings.models.content import UNCONVERTED


class AttentionCheck(NamedTuple):
    better: int
    worse: int
    has_retired_item: bool  # if so, it is not among the pairs that could be rated


class StudyPlan(NamedTuple):
    study: Study
    participant: str  # the ID's parameter; empty if invitations or accounts identify voters
    parameters: list[str]
    questions: list[OpeningQuestion]
    checks: list[AttentionCheck]  # only those whose items are both visible to voters
    has_unconverted_check: bool  # an attention check has an item whose file is not converted yet


_plan_cache = VersionedCache[StudyPlan](max_size=128)


def get_study_plan(board: Board) -> StudyPlan:
    return _plan_cache.get(board.pk, board.items_version, lambda: _read_study_plan(board))


def _read_study_plan(board: Board) -> StudyPlan:
    study = Study.objects.filter(board=board).first() or Study()
    visible_pairs = board.check_pairs.filter(better__status__in=Item.SHOWN, worse__status__in=Item.SHOWN)
    rows = visible_pairs.order_by("pk").values_list("better", "worse", "better__status", "worse__status")
    return StudyPlan(
        study,
        study.participant if board.access in ("public", "link") else "",
        parse_parameters(study.parameters),
        parse_questions(study.questions),
        [AttentionCheck(better, worse, Item.Status.RETIRED in statuses) for better, worse, *statuses in rows],
        visible_pairs.filter(
            Q(better__media__endswith=UNCONVERTED) | Q(worse__media__endswith=UNCONVERTED)
        ).exists(),
    )
