"""The stable names of jobs and cached computations."""

import re
from importlib import import_module

import pytest
from django_tasks_db.models import DBTaskResult

from ratings.infra import jobs
from ratings.infra.jobs.name_resolution import get_indexed_paths
from ratings.ledger.replay.background import replay_ratings
from tests import servers

# Sites have rows with these names. Remove one only together with a migration that rewrites its rows.
STORED_NAMES = {
    "JOB_PATHS": {
        "check_exclusions",
        "convert_media",
        "embed_items",
        "erase_votes",
        "import_file",
        "preview_import",
        "purge_deleted_rows",
        "reclassify_in_batches",
        "refresh_result",
        "refresh_variant",
        "replace_item_file",
        "replay_ratings",
        "set_status_in_batches",
        "shift_dates_in_batches",
        "update_matches_in_batches",
    },
    "COMPUTATION_PATHS": {
        "activity_counts",
        "fit",
        "learning_guide",
        "publishable_breakdowns",
        "rank_changes",
        "safe_breakdowns",
        "voter_report",
    },
}


@pytest.mark.parametrize("index_name", STORED_NAMES)
def test_every_job_name_stored_in_database_resolves_to_declaration_with_same_name(index_name):
    assert get_indexed_paths(index_name).keys() == STORED_NAMES[index_name]
    for name in STORED_NAMES[index_name]:
        assert jobs.import_by_name(name, index_name).name == name


@pytest.mark.parametrize(
    ("index_name", "declaration"),
    [("JOB_PATHS", r"@jobs\.job"), ("COMPUTATION_PATHS", "= CachedComputation")],
)
def test_every_declared_job_name_is_unique_and_listed_in_job_index(index_name, declaration):
    pattern = re.compile(rf"{declaration}\(\s*([^,)]*)")
    paths = (servers.ROOT / "ratings").rglob("*.py")
    declared_names = [name.strip('"') for path in paths for name in pattern.findall(path.read_text())]
    assert sorted(declared_names) == sorted(get_indexed_paths(index_name))


def test_job_rename_migration_produces_only_known_job_names():
    migration = import_module("ratings.migrations.0030_stable_job_names")
    assert set(migration.STABLE_NAMES.values()) <= STORED_NAMES["JOB_PATHS"]


def test_queued_job_succeeds_when_its_stored_task_path_no_longer_exists(board):
    job_id = replay_ratings.start(board.pk).id
    row = DBTaskResult.objects.filter(pk=job_id)
    assert row.get().args_kwargs["args"] == ["replay_ratings", board.pk]
    row.update(task_path="moved.module.call")
    jobs.run_unfinished_jobs(board.pk)
    assert row.get().status == "SUCCESSFUL"


def test_import_by_name_raises_lookup_error_for_job_of_disabled_feature(settings):
    settings.FEATURES = []
    with pytest.raises(LookupError, match="'embed_items' is not in JOB_PATHS"):
        jobs.import_by_name("embed_items", "JOB_PATHS")
