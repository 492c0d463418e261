"""Resolution of file paths in a table's cells, restricted to the files supplied with the table."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ratings.errors import ApplicationError
from ratings.media.sources import SourceFile, from_path, is_system_file, normalize_path


class FileResolver:
    """Finds the file among `sources` that a path in a table cell references. Paths are relative to
    `base_directory`, the directory that contains the table file.
    """

    def __init__(self, sources: Iterable[SourceFile] = (), base_directory: str = "") -> None:
        self.sources, self.base_directory = sources, base_directory

    @cached_property
    def _by_file_name(self) -> dict[str, list[SourceFile]]:
        sources_by_name = defaultdict(list)
        for source in self.sources:
            sources_by_name[posixpath.basename(source.name).casefold()].append(source)
        return sources_by_name

    def resolve_path(self, cell: str) -> SourceFile:
        """Return the source file at the path in `cell`. Fall back to matching the base name, because paths
        often come from another computer. Raise ApplicationError unless exactly one file matches.
        """
        path = posixpath.normpath(posixpath.join(self.base_directory, normalize_path(cell)))
        same_name_sources = self._by_file_name.get(posixpath.basename(path).casefold(), [])
        exact_matches = [source for source in same_name_sources if source.name == path]
        candidates = (
            exact_matches
            or [source for source in same_name_sources if source.name.casefold() == path.casefold()]
            or same_name_sources
        )
        if len(candidates) > 1:
            raise ApplicationError(
                f"This could be {candidates[0].name} or {candidates[1].name}. Give its folder too."
            )
        if not candidates and "://" in cell:
            raise ApplicationError("Files are not fetched from the web. Put the file with the table.")
        if not candidates:
            raise ApplicationError(
                "No such file came with the table. Put it beside the table, or zip them together."
            )
        return candidates[0]


class DirectoryFileResolver(FileResolver):
    """Resolves paths relative to the table's directory on disk. The fallback search by base name goes only
    one subdirectory deep, because the directory may be as large as a home directory.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        paths = (path for pattern in ("*", "*/*") for path in directory.glob(pattern))
        super().__init__(
            source for source in map(self._build_source, paths) if not is_system_file(source.name)
        )

    def resolve_path(self, cell: str) -> SourceFile:
        path = self.directory / posixpath.normpath(normalize_path(cell))
        if (
            path.is_relative_to(self.directory)
            and ".." not in path.parts
            and (source := self._build_source(path)).size
        ):
            return source
        return super().resolve_path(cell)

    def _build_source(self, path: Path) -> SourceFile:
        return from_path(path, path.relative_to(self.directory).as_posix())
