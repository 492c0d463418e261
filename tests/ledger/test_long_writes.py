"""Replays, imports and deletions that span many transactions, with other writes between them."""

import gc
import random
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra import jobs, storage
from ratings.ledger import batching
from ratings.ledger.board_cache import get_current_board
from ratings.ledger.replay import background
from ratings.models import Board, Competition, Import, Item, Match, PendingUpdate, Voter
from ratings.voting import cast_vote, next_ballot

START_TIME = datetime(2020, 1, 1, tzinfo=UTC)


class SimulatedCrash(BaseException):
    """Simulates a killed process: `except Exception` cleanup does not run."""


@pytest.fixture(autouse=True)
def batch_hooks(monkeypatch, settings):
    """Limit batches to ten rows, and return a list of functions that are called after each batch."""
    settings.VOTER_RATE = 10**6
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 10)
    hooks, run_batch = [], batching.BatchSizer.run_batch

    @contextmanager
    def run_small_batch(sizer, row_count):
        with run_batch(sizer, row_count) as db:
            yield db
        sizer.batch_size = 10
        for hook in hooks[:]:
            hook()

    monkeypatch.setattr(batching, "MIN_BATCH_SIZE", 2)
    monkeypatch.setattr(batching, "BUSY_BATCH_SECONDS", 0.001)
    monkeypatch.setattr(batching.BatchSizer, "run_batch", run_small_batch)
    return hooks


def build_results(item_ids, match_count, start=START_TIME):
    rng = random.Random(match_count)
    return [
        ledger.MatchResult(
            start + timedelta(hours=n), *rng.sample(item_ids, 2), rng.choice(["left", "right", "tie"])
        )
        for n in range(match_count)
    ]


def get_item_ids(board):
    return list(board.items.order_by("pk").values_list("pk", flat=True))


@pytest.fixture
def populated_board(make_board):
    board = make_board(items=14, allow_repeats=True)
    with ledger.begin_import(board, name="first.csv") as batch:
        batch.add_results(build_results(get_item_ids(board), 45))
    jobs.run_unfinished_jobs()
    return board


def cast_one_vote(voter="bx"):
    board = get_current_board("demo")
    ballot = next_ballot.get_next_ballot(board, voter).ballot["ballot"]
    return ballot, cast_vote.cast_ballot(board, ballot, "left", address="127.0.0.1")


def get_board_state(board):
    items = list(board.items.order_by("pk").values_list("name", "rating", "wins", "last_played_at"))
    return items, list(board.matches.order_by("pk").values_list("pk", "left_after"))


def make_crash_hook(batch_number):
    batch_counter = count(1)

    def raise_crash():
        if next(batch_counter) == batch_number:
            raise SimulatedCrash

    return raise_crash


def import_items_and_matches(board):
    with ledger.begin_import(board, name="more.csv") as batch:
        new = batch.add_items(
            [Item(name=f"New {n}") for n in range(12)] + [Item(name="Old", status="retired")]
        )
        details = {
            "voter_id": batch.add_voters(["judge"])["judge"],
            "competition_id": batch.add_competitions(["Cup"])["Cup"],
        }
        rows = build_results(
            [*get_item_ids(board)[:3], *(item.pk for item in new)], 35, START_TIME + timedelta(hours=20)
        )
        batch.add_results(row._replace(**details) for row in rows)
    return batch.record


def test_vote_during_background_replay_is_stored_and_rated_later(populated_board):
    before = get_board_state(populated_board)[0]
    ledger.update_board(populated_board, k=10)
    _, receipt = cast_one_vote()
    assert (receipt.counted, receipt.change, populated_board.replaying) == (True, None, True)
    assert get_board_state(populated_board)[0] == before
    jobs.run_unfinished_jobs()
    assert not get_current_board("demo").replaying
    match = populated_board.matches.latest("pk")
    assert 0 < match.left_after - match.left_before < 10
    assert ledger.verify_ratings(populated_board) == []


