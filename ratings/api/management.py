"""API endpoints for managing boards and items. They need an organiser's token."""

from copy import copy
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import File, Router, UploadedFile
from ninja.security import HttpBearer

from ratings import ledger
from ratings.api import schemas
from ratings.api.responses import build_json_response, build_next_page_url
from ratings.api.results import PAGE_PARAMETER
from ratings.boards.access import AccessLevel, authenticate_token, authorize_request, get_managed_boards
from ratings.boards.cards import build_card
from ratings.importing.items.importer import Upload, import_items, import_rows
from ratings.importing.items.rows import ItemRow
from ratings.importing.items.summary import ItemSummary
from ratings.infra.links import build_public_url
from ratings.ledger.board_cache import get_current_board
from ratings.models import Board

ITEMS_PER_PAGE = 500


class OrganiserToken(HttpBearer):
    """Accepts only a bearer token, never a session, which rules out cross-site requests."""

    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return authenticate_token(request)


router = Router(tags=["organising"], auth=OrganiserToken())


@router.get(
    "",
    operation_id="ratings_api_organising_list_boards",
    response={200: list[schemas.BoardOut], **schemas.ERRORS},
)
def list_boards(request: HttpRequest) -> HttpResponse:
    return build_json_response(
        [
            _serialize_board(request, board)
            for board in get_managed_boards(_get_user(request)).order_by("slug")
        ]
    )


@router.post(
    "", operation_id="ratings_api_organising_create_board", response={201: schemas.BoardOut, **schemas.ERRORS}
)
def create_board(request: HttpRequest, new: schemas.NewBoard) -> HttpResponse:
    """409 if the slug is taken, so a retry makes no second board."""
    board = ledger.create_board(organiser=_get_user(request), **new.model_dump(exclude_unset=True))
    return build_json_response(_serialize_board(request, board), 201)


@router.get(
    "/{slug}",
    operation_id="ratings_api_organising_get_board",
    response={200: schemas.BoardOut, **schemas.ERRORS},
)
def get_board(request: HttpRequest, slug: str) -> HttpResponse:
    return build_json_response(_serialize_board(request, get_managed_board(request, slug)))


@router.patch(
    "/{slug}",
    operation_id="ratings_api_organising_change_board",
    response={200: schemas.BoardOut, **schemas.ERRORS},
)
def change_board(request: HttpRequest, slug: str, settings: schemas.Settings) -> HttpResponse:
    board, changes = get_managed_board(request, slug), settings.model_dump(exclude_unset=True)
    ledger.update_board(board, **changes)
    return build_json_response(_serialize_board(request, board))


@router.get(
    "/{slug}/items",
    operation_id="ratings_api_organising_list_items",
    response={200: schemas.Items, **schemas.ERRORS},
)
def list_items(request: HttpRequest, slug: str, page: int = PAGE_PARAMETER) -> HttpResponse:
    board, offset = get_managed_board(request, slug), (page - 1) * ITEMS_PER_PAGE
    items = list(board.items.order_by("name_key", "id")[offset : offset + ITEMS_PER_PAGE + 1])
    rows = [
        build_card(board, item, names=True)
        | {"id": item.pk, "status": item.status, "source_id": item.source_id}
        for item in items[:ITEMS_PER_PAGE]
    ]
    return build_json_response(
        {
            "items": rows,
            "next": build_next_page_url(request, page=page + 1) if items[ITEMS_PER_PAGE:] else None,
        }
    )


@router.post(
    "/{slug}/items",
    operation_id="ratings_api_organising_add_items",
    response={200: schemas.Added, **schemas.ERRORS},
)
def add_items(request: HttpRequest, slug: str, new: schemas.NewItems) -> HttpResponse:
    """Items that are there already are not added again. `ids` has one id for each item sent, in order."""
    board = get_managed_board(request, slug)
    rows = [ItemRow(row=row, **item.model_dump()) for row, item in enumerate(new.items, start=1)]
    return _build_import_response(import_rows(board, rows))


@router.post(
    "/{slug}/files",
    operation_id="ratings_api_organising_add_items_from_file",
    response={200: schemas.Added, **schemas.ERRORS},
)
def add_items_from_file(
    request: HttpRequest, slug: str, file: File[UploadedFile], one_text: bool = False
) -> HttpResponse:
    """Add items from a picture, sound, video, PDF, zip, table or list of lines.

    With `one_text`, a .txt or .md file is one item. An item's `media` is null until a job has converted it.
    """
    board = get_managed_board(request, slug)
    return _build_import_response(
        import_items(board, Upload(file.name or "", file), text_as_item=one_text, defer_conversion=True)
    )


def _get_user(request: HttpRequest) -> Any:
    return request.auth  # type: ignore[attr-defined]


def get_managed_board(request: HttpRequest, slug: str) -> Board:
    return copy(
        authorize_request(request, get_current_board(slug), AccessLevel.ORGANISER).board
    )  # a copy, as the ledger mutates its argument


def _serialize_board(request: HttpRequest, board: Board) -> dict[str, Any]:
    fields = {name: getattr(board, name) for name in schemas.NewBoard.model_fields}
    return fields | {"state": board.get_state(), "url": build_public_url(request, board.share_path)}


def _build_import_response(summary: ItemSummary) -> HttpResponse:
    rejection_messages = [f"{name}: {reason}" for name, reason in summary.refused]
    return build_json_response(
        {
            "added": summary.added,
            "repeated": summary.repeated,
            "ids": summary.items,
            "refused": rejection_messages,
        }
    )
