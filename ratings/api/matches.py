"""API endpoints that list, record and void matches. They need an organiser's token."""

import hashlib
from typing import Any

from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.utils.timezone import localdate
from ninja import Router
from ninja.params.functions import Query

from ratings import ledger
from ratings.api import schemas
from ratings.api.management import OrganiserToken, get_managed_board
from ratings.api.responses import build_json_response, build_next_page_url
from ratings.errors import ApplicationError
from ratings.exporting.board_data import format_voter_label
from ratings.ledger.voters import get_or_create_named_voter
from ratings.ledger.votes import STORED_CHOICES
from ratings.models import Board, Match, Prompt
from ratings.results.result_cache import has_few_matches

MATCHES_PER_PAGE = 500
AFTER_PARAMETER = Query(0, ge=0, le=2**63 - 1)

router = Router(tags=["organising"], auth=OrganiserToken())


@router.get("/{slug}/matches", response={200: schemas.Matches, **schemas.ERRORS})
def list_matches(request: HttpRequest, slug: str, after: int = AFTER_PARAMETER) -> HttpResponse:
    """Every match, voided ones too, in the order in which they were added: those `after` an id."""
    board = get_managed_board(request, slug)
    # No index has a board's matches in id order. For a large board, a primary key scan is faster than a sort.
    primary_key_scan_matches = Match.objects.alias(unindexed=F("board") + 0).filter(unindexed=board.pk)
    matches = board.matches.all() if has_few_matches(board) else primary_key_scan_matches
    match_ids = list(
        matches.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[: MATCHES_PER_PAGE + 1]
    )
    page_matches = (
        Match.objects.filter(pk__in=match_ids[:MATCHES_PER_PAGE])
        .select_related("voter", "prompt")
        .order_by("pk")
    )
    next_url = (
        build_next_page_url(request, after=match_ids[MATCHES_PER_PAGE - 1])
        if match_ids[MATCHES_PER_PAGE:]
        else None
    )
    return build_json_response({"matches": list(map(_serialize_match, page_matches)), "next": next_url})


@router.post("/{slug}/matches", response={frozenset({200, 201}): schemas.MatchOut, **schemas.ERRORS})
def record_match(request: HttpRequest, slug: str, new: schemas.NewMatch) -> HttpResponse:
    """201 for a new match; 200 for a retry with the same `key`; 409 for another match under that key."""
    key = hashlib.blake2b(new.key.encode(), digest_size=8, person=b"api").digest()
    with ledger.lock_board(get_managed_board(request, slug)) as board:
        competitions = ledger.ensure_competitions(board, filter(None, [new.competition]))
        mapped_fields = {"key", "left", "right", "winner", "competition", "voter", "prompt_id"}
        fields = new.model_dump(exclude=mapped_fields, exclude_none=True)
        fields |= {
            "left_id": new.left,
            "right_id": new.right,
            "competition_id": competitions.get(new.competition),
            "voter_id": get_or_create_named_voter(board, new.voter).pk if new.voter else None,
            "prompt_id": _get_prompt_by_label(board, label).pk if (label := str(new.prompt_id)) else None,
        }
        fields |= STORED_CHOICES[new.winner]._asdict() if new.winner else {}
        match, created = ledger.record_match(board, import_key=int.from_bytes(key, signed=True), **fields)
        stored_fields = vars(match) | (
            {"played_at": localdate(match.played_at, board.zone)} if match.date_only else {}
        )
        if any(stored_fields[name] != value for name, value in fields.items()):
            raise ApplicationError(
                f"That key was used for another result: match {match.pk}.", code="exists", status=409
            )
    return build_json_response(_serialize_match(match), 201 if created else 200)


@router.post("/{slug}/matches/{match_id}/void", response={200: schemas.MatchOut, **schemas.ERRORS})
def void_match(request: HttpRequest, slug: str, match_id: schemas.Id) -> HttpResponse:
    """Stop a match from counting. Safe to repeat."""
    return _void_or_restore_match(request, slug, match_id, void=True)


@router.post("/{slug}/matches/{match_id}/restore", response={200: schemas.MatchOut, **schemas.ERRORS})
def restore_match(request: HttpRequest, slug: str, match_id: schemas.Id) -> HttpResponse:
    """Make a voided match count again. Safe to repeat."""
    return _void_or_restore_match(request, slug, match_id, void=False)


def _get_prompt_by_label(board: Board, label: str) -> Prompt:
    digest_condition = Q(key="", digest__startswith=label) if len(label) == Prompt.LABEL_LENGTH else Q()
    if prompt := board.type.select_prompts().filter(Q(key=label) | digest_condition).first():
        return prompt
    raise ApplicationError(f"This board has no prompt “{label}”.", code="not_found", status=404)


def _void_or_restore_match(request: HttpRequest, slug: str, match_id: int, *, void: bool) -> HttpResponse:
    board = get_managed_board(request, slug)
    matches = board.matches.filter(pk=match_id)
    if not matches.exists():
        raise ApplicationError(f"This board has no match {match_id}.", code="not_found", status=404)
    (ledger.void_matches if void else ledger.restore_matches)(board, matches)
    return build_json_response(_serialize_match(matches.get()))


def _serialize_match(match: Match) -> dict[str, Any]:
    mapped_values = {
        "left": match.left_id,
        "right": match.right_id,
        "winner": match.outcome,
        "said": match.tie_reason,
        "void": bool(match.void),
        "voter": match.voter and format_voter_label(match.voter.pk, match.voter.key, match.voter.name),
        "prompt_id": match.prompt and match.prompt.label,
    }
    return {
        name: mapped_values[name] if name in mapped_values else getattr(match, name)
        for name in schemas.MatchOut.model_fields
    }
