"""Parsing of match tables."""

import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from ratings.errors import ApplicationError
from ratings.importing.matches.rows import read_matches
from ratings.importing.matches.timestamps import to_datetime
from ratings.tables.options import Options
from tests.importing.test_item_rows import build_workbook


def read_match_rows(text, filename="matches.csv", **options):
    return read_matches(text if isinstance(text, bytes) else text.encode(), filename, Options(**options))


def get_times(rows):
    return [to_datetime(ticks) for ticks in rows.instants.tolist()]


def format_outcomes(rows):
    """Return each match as `winner>loser` or `left=right`, separated by spaces."""
    names = [item.name or item.source_id for item in rows.items]
    forms = {"left": "{0}>{1}", "right": "{1}>{0}", "tie": "{0}={1}"}
    columns = zip(rows.left, rows.right, rows.outcomes, strict=True)
    return " ".join(forms[result.winner].format(names[a], names[b]) for a, b, result in columns)


@pytest.mark.parametrize(
    "text",
    [
        "left,right,winner\nP,Q,left\nP,R,right\nQ,R,tie",
        "model_a,model_b,winner\nP,Q,model_a\nP,R,model_b\nQ,R,tie (bothbad)",
        "model_a,model_b,winner\nP,Q,model_a\nP,R,model_b\nQ,R,both_bad",
        "left_id,right_id,winner\nP,Q,left\nP,R,right\nQ,R,equal",
        "Player 1;Player 2;Winner\nP;Q;p\n p ;R;R\nQ;R;Draw",
        "Player 1;Player 2;Winner\nP;Q;Player 1\nP;R;Player 2\nQ;R;Draw",
        "home_team,away_team,home_score,away_score\nP,Q,2,1\nP,R,0.0,1.0\nQ,R,0,0",
        "Home,Score,Score,Away\nP,2,1,Q\nP,0,1,R\nQ,3,3,R",
        "Red,Red score,Blue,Blue score\nP,2,Q,1\nP,0,R,1\nQ,3,R,3",
        "team1,team2,score1,score2,winner\nP,Q,2,1,P\nP,R,,,R\nQ,R,0.5,0.5,",
        "Home,Away,Score\nP,Q,2-1\nP,R,0 – 1\nQ,R,1:1",
        "White,Black,Result\nP,Q,1-0\nP,R,0-1\nQ,R,1/2-1/2",
        "HomeTeam,AwayTeam,Result\nP,Q,H\nP,R,A\nQ,R,D",
        "Option A,Option B,Choice\nP,Q,A\nP,R,B\nQ,R,tie",
        "Player,Opponent,Result\nP,Q,W\nP,R,Loss\nQ,R,D",
        "date,winner,loser,draw\n,P,Q,\n,R,P,\n,Q,R,x\n2999-01-01,,,",
        "winner,loser,draw\nP,Q,\nR,P,no\nQ,R,yes",
        "League table\n\nleft,right,winner\nP,Q,LEFT\n,,\nP,R,Right.\nQ,R,tie\n",
    ],
)
def test_match_tables_with_common_headers_and_winner_formats_parse_to_same_outcomes(text):
    assert format_outcomes(read_match_rows(text)) == "P>Q R>P Q=R"


NOON = datetime(2024, 1, 31, 12, tzinfo=UTC)
ARENA_RECORD = {
    "model_a": "P",
    "model_b": "Q",
    "winner": "model_a",
    "judge": "v",
    "tstamp": 1706702400.0,
    "talk": [{}],
}


@pytest.mark.parametrize(
    ("text", "filename"),
    [
        (json.dumps([ARENA_RECORD]), "a.json"),
        (json.dumps(ARENA_RECORD), "a.jsonl"),
        ("Annotator ID,Winner ID,Loser ID,Time\nv,P,Q,2024-01-31 12:00:00.000000", "a.csv"),
        ("judge,candidate_chosen,candidate_not_chosen,date,time\nv,P,Q,31/1/24,12:00", "a.csv"),
        (
            "Session ID,Winner ID,Winner Text,Loser ID,Loser Text,Created at,Valid\n"
            "v,1,P,2,Q,2024-01-31 12:00:00 UTC,TRUE\nv,2,Q,1,P,2024-01-31 12:00:09 UTC,FALSE",
            "a.csv",
        ),
        (
            build_workbook(
                S=[["voter", "winner", "loser", "date"], ["v", "P", "Q", NOON.replace(tzinfo=None)]]
            ),
            "a.xlsx",
        ),
    ],
    ids=["arena", "arena lines", "gavel", "comparative judgement", "all our ideas", "workbook"],
)
def test_voter_and_match_time_are_parsed_from_json_csv_and_xlsx_match_files(text, filename):
    rows = read_match_rows(text, filename)
    assert (format_outcomes(rows), list(rows.voters), get_times(rows)) == ("P>Q", ["v"], [NOON])


