"""Parallel processing of a batch of files, with an error for each file that is rejected."""

from collections.abc import Callable, Sequence
from contextlib import closing

from ratings.errors import ApplicationError
from ratings.infra import jobs
from ratings.media.parallel import map_in_parallel
from ratings.media.store import StorageError

FileError = tuple[str, str]  # a file name, and the reason it was rejected
READING_STEP, PREPARING_STEP = "Reading the files", "Preparing the files"
_MAX_REPORTED_ERRORS = 20


class RejectedFileError(ApplicationError):
    """Raised when an import consists of a single file and that file is rejected."""

    def __init__(self, file_name: str, reason: str) -> None:
        super().__init__(format_file_errors([(file_name, reason)])[0].strip())
        self.file_name, self.reason = file_name, _replace_unprintable(reason)


def process_files[File, T](
    process: Callable[[File], T],
    files: Sequence[File],
    progress_label: str = "",
    *,
    progress_offset: int = 0,
    progress_total: int = 0,
) -> list[T | ApplicationError]:
    """Call `process` on each of `files` in parallel, and return a list of each call's result or
    ApplicationError.

    If `progress_label` is set, report job progress starting at `progress_offset` of `progress_total`.
    """

    def try_process(file: File) -> T | ApplicationError:
        try:
            return process(file)
        except StorageError:
            raise
        except ApplicationError as error:
            return ApplicationError(str(error))  # drop the traceback, which references the file's bytes

    results = []
    with closing(map_in_parallel(try_process, files)) as result_stream:
        for result in result_stream:
            results.append(result)
            if progress_label:
                jobs.report_progress(
                    progress_offset + len(results), progress_total or len(files), progress_label
                )
    return results


def process_files_or_raise[File, T](
    process: Callable[[File], T],
    files: Sequence[File],
    progress_label: str,
    *,
    message: str,
    get_name: Callable[[File], str],
) -> dict[File, T]:
    """Return a dictionary that maps each of `files` to `process(file)`. If any call fails, raise one
    ApplicationError that starts with `message` and lists the rejected files.
    """
    results = dict(zip(files, process_files(process, files, progress_label), strict=True))
    if errors := [
        (get_name(file), str(reason))
        for file, reason in results.items()
        if isinstance(reason, ApplicationError)
    ]:
        raise build_batch_error(message, errors)
    return {file: result for file, result in results.items() if not isinstance(result, ApplicationError)}


def build_batch_error(message: str, errors: list[FileError]) -> ApplicationError:
    return ApplicationError(
        "\n".join([f"{message} Nothing was added.", *format_file_errors(errors, _MAX_REPORTED_ERRORS)])
    )


def format_file_errors(errors: list[FileError], max_lines: int | None = None) -> list[str]:
    lines = [_replace_unprintable(f"  {name}: {reason}") for name, reason in errors[:max_lines]]
    return lines + ([f"  and {len(errors) - len(lines):,} more."] if len(errors) > len(lines) else [])


def _replace_unprintable(text: str) -> str:
    """Return `text` with “?” for line breaks and terminal escape codes, which a file name may contain."""
    return "".join(character if character.isprintable() else "?" for character in text)