@pytest.mark.parametrize("seed", range(6))
def test_background_replay_gives_correct_ratings_with_random_writes_between_batches(
    populated_board, batch_hooks, seed
):
    rng, remaining_writes = random.Random(seed), count(25, -1)

    def cast_and_undo_vote():
        ballot, _ = cast_one_vote()
        cast_vote.undo_ballot(get_current_board("demo"), ballot, address="127.0.0.1")

    def add_item_and_match():
        [item] = ledger.add_items(populated_board, [Item(name=f"Late {rng.random()}")])
        ledger.record_match(
            populated_board, left_id=item.pk, right_id=get_item_ids(populated_board)[0], outcome="left"
        )

    operations = [
        *[cast_one_vote] * 4,
        *[cast_and_undo_vote] * 2,
        add_item_and_match,
        lambda: ledger.void_matches(
            populated_board, Match.objects.filter(pk=rng.choice(get_board_state(populated_board)[1])[0])
        ),
        lambda: ledger.update_board(
            populated_board, pairing=rng.choice(["random", "adaptive"]), k=rng.randrange(5, 50)
        ),
    ]
    ledger.update_board(populated_board, k=10)
    batch_hooks.append(lambda: next(remaining_writes) > 0 and rng.choice(operations)())
    jobs.run_unfinished_jobs()
    assert not get_current_board("demo").replaying
    assert ledger.verify_ratings(populated_board) == []


def test_undoing_replayed_vote_does_not_restart_replay(populated_board, batch_hooks, monkeypatch):
    ledger.update_board(populated_board, k=10)
    ballot, _ = cast_one_vote()
    starts, state_class = [], background.ReplayState
    monkeypatch.setattr(background, "ReplayState", lambda *a, **k: starts.append(1) or state_class(*a, **k))

    def undo_once_rated():
        match = populated_board.matches.latest("pk")
        if match.left_after != match.left_before and not match.void and get_current_board("demo").replaying:
            cast_vote.undo_ballot(get_current_board("demo"), ballot, address="127.0.0.1")

    batch_hooks.append(undo_once_rated)
    jobs.run_unfinished_jobs()
    assert (populated_board.matches.latest("pk").void, len(starts)) == (Match.Void.UNDONE, 1)
    assert ledger.verify_ratings(populated_board) == []


def test_import_is_atomic_for_readers_and_does_not_block_votes(populated_board, batch_hooks, monkeypatch):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 20)  # more than its items, and fewer than its matches
    visible_counts = set()

    def record_visible_counts():
        assert cast_one_vote()[1].counted
        visible_counts.add(
            (populated_board.items.count(), populated_board.matches.filter(sequence=None).count())
        )

    batch_hooks.append(lambda: len(visible_counts) < 2 and record_visible_counts())
    import_items_and_matches(populated_board)
    assert visible_counts == {(14, 45), (27, 80)}
    assert populated_board.items.get(name="Old").status == "retired"
    assert ledger.verify_ratings(populated_board) == []


@pytest.mark.parametrize("batch_number", [1, 3, 5, 6])
def test_crashed_import_changes_no_visible_data_and_its_rows_are_purged(
    populated_board, batch_hooks, batch_number
):
    before = get_board_state(populated_board)
    batch_hooks.append(make_crash_hook(batch_number))
    with pytest.raises(SimulatedCrash):
        import_items_and_matches(populated_board)
    assert get_board_state(populated_board) == before
    jobs.run_unfinished_jobs()
    left = [model.count() for model in (Item.all_objects, Match.all_objects, Import.objects, Voter.objects)]
    assert (left, Competition.objects.filter(name="Cup").count()) == ([14, 45, 1, 0], 0)


@pytest.mark.parametrize(
    "scenario", ["none", "earlier", "shuffled", "a vote meanwhile", "another K meanwhile", "a replay pending"]
)
def test_import_replays_ratings_unless_matches_are_appended_in_order_to_unchanged_log(
    populated_board, monkeypatch, scenario
):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 20)
    replays, state_class = [], background.ReplayState
    monkeypatch.setattr(background, "ReplayState", lambda *a, **k: replays.append(1) or state_class(*a, **k))
    rows = build_results(
        get_item_ids(populated_board), 60, START_TIME + timedelta(days=0 if scenario == "earlier" else 9)
    )
    with ledger.begin_import(populated_board, name="later.csv") as batch:
        if scenario == "a replay pending":
            ledger.update_board(populated_board, k=11)
        batch.add_results(rows[30:] + rows[:30] if scenario == "shuffled" else rows)
        if scenario == "a vote meanwhile":
            cast_one_vote()
        if scenario == "another K meanwhile":
            ledger.update_board(populated_board, k=11)
    assert (len(replays), jobs.list_unfinished_jobs(populated_board.pk)) == (scenario != "none", [])
    assert ledger.verify_ratings(populated_board) == []


