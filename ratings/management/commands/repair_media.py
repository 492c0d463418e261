"""The `facemash repair_media` command."""

from typing import Any

from ratings.errors import ApplicationError
from ratings.management import base
from ratings.media import conversions, ingestion, repair, store
from ratings.models.content import get_content_models
from ratings.plurals import format_count


class Command(base.Command):
    help = "Convert again the stored recordings that have a tag or that some browser cannot play."

    def handle(self, *args: Any, **options: Any) -> None:
        checked_count = repaired_count = 0
        for row in [row for model in get_content_models() for row in conversions.filter_media_rows(model)]:
            if not (demuxer := repair.DEMUXER_BY_EXTENSION.get(row.media.partition(".")[2])):
                continue
            if not ingestion.has_decoders():
                raise ApplicationError(ingestion.MISSING_EXTRA_MESSAGE)
            checked_count += 1
            try:
                repaired_count += repair.repair_recording(row, demuxer)
            except store.StorageError:
                raise
            except ApplicationError as error:
                slug = conversions.get_board(row).slug
                self.print_message(
                    f"Could not repair the file of {conversions.describe_row(row)} on {slug}. {error}"
                )
        self.print_message(f"Repaired {repaired_count:,} of {format_count(checked_count, 'recording')}.")
