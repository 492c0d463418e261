"""Resolves the job names stored in the queue to functions, importing only the module that defines the
requested job.
"""

from typing import Any, Literal

from django.utils.module_loading import import_string

from ratings import job_index
from ratings.board_types.registry import import_feature_modules

type IndexName = Literal["JOB_PATHS", "COMPUTATION_PATHS"]


def get_indexed_paths(index_name: IndexName) -> dict[str, str]:
    """Return dotted import paths by name, from the dict `index_name` of the core's and every feature's
    `job_index` module.
    """
    modules = [job_index, *import_feature_modules("job_index")]
    return {name: path for module in modules for name, path in getattr(module, index_name, {}).items()}


def import_by_name(name: str, index_name: IndexName) -> Any:
    """Import and return the object that `index_name` lists as `name`, or raise LookupError.

    A `name` that contains a dot is its own dotted path, for code that has no `job_index`, such as a test.
    """
    path = name if "." in name else get_indexed_paths(index_name).get(name)
    if path is None:
        raise LookupError(f"{name!r} is not in {index_name} of any job_index module.")
    return import_string(path)
