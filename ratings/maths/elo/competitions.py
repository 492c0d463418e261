"""Each rating rule's preset competition weights, and their lookup by tournament name."""

import unicodedata

FRIENDLY = "Friendly"
WORLD_CUP = "FIFA World Cup"
OLYMPIC_GAMES = "Olympic Games"
CONTINENTAL_FINALS = "Continental finals"
QUALIFIER = "Qualifier"
MAJOR_TOURNAMENT = "Major tournament"
OTHER_TOURNAMENT = "Other tournament"
FRIENDLY_OUTSIDE_WINDOW = "Friendly outside an international window"
NATIONS_LEAGUE = "Nations League group"
NATIONS_LEAGUE_FINALS = "Nations League play-offs and finals"
CONTINENTAL_LATE_ROUNDS = "Continental finals, from the quarter-finals"
WORLD_CUP_LATE_ROUNDS = "FIFA World Cup, from the quarter-finals"

PRESETS: dict[str, dict[str, float]] = {
    "elo": {},
    "football": {
        WORLD_CUP: 60.0,
        "Olympic Games 1908-1980": 60.0,
        CONTINENTAL_FINALS: 50.0,
        "Intercontinental tournament": 50.0,
        QUALIFIER: 40.0,
        MAJOR_TOURNAMENT: 40.0,
        OTHER_TOURNAMENT: 30.0,
        FRIENDLY: 20.0,
    },
    "fifa": {
        WORLD_CUP_LATE_ROUNDS: 60.0,
        WORLD_CUP: 50.0,
        CONTINENTAL_LATE_ROUNDS: 40.0,
        CONTINENTAL_FINALS: 35.0,
        QUALIFIER: 25.0,
        NATIONS_LEAGUE_FINALS: 25.0,
        NATIONS_LEAGUE: 15.0,
        FRIENDLY: 10.0,
        FRIENDLY_OUTSIDE_WINDOW: 5.0,
    },
}

# FIFA counts a tournament that is not in its table as a series of friendlies.
DEFAULT_WEIGHT: dict[str, float] = {"elo": 30.0, "football": 30.0, "fifa": 10.0}

OLYMPIC_YEARS = range(1908, 1981)

_FRIENDLIES = "Friendly; Friendlies; International Friendly; FIFA Series"
_WORLD_CUPS = "FIFA World Cup; World Cup; World Cup finals"
_CONTINENTAL_FINALS_NAMES = """
    UEFA Euro; European Championship; Copa América; African Cup of Nations; Africa Cup of Nations;
    AFC Asian Cup; Asian Cup; Gold Cup; CONCACAF Gold Cup; CONCACAF Championship; Oceania Nations Cup;
    OFC Nations Cup"""
_DEFUNCT_AND_INTERCONTINENTAL_NAMES = """
    CCCF Championship; NAFC Championship; NAFU Championship; Pan American Championship; Confederations Cup;
    CONMEBOL–UEFA Cup of Champions"""
_NATIONS_LEAGUES = "UEFA Nations League; CONCACAF Nations League; Nations League"
# The regional championships and games whose published changes on eloratings.net imply a weight of 40.
_MAJOR_TOURNAMENTS = """
    AFC Challenge Cup; AFC Solidarity Cup; AFF Championship; ASEAN Championship; African Friendship Games;
    Afro-Asian Games; All-African Games; Amílcar Cabral Cup; Arab Cup; Asian Games; Balkan Cup;
    Bolivarian Games; Brazil Independence Cup; British Home Championship; CAFA Nations Cup; CECAFA Cup;
    CFU Caribbean Cup; COSAFA Cup; Central American and Caribbean Games; Central European International Cup;
    EAFF Championship; Far Eastern Championship Games; Gulf Cup; Island Games; MSG Prime Minister's Cup;
    Melanesia Cup; Mundialito; Nehru Cup; Pacific Games; Pacific Mini Games; Palestine Cup; SAFF Cup;
    South Asian Games; South Pacific Games; South Pacific Mini Games; Southeast Asian Games;
    Southeast Asian Peninsular Games; UDEAC Cup; UNCAF Cup; UNIFFAC Cup; WAFF Championship;
    West African Cup"""
_QUALIFIER_SUFFIXES = ("qualification", "qualifier", "qualifiers", "qualifying")


def _normalize_name(name: str) -> str:
    """Return only the case-folded letters and digits of `name`, so accents and punctuation are ignored."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def _build_weights(rule: str, tournaments: dict[str, str]) -> dict[str, float]:
    presets = PRESETS[rule]
    weights = {
        _normalize_name(name): presets[category]
        for category, names in tournaments.items()
        for name in names.split(";")
    }
    return weights | {_normalize_name(category): weight for category, weight in presets.items()}


_WEIGHTS_BY_RULE = {
    "elo": {},
    "football": _build_weights(
        "football",
        {
            WORLD_CUP: f"{_WORLD_CUPS}; {OLYMPIC_GAMES}",
            CONTINENTAL_FINALS: f"{_CONTINENTAL_FINALS_NAMES}; {_DEFUNCT_AND_INTERCONTINENTAL_NAMES}",
            MAJOR_TOURNAMENT: f"{_MAJOR_TOURNAMENTS}; {_NATIONS_LEAGUES}",
            FRIENDLY: _FRIENDLIES,
        },
    ),
    "fifa": _build_weights(
        "fifa",
        {
            WORLD_CUP: _WORLD_CUPS,
            CONTINENTAL_FINALS: _CONTINENTAL_FINALS_NAMES,
            NATIONS_LEAGUE: _NATIONS_LEAGUES,
            FRIENDLY: _FRIENDLIES,
        },
    ),
}


def get_preset_weight(rule: str, name: str) -> float | None:
    """Return the weight that `rule` gives the competition `name`, or None if it is unknown."""
    weights, normalized_name = _WEIGHTS_BY_RULE[rule], _normalize_name(name)
    if normalized_name in weights:
        return weights[normalized_name]
    qualified_tournament_key = next(
        (
            normalized_name.removesuffix(suffix)
            for suffix in _QUALIFIER_SUFFIXES
            if normalized_name.endswith(suffix)
        ),
        None,
    )
    if qualified_tournament_key is not None and (rule == "fifa" or qualified_tournament_key in weights):
        return PRESETS[rule][QUALIFIER]
    return None


def get_competition_name_for_year(name: str, year: int) -> str:
    """Return `name`, with a suffix for Olympic Games outside OLYMPIC_YEARS, which have a lower weight."""
    if year not in OLYMPIC_YEARS and _normalize_name(name) == _normalize_name(OLYMPIC_GAMES):
        return f"{name} outside 1908-1980"
    return name
