"""Reconvert a stored recording that has an appended metadata tag or that some browsers cannot play."""

from ratings.media import conversions, ingestion, store
from ratings.media.limits import ORGANISER_LIMITS
lazy from ratings.media import recordings

DEMUXER_BY_EXTENSION = {
    **{extension: extension for extension in ("mp3", "flac", "wav", "ogg")},
    "m4a": "mov",
    "mp4": "mov",
    "webm": "matroska",
}


def repair_recording(row: conversions.ContentRow, demuxer: str) -> bool:
    """Reconvert the recording of the item, prompt or output `row` if the recording has appended metadata tags
    or is not playable in all browsers. Return whether the recording was reconverted.

    The old file is served until the new file is stored.
    """
    with store.open_saver() as saver, conversions.copy_stored_file(row.media) as path:
        if demuxer != "ogg" and not recordings.needs_repair(path, demuxer, ORGANISER_LIMITS):
            return False
        for name in row.files:
            saver.mark_for_cleanup(name)
        fields = ingestion.convert_file(path, demuxer, saver, ORGANISER_LIMITS, conversions.report_progress)
        conversions.replace_content(row, fields)
    return True
