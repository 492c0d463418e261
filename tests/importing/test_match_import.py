"""Import of matches into a board."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pytest
from django.core.management import CommandError
from django.db import connection

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.importing.matches.importer import import_matches
from ratings.ledger.bulk.import_batch import ImportBatch
from ratings.models import Item, Match
from ratings.tables.options import Options
from tests.commands import get_ratings, run_command

UNDATED_HEADER = "winner,loser"
DATED_HEADER = "winner,loser,date"


def import_match_lines(board, *lines, name="a.csv", dry_run=False, **options):
    summary = import_matches(
        board, "\n".join(lines).encode(), name, options=Options(**options), dry_run=dry_run
    )
    assert ledger.verify_ratings(board) == []
    return summary


def generate_match_lines(count, seed=1):
    rng = random.Random(seed)
    return [",".join(rng.sample("ABCDEF", 2)) for _ in range(count)]


def test_import_matches_command_creates_and_rates_items(make_board, tmp_path):
    make_board(items=["Ann"])
    (path := tmp_path / "games.csv").write_text("winner,loser\n ANN ,007\nann,Ann\n")
    assert run_command("import_matches", "demo", path, "--dry-run")[1].startswith("Would add 1 match.")
    assert get_ratings("demo") == {"Ann": 1500}
    stdout, stderr = run_command("import_matches", "demo", path)
    assert stderr.splitlines() == [
        "Added 1 match.",
        "Added 1 item: 007",
        "Left out 1 row: an item against itself.",
        "1 row has no date: the import's time is used.",
    ]
    assert (stdout, get_ratings("demo")) == ("", {"Ann": 1515, "007": 1485})


def test_import_matches_command_rejects_missing_file_or_board(board, tmp_path):
    with pytest.raises(CommandError, match="Cannot read"):
        run_command("import_matches", "demo", tmp_path / "gone.csv")
    with pytest.raises(CommandError, match="no board called"):
        run_command("import_matches", "other", tmp_path)


def test_write_failure_rolls_back_import(board, monkeypatch):
    def raise_disk_full(*args):
        raise OSError("disk full")

    monkeypatch.setattr(ImportBatch, "add_results", raise_disk_full)
    with pytest.raises(OSError, match="disk full"):
        import_match_lines(board, "winner,loser,voter,tournament", "A,New,v,Cup")
    assert (board.items.count(), board.voters.count(), board.competitions.count()) == (3, 0, 0)


@pytest.mark.parametrize(("header", "date"), [(UNDATED_HEADER, ""), (DATED_HEADER, ",2024-01-31")])
def test_identical_rows_in_one_file_all_import_and_extended_file_adds_only_new_rows(board, header, date):
    first = [header, f"A,B{date}", f"A,B{date}", f"B,C{date}"]
    assert import_match_lines(board, *first).added == 3
    ledger.void_matches(board, board.matches.filter(left__name="B"))
    assert import_match_lines(board, *first, name="copy.csv").added == 0
    longer = import_match_lines(board, *first, f"A,B{date}", f"C,A{date}", name="longer.csv")
    assert (longer.added, longer.repeated) == (2, 3)
    assert import_match_lines(board, *first).added == 0
    assert (board.matches.count(), board.matches.effective().count()) == (5, 4)


@pytest.mark.parametrize("other", [["A,B"], ["A,B", "C,A"]])
def test_undated_row_identical_to_row_of_previously_imported_file_is_added_as_new_match(board, other):
    import_match_lines(board, UNDATED_HEADER, "B,C", "A,B", "B,A", "C,B")
    assert import_match_lines(board, UNDATED_HEADER, *other, name="b.csv").added == len(other)
    assert import_match_lines(board, UNDATED_HEADER, *other, name="b.csv").added == 0


def test_dated_row_identical_to_row_of_previously_imported_file_is_skipped_as_duplicate(board):
    import_match_lines(
        board, DATED_HEADER, "A,B,2024-01-28", "A,D,2024-01-29", "E,F,2024-01-30", "B,C,2024-01-31"
    )
    later = ("Date;Loser;Winner", "29.1.2024;d;a", "30.1.2024;f;e", "31.1.2024;c;b", "31.1.2024;a;b")
    assert import_match_lines(board, *later, name="b.csv").added == 1


def test_reimport_of_undated_file_adds_only_rows_inserted_at_start_or_middle(board):
    original_rows = generate_match_lines(20)
    import_match_lines(board, UNDATED_HEADER, *original_rows)
    assert (
        import_match_lines(board, UNDATED_HEADER, "A,B", *original_rows, name="newest first.csv").added == 1
    )
    assert (
        import_match_lines(
            board,
            UNDATED_HEADER,
            "A,B",
            *original_rows[:9],
            "B,A",
            *original_rows[9:],
            name="newest first.csv",
        ).added
        == 1
    )
    assert import_match_lines(board, UNDATED_HEADER, *original_rows[:15], name="older.csv").added == 0
    assert import_match_lines(board, UNDATED_HEADER, *generate_match_lines(20, seed=2)).added == 20


@pytest.mark.parametrize(("choice", "added"), [("version", 1), ("new", 40)])
def test_reimport_of_undated_file_with_edited_row_is_rejected_until_undated_option_is_set(
    board, choice, added
):
    original_rows = generate_match_lines(40)
    import_match_lines(board, UNDATED_HEADER, *original_rows)
    edited = [*original_rows[:2], "A,Z", *original_rows[3:]]
    with pytest.raises(ApplicationError, match=r"from “a.csv”.*\n.*--undated new or --undated version"):
        import_match_lines(board, UNDATED_HEADER, *edited)
    assert import_match_lines(board, UNDATED_HEADER, *edited, undated=choice).added == added
    assert import_match_lines(board, UNDATED_HEADER, *edited).added == 0


def test_backdated_rows_are_rated_in_chronological_order(make_board):
    rows = ["A,B,2024-01-01", "B,C,2024-01-02", "C,A,2024-01-03"]
    import_match_lines(make_board("straight"), DATED_HEADER, *rows)
    import_match_lines(board := make_board("late"), DATED_HEADER, rows[2], rows[0])
    import_match_lines(board, DATED_HEADER, rows[1])
    assert get_ratings("late") == get_ratings("straight")


def test_dates_are_parsed_in_board_time_zone_and_reimport_after_zone_change_adds_nothing(make_board):
    board = make_board(time_zone="Asia/Tokyo")
    import_match_lines(board, DATED_HEADER, "A,B,2024-01-31")
    assert board.matches.get().played_at == datetime(2024, 1, 30, 15, tzinfo=UTC)
    ledger.update_board(board, time_zone="UTC")
    assert import_match_lines(board, DATED_HEADER, "A,B,2024-01-31").added == 0


def test_match_rows_resolve_items_by_id_before_name(board):
    header = "Winner ID,Winner Text,Loser ID,Loser Text"
    import_match_lines(board, header, "x,A,y,A", "x,Typo,z,B")
    ledger.update_item(board.items.get(name="B"), name="Renamed")
    import_match_lines(board, header, "z,B,y,Other", name="b.csv")
    assert sorted(board.items.values_list("source_id", "name", "wins", "losses")) == [
        ("", "C", 0, 0),
        ("x", "A", 2, 0),
        ("y", "A", 0, 2),
        ("z", "Renamed", 1, 1),
    ]


def test_match_row_with_name_shared_by_two_items_is_rejected_until_item_id_is_given(make_board):
    board = make_board(items=["Sam", "sam", "Jo"])
    first, second, _ = board.items.order_by("pk")
    with pytest.raises(
        ApplicationError, match=f"Row 3, column “loser”: “Sam” .* 2 items .*{first.pk}, {second.pk}"
    ):
        import_match_lines(board, UNDATED_HEADER, "Jo,New", "Jo,Sam")
    assert (board.items.count(), board.matches.count()) == (3, 0)
    import_match_lines(board, "winner,loser,winner_id,loser_id", f"Jo,Sam,,{second.pk}")
    assert board.matches.get().right == second


def test_reimport_does_not_recreate_merged_or_renamed_items(board):
    import_match_lines(board, UNDATED_HEADER, "A,B", "B,C")
    a, b, c = board.items.order_by("name")
    ledger.merge_items(keep=a, duplicate=b)
    ledger.update_item(c, name="Cee")
    summary = import_match_lines(board, UNDATED_HEADER, "A,B", "B,C", "B,A", "B,Cee")
    assert (summary.added, summary.repeated, summary.excluded_counts) == (1, 2, {"an item against itself": 1})
    assert dict(board.items.filter(status=Item.Status.ACTIVE).values_list("name", "wins")) == {
        "A": 2,
        "Cee": 0,
    }


def test_same_judge_name_in_two_files_maps_to_one_voter_and_repeated_pairs_are_imported(board):
    import_match_lines(board, "judge,winner,loser", "Jo,A,B", "Jo,A,B", ",A,C")
    import_match_lines(board, "judge,winner,loser", "Jo,B,A", name="b.csv")
    assert [(voter.name, voter.matches.count()) for voter in board.voters.all()] == [("Jo", 3)]


def test_imported_match_weight_comes_from_weight_column_or_competition(make_board):
    board = make_board(items=0, rule="football")
    summary = import_match_lines(
        board,
        "date,team1,team2,score,tournament,weight",
        "1924-06-09,A,B,1-0,Olympic Games,",
        "2021-08-07,C,D,1-0,Olympic Games,",
        "2022-01-01,E,F,1-0,Village Cup,",
        "2022-01-01,G,H,1-0,Own Cup,8",
        "2022-01-01,I,J,1-0,friendly,",
    )
    assert [get_ratings("demo")[name] - 1500 for name in "ACEGI"] == [30, 15, 15, 4, 10]
    assert str(summary).endswith(": Olympic Games outside 1908-1980; Village Cup.")


def test_importing_shootout_table_sets_shootout_winner_on_existing_drawn_match(make_board):
    board = make_board(items=0, rule="fifa")
    shootouts = ("date,home_team,away_team,winner,first_shooter", "2022-12-18,B,A,B,", "2022-12-18,A,Z,Z,")
    import_match_lines(
        board, "date,home_team,away_team,home_score,away_score,weight", "2022-12-18,A,B,3,3,60"
    )
    summary = import_match_lines(board, *shootouts)
    assert (summary.added, summary.excluded_counts.total()) == (1, 1)
    assert get_ratings("demo") == {"B": 1515, "A": 1500}
    assert (import_match_lines(board, *shootouts).repeated, board.matches.count()) == (1, 1)


@pytest.mark.django_db(transaction=True)
def test_concurrent_imports_add_each_row_once(make_board):
    board, barrier = make_board(items=0), Barrier(2)
    data = "\n".join([UNDATED_HEADER, *generate_match_lines(500)]).encode()

    def run_import(_):
        barrier.wait()
        try:
            return import_matches(board, data, "a.csv").added
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run_import, range(2))) == [0, 500]
    assert (Match.objects.count(), Item.objects.count(), ledger.verify_ratings(board)) == (500, 6, [])
