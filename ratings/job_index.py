"""Maps the stable names of the core jobs and cached computations to their dotted import paths.

Queued jobs store the names, so renaming one needs a migration. The paths can change freely. Each feature
package lists its own jobs in its own `job_index` module.
"""

JOB_PATHS = {
    "check_exclusions": "ratings.results.quarantine.check_exclusions",
    "convert_media": "ratings.media.conversions.convert",
    "erase_votes": "ratings.ledger.erasure.erase_votes",
    "import_file": "ratings.importing.uploads.import_file",
    "preview_import": "ratings.importing.uploads.preview",
    "purge_deleted_rows": "ratings.ledger.bulk.deletion.purge_deleted_rows",
    "reclassify_in_batches": "ratings.ledger.exclusions.reclassify_in_batches",
    "refresh_result": "ratings.results.result_cache.refresh",
    "refresh_variant": "ratings.results.result_cache.refresh_variant",
    "replace_item_file": "ratings.importing.uploads.replace_later",
    "replay_ratings": "ratings.ledger.replay.background.replay_ratings",
    "set_status_in_batches": "ratings.ledger.item_statuses.set_status_in_batches",
    "shift_dates_in_batches": "ratings.ledger.match_updates.shift_dates_in_batches",
    "update_matches_in_batches": "ratings.ledger.match_updates.update_matches_in_batches",
}

COMPUTATION_PATHS = {
    "activity_counts": "ratings.admin.activity.counts",
    "fit": "ratings.results.fit.fits",
    "publishable_breakdowns": "ratings.results.breakdowns.catalogues",
    "rank_changes": "ratings.results.voter_report.tops_without",
    "safe_breakdowns": "ratings.results.published_breakdowns.safe_breakdowns",
    "voter_report": "ratings.results.voter_report.reports",
}
