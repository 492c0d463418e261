"""Re-importing a file whose matches were edited."""

import pytest

from ratings import ledger
from ratings.errors import ApplicationError
from tests.commands import get_ratings, run_command
from tests.importing.test_admin_screens import upload_for_preview
from tests.importing.test_match_import import import_match_lines

HEADER = "date,home,away,score"
FIRST_ROW, INCORRECT_ROW, LAST_ROW = "2024-01-01,A,B,1-0", "2024-01-02,B,C,2-0", "2024-01-03,C,A,1-1"


@pytest.fixture
def board(make_board):
    board = make_board(rule="football", time_zone="Asia/Tokyo")
    import_match_lines(board, HEADER, FIRST_ROW, INCORRECT_ROW, LAST_ROW)
    return board


@pytest.mark.parametrize("corrected_row", ["2024-01-02,B,C,0-2", "2024-01-02,B,C,3-0", "2024-01-02,C,B,0-2"])
def test_reimport_with_edited_result_is_rejected_unless_changed_option_is_set_to_correct(
    board, make_board, tmp_path, corrected_row
):
    edited = (HEADER, FIRST_ROW, corrected_row, LAST_ROW, "2024-01-04,A,D,1-0")
    match = board.matches.get(left__name="B")
    with pytest.raises(
        ApplicationError, match=rf"row 3 \(match {match.pk}\).\n.*--changed correct or --changed new"
    ):
        import_match_lines(board, *edited)
    assert board.matches.count() == 3

    (path := tmp_path / "a.csv").write_text("\n".join(edited))
    stderr = run_command("import_matches", "demo", path, "--changed", "correct")[1]
    assert stderr.startswith("Added 1 match.\nCorrected 1 match.")
    import_match_lines(make_board("clean", rule="football"), *edited)
    assert get_ratings("demo") == get_ratings("clean")
    assert import_match_lines(board, *edited).repeated == 4


def test_edited_result_is_imported_as_new_match_when_changed_option_is_new(board):
    assert import_match_lines(board, HEADER, FIRST_ROW, "2024-01-02,B,C,0-2", changed="new").added == 1
    assert board.matches.count() == 4


def test_same_day_rematch_is_added_when_original_match_is_also_in_file_or_was_voided(board):
    summary = import_match_lines(board, HEADER, FIRST_ROW, INCORRECT_ROW, "2024-01-02,B,C,0-2")
    assert (summary.added, summary.notes) == (1, [])
    ledger.void_matches(board, board.matches.filter(left__name="C"))
    assert (
        import_match_lines(
            board, HEADER, FIRST_ROW, INCORRECT_ROW, "2024-01-02,B,C,0-2", "2024-01-03,C,A,2-1"
        ).added
        == 1
    )


def test_opposite_vote_by_different_voter_is_imported_as_new_match_not_as_correction(make_board):
    board, header = make_board("votes"), "winner,loser,date,judge"
    import_match_lines(board, header, "A,B,2024-01-01,Jo", "A,C,2024-01-01,Jo")
    summary = import_match_lines(board, header, "A,C,2024-01-01,Jo", "B,A,2024-01-01,Al", repeats="skip")
    assert (summary.added, "another result" in str(summary)) == (1, False)


def test_conflicting_result_is_added_with_warning_when_file_has_no_previously_imported_row(board):
    match = board.matches.get(left__name="B")
    summary = import_match_lines(board, HEADER, "2024-01-02,B,C,0-2")
    assert summary.added == 1
    assert f"(match {match.pk}). Both count." in str(summary)


@pytest.mark.parametrize("edited", ["2024-01-02,B,Cee,2-0", "2024-01-05,B,C,2-0"])
def test_reimport_requires_confirmation_when_row_name_or_date_was_edited(board, edited):
    with pytest.raises(ApplicationError, match="this file lacks 1 match"):
        import_match_lines(board, HEADER, FIRST_ROW, edited, LAST_ROW)


def test_shootout_winner_is_preserved_when_reimport_swaps_home_and_away_items(board):
    ledger.correct_match(board.matches.get(left__name="C"), shootout="left")
    import_match_lines(board, HEADER, "2024-01-03,A,C,2-2", changed="correct")
    assert board.matches.get(right__name="C", left__name="A").shootout == "right"


@pytest.mark.features
def test_import_preview_shows_confirm_button_when_file_contains_only_corrections(admin_client, board):
    preview = upload_for_preview(
        admin_client, board, "matches", f"{HEADER}\n2024-01-02,B,C,0-2".encode(), changed="correct"
    )
    assert "Would correct 1 game." in preview.text
    assert 'name="confirmed"' in preview.text


def test_reimport_corrects_one_identical_same_day_match_per_row_and_adds_surplus_rows(board):
    import_match_lines(board, HEADER, *["2024-02-01,A,B,1-0"] * 30)
    summary = import_match_lines(board, HEADER, *["2024-02-01,A,B,0-1"] * 32, changed="correct")
    assert (summary.corrected, summary.added) == (30, 2)
