"""Table layouts found in public files, and explicit column mapping."""

import io
import json

import openpyxl
import pytest
from django.core.management import CommandError

from ratings.errors import ApplicationError
from ratings.importing.items.importer import Upload, import_items
from tests.commands import get_leaderboard, get_ratings, run_command
from tests.importing.test_match_import import import_match_lines
from tests.importing.test_match_rows import format_outcomes, read_match_rows
from tests.media.samples import build_picture, build_zip

NESTED_RECORDS = [
    {"team1": {"name": "P"}, "team2": {"name": "Q"}, "score": {"ht": [0, 1], "ft": [2, 1]}},
    {"team1": {"name": "P"}, "team2": {"name": "R"}, "score": {"ft": [0, 0], "et": [0, 1]}},
    {"team1": {"name": "Q"}, "team2": {"name": "R"}, "score": {"ft": [0, 0]}},
]
PGN_GAME_TEMPLATE = '[Date "2024.??.??"]\n[White "{}"]\n[Black "{}"]\n[Result "{}"]\n\n1. e4 e5\n\n'


@pytest.mark.parametrize(
    "text",
    [
        "winner,white_id,black_id\nwhite,P,Q\nblack,P,R\ndraw,Q,R",
        "team_home,score_home,score_away,team_away\nP,7,3,Q\nP,0,3,R\nQ,1,1,R",
        "Winner/tie,,Loser/tie,PtsW,PtsL\nP,@,Q,9,3\nR,,P,7,0\nQ,,R,6,6",
        "condition_A,condition_B,is_A_selected\nP,Q,1\nP,R,0\nQ,R,0.5",
        "left,right,left_won\nP,Q,VERDADERO\nP,R,FALSO\nQ,R,tie",
        "left,right,left_won\nP,Q,VERDADEIRO\nP,R,Não\nQ,R,tie",
        "generator_1,generator_2,preference\nP,Q,1.2\nP,R,1.51\nQ,R,1.5",
        'Player 1,Player 2,Score\nP,Q,11:9 2:11 11:9\nP,R,"6-7(4), 3-6"\nQ,R,6-0 0-6',
        "Home,Away,Score\nP,Q,2-1 (0-1)\nP,R,1-4 aet\nQ,R,0-0",
        json.dumps({"name": "League", "matches": NESTED_RECORDS}),
        PGN_GAME_TEMPLATE.format("P", "Q", "1-0")
        + PGN_GAME_TEMPLATE.format("P", "R", "0-1")
        + PGN_GAME_TEMPLATE.format("Q", "R", "1/2-1/2"),
        "date,winner,loser,draw\n2024-03-02,Q,R,x\n2024-03-02,R,P,\n2024-03-01,P,Q,",
    ],
    ids=lambda text: text[:30],
)
def test_match_layouts_of_public_datasets_parse_to_expected_outcomes_without_column_mapping(text):
    assert format_outcomes(read_match_rows(text, "games")) == "P>Q R>P Q=R"


def test_tennis_tournament_name_and_date_are_parsed_and_na_in_neutral_column_is_false():
    rows = read_match_rows(
        "tourney_name,tourney_date,winner_name,loser_name,score\nCup,20240610,P,Q,6-4 2-1 RET"
    )
    assert (rows.instants[0], rows.details[0].competition, rows.outcomes[0]) == (
        1717977600 * 10**6,
        "Cup",
        ("left", None, None),
    )
    rows = read_match_rows("home,visitor,FT,neutral\nP,Q,1-0,NA\nP,Q,1-0,yes")
    assert [details.neutral for details in rows.details] == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Player1,Player2,Player3,Player4,Score1,Score2\nP,Q,R,S,1,0", "doubles"),
        ("blue_1,blue_2,green_1,green_2,blue_score,green_score\nP,Q,R,S,1,0", "doubles"),
        ("Winner 1,Winner 2,Loser 1,Loser 2\nP,Q,R,S", "doubles"),
        ("winner,winner partner,loser,loser partner\nP,Q,R,S", "doubles"),
        ("winner,loser,score\nP,Q,04-Jan", "Row 2, column “score”.*took for a date"),
        ("winner,loser,score\nP,Q,close", "Row 2, column “score”.*--column ignore=3"),
        ("ours;theirs;best one\nP;Q;P", "“ours”, “theirs”, “best one”.\n.*\n.*--column 'winner=best one'"),
    ],
)
def test_table_with_doubles_invalid_score_or_unknown_columns_is_rejected_with_reason(text, message):
    with pytest.raises(ApplicationError, match=message):
        read_match_rows(text)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("My games\n\nours;theirs;ok\nP;Q;1", ["left=ours", "right=Theirs", "left_won=ok"]),
        ("champ,loser\nP,Q", ["winner=champ"]),
        ("left,right,winner,real winner\nP,Q,Q,P", ["winner=real winner"]),
        ("winner,loser\nQ,P", ["winner=loser", "loser=winner"]),
        ("Q,P\n", ["winner=2", "loser=1"]),
        ("x,winner,loser\n2024-01-01,P,Q", ["date=1"]),
        ("u,v,w,z\nP,Q,3,1", ["home_team=u", "away_team=v", "home_score=w", "away_score=z"]),
        ("winner,loser,date\nP,Q,round 3", ["ignore=date"]),
        ("u,v,w\nP,Q,7", ["winner_id=u", "loser_id=v"]),
    ],
)
def test_column_option_maps_columns_to_match_fields_by_header_or_number(text, columns):
    assert format_outcomes(read_match_rows(text, column=columns)) == "P>Q"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("victor=a", "not a role.*winner"),
        ("date=when", "no column “when”.*“winner”"),
        ("date", "equals sign"),
    ],
)
def test_invalid_column_mapping_is_rejected(column, message):
    with pytest.raises(ApplicationError, match=message):
        read_match_rows("winner,loser\nP,Q", column=[column])


