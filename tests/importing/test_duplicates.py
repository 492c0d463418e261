"""Duplicate detection: no row is imported twice, and no two logs are merged, without confirmation."""

import json
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.importing.matches.importer import import_matches
from ratings.tables.options import Options
from tests.commands import run_command
from tests.importing.test_item_rows import build_workbook
from tests.importing.test_match_import import (
    DATED_HEADER,
    UNDATED_HEADER,
    generate_match_lines,
    import_match_lines,
)

START = datetime.fromisoformat("2024-01-01")
TIME_FORMATS = {"seconds": "%Y-%m-%d %H:%M:%S", "minutes": "%d.%m.%Y %H:%M", "days": "%Y-%m-%d", "none": ""}


def generate_matches(rng, count, items, hours=200):
    times = sorted(START + timedelta(seconds=rng.randrange(hours * 3600)) for _ in range(count))
    return [(*rng.sample(range(items), 2), played_at, f"j{rng.randrange(3)}") for played_at in times]


def serialize_matches(log, time_precision, judges=False, file_format="csv"):
    records = [
        {"winner": f"P{winner}", "loser": f"P{loser}"}
        | ({"date": played_at.strftime(TIME_FORMATS[time_precision])} if TIME_FORMATS[time_precision] else {})
        | ({"judge": judge} if judges else {})
        for winner, loser, played_at, judge in log
    ]
    if file_format == "json":
        return json.dumps(records).encode()
    return "\n".join(";".join(row) for row in [records[0], *(r.values() for r in records)]).encode()


def count_wins(board):
    return Counter(
        (left, right) if outcome == "left" else (right, left)
        for left, right, outcome in board.matches.values_list("left__name", "right__name", "outcome")
    )


def import_with_confirmation(board, data, name, repeats_option):
    try:
        return import_matches(board, data, name).added
    except ApplicationError as error:
        if "Are they the same matches" not in str(error) and "a correction" not in str(error):
            raise
    return import_matches(board, data, name, options=Options(repeats=repeats_option, changed="new")).added


