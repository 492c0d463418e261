"""Database writes and query expressions for an arena's prompts and model outputs.

Stored prompt and output content is immutable, because votes refer to that content.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import BigIntegerField, Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from ratings.errors import ApplicationError
from ratings.ledger import audit_log
from ratings.ledger.bulk.import_batch import ImportBatch
from ratings.ledger.locking import get_existing_board, lock_board
from ratings.models import Board, Import, Item, Match, Output, Prompt


class NewOutput(NamedTuple):
    prompt_id: int
    model_id: int
    length: int
    digest: str
    description: str = ""
    markdown: bool = False
    picture: str = ""
    picture_width: int = 0
    picture_height: int = 0
    media: str = ""
    media_bytes: int = 0


def require_arena(board: Board) -> None:
    if not board.arena:
        raise ApplicationError(
            "This board is not an arena, so it has no prompts or outputs. Create one that compares models: "
            "`facemash create_board SLUG --kind arena`, or “New board” in the admin."
        )


def build_output_subquery(side: str, column: str, outputs: QuerySet[Output] | None = None) -> Subquery:
    """Return a Match expression for `column` of the output on `side`, which is null if there is no such
    output.
    """
    outputs = Output.objects.all() if outputs is None else outputs
    return Subquery(outputs.filter(prompt=OuterRef("prompt"), model=OuterRef(side)).values(column))


def build_length_columns() -> list[Coalesce]:
    """Return Match expressions for the lengths of the left and right outputs. A missing output gives 0."""
    return [
        Coalesce(build_output_subquery(side, "length"), 0, output_field=BigIntegerField())
        for side in ("left", "right")
    ]


def find_voted_output_ids(import_record: Import, matches: QuerySet[Match]) -> list[int]:
    """Return the sorted ids of the outputs that `import_record` added and that were compared in `matches`."""
    if not import_record.output_count:
        return []
    imported_outputs = Output.objects.filter(imported=import_record)
    pairs = matches.values_list(
        *(build_output_subquery(side, "pk", imported_outputs) for side in Match.Side.values)
    )
    return sorted({pk for pair in pairs.iterator() for pk in pair if pk})


def insert_outputs(batch: ImportBatch, new_outputs: Sequence[NewOutput]) -> None:
    """Insert `new_outputs` as part of the import `batch`. The outputs stay hidden until the import is
    published.
    """
    columns = (*NewOutput._fields, "imported_id")
    for chunk in batch.sizer.split_rows(new_outputs, "Adding the outputs"):
        with batch.sizer.run_batch(len(chunk)) as db:
            require_arena(get_existing_board(batch.board.pk))
            db.insert_many("ratings_output", columns, [(*output, batch.record.pk) for output in chunk])
    batch.record.output_count += len(new_outputs)


def transfer_outputs(*, keep: Item, duplicate: Item) -> None:
    """Reassign the outputs of the model `duplicate` to the model `keep`, before the two models are merged.

    Raise ApplicationError if both models have an output for the same prompt, because some votes would then
    refer to the wrong output.
    """
    kept_outputs = Output.all_objects.filter(model=keep, prompt=OuterRef("prompt"))
    if Output.all_objects.filter(Exists(kept_outputs), model=duplicate).exists():
        raise ApplicationError(
            f"“{keep}” and “{duplicate}” each have an output for the same prompt, "
            "so they cannot be one model. Retire one of them instead."
        )
    Output.all_objects.filter(model=duplicate).update(model=keep)


def set_prompt_retired(prompt: Prompt, *, retired: bool) -> None:
    """Set `prompt.retired` in the database. A retired prompt is not offered to voters, but its existing votes
    still count.
    """
    with lock_board(prompt.board, items_changed=True) as board:
        if Prompt.objects.filter(pk=prompt.pk, retired=not retired).update(retired=retired):
            audit_log.write_entry(board, f"{'Retired' if retired else 'Restored'} the prompt “{prompt}”.")


def set_output_taken_down(output: Output, *, taken_down: bool) -> None:
    """Set `output.taken_down` in the database, and resolve the abuse reports about the output.

    An output that is taken down is not offered to voters.
    """
    with lock_board(output.prompt.board, items_changed=True) as board:
        if Output.objects.filter(pk=output.pk, taken_down=not taken_down).update(taken_down=taken_down):
            output.model.reports.filter(prompt=output.prompt).update(resolved=True)
            verb = "Took down" if taken_down else "Restored"
            audit_log.write_entry(board, f"{verb} the output of “{output.model}” for “{output.prompt}”.")
