"""Copies the original files of a board's top-ranked items to a new directory. The source files are never
modified.
"""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ratings.errors import ApplicationError
from ratings.features.culling.sidecars import build_sidecar, find_sidecar, set_rating
from ratings.features.culling.winners import Winner, get_sidecar_names
from ratings.infra.jobs import report_progress
from ratings.media import ingestion, perceptual_hash, pictures
from ratings.media.sources import from_path, get_import_root, parse_file_url
from ratings.models import PICTURE_SIZES, Board, Original


@dataclass
class CopyResult:
    paths: list[Path] = field(default_factory=list)
    missing_files: list[tuple[str, str]] = field(default_factory=list)  # an original's path, and the error
    unrated_sidecars: list[tuple[str, str]] = field(default_factory=list)  # a path, and the parse error


def copy_winners(
    board: Board, winners: list[Winner], output_directory: Path, *, xmp: bool, source: Path | None = None
) -> CopyResult:
    """Copy the original files of `winners` to `output_directory`, with XMP sidecars if `xmp` is true.

    `source` is the current path of the imported directory, if it has moved or was uploaded.
    """
    result = CopyResult()
    try:
        _validate_directories(board, output_directory, source)
        for index, winner in enumerate(winners):
            report_progress(index, len(winners), "Copying")
            if not winner.files:
                result.missing_files.append(
                    (winner.item.name, "No file is known for it. Import its folder again.")
                )
            sidecars: dict[str, Path | None] = {}
            for name, original in winner.files.items():
                try:
                    source_path = _find_original(winner, original, source)
                except ApplicationError as application_error:
                    result.missing_files.append((original.path, str(application_error)))
                    continue
                _copy_file(source_path, output_directory / name)
                result.paths.append(output_directory / name)
                existing_sidecars = (
                    find_sidecar(Path(sidecar_name)) for sidecar_name in get_sidecar_names(str(source_path))
                )
                sidecars.update(zip(get_sidecar_names(name), existing_sidecars, strict=False))
            for name, existing_path in sidecars.items() if xmp else ():
                xmp_packet = existing_path.read_bytes() if existing_path else build_sidecar(winner)
                try:
                    xmp_packet = set_rating(xmp_packet, winner.stars) if existing_path else xmp_packet
                except ApplicationError as application_error:
                    result.unrated_sidecars.append((name, str(application_error)))
                with (output_directory / name).open("xb") as file:
                    file.write(xmp_packet)
    except OSError as error:
        failed_path = error.filename or output_directory
        raise ApplicationError(
            f"Stopped at {failed_path}: {error.strerror}. Files copied: {len(result.paths):,}."
        ) from error
    return result


def _validate_directories(board: Board, output_directory: Path, source: Path | None) -> None:
    if source and not source.is_dir():
        raise ApplicationError(f"There is no folder at {source}.")
    local_originals = (
        Original.objects.filter(item__board=board).exclude(location="").values_list("location", "path")
    )
    import_roots = {get_import_root(location, path) for location, path in local_originals} | (
        {source} if source else set()
    )
    for root in import_roots:
        if output_directory.resolve().is_relative_to(root.resolve()):
            raise ApplicationError(
                f"{output_directory} is inside {root}, which is never changed. Choose a folder outside it."
            )
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise ApplicationError(
            f"{output_directory} exists already, and nothing is overwritten. Name a new or empty folder."
        )


def _find_original(winner: Winner, original: Original, source: Path | None) -> Path:
    relative_path = PurePosixPath(original.path)
    if source and not relative_path.is_absolute() and ".." not in relative_path.parts:
        path = source / relative_path
    elif original.location:
        path = parse_file_url(original.location)
    else:
        raise ApplicationError("It was uploaded or zipped, so say where its folder is, with --from.")
    if not os.path.isfile(path):  # noqa: PTH113 - os.path.isfile never raises
        raise ApplicationError(f"It has moved, or been deleted: there is no file at {path}.")
    file = from_path(path, original.path)
    if not original.digest:
        file.read_header()  # raises if the file is unreadable
    elif ingestion.compute_source_digest(file) != original.digest and not _is_same_picture(
        winner, ingestion.read_displayable_picture(file)
    ):
        raise ApplicationError(f"It has moved, or been replaced: the file at {path} is another.")
    return path


def _is_same_picture(winner: Winner, picture: bytes) -> bool:
    """Return whether `picture` perceptually matches the stored picture of `winner`.

    Photo programs rewrite metadata, which changes the file's digest but not its appearance.
    """
    thumbnail = pictures.render_picture(picture, PICTURE_SIZES).files[PICTURE_SIZES[0]]
    return perceptual_hash.is_similar(
        perceptual_hash.compute_signature(thumbnail),
        perceptual_hash.compute_stored_signature(winner.item.picture),
        max_distance=perceptual_hash.MAX_IDENTICAL_DISTANCE,
    )


def _copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as original, target.open("xb") as copy:
        try:
            shutil.copyfileobj(original, copy)
            copy.flush()
        except BaseException:
            target.unlink()  # a partial copy would look like a complete one
            raise
    source_stat = source.stat()
    os.utime(target, ns=(source_stat.st_atime_ns, source_stat.st_mtime_ns))