def test_invalid_row_rolls_back_entire_import(populated_board):
    before, rows = get_board_state(populated_board), build_results(get_item_ids(populated_board), 30)
    rows[-1] = rows[-1]._replace(played_at=datetime(3000, 1, 1, tzinfo=UTC))
    with (
        pytest.raises(ApplicationError, match="future"),
        ledger.begin_import(populated_board, name="late.csv") as batch,
    ):
        batch.add_results(rows)
    assert (get_board_state(populated_board), Match.all_objects.count()) == (before, 45)


def test_merge_is_rejected_during_import(populated_board):
    a, b = populated_board.items.all()[:2]
    with (
        ledger.begin_import(populated_board, name="more.csv"),
        pytest.raises(ApplicationError, match="being imported"),
    ):
        ledger.merge_items(keep=a, duplicate=b)


def test_deleting_item_during_import_deletes_its_imported_matches(populated_board):
    a, b, c = get_item_ids(populated_board)[:3]
    with ledger.begin_import(populated_board, name="more.csv") as batch:
        ledger.delete_items(populated_board, populated_board.items.filter(pk=a))
        batch.add_results(ledger.MatchResult(START_TIME, other, c, "left") for other in (a, b))
    jobs.run_unfinished_jobs()
    assert list(Match.all_objects.filter(imported=batch.record).values_list("left", flat=True)) == [b]
    assert (Item.all_objects.count(), ledger.verify_ratings(populated_board)) == (13, [])


def test_undo_import_restores_previous_board_state(populated_board, monkeypatch):
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 20)
    before = get_board_state(populated_board)
    record = import_items_and_matches(populated_board)
    assert ledger.undo_import(record) == 13
    assert (populated_board.items.count(), populated_board.matches.count()) == (14, 45)
    with pytest.raises(ApplicationError, match="already"):
        ledger.undo_import(record)
    jobs.run_unfinished_jobs()
    assert get_board_state(populated_board) == before
    assert (Item.all_objects.count(), Match.all_objects.count(), Voter.objects.count()) == (14, 45, 0)


def test_undo_import_keeps_item_with_later_match(populated_board):
    record = import_items_and_matches(populated_board)
    kept = populated_board.items.get(name="New 3")
    ledger.record_match(
        populated_board, left_id=kept.pk, right_id=get_item_ids(populated_board)[0], outcome="left"
    )
    assert ledger.undo_import(record) == 12
    jobs.run_unfinished_jobs()
    kept.refresh_from_db()
    assert (kept.status, kept.played, ledger.verify_ratings(populated_board)) == ("active", 1, [])


@pytest.mark.parametrize("batch_number", [1, 4, 7])
def test_deleted_board_is_hidden_immediately_and_purged_after_crash(
    populated_board, batch_hooks, batch_number
):
    file = default_storage.save(
        storage.get_picture_path(f"{batch_number}a.webp", 240), ContentFile(b"picture")
    )
    populated_board.items.update(picture=f"{batch_number}a.webp")
    ledger.delete_board(populated_board)
    assert not Board.objects.exists()
    new_board = ledger.create_board(slug="demo")
    batch_hooks.append(make_crash_hook(batch_number))
    with pytest.raises(SimulatedCrash):
        jobs.run_unfinished_jobs()
    jobs.run_unfinished_jobs()
    assert (list(Board.all_objects.all()), Item.all_objects.count(), Match.all_objects.count()) == (
        [new_board],
        0,
        0,
    )
    assert not default_storage.exists(file)


@pytest.mark.parametrize("batch_number", [1, 3, 8])
def test_bulk_void_resumes_after_crash(populated_board, batch_hooks, batch_number):
    assert (
        ledger.void_matches(
            populated_board, populated_board.matches.filter(played_at__gte=START_TIME + timedelta(hours=5))
        )
        == 40
    )
    batch_hooks.append(make_crash_hook(batch_number))
    with pytest.raises(SimulatedCrash):
        jobs.run_unfinished_jobs()
    jobs.run_unfinished_jobs()
    assert (populated_board.matches.effective().count(), ledger.verify_ratings(populated_board)) == (5, [])