def test_column_mapping_is_reused_by_later_imports_on_same_board_and_unused_columns_are_reported(
    board, make_board
):
    summary = import_match_lines(board, "up,down,court", "A,B,1", column=["winner=up", "loser=down"])
    assert "Columns not used: “court”." in str(summary)
    assert import_match_lines(board, "Up;Down;Court", "C;A;1").added == 1
    assert board.items.get(name="C").wins == 1
    with pytest.raises(ApplicationError, match="not clear"):
        import_match_lines(make_board("other"), "up,down,court", "A,B,1")


@pytest.mark.parametrize("days", [1.7e12, -1.7e12])
def test_out_of_range_workbook_duration_is_rejected(days):
    book = openpyxl.Workbook()
    for row in (["winner", "loser", "took"], ["P", "Q", days]):
        book.active.append(row)
    book.active["C2"].number_format = "[h]:mm:ss"
    book.save(file := io.BytesIO())
    with pytest.raises(ApplicationError, match=r"Row 2 .* too large for its format"):
        read_match_rows(file.getvalue())


def import_item_csv(board, text):
    return import_items(board, Upload("items.csv", io.BytesIO(text.encode())))


def test_same_name_rows_with_different_details_are_separate_items(make_board):
    board = make_board(items=0)
    table = "Name,Year,Pupil\nTide,1950,\nTide,2020,\nSummer,,Al\nSummer,,Bo\nSummer,,Bo"
    assert import_item_csv(board, "Name,Year\nTide,1950").added == 1
    assert import_item_csv(board, table).added == 3
    assert list(board.items.order_by("pk").values_list("name", "attributes")) == [
        ("Tide", {"Year": "1950"}),
        ("Tide (2020)", {"Year": "2020"}),
        ("Summer", {"Pupil": "Al"}),
        ("Summer", {"Pupil": "Bo"}),
    ]
    assert import_item_csv(board, table).added == 0
    wider_summary = import_item_csv(board, "Name,Pupil,Class\nSummer,Bo,2\nSummer,Al,1")
    assert (wider_summary.added, wider_summary.completed) == (0, 2)
    assert board.items.get(attributes__Pupil="Al").attributes["Class"] == "1"


@pytest.mark.parametrize("stars", ["4.5", "93%", "★★★", "PG-13"])
def test_rating_column_of_stars_or_percentages_is_imported_as_attribute_not_starting_rating(
    make_board, stars
):
    board = make_board(items=0)
    assert "looks like stars" in str(import_item_csv(board, f"Title,Rating\nTide,{stars}\nOther,"))
    assert (set(get_ratings("demo").values()), board.items.get(name="Tide").attributes) == (
        {1500},
        {"Rating": stars},
    )


def test_rating_column_of_leaderboard_csv_sets_starting_ratings_only_when_explicitly_mapped(
    board, make_board, tmp_path
):
    import_match_lines(board, "winner,loser", "A,B")
    (path := tmp_path / "results.csv").write_text(run_command("leaderboard", "demo", "--format", "csv")[0])
    for slug, mapping, expected in (("plain", (), 1500), ("mapped", ("--column", "rating=rating"), 1515)):
        make_board(slug, items=0)
        run_command("import_items", slug, path, *mapping)
        assert get_ratings(slug)["A"] == expected


