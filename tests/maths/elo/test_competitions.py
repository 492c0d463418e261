import pytest

from ratings.maths.elo.competitions import PRESETS, get_competition_name_for_year, get_preset_weight


@pytest.mark.parametrize(
    ("name", "football", "fifa"),
    [
        ("FIFA World Cup", 60, 50),
        ("Olympic Games", 60, None),
        ("UEFA Euro", 50, 35),
        (" copa AMERICA ", 50, 35),
        ("CONMEBOL-UEFA Cup of Champions", 50, None),
        ("FIFA World Cup qualification", 40, 25),
        ("AFF Championship qualification", 40, 25),
        ("UEFA Nations League", 40, 15),
        ("Gulf Cup", 40, None),
        ("Friendly", 20, 10),
        ("CONIFA World Cup qualification", None, 25),
        ("King's Cup", None, None),
        ("", None, None),
    ],
)
def test_tournament_name_maps_to_preset_weight(name, football, fifa):
    assert [get_preset_weight(rule, name) for rule in ("football", "fifa", "elo")] == [football, fifa, None]


def test_competition_presets_cover_every_weight_of_football_and_fifa_rules():
    assert {get_preset_weight("football", name) for name in PRESETS["football"]} == {20, 30, 40, 50, 60}
    assert {get_preset_weight("fifa", name) for name in PRESETS["fifa"]} == {5, 10, 15, 25, 35, 40, 50, 60}


@pytest.mark.parametrize(("year", "weight"), [(1904, None), (1908, 60), (1980, 60), (1984, None)])
def test_olympic_games_have_football_weight_60_only_from_1908_to_1980(year, weight):
    assert get_preset_weight("football", get_competition_name_for_year("Olympic Games", year)) == weight
