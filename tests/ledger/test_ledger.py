"""Recording matches, and changing boards and competitions, through the ledger."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra.database import Database
from ratings.models import Board, Item, Match
from tests.match_log import record_matches

PLAYED_AT = datetime(2020, 1, 1, tzinfo=UTC)


def get_item_ids(board):
    return list(board.items.order_by("name").values_list("pk", flat=True))


def get_ratings(board):
    return list(board.items.order_by("name").values_list("rating", flat=True))


def test_record_match_updates_item_ratings_and_stores_before_and_after_ratings_on_match(board):
    a, b, _ = get_item_ids(board)
    match, created = ledger.record_match(board, left_id=a, right_id=b, outcome="right")
    assert created
    assert (match.left_before, match.right_before, match.left_after, match.right_after) == (
        1500,
        1500,
        1485,
        1515,
    )
    assert get_ratings(board) == [1485, 1515, 1500]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"outcome": "left", "played_at": timezone.now() + timedelta(days=1)}, "future"),
        ({"left_score": 1}, "both scores"),
        ({"left_score": 1, "right_score": 1, "outcome": "left"}, "disagree"),
        ({"left_score": -1, "right_score": 1}, "left_score"),
        ({}, "who won"),
        ({"outcome": "maybe"}, "outcome"),
        ({"outcome": "left", "weight": float("nan")}, "weight"),
        ({"outcome": "left", "right_id": 10**9}, "on this board"),
        ({"outcome": "left", "competition_id": 10**9}, "competition"),
    ],
)
def test_record_match_rejects_invalid_fields(board, fields, message):
    a, b, _ = get_item_ids(board)
    with pytest.raises(ApplicationError, match=message):
        ledger.record_match(board, **{"left_id": a, "right_id": b} | fields)
    assert not Match.objects.exists()


def test_voiding_match_recomputes_only_later_matches_and_updates_only_rows_that_change(
    make_board, monkeypatch
):
    board = make_board(items=4)
    a, b, c, d = get_item_ids(board)
    pairs = [(a, b)] * 200 + [(a, c), (b, d), (c, a)]
    record_matches(board, [ledger.MatchResult(PLAYED_AT, *pair, "left") for pair in pairs])
    *_, voided, _unrelated, dependent_match = Match.objects.order_by("id")
    apply_calls, update_calls = [], []
    apply_match, update_many = ledger.RatingCalculator.apply_match, Database.update_many
    monkeypatch.setattr(
        ledger.RatingCalculator, "apply_match", lambda *args: apply_calls.append(args) or apply_match(*args)
    )
    monkeypatch.setattr(
        Database, "update_many", lambda *args: update_calls.append(args) or update_many(*args)
    )

    ledger.void_matches(board, Match.objects.filter(pk=voided.pk))

    assert len(apply_calls) == 2
    assert [row[-1] for _, table, _, rows in update_calls if table == "ratings_match" for row in rows] == [
        dependent_match.pk
    ]
    assert ledger.verify_ratings(board) == []


def test_changing_k_factor_recomputes_stored_ratings_of_all_300_matches(board):
    a, b, _ = get_item_ids(board)
    record_matches(board, [ledger.MatchResult(PLAYED_AT, a, b, "left")] * 300)
    ledger.update_board(board, k=0)
    assert set(Match.objects.values_list("left_after", flat=True)) == {1500}


@pytest.mark.features
def test_changing_rule_updates_preset_competition_weights_and_keeps_custom_weights(make_board):
    board = make_board(rule="football")
    assert sorted(set(board.competitions.values_list("weight", flat=True))) == [20, 30, 40, 50, 60]
    assert not board.takes_votes
    a, b, _ = get_item_ids(board)
    cups = ledger.ensure_competitions(board, ["FIFA World Cup", "Office Cup"])
    ledger.record_match(board, left_id=a, right_id=b, outcome="left", competition_id=cups["FIFA World Cup"])
    assert get_ratings(board)[0] == 1530

    ledger.set_competition_weight(board.competitions.get(name="Office Cup"), 7)
    ledger.update_board(board, rule="fifa")
    assert get_ratings(board)[0] == 1525
    assert sorted(set(board.competitions.values_list("weight", flat=True))) == [
        5,
        7,
        10,
        15,
        25,
        35,
        40,
        50,
        60,
    ]

    ledger.set_competition_weight(board.competitions.get(name="FIFA World Cup"), 100)
    assert get_ratings(board)[0] == 1550


def test_update_item_does_not_revert_rating_from_stale_instance(board):
    stale = board.items.get(name="A")
    ledger.record_match(board, left_id=stale.pk, right_id=get_item_ids(board)[1], outcome="left")
    ledger.update_item(stale, description="edited")
    assert get_ratings(board) == [1515, 1485, 1500]
    ledger.update_item(stale, start_rating=1100)
    assert get_ratings(board)[0] == pytest.approx(1100 + 30 * 10 / 11)


def test_delete_board_removes_all_its_rows(make_board, run_jobs):
    board, other = make_board("one", rule="fifa"), make_board("two")
    a, b, c = board.items.order_by("name")
    voter = board.voters.create(key="nx")
    cup = board.competitions.first()
    ledger.record_match(
        board, left_id=a.pk, right_id=b.pk, outcome="tie", voter_id=voter.pk, competition_id=cup.pk
    )
    ledger.merge_items(keep=b, duplicate=c)
    ledger.delete_board(board)
    run_jobs()
    connection.check_constraints()
    assert (list(Board.all_objects.all()), Item.objects.count(), Match.objects.count()) == ([other], 3, 0)


@pytest.mark.parametrize(
    ("model", "corrupted_fields"),
    [(Item, {"rating": 1}), (Item, {"wins": 9}), (Match, {"left_after": 1}), (Match, {"void": 2})],
)
def test_verify_command_detects_and_repairs_corrupted_ratings(board, capsys, model, corrupted_fields):
    ledger.record_match(
        board, left_id=get_item_ids(board)[0], right_id=get_item_ids(board)[1], outcome="left"
    )
    call_command("verify")
    model.objects.update(**corrupted_fields)
    with pytest.raises(CommandError, match="differ from the log on: demo"):
        call_command("verify")
    assert "but the log gives" in capsys.readouterr().err
    call_command("verify", "--repair")
    assert ledger.verify_ratings(board) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo"], "already a board"),
        (["no spaces"], "slug"),
        (["x", "--k", "nan"], "k: "),
        (["x", "--k", "-1"], "k: "),
        (["x", "--start", "inf"], "start_rating"),
        (["x", "--top", "0"], "top"),
        (["x", "--time-zone", "Mars"], "not a time zone"),
    ],
)
def test_create_board_rejects_invalid_settings(board, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("create_board", *arguments)
    assert Board.objects.count() == 1


def test_create_board_prints_the_secret_link(db, capsys):
    call_command("create_board", "logos", "--access", "link", "--k", "4", "--start", "1000")
    board = Board.objects.get()
    assert (board.title, board.k, board.start_rating) == ("Logos", 4, 1000)
    assert f"/b/logos/?key={board.secret}" in capsys.readouterr().err


def test_models_have_no_missing_migrations(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_dates_outside_supported_years_are_rejected(board):
    a, b, _ = get_item_ids(board)
    year_one = datetime(1, 1, 1, tzinfo=UTC)
    for attempt in (
        lambda: ledger.update_board(board, closes_at=datetime.fromisoformat("9999-12-31T23:59:59-05:00")),
        lambda: ledger.update_board(board, opens_at=year_one),
        lambda: ledger.record_match(board, left_id=a, right_id=b, outcome="tie", played_at=year_one),
        lambda: record_matches(board, [ledger.MatchResult(year_one, a, b, "tie")]),
    ):
        with pytest.raises(ApplicationError, match="1000 and 8999"):
            attempt()


@pytest.mark.parametrize("time", ["opens_at", "closes_at"])
@pytest.mark.parametrize("days", [-1, 1])
@pytest.mark.parametrize("status", ["draft", "open", "closed"])
def test_setting_board_status_overrides_opens_at_and_closes_at(make_board, time, days, status):
    board = make_board(**{time: timezone.now() + timedelta(days)})
    ledger.update_board(board, status=status)
    assert board.get_state() == status
