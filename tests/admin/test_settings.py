"""Effects of a board's settings: schedule, time zone, rule and competition weights."""

from datetime import UTC, date, datetime, timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.models import Board
from tests.admin.helpers import (
    FormValuesParser,
    get_admin_url,
    get_form_values,
    get_last_audit_entry,
    get_verified_ratings,
    record_win,
    submit_form,
)

PAST, FUTURE = "2020-01-01T12:00", "2090-01-01T12:00"


def save_settings(client, board, **edits):
    page = submit_form(client, get_admin_url("change", board), **edits).text
    board.refresh_from_db()
    return page


def test_setting_future_opening_time_on_closed_board_makes_it_draft_until_that_time(
    staff_client, owned_board
):
    ledger.update_board(owned_board, status="closed", hide_standings=True)
    assert "The board is a draft until 1 January 2090, 12:00." in save_settings(
        staff_client, owned_board, opens_at=FUTURE
    )
    assert owned_board.standings_hidden
    assert owned_board.get_state(datetime(2090, 1, 2, tzinfo=UTC)) == "open"


@pytest.mark.parametrize("edits", [{"closes_at": FUTURE}, {"opens_at": PAST}])
def test_closed_board_stays_closed_when_schedule_edit_sets_no_future_opening_time(
    staff_client, owned_board, edits
):
    ledger.update_board(owned_board, status="closed")
    assert "The board stays closed" in save_settings(staff_client, owned_board, **edits)
    assert owned_board.get_state() == "closed"


def test_closing_board_manually_clears_its_future_opening_time(owned_board):
    later = timezone.now() + timedelta(1)
    ledger.update_board(owned_board, opens_at=later)
    ledger.update_board(owned_board, status="closed")
    assert owned_board.opens_at is None
    with pytest.raises(ApplicationError, match="does not open by itself"):
        ledger.update_board(owned_board, status="closed", opens_at=later)


def test_setting_closing_time_in_the_past_closes_board_only_after_confirmation(staff_client, owned_board):
    ledger.update_board(owned_board, hide_standings=True)
    page = save_settings(staff_client, owned_board, closes_at=PAST)
    assert "closes the board and shows everyone its standings" in page
    assert owned_board.get_state() == "open"
    assert "The board is closed." in save_settings(
        staff_client, owned_board, form=FormValuesParser(page).values, close_now="on"
    )
    assert owned_board.get_state() == "closed"


def test_time_zone_change_requires_confirmation_when_it_moves_closing_time_into_the_past(
    staff_client, owned_board
):
    ledger.update_board(owned_board, closes_at=timezone.now() + timedelta(hours=2))
    assert "That time has passed" in save_settings(staff_client, owned_board, time_zone="Asia/Tokyo")
    assert owned_board.get_state() == "open"


@pytest.mark.parametrize(
    ("input_text", "zone"),
    [("Lisbon", "Europe/Lisbon"), ("são paulo", "America/Sao_Paulo"), ("asia/tokyo", "Asia/Tokyo")],
)
def test_time_zone_setting_resolves_city_name_to_iana_time_zone(staff_client, owned_board, input_text, zone):
    save_settings(staff_client, owned_board, time_zone=input_text)
    assert owned_board.time_zone == ledger.create_board(slug="other", time_zone=input_text).time_zone == zone


def test_new_board_form_ignores_errors_in_hidden_fields(staff_client):
    assert "novalidate" in staff_client.get("/admin/ratings/board/add/").text
    assert (
        "Nothing was saved"
        in submit_form(staff_client, "/admin/ratings/board/add/", title="X", pairing="top", top=0).text
    )
    submit_form(staff_client, "/admin/ratings/board/add/", title="X", top=0, time_zone="\0")
    assert Board.objects.get().top == Board().top


def test_new_board_form_uses_model_defaults(staff_client):
    form = get_form_values(staff_client, "/admin/ratings/board/add/")
    assert all(form[name] == str(getattr(Board(), name)) for name in ("top", "rule", "pairing"))


def test_match_without_time_of_day_keeps_its_date_when_board_time_zone_changes(staff_client, owned_board):
    date_only_match = record_win(owned_board, "A", "B", played_at=date(2020, 6, 1))
    timed_match = record_win(owned_board, "B", "A", played_at=datetime(2020, 6, 1, 2, tzinfo=UTC))
    assert get_verified_ratings(owned_board)["B"] > 1500
    save_settings(staff_client, owned_board, time_zone="America/New_York")
    date_only_match.refresh_from_db()
    assert date_only_match.played_at == datetime(2020, 6, 1, 4, tzinfo=UTC)
    assert owned_board.matches.get(pk=timed_match.pk).played_at == timed_match.played_at
    assert get_verified_ratings(owned_board)["A"] > 1500  # its win now comes second


