"""Commands and jobs that write. A job is timed from the request or call that starts it."""

import os
import subprocess
import sys
from datetime import timedelta
from secrets import token_hex

from django.db.models.functions import TruncDay
from django.utils import timezone

from ratings import ledger
from ratings.features.learning import embedding
from ratings.infra import jobs
from ratings.ledger import exclusions
from ratings.ledger.replay.background import replay_ratings
from ratings.results import fit, quarantine, result_cache
from tests import servers
from tests.benchmarks import entry_point_files
from tests.benchmarks.entry_point_files import ROW_COUNT
from tests.benchmarks.entry_point_forms import stage_upload
from tests.benchmarks.entry_point_types import declare_command, declare_job

JOB_ROW_COUNT = 5000  # enough rows for a request to defer the import to a job


def _write_temp_file(fixture, file):
    (path := fixture.temp_directory / file.name).write_bytes(file.read())
    return [path]


@declare_command("create_board", "plain")
def prepare_create_board(fixture):
    return [token_hex(8)]


@declare_command("import_items plain", "plain", f"{ROW_COUNT} rows")
def prepare_import_items(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return _write_temp_file(fixture, entry_point_files.build_items_csv())


@declare_command("import_matches plain", "plain", f"{ROW_COUNT} rows")
def prepare_import_matches(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return _write_temp_file(fixture, entry_point_files.build_matches_csv())


@declare_command("import_outputs arena", "arena", f"{ROW_COUNT} rows")
def prepare_import_outputs(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return _write_temp_file(fixture, entry_point_files.build_outputs_csv())


@declare_command("undo_import plain", "plain", f"{ROW_COUNT} rows")
def prepare_undo_import(fixture):
    fixture.run_command(
        "import_matches", "plain", *_write_temp_file(fixture, entry_point_files.build_matches_csv())
    )


@declare_command("export_winners sorting", "sorting")
def prepare_export_winners(fixture):
    return [fixture.temp_directory / token_hex(), "--xmp"]


@declare_command("erase_voter study Leaver", "study", "who voted 11 days ago", expected_job="erase_votes")
def prepare_erase_voter(fixture):
    fixture.run_command(
        "import_matches",
        "study",
        *_write_temp_file(fixture, entry_point_files.build_matches_csv(JOB_ROW_COUNT, days_ago=11)),
    )


@declare_command("serve", "plain", "to its first answer")
def prepare_serve(fixture):
    server = servers.Site(os.environ["FACEMASH_DATA"], os.environ).create_server(workers=1)
    fixture.add_cleanup(server.stop)
    return lambda: (server.start(), servers.open_url(f"{server.url}/healthz").close())


@declare_command("worker", "plain", "to the end of its first job")
def prepare_worker(fixture):
    def run_worker():
        queued_job = replay_ratings.start(fixture.board.pk)
        process = subprocess.Popen(
            [*servers.FACEMASH_COMMAND, "worker"], stderr=subprocess.DEVNULL, stdout=sys.stderr
        )
        fixture.add_cleanup(lambda: (process.terminate(), process.wait()))
        servers.wait_until(lambda: jobs.get_job_status(queued_job.id).finished, "the worker")

    return run_worker


@declare_command("backup", "plain", is_single_run=True)
def prepare_backup(fixture):
    return [fixture.temp_directory / "site.zip"]


@declare_command("restore", "plain", is_single_run=True)
def prepare_restore(fixture):
    """Restore into a new site with the same database backend."""
    if not (file := fixture.temp_directory / "site.zip").exists():
        fixture.run_command("backup", file)
    site = servers.Site(
        fixture.temp_directory / "restored", {"FACEMASH_DATABASE_URL": os.environ["EMPTY_DATABASE"]}
    )
    fixture.add_cleanup(file.unlink)
    return lambda: site.run("restore", file)


@declare_job("preview a table of matches", "plain", "preview_import", "GET {screen}/import/matches/?{file}")
def prepare_preview_matches(fixture):
    stage_upload(fixture, entry_point_files.build_matches_csv(JOB_ROW_COUNT))


@declare_job("import a table of matches", "plain", "import_file", "POST {screen}/import/matches/?{file}")
def prepare_import_file(fixture):
    fixture.add_cleanup(fixture.undo_import)
    stage_upload(fixture, entry_point_files.build_matches_csv(JOB_ROW_COUNT))
    return {"confirmed": ""}


@declare_job("import a table of items", "plain", "import_file", "POST {screen}/items/add/")
def prepare_import_many_items(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return {"files": entry_point_files.build_items_csv(JOB_ROW_COUNT)}


@declare_job("convert a phone's video", "ladder", "convert_media", "POST {api}/files")
def prepare_add_video(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"file": entry_point_files.build_video_file()}


@declare_job(
    "give an item a PDF", "ladder", "replace_item_file", "POST /admin/ratings/item/{middling}/change/"
)
def prepare_replace_file(fixture):
    return fixture.build_form_data(
        "/admin/ratings/item/{middling}/change/", picture=entry_point_files.build_pdf_file()
    )


@declare_job("look for items to learn from", "learning", "embed_items")
def prepare_embed_items(fixture):
    """The job finds no item to embed. `learning_speeds` times the models."""
    return lambda: embedding.embed_items.start(fixture.board.pk)


@declare_job("check for stuffing", "plain", "check_exclusions")
def prepare_check_exclusions(fixture):
    return lambda: quarantine.check_exclusions.start(fixture.board.pk)


@declare_job("look for votes on own entries", "plain", "reclassify_in_batches")
def prepare_reclassify_votes(fixture):
    """The job finds no vote to reclassify. A replay is timed separately."""
    return lambda: exclusions.reclassify_in_batches.start(fixture.board.pk)


@declare_job("fit a range of days", "plain", "refresh_variant")
def prepare_fit_variant(fixture):
    arguments = {"first_day": "2000-01-01"}
    return lambda: result_cache.refresh_variant.start(
        fixture.board.pk, name=fit.fits.name, arguments=arguments
    )


@declare_job("replay a ladder", "ladder", "replay_ratings", "PATCH {api}")
def prepare_replay_ladder(fixture):
    return {"k": 54 - fixture.board.k}


@declare_job(
    "void a tenth of the voters",
    "study",
    "update_matches_in_batches",
    "POST {screen}/voters/void/",
    is_single_run=True,
)
def prepare_void_voters(fixture):
    voters = fixture.board.voters.filter(participant__isnull=False).order_by("-pk")
    ids = list(voters.values_list("pk", flat=True))
    return {"voter": ",".join(map(str, ids[: len(ids) // 10 + 1]))}


@declare_job(
    "change a ladder's time zone", "ladder", "shift_dates_in_batches", "PATCH {api}", is_single_run=True
)
def prepare_change_zone(fixture):
    """Make the last nine days' matches date-only, so that the job has to move them."""
    recent_matches = fixture.board.matches.filter(played_at__gt=timezone.now() - timedelta(10))
    with ledger.lock_board(fixture.board):
        recent_matches.update(date_only=True, played_at=TruncDay("played_at", tzinfo=fixture.board.zone))
    return {"time_zone": "Asia/Tokyo"}


@declare_job("retire every player", "ladder", "set_status_in_batches", "POST {items}", is_single_run=True)
def prepare_retire_all(fixture):
    fixture.add_cleanup(
        lambda: (
            ledger.set_item_status(fixture.board, fixture.board.items, "active"),
            jobs.run_unfinished_jobs(),
        )
    )
    return {
        "action": "retire",
        "index": 0,
        "select_across": 1,
        "_selected_action": fixture.placeholders["middling"],
    }


@declare_job(
    "delete an item with its matches",
    "study",
    "purge_deleted_rows",
    "POST {screen}/items/delete/",
    is_single_run=True,
)
def prepare_delete_item(fixture):
    return {"items": fixture.placeholders["middling"]}


@declare_job("delete a study", "study", "purge_deleted_rows", "POST {screen}/delete/", is_single_run=True)
def prepare_delete_board(fixture):
    return {}