def test_time_zone_change_preserves_local_match_dates_when_job_resumes_after_crash(board, batch_hooks):
    rows = [
        row._replace(played_at=START_TIME + timedelta(days=n), date_only=True)
        for n, row in enumerate(build_results(get_item_ids(board), 30))
    ]
    with ledger.begin_import(board, name="days.csv") as batch:
        batch.add_results(rows)
    ledger.update_board(board, time_zone="America/Lima")
    batch_hooks.append(make_crash_hook(2))
    with pytest.raises(SimulatedCrash):
        jobs.run_unfinished_jobs()
    jobs.run_unfinished_jobs()
    times = board.matches.order_by("pk").values_list("played_at", flat=True)
    assert list(times) == [row.played_at + timedelta(hours=5) for row in rows]
    assert ledger.verify_ratings(board) == []


def test_large_import_publishes_items_in_batches_and_matches_atomically(populated_board, batch_hooks):
    visible_counts = []
    batch_hooks.append(
        lambda: visible_counts.append((populated_board.items.count(), populated_board.matches.count()))
    )
    import_items_and_matches(populated_board)
    assert list(dict.fromkeys(visible_counts)) == [(14, 45), (24, 45), (27, 45), (27, 80)]


def import_with_updates(board):
    """Import 12 items and 5 matches, make every match a draw, and set the old items' descriptions."""
    with ledger.begin_import(board, name="again.csv") as batch:
        batch.correct_matches({pk: {"outcome": "tie"} for pk, _ in get_board_state(board)[1]})
        batch.update_items({pk: {"description": "Told"} for pk in get_item_ids(board)})
        new = batch.add_items([Item(name=f"New {n}", status="retired") for n in range(12)])
        batch.add_results(row._replace(outcome="tie") for row in build_results([item.pk for item in new], 5))


def count_updated_rows(board):
    items = board.items.filter
    return (
        board.matches.filter(outcome="tie").count(),
        items(description="Told").count(),
        items(status="retired").count(),
    )


def test_import_limits_updates_per_transaction_to_batch_size(populated_board, batch_hooks):
    updated_counts = [sum(count_updated_rows(populated_board))]
    batch_hooks.append(lambda: updated_counts.append(sum(count_updated_rows(populated_board))))
    import_with_updates(populated_board)
    assert max(after - before for before, after in pairwise(updated_counts)) == 10
    assert (count_updated_rows(populated_board), ledger.verify_ratings(populated_board)) == ((50, 14, 12), [])


@pytest.mark.parametrize("batch_number", range(1, 21, 2))
def test_import_with_many_updates_is_atomic_after_crash(populated_board, batch_hooks, batch_number):
    before = count_updated_rows(populated_board)
    batch_hooks.append(make_crash_hook(batch_number))
    with pytest.raises(SimulatedCrash):
        import_with_updates(populated_board)
    committed = populated_board.imports.get(name="again.csv").committed
    jobs.run_unfinished_jobs()
    assert committed == (batch_number > 11)
    assert count_updated_rows(populated_board) == ((50, 14, 12) if committed else before)
    assert populated_board.history.filter(redacted_text__contains="again.csv").count() == committed
    assert (PendingUpdate.objects.count(), Item.all_objects.count()) == (0, populated_board.items.count())
    assert (get_current_board("demo").replaying, ledger.verify_ratings(populated_board)) == (False, [])


def test_import_allows_votes_and_deletion_between_update_batches(populated_board, batch_hooks):
    last = populated_board.items.filter(pk=get_item_ids(populated_board)[-1])

    def write_concurrently():
        if populated_board.imports.filter(Import.FINISHING).exists():
            ledger.delete_items(populated_board, last)
            assert cast_one_vote()[1].counted

    batch_hooks.append(write_concurrently)
    import_with_updates(populated_board)
    jobs.run_unfinished_jobs()
    assert (
        count_updated_rows(populated_board)[1:],
        Item.all_objects.count(),
        ledger.verify_ratings(populated_board),
    ) == ((13, 12), 25, [])


def test_picture_files_remain_referenced_when_import_crashes_after_commit(populated_board, batch_hooks):
    def raise_crash():
        if populated_board.imports.filter(Import.FINISHING).exists():
            raise SimulatedCrash

    def import_pictures():
        with ledger.begin_import(populated_board, name="pictures.csv") as batch:
            batch.update_items({pk: {"picture": f"{pk}.webp"} for pk in get_item_ids(populated_board)})
            batch.add_items([Item(name="New", picture="new.webp")])

    batch_hooks.append(raise_crash)
    with pytest.raises(SimulatedCrash):
        import_pictures()
    names = {"new.webp", *(f"{pk}.webp" for pk in get_item_ids(populated_board))}
    assert storage.find_referenced_names([*names, "other.webp"]) == storage.get_live_file_names() == names


