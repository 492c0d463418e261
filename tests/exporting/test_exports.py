"""Export of items, matches and the leaderboard."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import evalica
import pytest

from ratings import ledger
from ratings.models import Item, Voter
from tests.commands import get_leaderboard, get_ratings, run_command
from tests.match_log import record_matches

ITEM_NAMES = [
    "=1+1",
    "'=1+1",
    "@home",
    "-5",
    "NA",
    "007",
    "Sam",
    "Sam",
    'a "b", c;\nd',
    "左",
    "tie",
    "Gone",
    "Twin",
]


def create_populated_board(make_board, **settings):
    """Return a board whose log has every kind of value that an export could lose."""
    board, rng = make_board(items=ITEM_NAMES, start_rating=1200, **settings), random.Random(3)
    items = list(board.items.order_by("pk"))
    ledger.update_item(items[0], start_rating=1.234, description="+ more", link="https://example.org/")
    competitions = [None, *ledger.ensure_competitions(board, ["Friendly", "=Cup", "Olympic Games"]).values()]
    voters = [None, *(Voter.objects.create(board=board, key=f"i{n}", name="Jo").pk for n in range(2))]
    results = []
    for _ in range(150):
        left, right = rng.sample(items, 2)
        goals = (rng.randrange(4), rng.randrange(4))
        outcome = "tie" if goals[0] == goals[1] else "left" if goals[0] > goals[1] else "right"
        skipped = outcome == "tie" and rng.random() < 0.4
        results.append(
            ledger.MatchResult(
                datetime(2020, 1, 1, tzinfo=UTC) + timedelta(milliseconds=300 * rng.randrange(40)),
                *(left.pk, right.pk, outcome, skipped),
                *((None, None) if skipped or rng.random() < 0.2 else goals),
                competition_id=rng.choice(competitions),
                weight=rng.choice([None, None, 0.0, 2.125]),
                neutral=rng.random() < 0.5,
                knockout=rng.random() < 0.3,
                shootout=rng.choice(["", "left", "right"]) if outcome == "tie" else "",
                voter_id=rng.choice(voters),
                response_ms=rng.choice([None, 0, 1234]),
            )
        )
    record_matches(board, results)
    ledger.set_competition_weight(board.competitions.get(name="Friendly"), 7.5)
    ledger.void_matches(board, board.matches.filter(left=items[1], right=items[2]))
    ledger.set_item_status(board, board.items.filter(name="Gone"), Item.Status.RETIRED)
    ledger.merge_items(keep=items[4], duplicate=items[-1])
    return board


def export_to_file(tmp_path, export_type, file_format):
    path = tmp_path / f"{export_type}.{file_format}"
    path.write_text(
        run_command(f"export_{export_type}", "demo", "--format", file_format)[0], encoding="utf-8", newline=""
    )
    return path


def get_exported_rows(slug):
    items, matches = (
        json.loads(run_command(f"export_{export_type}", slug, "--format", "json")[0])
        for export_type in ("items", "matches")
    )
    ignored = ("id", "left_id", "right_id", "competition")
    return [
        {key: value for key, value in row.items() if key not in ignored}
        for row in items + matches + get_leaderboard(slug)
    ]


@pytest.mark.parametrize("file_format", ["csv", "json"])
@pytest.mark.parametrize("skip_is_draw", [True, False])
@pytest.mark.parametrize("rule", ["elo", "football", "fifa"])
def test_items_matches_and_leaderboard_are_identical_after_export_and_import_into_new_board(
    make_board, tmp_path, rule, skip_is_draw, file_format
):
    create_populated_board(make_board, rule=rule, skip_is_draw=skip_is_draw)
    run_command("create_board", "copy", "--rule", rule)
    for export_type in ("items", "matches"):
        run_command(f"import_{export_type}", "copy", export_to_file(tmp_path, export_type, file_format))
    assert get_exported_rows("copy") == get_exported_rows("demo")
    assert len(get_leaderboard("copy")) == len(ITEM_NAMES) - 2


def test_importing_export_back_into_same_board_changes_no_item_match_or_rating(make_board, tmp_path):
    board = create_populated_board(make_board)
    paths = {
        export_type: export_to_file(tmp_path, export_type, "csv") for export_type in ("items", "matches")
    }
    ledger.void_matches(board, board.matches.filter(left__name="NA"))
    before = get_exported_rows("demo")
    for export_type, path in paths.items():
        run_command(f"import_{export_type}", "demo", path)
    assert get_exported_rows("demo") == before


@pytest.mark.parametrize(
    "command", [("export_items",), ("export_matches",), ("leaderboard", "--format", "csv")]
)
def test_csv_export_escapes_formulas(make_board, command):
    create_populated_board(make_board)
    cells = {
        cell
        for row in csv.reader(io.StringIO(run_command(command[0], "demo", *command[1:])[0]))
        for cell in row
    }
    assert {"'=1+1", "''=1+1", "'@home", "'-5"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@")) or cell == "-5"]


def test_importing_export_with_existing_item_ids_but_different_names_creates_new_items(board, tmp_path):
    a, b, _ = board.items.order_by("pk")
    ledger.record_match(
        board, left_id=a.pk, right_id=b.pk, outcome="left", played_at=datetime(2024, 1, 1, tzinfo=UTC)
    )
    path = export_to_file(tmp_path, "matches", "csv")
    path.write_bytes(path.read_bytes().replace(b"A,B,", b"Y,Z,"))
    run_command("import_matches", "demo", path)
    assert get_ratings("demo") == {"A": 1515, "Y": 1515, "C": 1500, "B": 1485, "Z": 1485}


def test_evalica_library_reproduces_board_elo_ratings_from_exported_match_csv(make_board):
    board = make_board(skip_is_draw=False)
    a, b, c = board.items.order_by("name").values_list("pk", flat=True)
    for left, right, outcome, skipped in (
        (a, b, "left", 0),
        (b, c, "tie", 1),
        (a, c, "tie", 0),
        (c, b, "right", 0),
    ):
        ledger.record_match(board, left_id=left, right_id=right, outcome=outcome, skipped=bool(skipped))
    header, *rows = csv.reader(io.StringIO(run_command("export_matches", "demo")[0]))
    assert header[:3] == ["left", "right", "winner"]
    winners = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    lefts, rights, outcomes = zip(*(row[:3] for row in rows), strict=True)
    result = evalica.elo(lefts, rights, [winners[outcome] for outcome in outcomes], initial=1500, k=30)
    assert get_ratings("demo") == pytest.approx(result.scores.to_dict())


def test_leaderboard_command_prints_table_and_json(make_board):
    board = make_board(items=["Up", "Down\x1b[2J"], k=25)
    up, down = board.items.order_by("pk")
    ledger.record_match(board, left_id=up.pk, right_id=down.pk, outcome="left")
    assert [line.split() for line in run_command("leaderboard", "demo")[0].splitlines()] == [
        ["rank", "rating", "wins", "draws", "losses", "name"],
        ["1", "1513", "1", "0", "0", "Up"],
        ["2", "1488", "0", "0", "1", "Down", "[2J"],
    ]
    first = {"id": up.pk, "rank": 1, "name": "Up", "rating": 1512.5, "wins": 1, "draws": 0, "losses": 0}
    assert get_leaderboard("demo")[0] == first
    by_fit = get_leaderboard("demo", "--by", "fit")[0]
    assert by_fit.items() > first.items()
    assert by_fit["fit_low"] < by_fit["fit"] < by_fit["fit_high"]


def test_empty_board_exports_no_rows(make_board):
    make_board(items=0)
    assert get_leaderboard("demo") == get_leaderboard("demo", "--by", "fit") == []
    assert (
        run_command("export_items", "demo")[0]
        == "id,name,description,link,rating,retired,taken_down,entrant,path\r\n"
    )
