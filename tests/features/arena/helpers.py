"""Helpers that create arena boards and import outputs into them."""

import io
import json
import zipfile

from ratings import ledger
from ratings.features.arena.importing.importer import import_outputs
from ratings.importing.items.importer import Upload

MODELS = ["Zebrafinch", "Quokka", "Axolotl"]


def build_output_rows(models=MODELS, prompt_count=4):
    """Return one row per model and prompt. Each output contains the model's index, never its name."""
    return [
        {
            "model": model,
            "prompt": f"Question {prompt_index}?",
            "output": f"Answer {model_index} to {prompt_index}",
            "category": ["code", "maths"][prompt_index % 2],
        }
        for model_index, model in enumerate(models)
        for prompt_index in range(prompt_count)
    ]


def import_rows(board, rows, filename="outputs.jsonl", **options):
    """Import `rows` (dicts, or a file's bytes) into `board`, and return the import summary."""
    data = rows if isinstance(rows, bytes) else "\n".join(map(json.dumps, rows)).encode()
    summary = import_outputs(board, Upload(filename, io.BytesIO(data)), **options)
    board.refresh_from_db()
    return summary


def make_arena(rows=None, slug="demo", **settings):
    """Return a new arena with `rows` imported: the default rows if None, and no rows if `[]`."""
    board = ledger.create_board(slug=slug, arena=True, **settings)
    if rows != []:
        import_rows(board, rows or build_output_rows())
    return board


def build_zip(files):
    """Return the bytes of a ZIP archive of `files`, which maps paths to contents."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def get_model_name(card):
    """Return the name of the model that wrote a ballot card made by `build_output_rows`."""
    return MODELS[int(card["description"].split()[1])]