def parse_first_date(*cells, **options):
    rows = read_match_rows("winner|loser|date\n" + "".join(f"P|Q|{cell}\n" for cell in cells), **options)
    return get_times(rows)[rows.table.row_numbers.argmin()]


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-01-31T13:00+01:00",
            "2024-01-31 17:30:00 +0530",
            "Wed Jan 31 2024 13:00:00 GMT+0100 (Central European Time)",
            "31/01/2024 09:00 UTC-3",
            "2024/1/31 12:00",
            "31.01.2024 12:00",
        ),
        *("1/31/2024 12:00 PM", "31 Jan 2024 12:00", "Wednesday, January 31st, 2024 12pm", "31-Jan-24 12:00"),
        *(
            "Wed, 31 Jan 2024 12:00:00 GMT",
            "2024年1月31日 12:00",
            "45322.5",
            "45322,5",
            "1706702400",
            "1706702400000",
        ),
    ],
)
def test_common_date_formats_are_parsed(cell):
    assert parse_first_date(cell) == NOON


def test_day_and_month_order_is_inferred_from_other_dates_in_column_or_set_by_dates_option():
    assert parse_first_date("01/02/2024", "13/02/2024").month == 2
    assert parse_first_date("01/02/2024", "02/13/2024").month == 1
    assert parse_first_date("01/02/2024", dates="month-first").month == 1
    assert parse_first_date("01.02.2024").month == 2
    assert parse_first_date("30/11/72").year == parse_first_date("30-Nov-72").year == 1972
    assert parse_first_date("20240131") == NOON.replace(hour=0)


def test_naive_time_uses_configured_time_zone():
    assert parse_first_date("2024-01-31 07:00", zone=ZoneInfo("America/New_York")) == NOON


def test_invalid_unplayed_and_self_match_rows_are_excluded_and_counted_by_reason():
    rows = read_match_rows(
        "date,home,away,home_score,away_score,valid\n2024-01-01,P,Q,1,0,\n2024-01-01,P, p,1,0,\n"
        "2999-01-01,P,Q,,,\nsoon,P,,NA,NA,\n2024-01-01,P,Q,1,0,false"
    )
    assert format_outcomes(rows) == "P>Q"
    assert rows.excluded_counts == {"marked invalid": 1, "not played yet": 2, "an item against itself": 1}


def test_item_names_resembling_winner_keywords_or_numbers_are_parsed_as_names():
    assert (
        format_outcomes(read_match_rows("left,right,winner\nNA,007,NA\n1e5,Draw,Draw\n007,7,7"))
        == "NA>007 Draw>1e5 7>007"
    )
    assert format_outcomes(read_match_rows("left,right,winner\nright,left,left")) == "right>left"
    assert format_outcomes(read_match_rows("player1,player2,winner\nB,A,A\n2,1,1")) == "A>B 1>2"
    assert format_outcomes(read_match_rows("Team A,Team B,winner\nTeam B,Team A,Team A")) == "Team A>Team B"
    assert format_outcomes(read_match_rows("Option A,Option B,winner\nP,Q,A")) == "P>Q"


def test_winner_side_is_read_from_left_and_right_choice_id_columns():
    rows = read_match_rows(
        "Winner ID,Loser ID,Left Choice ID,Right Choice ID,Response Time (s)\n1,2,2,1,8.064\n1,2,1,2,"
    )
    assert [result.winner for result in rows.outcomes] == ["right", "left"]
    assert (format_outcomes(rows), list(rows.response_ms)) == ("1>2 1>2", [8064, None])