def test_bulk_item_status_change_runs_as_job_and_does_not_overwrite_concurrent_item_removal(
    make_board, batch_hooks
):
    board = make_board(items=25)
    retired = board.items.filter(status="retired")
    assert (ledger.set_item_status(board, board.items.all(), "retired"), retired.count()) == (25, 0)
    assert board.history.latest("pk").redacted_text == "Began to set 25 items to “Retired”."
    last = board.items.filter(pk=get_item_ids(board)[-1])
    assert ledger.set_item_status(board, last, "removed") == 1
    with pytest.raises(ApplicationError, match="being changed"):
        ledger.set_item_status(board, last, "active")
    batch_hooks.append(make_crash_hook(1))
    with pytest.raises(SimulatedCrash):
        jobs.run_unfinished_jobs()
    jobs.run_unfinished_jobs()
    assert (retired.count(), last.get().status) == (24, "removed")


def test_undo_import_job_keeps_item_that_gains_match_before_it_runs(populated_board):
    assert ledger.undo_import(import_items_and_matches(populated_board)) == 13
    kept = populated_board.items.get(name="New 3")
    ledger.record_match(
        populated_board, left_id=kept.pk, right_id=get_item_ids(populated_board)[0], outcome="left"
    )
    jobs.run_unfinished_jobs()
    assert (
        Item.all_objects.count(),
        get_item_ids(populated_board)[-1],
        ledger.verify_ratings(populated_board),
    ) == (15, kept.pk, [])


def test_retried_bulk_item_restore_job_does_not_reactivate_item_removed_after_crash(make_board, batch_hooks):
    board = make_board(items=25)
    first = board.items.filter(pk=get_item_ids(board)[0])
    ledger.set_item_status(board, board.items.all(), "removed")
    jobs.run_unfinished_jobs()
    ledger.set_item_status(board, board.items.all(), "active")
    batch_hooks.append(make_crash_hook(1))
    with pytest.raises(SimulatedCrash):
        jobs.run_unfinished_jobs()
    assert ledger.set_item_status(board, first, "removed") == 1
    jobs.run_unfinished_jobs()
    assert (first.get().status, board.items.filter(status="active").count()) == ("removed", 24)


def test_committed_import_succeeds_after_transient_database_error(populated_board, batch_hooks):
    errors = [OperationalError("the disk is full")]

    def fail_once():
        if errors and populated_board.imports.filter(Import.FINISHING).exists():
            raise errors.pop()

    batch_hooks.append(fail_once)
    import_with_updates(populated_board)
    assert (errors, count_updated_rows(populated_board), ledger.verify_ratings(populated_board)) == (
        [],
        (50, 14, 12),
        [],
    )


def test_undo_import_keeps_item_referenced_by_corrected_match(make_board, batch_hooks):
    board = make_board(items=2)
    (a, b), pending_runs = board.items.order_by("pk"), ["once"]
    match, _ = ledger.record_match(board, left_id=a.pk, right_id=b.pk, outcome="left")
    with ledger.begin_import(board, name="items.csv") as batch:
        *_, last = batch.add_items([Item(name=f"New {n}") for n in range(40)])
    ledger.undo_import(batch.record)

    def write_concurrently():
        if pending_runs and board.items.count() < 42:
            pending_runs.clear()
            with pytest.raises(ApplicationError, match="being taken back"):
                ledger.merge_items(keep=board.items.get(pk=last.pk), duplicate=b)
            ledger.correct_match(match, right_id=last.pk)

    batch_hooks.append(write_concurrently)
    jobs.run_unfinished_jobs()
    assert sorted(board.items.values_list("name", flat=True)) == ["A", "B", "New 39"]
    assert (board.matches.count(), ledger.verify_ratings(board)) == (1, [])


def test_python_garbage_collector_is_disabled_only_during_run_batch(db):
    passes = []
    gc.callbacks.append(record_pass := lambda phase, _: passes.append(phase))
    try:
        with suppress(ZeroDivisionError), batching.BatchSizer().run_batch(0):
            passes.clear()
            allocations = [[] for _ in range(10 * gc.get_threshold()[0])]
            passes_within_batch = len(passes)
            raise ZeroDivisionError
        allocations += [[] for _ in allocations]
    finally:
        gc.callbacks.remove(record_pass)
    assert passes_within_batch == 0
    assert passes