def test_match_can_be_entered_and_edited_with_or_without_time_of_day(staff_client, owned_board):
    submit_form(
        staff_client,
        get_admin_url("result", owned_board),
        left="A",
        right="B",
        outcome="left",
        played_at=PAST,
        date_only="on",
    )
    path = f"/admin/ratings/match/{owned_board.matches.get().pk}/change/"
    for input_text, is_date_only in ((None, True), ("2020-01-05T00:00", True), ("2020-01-05T18:30", False)):
        if input_text:
            submit_form(staff_client, path, played_at=input_text)
        match = owned_board.matches.get()
        assert (f"{match.played_at:%Y-%m-%dT%H:%M}", match.date_only) == (
            input_text or "2020-01-01T00:00",
            is_date_only,
        )


@pytest.mark.parametrize("rule", ["football", "fifa"])
def test_editing_drawn_match_into_win_clears_penalty_shootout_winner(
    staff_client, make_board, organiser, rule
):
    board = make_board(rule=rule, organiser=organiser)
    a, b, _ = board.items.order_by("name")
    match, _ = ledger.record_match(board, left=a, right=b, left_score=1, right_score=1, shootout="left")
    submit_form(staff_client, f"/admin/ratings/match/{match.pk}/change/", right_score=2)
    assert board.matches.values_list("outcome", "shootout").get() == ("right", "")


@pytest.fixture
def league(make_board, organiser):
    return make_board("league", rule="football", organiser=organiser)


@pytest.mark.parametrize("intermediate_rule", ["elo", "fifa"])
@pytest.mark.parametrize("weight", [30, 10])  # what Elo and FIFA would give it anyway
def test_edited_competition_weight_is_kept_when_rule_is_changed_and_changed_back(
    league, intermediate_rule, weight
):
    before = dict(league.competitions.values_list("name", "weight"))
    ledger.set_competition_weight(league.competitions.get(name="Friendly"), weight)
    for rule in (intermediate_rule, "football"):
        ledger.update_board(league, rule=rule)
    assert dict(league.competitions.values_list("name", "weight")) == before | {"Friendly": weight}


def test_adding_duplicate_competition_keeps_existing_weight(staff_client, league):
    page = staff_client.post(get_admin_url("competitions", league), {"name": "friendly", "weight": 5}).text
    assert "“Friendly” is in the list already, and weighs 20." in page
    assert league.competitions.get(name="Friendly").weight == 20


@pytest.mark.features
def test_competition_weight_change_logs_number_of_rerated_or_unaffected_matches(staff_client, league):
    friendly = league.competitions.get(name="Friendly")
    record_win(league, "A", "B", competition=friendly, weight=20)
    staff_client.post(get_admin_url("weigh_competition", league, friendly.pk), {"weight": 40})
    assert get_last_audit_entry().endswith("to 40. It does not apply to 1 game with a weight of its own.")
    assert get_verified_ratings(league)["A"] == 1510
    staff_client.post(
        get_admin_url("weigh_competition", league, friendly.pk), {"weight": 40, "overrule": "on"}
    )
    assert get_last_audit_entry().endswith("to 40. Rated 1 game again.")
    assert get_verified_ratings(league)["A"] == 1520


@pytest.mark.parametrize("offset", ["+23:59", "-23:59"])
def test_import_accepts_extreme_utc_offsets(owned_board, tmp_path, offset):
    path = tmp_path / "results.csv"
    path.write_text(f"date,winner,loser\n2020-06-01T00:00:00{offset},A,B\n")
    for _ in range(2):
        call_command("import_matches", owned_board.slug, str(path))
    assert owned_board.matches.get().played_at == datetime.fromisoformat(f"2020-06-01T00:00:00{offset}")


def test_reimported_date_only_row_is_not_duplicated_after_time_zone_change(owned_board, tmp_path):
    path = tmp_path / "results.csv"
    path.write_text("date,winner,loser\n2020-06-01,A,B\n")
    call_command("import_matches", owned_board.slug, str(path))
    ledger.update_board(owned_board, time_zone="America/New_York")
    call_command("import_matches", owned_board.slug, str(path))
    assert owned_board.matches.get().played_at == datetime(2020, 6, 1, 4, tzinfo=UTC)