def test_rows_with_only_winner_and_loser_get_balanced_sides_and_are_marked_neutral():
    rows = read_match_rows("judge,winner,loser\n" + "".join(f"v,P{n},Q{n}\n" for n in range(200)))
    assert 70 < sum(result.winner == "left" for result in rows.outcomes) < 130
    assert all(details.neutral for details in rows.details)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3", "needs columns such as"),
        ("team,won,lost\nP,2,3", "needs columns such as"),
        ("left,right,winner\n", "no rows"),
        ("left,right,winner\nP,Q,P\nP,Q,R", "Row 3, column “winner”: “R” should be “P”, “Q”, left"),
        ("left,right,winner\nB,C,A\nA,B,B", "Row 2, column “winner”"),
        ("left,right,winner\nP,,left", "Row 2, column “right”: the item has no name"),
        ("left,right,winner,left_id,right_id\nP,P,P,1,2", "both items are called “P”"),
        ("home,away,home_score,away_score\nP,Q,1,", "Row 2, column “away_score”: only one"),
        ("home,away,home_score,away_score\nP,Q,-1,0", "column “home_score”: “-1” is not a number from 0"),
        ("home,away,home_score,away_score\nP,Q,1.5,0", "whole number"),
        ("home,away,home_score,away_score,winner\nP,Q,1,1,P", "does not agree.*shootout_winner"),
        ("winner,loser,date\nP,Q,01/02/2024", "Row 2, column “date”.*--dates day-first"),
        ("winner,loser,date\nP,Q,13/02/2024\nP,Q,02/13/2024", "day first and with the month first"),
        ("winner,loser,date\nP,Q,2999-01-01", "in the future"),
        ("winner,loser,date\nP,Q,0001-01-01", "before the year"),
        ("winner,loser,date\nP,Q,2024-02-30", "not a date"),
        ("winner,loser,date\nP,Q,3 March", "not a date"),
        ("winner,loser,date\nP,Q,2019", "not a date"),
        ("winner,loser,date\nP,Q,1.70670E+09", "rounded by a spreadsheet"),
        ("winner,loser,date\nP,Q,2024-01-31 12:00 IST", "time zone IST"),
        ("winner,loser,date\nP,Q,31 Jan 2024 12:00 +9900", "not a date"),
        ("winner,loser,neutral\nP,Q,perhaps", "neither TRUE nor FALSE"),
        ("winner,loser,weight\n" + "P,Q,x\n" * 25, "And 15 more"),
    ],
)
def test_invalid_match_table_error_gives_location_and_reason(text, message):
    with pytest.raises(ApplicationError, match=message):
        read_match_rows(text)


def test_non_breaking_and_zero_width_spaces_are_normalized_in_item_names_of_match_rows():
    rows = read_match_rows("a,b,winner\nAnn\xa0Lee,Bo Li,Ann Lee\nAnn Lee\u200b,Bo Li,Bo\xa0Li")
    assert format_outcomes(rows) == "Ann Lee>Bo Li Bo Li>Ann Lee"


@pytest.mark.parametrize(
    ("text", "expected", "scores"),
    [
        ("Winner,Loser,Result\nP,Q,draw", "P=Q", (None, None)),
        ("Winner,Loser,Result\nP,Q,3-1", "P>Q", (3, 1)),
        ("Winner,Loser,Result,Score\nP,Q,tie,2-2", "P=Q", (2, 2)),
        ("Winner,Loser,Score\nP,Q,15-21", "P>Q", (21, 15)),
        ("Winner,Loser,Score\nP,Q,6-4 6-3", "P>Q", (2, 0)),
        ("Home,Away,Winner,Score\nP,Q,P,3-0", "P>Q", (3, 0)),
        ("Home,Away,Winner,Score\nP,Q,,0-3", "Q>P", (0, 3)),
        ("Player,Opponent,Result,Score\nP,Q,L,21-15", "Q>P", (15, 21)),
        ("Away,Home,Score\nP,Q,3-1", "P>Q", (1, 3)),
        ("Black,White,Result\nP,Q,1-0", "Q>P", (1, 0)),
    ],
)
def test_outcome_and_both_scores_are_parsed_from_single_score_or_result_cell(text, expected, scores):
    rows = read_match_rows(text)
    assert (format_outcomes(rows), rows.outcomes[0][1:]) == (expected, scores)


def test_match_row_is_rejected_when_it_names_a_winner_but_scores_are_equal():
    with pytest.raises(
        ApplicationError, match=r"Row 2, column “Score”: the score, 1-1, .* Mark it as a draw"
    ):
        read_match_rows("Winner,Loser,Score\nP,Q,1-1")


@pytest.mark.parametrize("score", ["2024-02-01", "02:01:00", "02-Jan"])
def test_score_cell_that_spreadsheet_converted_to_date_is_rejected_with_explanation(score):
    with pytest.raises(ApplicationError, match="a spreadsheet took for a date"):
        read_match_rows(f"Home,Away,Score\nP,Q,{score}")


def test_score_with_penalty_note_is_rejected_and_placeholder_scores_are_excluded_as_unplayed():
    with pytest.raises(ApplicationError, match=r"just the score.*shootout_winner"):
        read_match_rows("Home,Away,Score\nP,Q,2-2 (4-3 pens)")
    assert read_match_rows("Home,Away,Score\nP,Q,P-P\nP,Q,-:-\nP,Q,*").excluded_counts == {
        "not played yet": 3
    }


@pytest.mark.parametrize("time_text", ["12pm", "12 PM", "12:00"])
def test_separate_time_column_is_merged_with_date(time_text):
    assert get_times(read_match_rows(f"winner,loser,date,time\nP,Q,2024-01-31,{time_text}")) == [NOON]


