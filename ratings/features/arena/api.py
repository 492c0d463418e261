"""API endpoints that add an arena's outputs and download its votes. They need an organiser's token."""

import io
import json
from typing import Annotated, Literal

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import File, Router, UploadedFile
from pydantic import BaseModel, ConfigDict, Field

from ratings.api import schemas
from ratings.api.management import OrganiserToken, get_managed_board
from ratings.api.responses import build_json_response
from ratings.exporting.spooling import build_attachment_response
from ratings.features.arena import exports
from ratings.features.arena.importing.importer import import_outputs
from ratings.importing.items.importer import Upload
from ratings.models.arena import MAX_TEXT_LENGTH
from ratings.tables.options import Options
from ratings.tables.writers import CONTENT_TYPES

router = Router(tags=["arenas"], auth=OrganiserToken())

Text = Annotated[str, schemas.build_text_field(MAX_TEXT_LENGTH)]


class NewOutput(BaseModel):
    """Any other field is an attribute of the prompt."""

    model_config = ConfigDict(extra="allow")

    model: Annotated[str, schemas.build_text_field(300, 1)]
    prompt_id: str | int = Field(
        "", description="Your own id for the prompt. Give this, the prompt, or both."
    )
    prompt: Text = ""
    output: Text | None


class NewOutputs(schemas.Given):
    outputs: list[NewOutput] = Field(min_length=1, max_length=1000)


class OutputsAdded(BaseModel):
    added: int
    new_models: int
    new_prompts: int
    repeated: int
    differing: int = Field(description="From the arena's output for that model and prompt, which was kept.")
    blank: int
    missing: int
    notes: list[str]


@router.post(
    "/{slug}/outputs",
    operation_id="ratings_api_arena_add_outputs",
    response={200: OutputsAdded, **schemas.ERRORS},
)
def add_outputs(request: HttpRequest, slug: str, new: NewOutputs) -> HttpResponse:
    """Add texts to an arena, with any new models and prompts: all of them, or none. Safe to repeat."""
    table = json.dumps([output.model_dump() for output in new.outputs]).encode()
    return _import_upload(request, slug, Upload("outputs.json", io.BytesIO(table)))


@router.post(
    "/{slug}/outputs/files",
    operation_id="ratings_api_arena_add_outputs_from_file",
    response={200: OutputsAdded, **schemas.ERRORS},
)
def add_outputs_from_file(request: HttpRequest, slug: str, file: File[UploadedFile]) -> HttpResponse:
    """The same from a table of model, prompt and output, or a zip of MODEL/PROMPT.ext.

    A job converts the recordings and PDFs afterwards. Each is in no ballot until then.
    """
    return _import_upload(request, slug, Upload(file.name or "", file))


@router.get(
    "/{slug}/downloads/{what}.jsonl",
    operation_id="ratings_api_arena_download_votes",
    response={200: None, **schemas.ERRORS},
)
def download_votes(
    request: HttpRequest, slug: str, what: Literal["battles", "preferences"]
) -> HttpResponseBase:
    """JSON Lines: `battles` in Chatbot Arena's columns, or `preferences` as prompt, chosen and rejected."""
    chunks = exports.EXPORTS[what](get_managed_board(request, slug), "jsonl")
    return build_attachment_response(
        chunks, filename=f"{slug}-{what}.jsonl", content_type=CONTENT_TYPES["jsonl"]
    )


def _import_upload(request: HttpRequest, slug: str, upload: Upload) -> HttpResponse:
    summary = import_outputs(
        get_managed_board(request, slug), upload, options=Options(entry_point="upload"), defer_conversion=True
    )
    return build_json_response({name: getattr(summary, name) for name in OutputsAdded.model_fields})
