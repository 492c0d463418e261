"""Detection of files that accompany items and are not imported: notes, captions and Live Photo videos."""

import posixpath
import re

from ratings.media import file_types
from ratings.media.sources import SourceFile

_DOCUMENTATION_NAME = re.compile(r"(read ?me|licen[cs]e|copying|credits|notes?)\b", re.IGNORECASE)


def find_companion_files(files: list[SourceFile]) -> dict[SourceFile, str]:
    """Return the companion files in `files`, each with the reason for excluding it."""
    text_files = [file for file in files if file.suffix in file_types.TEXT_SUFFIXES]
    non_text_files = [file for file in files if file.suffix not in file_types.TEXT_SUFFIXES]
    picture_files = [file for file in non_text_files if file.is_named_as_picture]
    media_files = [file for file in non_text_files if file.suffix in file_types.NON_PICTURE_SUFFIXES]
    picture_stems, media_stems = (
        {_get_stem(file) for file in picture_files},
        {_get_stem(file) for file in picture_files + media_files},
    )
    is_picture_collection = len(picture_files) > len(text_files) and not media_files
    companion_texts = {
        file: "This text seems to be a note on the other files. To judge it too, add it apart from them."
        for file in text_files
        if is_picture_collection
        or _get_stem(file) in media_stems
        or (media_stems and _DOCUMENTATION_NAME.match(posixpath.basename(file.name)))
    }
    return companion_texts | {
        file: "This is the moving part of a Live Photo. To judge it too, add it apart from the picture."
        for file in media_files
        if file.suffix == ".mov" and _get_stem(file) in picture_stems
    }


def _get_stem(file: SourceFile) -> str:
    return posixpath.splitext(file.name)[0].casefold()