def test_time_column_accepts_spreadsheet_serial_date_but_rejects_millisecond_duration():
    assert get_times(read_match_rows("winner,loser,time\nP,Q,45322.5")) == [NOON]
    with pytest.raises(ApplicationError, match="column “time”: “4500” is not a date"):
        read_match_rows("winner,loser,time\nP,Q,4500")


@pytest.mark.parametrize("time_text", ["12.00", "12h00", "12h", "12.00 pm"])
def test_time_without_colon_is_parsed(time_text):
    assert get_times(read_match_rows(f"winner,loser,date,time\nP,Q,2024-01-31,{time_text}")) == [NOON]


def test_invalid_time_column_is_reported_as_unused_or_rejected_if_a_cell_has_colon_format():
    table = "winner,loser,date,time\nP,Q,2024-01-31,{}\nP,R,2024-01-31,TBC\nQ,R,2024-01-31,45.10"
    assert read_match_rows(table.format("12.50")).notes == ["Columns not used: “time”."]
    with pytest.raises(ApplicationError, match=r"^Row 4, column “time”: “45.10” is not a time of day"):
        read_match_rows(table.format("12:50"))


def test_numeric_result_column_is_rejected_until_mapped_to_left_won():
    table = "White,Black,Result\nP,Q,1\nP,R,0\nQ,R,0.5"
    with pytest.raises(ApplicationError, match="--column left_won=Result"):
        read_match_rows(table)
    assert format_outcomes(read_match_rows(table, column=["left_won=Result"])) == "P>Q R>P Q=R"


@pytest.mark.parametrize(
    ("other_time", "date_only"), [("00:00:00", [True, True, True]), ("18:30", [True, False, False])]
)
def test_midnight_timestamp_is_date_only_unless_column_has_other_times(other_time, date_only):
    table = f"winner,loser,date\nP,Q,2024-01-30\nP,Q,2024-01-31 00:00\nP,Q,2024-02-01 {other_time}"
    assert read_match_rows(table).date_only.tolist() == date_only


def test_workbook_date_cell_is_date_only_in_column_with_datetime_cells():
    rows = [["winner", "loser", "date"], ["P", "Q", date(2024, 1, 30)], ["P", "Q", NOON.replace(tzinfo=None)]]
    assert read_match_rows(build_workbook(Games=rows), "a.xlsx").date_only.tolist() == [True, False]


@pytest.mark.parametrize(
    ("header", "consistent_row", "conflicting_row"),
    [
        ("team,opponent,points for,points against,result", "P,Q,3,1,W", "P,R,3,1,L"),
        ("team,opponent,points for,points against,W/L", "P,Q,3,1,W (OT)", "P,R,2,2,W"),
        ("player,opponent,score,won", "P,Q,3-1,yes", "P,R,3-1,no"),
        ("HomeTeam,AwayTeam,FTHG,FTAG,FTR", "P,Q,3,1,H", "P,R,3,1,A"),
    ],
)
def test_row_whose_win_loss_column_contradicts_scores_is_rejected_unless_column_is_ignored(
    header, consistent_row, conflicting_row
):
    rows = read_match_rows(f"{header}\n{consistent_row}")
    assert (format_outcomes(rows), rows.notes) == ("P>Q", [])
    with pytest.raises(
        ApplicationError, match=r"Row 3, column .* does not agree with the score, \d-\d.*ignore=\d"
    ):
        read_match_rows(f"{header}\n{consistent_row}\n{conflicting_row}")
    assert (
        len(
            read_match_rows(
                f"{header}\n{consistent_row}\n{conflicting_row}", column=[f"ignore={header.count(',') + 1}"]
            )
        )
        == 2
    )


@pytest.mark.parametrize(("label", "cell"), [("Result", "FT"), ("Result", "A"), ("W-L", "10-3")])
def test_unrecognized_result_column_is_reported_as_unused(label, cell):
    rows = read_match_rows(f"team a,team b,score a,score b,{label}\nP,Q,3,1,{cell}")
    assert (format_outcomes(rows), rows.notes) == ("P>Q", [f"Columns not used: “{label}”."])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Home,Away,Home Score,Away Score,Result\nUs,X,2,0,W\nY,Us,0,1,W", "Us>X Us>Y"),
        ("team,opponent,points for,points against,won\nP,Q,3,1,1\nP,R,0,1,1\nP,S,2,1,2", "P>Q R>P P>S"),
        ("left,right,left_score,right_score,result\nP,Q,3,1,L\nP,R,0,1,R", "P>Q R>P"),
        ("home,away,home_score,away_score,result,shootout_winner\nP,Q,3,3,Home win,P", "P=Q"),
        ("team,opponent,goals for,goals against,result,shootout_winner\nP,Q,3,3,W,P", "P=Q"),
    ],
)
def test_result_column_is_accepted_when_it_can_be_reconciled_with_scores(table, expected):
    assert format_outcomes(read_match_rows(table)) == expected
