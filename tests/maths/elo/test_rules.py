import pytest

from ratings.maths.elo.rules import (
    RULES,
    compute_expected_score,
    compute_margin_multiplier,
    compute_rating_change,
    round_half_away_from_zero,
)


@pytest.mark.parametrize(
    ("left_rating", "right_rating", "expected", "outcome", "after"),
    [
        (300, 400, 0.360, "right", (289, 411)),
        (100, 400, 0.151, "left", (125, 375)),
        (100, 400, 0.151, "right", (95, 405)),
    ],
)
def test_elo_change_matches_worked_examples(left_rating, right_rating, expected, outcome, after):
    change = compute_rating_change(
        RULES["elo"], left_rating=left_rating, right_rating=right_rating, outcome=outcome, weight=30
    )
    assert change.expected == pytest.approx(expected, abs=5e-4)
    assert (round(left_rating + change.left_change), round(right_rating + change.right_change)) == after
    assert change.left_change == -change.right_change


@pytest.mark.parametrize(
    ("rating_gap", "expected"), [(0, 0.5), (120, 0.666), (800, 0.99), (-2e6, 0), (2e6, 1)]
)
def test_expected_score_rises_from_zero_to_one_as_rating_difference_increases(rating_gap, expected):
    assert compute_expected_score(rating_gap) == pytest.approx(expected, abs=5e-4)


def test_margin_multiplier_grows_with_goal_difference():
    assert [compute_margin_multiplier(n) for n in (0, 1, 2, 3, 4, 5, 10)] == [
        1,
        1,
        1.5,
        1.75,
        1.875,
        2,
        2.625,
    ]


def test_round_half_away_from_zero_rounds_positive_and_negative_values():
    assert [round_half_away_from_zero(x) for x in (22.5, -37.5, 0.49, -0.58)] == [23, -38, 0, -1]


@pytest.mark.parametrize(
    ("left_rating", "right_rating", "outcome", "goals", "unrounded", "applied"),
    [
        (630, 500, "left", 2, 9.64, 10),
        (630, 500, "right", 2, -20.36, -20),
        (630, 500, "tie", 0, -3.58, -4),
        (500, 480, "left", 2, 14.14, 14),
        (500, 480, "right", 2, -15.86, -16),
        (500, 480, "tie", 0, -0.58, -1),
    ],
)
def test_football_friendly_change_matches_worked_examples(
    left_rating, right_rating, outcome, goals, unrounded, applied
):
    change = compute_rating_change(
        RULES["football"],
        left_rating=left_rating,
        right_rating=right_rating,
        outcome=outcome,
        weight=20,
        goal_difference=goals,
    )
    assert change.weight * change.margin * (change.left_result - change.expected) == pytest.approx(
        unrounded, abs=5e-3
    )
    assert (change.left_change, change.right_change) == (applied, -applied)


def test_only_football_has_home_advantage():
    expected = {
        name: compute_rating_change(
            rule, left_rating=1520, right_rating=1500, outcome="tie", weight=20, neutral=False
        ).expected
        for name, rule in RULES.items()
    }
    assert expected == pytest.approx({"football": 0.666, "elo": 0.529, "fifa": 0.519}, abs=5e-4)


def test_fifa_upset_change_matches_worked_example():
    change = compute_rating_change(
        RULES["fifa"], left_rating=1300, right_rating=1500, outcome="left", weight=25, goal_difference=5
    )
    assert (round(1300 + change.left_change), round(1500 + change.right_change)) == (1317, 1483)


@pytest.mark.parametrize(
    ("rule", "match_fields", "changes"),
    [
        ("fifa", {"outcome": "tie", "shootout": "right"}, (0, 10)),
        ("fifa", {"outcome": "left", "shootout": "right"}, (20, -20)),
        ("fifa", {"outcome": "left", "knockout": True}, (20, 0)),
        ("football", {"outcome": "tie", "shootout": "right"}, (0, 0)),
        ("football", {"outcome": "left", "knockout": True}, (20, -20)),
    ],
)
def test_only_fifa_rule_adjusts_for_shootouts_and_knockouts(rule, match_fields, changes):
    change = compute_rating_change(
        RULES[rule], left_rating=1500, right_rating=1500, weight=40, **match_fields
    )
    assert (change.left_change, change.right_change) == changes