def test_item_import_skips_metadata_above_header_and_recognizes_project_submission_columns(make_board):
    board = make_board(items=0)
    import_item_csv(
        board,
        "Export\nDate,Name,URL,Description\n2024-01-01,Picks,https://a.org,\n\nName,URL\nTide,https://b.org",
    )
    import_item_csv(
        board, "Project Title,Submission Url,About The Project,Notes\nKite,https://c.org,Flies,Late"
    )
    assert list(board.items.order_by("pk").values_list("name", "link", "description", "attributes")) == [
        ("Tide", "https://b.org", "", {}),
        ("Kite", "https://c.org", "Flies", {"Notes": "Late"}),
    ]


@pytest.mark.parametrize(
    ("name", "encoding", "flags"),
    [("Niño", "cp850", ()), ("Évora", "utf-8", ()), ("Киев", "cp866", ("--encoding", "cp866"))],
)
def test_zip_file_names_in_cp850_utf8_or_specified_encoding_are_decoded_into_item_names(
    make_board, settings, tmp_path, name, encoding, flags
):
    settings.MEDIA_ROOT, raw = tmp_path / "media", name.encode(encoding)
    placeholder_name = "Q" * len(raw) + ".jpg"
    (path := tmp_path / "a.zip").write_bytes(
        build_zip({placeholder_name: build_picture()}).replace(placeholder_name.encode(), raw + b".jpg")
    )
    make_board(items=0)
    run_command("import_items", "demo", path, *flags)
    assert list(get_ratings("demo")) == [name]


def test_imported_item_has_removed_status_when_taken_down_column_is_true(make_board):
    matches = ("left,right,winner,left_id,right_id,left_taken_down", "Rude,B,left,91,92,TRUE")
    import_match_lines(board := make_board(items=0), *matches)
    import_item_csv(
        other := make_board("other", items=0), "id,name,retired,taken_down,entrant\n91,Rude,TRUE,TRUE,Jo"
    )
    assert [imported_board.items.get(name="Rude").status for imported_board in (board, other)] == [
        "removed"
    ] * 2
    assert other.items.get().entrant == "Jo"


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("tennis-tourney-date.csv", "Bo Lind 1-0-1, Ana Reyl 1-0-1"),
        ("newest-first.csv", "Vesk 1-0-0, Mira 1-0-1, Tolo 1-0-1, Juno 0-0-1"),
        ("neutral-na.csv", "Cedar 1-0-0, Alder 1-0-0, Birch 0-0-2"),
        ("chess-ids-colour.csv", "rookfan 1-1-0, knightowl 1-1-0, pawnstorm 0-0-2"),
        ("sets.csv", "Mira 1-0-0, Tolo 0-0-1"),
        ("football-nested.json", "Alder 1-0-0, Cedar 0-1-0, Birch 0-1-1"),
        ("team-home-suffix.csv", "Birch Bears 2-0-0, Cedar Foxes 0-0-1, Alder Owls 0-0-1"),
        ("winner-tie.csv", "Alder Owls 1-1-0, Cedar Foxes 0-1-0, Birch Bears 0-0-1"),
        ("condition-selected.csv", "soft 1-0-0, warm 1-0-0, sharp 0-0-2"),
        ("generator-preference.json", "oak-2 1-0-1, elm-7 1-0-1"),
        ("club.pgn", "Olt, Mira 1-0-0, Venn, Tolo 0-0-1"),
    ],
)
def test_importing_sample_match_files_gives_expected_win_draw_and_loss_counts(
    make_board, shared_data, name, records
):
    make_board(items=0)
    run_command("import_matches", "demo", shared_data / "cases" / name)
    actual_records = ["{name} {wins}-{draws}-{losses}".format(**row) for row in get_leaderboard("demo")]
    assert all(record in records for record in actual_records)
    assert len(actual_records) == records.count("-") // 2 - name.startswith("generator")
    if "1-0-1" in records:  # where the order of play decides
        assert ", ".join(actual_records) == records


def test_sample_item_files_import_with_expected_names_and_doubles_match_files_are_rejected(
    make_board, shared_data, settings, tmp_path
):
    settings.MEDIA_ROOT, cases_directory = tmp_path, shared_data / "cases"
    for slug, names in {
        "films-same-title.csv": {"The Salt Road (1961)", "The Salt Road (2019)", "Paper Moths"},
        "films-stars.csv": {"The Salt Road", "Paper Moths", "Tin Harbour"},
        "films-list.csv": {"The Salt Road", "Paper Moths"},
        "projects-devpost.csv": {"Lamp Lighter", "Sock Sorter"},
        "zip-cp850.zip": {"São Tomé", "Ávila", "Søby"},
    }.items():
        make_board(slug[:-4], items=0)
        run_command("import_items", slug[:-4], cases_directory / slug)
        assert get_ratings(slug[:-4]) == dict.fromkeys(names, 1500)
    for name in ("doubles.csv", "doubles-numbered.csv"):
        with pytest.raises(CommandError, match="doubles"):
            run_command("import_matches", "films-list", cases_directory / name)