deterministic_settings = settings(
    max_examples=20,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
file_styles = st.tuples(st.sampled_from(list(TIME_FORMATS)), st.booleans(), st.sampled_from(["csv", "json"]))


@deterministic_settings
@given(
    st.integers(0, 999), st.integers(1, 60), st.integers(0, 60), st.sampled_from([2, 4, 30]),
    file_styles, file_styles, st.sampled_from(["same", "reversed", "shuffled"]),
)  # fmt: skip
def test_reformatted_copy_of_match_file_adds_only_new_rows_or_requires_confirmation(
    board, seed, old_count, new_count, item_count, first_style, second_style, order
):
    rng = random.Random(seed)
    log = generate_matches(rng, old_count + new_count, item_count)
    copy = {"same": log, "reversed": log[::-1], "shuffled": rng.sample(log, len(log))}[order]
    with transaction.atomic():
        import_matches(board, serialize_matches(log[:old_count], *first_style), f"old.{first_style[2]}")
        assert (
            import_with_confirmation(
                board, serialize_matches(copy, *second_style), f"new.{second_style[2]}", "skip"
            )
            == new_count
        )
        assert count_wins(board) == Counter((f"P{winner}", f"P{loser}") for winner, loser, *_ in log)
        assert (
            not new_count  # an import that adds nothing is not recorded, so it may ask again
            or import_matches(board, serialize_matches(copy, *second_style), f"new.{second_style[2]}").added
            == 0
        )
        transaction.set_rollback(True)


@deterministic_settings
@given(
    st.integers(0, 999),
    st.integers(8, 90),
    st.integers(8, 90),
    st.sampled_from([3, 5, 30]),
    file_styles,
    file_styles,
)
def test_rows_of_unrelated_match_file_are_never_skipped_as_duplicates_without_confirmation(
    board, seed, first_count, second_count, item_count, first_style, second_style
):
    rng = random.Random(seed)
    with transaction.atomic():
        import_matches(
            board,
            serialize_matches(generate_matches(rng, first_count, item_count), *first_style),
            f"log.{first_style[2]}",
        )
        with suppress(ApplicationError):
            data = serialize_matches(generate_matches(rng, second_count, item_count), *second_style)
            assert import_matches(board, data, f"log.{second_style[2]}", dry_run=True).added == second_count
        assert import_with_confirmation(board, data, f"log.{second_style[2]}", "add") == second_count
        transaction.set_rollback(True)


def test_reimport_of_reordered_superset_under_new_filename_adds_only_new_rows(make_board, shared_data):
    board = make_board(items=0)
    header, *rows = (shared_data / "votes/llmfao.csv").read_text().splitlines()
    import_match_lines(board, header, *rows[:2_500])
    worker = header.split(",").index("worker")
    summary = import_match_lines(
        board, header, *sorted(rows, key=lambda row: row.split(",")[worker]), name="b.csv", dry_run=True
    )
    assert (summary.repeated, summary.added) == (2_500, 6_431)


def test_duplicate_matches_are_skipped_when_reimport_has_times_truncated_to_minutes(board):
    log = generate_matches(random.Random(1), 300, 8)
    sheet = [
        ["winner", "loser", "date"],
        *([f"P{a}", f"P{b}", played_at] for a, b, played_at, _ in log[:200]),
    ]
    import_matches(board, build_workbook(S=sheet), "a.xlsx")
    assert import_matches(board, serialize_matches(log, "minutes"), "a.csv").added == 100


def test_duplicate_matches_are_skipped_when_reimported_file_gains_judge_column(board):
    log = generate_matches(random.Random(1), 150, 6)
    import_matches(board, serialize_matches(log[:100], "none"), "a.csv")
    assert import_matches(board, serialize_matches(log, "none", judges=True), "b.csv").added == 50


def test_reimport_of_undated_file_with_appended_rows_and_one_edited_row_requires_confirmation(board):
    old = generate_match_lines(10)
    import_match_lines(board, UNDATED_HEADER, *old)
    edited = [*old[:4], old[4][::-1], *old[5:], "A,Z", "Z,B"]
    with pytest.raises(ApplicationError, match=r"9 rows of this file's 12 .*“a.csv”.* lacks 1 match"):
        import_match_lines(board, UNDATED_HEADER, *edited)
    summary = import_match_lines(board, UNDATED_HEADER, *edited, undated="version")
    assert summary.added == 3
    assert "This file lacks 1 match" in str(summary)


@pytest.mark.parametrize("time_precision", ["days", "none"])
def test_reimporting_original_file_into_board_restored_from_exports_adds_only_new_rows(
    make_board, tmp_path, time_precision
):
    log = generate_matches(random.Random(1), 31, 5)
    import_matches(make_board(items=0), serialize_matches(log[:30], time_precision), "a.csv")
    copy = make_board("copy", items=0)
    for export_type in ("items", "matches"):
        (path := tmp_path / f"{export_type}.csv").write_text(run_command(f"export_{export_type}", "demo")[0])
        run_command(f"import_{export_type}", "copy", path)
    summary = import_matches(copy, serialize_matches(log, time_precision), "a.csv")
    assert (summary.added, summary.repeated, summary.new_items) == (1, 30, [])
    assert "another result" not in str(summary)


def test_import_requires_confirmation_when_row_duplicates_manually_recorded_match(make_board):
    board = make_board(time_zone="America/Los_Angeles")
    a, b, _ = board.items.order_by("name")
    evening = datetime(2024, 3, 15, 2, tzinfo=UTC)
    match, _ = ledger.record_match(board, left_id=b.pk, right_id=a.pk, outcome="right", played_at=evening)
    sheet = (DATED_HEADER, "A,B,2024-03-14", "B,C,2024-03-14")
    with pytest.raises(
        ApplicationError, match=rf"row 2 \(match {match.pk}\).\n.*--repeats skip or --repeats add"
    ):
        import_match_lines(board, *sheet)
    assert import_match_lines(board, *sheet, repeats="add", dry_run=True).added == 2
    assert import_match_lines(board, *sheet, repeats="skip").added == 1
    assert import_match_lines(board, *sheet, "C,A,2024-03-15").added == 1


def test_reimport_requires_confirmation_when_all_match_times_are_shifted(board):
    log = generate_matches(random.Random(1), 30, 6)
    import_matches(board, serialize_matches(log, "seconds"), "a.csv")
    with pytest.raises(ApplicationError, match="30 rows of this file's 30"):
        import_matches(
            board,
            serialize_matches([(a, b, t + timedelta(hours=1), j) for a, b, t, j in log], "seconds"),
            "b.csv",
        )


@pytest.mark.parametrize(("header", "date"), [(UNDATED_HEADER, ""), (DATED_HEADER, ",2024-01-31")])
def test_reimport_does_not_duplicate_match_whose_outcome_and_date_were_corrected(board, header, date):
    rows = [header, f"A,B{date}", f"B,C{date}", f"C,A{date}"]
    import_match_lines(board, *rows)
    ledger.correct_match(
        board.matches.get(left__name="B"), outcome="tie", played_at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    assert import_match_lines(board, *rows, f"B,A{date}").added == 1


def test_reimport_keeps_stored_competition_and_weight_unless_changed_option_is_correct(make_board):
    board, header = make_board(rule="football"), "date,winner,loser,competition,weight"
    import_match_lines(board, header, "2024-01-01,A,B,Cup,", "2024-01-02,B,C,Cup,10")
    edited = (header, "2024-01-01,A,B,Friendly,", "2024-01-02,B,C,Cup,40")
    assert "Kept the board's competition or weight where 2 rows have another: row 2" in str(
        import_match_lines(board, *edited)
    )
    assert import_match_lines(board, *edited, changed="correct").corrected == 2
    assert list(board.matches.order_by("pk").values_list("competition__name", "weight")) == [
        ("Friendly", None),
        ("Cup", 40),
    ]


def test_undo_import_restores_leaderboard_and_same_file_can_be_imported_again(board):
    import_match_lines(board, DATED_HEADER, "A,B,2024-01-02")
    before = run_command("leaderboard", "demo")[0]
    import_match_lines(board, DATED_HEADER, "B,New,2024-01-01", "C,A,2024-01-03", name="b.csv")
    assert run_command("undo_import", "demo")[1].strip() == "Took back 2 matches and 1 item from “b.csv”."
    assert (run_command("leaderboard", "demo")[0], ledger.verify_ratings(board)) == (before, [])
    assert (
        import_match_lines(board, DATED_HEADER, "B,New,2024-01-01", "C,A,2024-01-03", name="b.csv").added == 2
    )
    run_command("undo_import", "demo", board.imports.earliest("pk").pk)
    assert board.matches.count() == 2


@pytest.mark.parametrize("change", ["judges", "undated judges", "zone", "first days"])
def test_reimport_of_extended_file_with_renamed_judges_or_shifted_times_requires_confirmation(board, change):
    log, time_precision = (
        generate_matches(random.Random(2), 60, 6),
        "none" if change == "undated judges" else "seconds",
    )
    import_matches(board, serialize_matches(log[:40], time_precision, judges=True), "a.csv")
    copy = {
        "zone": [(a, b, t + timedelta(hours=1), j) for a, b, t, j in log[10:]],
        "first days": [(a, b, t + timedelta(hours=9) * (n < 2), j) for n, (a, b, t, j) in enumerate(log)],
    }.get(change, [(a, b, t, f"Judge {j}") for a, b, t, j in log])
    with pytest.raises(ApplicationError, match="Are they the same matches"):
        import_matches(board, serialize_matches(copy, time_precision, judges=True), "b.csv")
    assert (
        import_with_confirmation(board, serialize_matches(copy, time_precision, judges=True), "b.csv", "skip")
        == 20
    )


def test_reimport_with_winner_and_loser_swapped_requires_confirmation(board):
    log = generate_matches(random.Random(2), 5, 6)
    import_matches(board, serialize_matches(log, "seconds"), "a.csv")
    with pytest.raises(ApplicationError, match="Is this a correction"):
        import_matches(board, serialize_matches([(b, a, t, j) for a, b, t, j in log], "seconds"), "a.csv")


def test_import_requires_confirmation_when_match_is_listed_from_both_sides(board):
    sheet = ["date,team,opponent,result", "2024-01-01,A,B,W", "2024-01-02,A,C,L", "2024-01-01,B,A,L"]
    with pytest.raises(ApplicationError, match="Row 4 is row 2, from the opponent's side"):
        import_match_lines(board, *sheet)
    assert import_match_lines(board, *sheet, repeats="skip").added == 2
    assert (
        import_match_lines(board, *sheet, "2024-01-03,B,C,W", "2024-01-03,C,B,L", repeats="skip").added == 1
    )


@pytest.mark.parametrize("time_precision", list(TIME_FORMATS))
@pytest.mark.parametrize("new_count", [0, 20])
def test_reimport_of_shuffled_match_file_with_renamed_judges_requires_confirmation(
    board, time_precision, new_count
):
    rng = random.Random(3)
    log = generate_matches(rng, 40 + new_count, 8)
    import_matches(board, serialize_matches(log[:40], time_precision, judges=True), "a.csv")
    copy = serialize_matches(
        [(a, b, t, f"Judge {j}") for a, b, t, j in rng.sample(log, len(log))], time_precision, judges=True
    )
    with pytest.raises(ApplicationError, match=r"40 rows .*\nAre they the same matches"):
        import_matches(board, copy, "b.csv")
    assert import_with_confirmation(board, copy, "b.csv", "skip") == new_count


@pytest.mark.parametrize("time_precision", ["days", "none"])
def test_second_judges_votes_on_same_pairs_are_all_imported_without_confirmation(board, time_precision):
    rng = random.Random(3)
    log = generate_matches(rng, 60, 30, hours=10)
    import_matches(
        board,
        serialize_matches([(a, b, t, "Ann") for a, b, t, _ in log], time_precision, judges=True),
        "ann.csv",
    )
    second = [(*((b, a) if n % 4 == 0 else (a, b)), t, "Bo") for n, (a, b, t, _) in enumerate(log)]
    assert import_matches(board, serialize_matches(second, time_precision, judges=True), "bo.csv").added == 60
