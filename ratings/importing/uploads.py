"""Jobs that preview and import uploaded files, which are kept in shared storage for workers on any node."""

import time
from contextlib import suppress
from typing import IO, Any, NamedTuple

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q

from ratings.errors import ApplicationError
from ratings.importing import column_mappings, previews
from ratings.importing.items.importer import Upload, replace_file
from ratings.importing.previews import Preview
from ratings.importing.table_importers import get_table_importers
from ratings.infra import jobs
from ratings.infra.upload_store import StoredUpload, list_uploads
from ratings.ledger import audit_log
from ratings.ledger.locking import get_existing_board
from ratings.media import conversions
from ratings.media.sources import get_display_name
from ratings.models import Board, Import
from ratings.tables.formats import check_size
from ratings.tables.layout import find_layout
from ratings.tables.options import OptionRequiredError, Options

UPLOAD_MISSING_MESSAGE = (
    "That file has been imported, has waited for over a day, or went with an erasure. Choose a file."
)
RETENTION_SECONDS = 24 * 3600
MAX_INLINE_BYTES, MAX_INLINE_MATCHES = 100_000, 10_000  # limits for importing within a request


class PendingUpload(NamedTuple):
    """An uploaded file that awaits import. `token` identifies the stored file and starts with the upload
    time.
    """

    board_id: int
    token: str
    name: str

    @property
    def path(self) -> str:
        return StoredUpload(self.board_id, self.token).path

    def open_file(self) -> Any:
        if not default_storage.exists(self.path):
            raise ApplicationError(UPLOAD_MISSING_MESSAGE)
        return default_storage.open(self.path)


def store_upload(board: Board, name: str, file: IO[bytes]) -> PendingUpload:
    """Save `file` for a later import, and delete expired uploads."""
    for expired_upload in list_uploads(before=time.time() - RETENTION_SECONDS):
        default_storage.delete(expired_upload.path)
    pending_upload = PendingUpload(*StoredUpload.generate(board.pk), get_display_name(name))
    try:
        default_storage.save(pending_upload.path, File(file))
    except OSError as error:
        default_storage.delete(pending_upload.path)
        raise ApplicationError(f"The file could not be stored: {error.strerror}.", status=507) from error
    return pending_upload


def can_run_inline(board: Board, import_type: str, size: int) -> bool:
    """Return whether an import of `size` bytes can run within the request instead of in a background job. The
    file must be small and `board` must have no unfinished job. For a match import, `board` must also have at
    most MAX_INLINE_MATCHES matches.
    """
    has_many_matches = import_type == "matches" and board.matches.order_by()[MAX_INLINE_MATCHES:].exists()
    return size <= MAX_INLINE_BYTES and not has_many_matches and not jobs.list_unfinished_jobs(board.pk)


@jobs.job("preview_import")
def preview(
    board_id: int, *, what: str, token: str, name: str, options: dict[str, Any], revision: int
) -> Preview:
    """Return the preview of a dry run of the import. `revision`, the board's revision number, is only part of
    the job's arguments so that a stored preview is not reused after the board changes.
    """
    board, pending_upload, import_options = (
        get_existing_board(board_id),
        PendingUpload(board_id, token, name),
        Options.from_mapping(options),
    )
    try:
        return _run_import(board, what, pending_upload, import_options, dry_run=True)
    except ApplicationError as error:
        error_preview = Preview(
            problems=str(error).splitlines(), requires_option=isinstance(error, OptionRequiredError)
        )
    with suppress(ApplicationError), pending_upload.open_file() as file:
        check_size(file.size)
        schema = get_table_importers()[what].get_schema(board)
        error_preview |= previews.build_layout_preview(
            find_layout(file.read(), name, schema, column_mappings.apply_board_options(import_options, board))
        )
    return error_preview


@jobs.job("import_file")
def import_file(
    board_id: int, *, what: str, token: str, name: str, options: dict[str, Any], actor: list[Any]
) -> list[str]:
    """Import an upload and return the summary lines. A retry after a crash does not import it twice."""
    board, pending_upload = get_existing_board(board_id), PendingUpload(board_id, token, name)
    if (
        what == "matches"
        and board.imports.filter(Q(state=Import.State.DONE) | Import.FINISHING, upload=token).exists()
    ):
        lines = ["The file has been imported."]
    else:
        with audit_log.use_actor(audit_log.Actor(*actor)):
            lines = _run_import(board, what, pending_upload, Options.from_mapping(options), dry_run=False)[
                "lines"
            ]
        if what == "items":
            # an earlier attempt may have been killed after committing its items
            conversions.resume_conversions()
    default_storage.delete(pending_upload.path)
    return lines


@jobs.job("replace_item_file", jobs.QueueType.MEDIA)
def replace_later(board_id: int, *, item_id: int, token: str, name: str, actor: list[Any]) -> None:
    """Replace the file of item `item_id` with the upload `token`. If conversion of the upload fails, keep the
    old file and write the error to the audit log.
    """
    board, pending_upload = get_existing_board(board_id), PendingUpload(board_id, token, name)
    if item := board.items.filter(pk=item_id).first():
        with audit_log.use_actor(audit_log.Actor(*actor)), pending_upload.open_file() as file:
            try:
                replace_file(item, Upload(name, file))
            except ApplicationError as error:
                audit_log.write_entry(board, f"Could not give “{item}” the file “{name}”. {error}")
    default_storage.delete(pending_upload.path)


def _run_import(
    board: Board, importer_name: str, pending_upload: PendingUpload, options: Options, *, dry_run: bool
) -> Preview:
    importer = get_table_importers()[importer_name]
    with pending_upload.open_file() as file:
        upload = Upload(pending_upload.name, file)
        return importer.run_import(
            board, upload, token=pending_upload.token, options=options, dry_run=dry_run
        )
