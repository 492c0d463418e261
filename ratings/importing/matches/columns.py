"""Column roles of a table of matches, and the header aliases for each role."""

import re
from collections import Counter
from collections.abc import Collection

from ratings.tables.layout import IGNORE, RolePositions, TableSchema, find_columns

_SIDE_SUFFIXES = [("1", "2"), ("a", "b"), ("one", "two"), ("x", "y")]
_ITEM_NOUNS = "player team model item name option candidate side competitor generator condition".split()  # noqa: SIM905
_LEFT_RIGHT_HEADER_STEMS = [
    ("left", "right"),
    ("leftchoice", "rightchoice"),
    ("home", "away"),
    ("home", "visitor"),
    ("white", "black"),
    *((noun + first, noun + second) for noun in _ITEM_NOUNS for first, second in _SIDE_SUFFIXES),
    ("first", "second"),
    ("a", "b"),
    ("player", "opponent"),
    ("team", "opponent"),
]
_WINNER_LOSER_STEMS = [
    ("winner", "loser"),
    ("candidatechosen", "candidatenotchosen"),
    ("chosen", "notchosen"),
    ("winning", "losing"),
    ("winnertie", "losertie"),
]
_NAME_HEADER_TEMPLATES = "{0} {0}name {0}text {0}team {0}player {0}item team{0} player{0}"
_SCORE_WORDS = ("score", "goals", "points", "pts")
_SIDE_SCORE_HEADERS = [
    *((word + first, word + second) for word in _SCORE_WORDS for first, second in _SIDE_SUFFIXES),
    *((word + "for", word + "against") for word in _SCORE_WORDS),
    ("fthg", "ftag"),
    ("hg", "ag"),
    ("score", "opponentscore"),
]
_WINNER_SCORE_HEADERS = [
    pair for word in _SCORE_WORDS for pair in ((word + "w", word + "l"), ("w" + word, "l" + word))
]
_WINNER_ALIASES = "winner winnername winnerid winningteam choice chosen candidatechosen outcome preference"
_LEFT_WON_ALIASES = (
    "leftwon leftwins leftselected isaselected aselected awon awins homewin homewon player1won"
)
_WON_OR_LOST_ALIASES = "wonorlost result wl wdl wld wlt winloss wonlost res ftr won win iswin"
_SCORE_ALIASES = "score finalscore ft scoreft"
_DETAIL_ALIASES = {
    "date": "playedat date datetime matchdate dateplayed createdat timestamp tstamp votedat when gamedate "
    "tourneydate scheduledate eventdate utcdate fecha",
    "time": "time kickoff",
    "voter": "voter voterid judge judgeid annotatorid annotator worker workerid sessionid rater user userid "
    "observer",
    "competition": "competition tournament event league tourneyname",
    "weight": "weight",
    "neutral": "neutral neutralground neutralvenue stadiumneutral neutralsite",
    "knockout": "knockout",
    "extra_time_score": "scoreet",
    "shootout_winner": "shootoutwinner shootout penaltywinner penaltieswinner",
    "first_shooter": "firstshooter",
    "response_ms": "responsems responsetimems",
    "response_s": "responsetimes responsetime",
    "valid": "valid",
    "skipped": "skipped",
    "both_bad": "bothbad",
    "left_taken_down": "lefttakendown",
    "right_taken_down": "righttakendown",
}
_ROLE_ALIASES = {
    "left": "modela player1 team1 white a",
    "right": "modelb player2 team2 black b",
    "home": "hometeam",
    "away": "awayteam visitor",
    "winner": "candidatechosen winnertext winnername choice",
    "loser": "candidatenotchosen losertext losername",
    "left_won": "",
    "left_score": "homescore score1",
    "right_score": "awayscore score2",
    "winner_score": "",
    "loser_score": "",
    "score": "",
    "draw": "tie",
    "result": "outcome",
    "won_or_lost": "",
    "left_id": "homeid",
    "right_id": "awayid",
    "winner_id": "",
    "loser_id": "",
    **_DETAIL_ALIASES,
}
_SIDE_ROLES = {
    "left",
    "right",
    "home",
    "away",
    "right_id",
    "left_won",
    "left_score",
    "right_score",
    "won_or_lost",
}
_WINNER_LOSER_ROLES = {"loser", "loser_id", "winner_score", "loser_score", "draw"}
_TEAMMATE_PATTERN = re.compile(r"(.+?)(?:player|p)?(?:[12ab]|defen[cs]e|offen[cs]e|attack)")
_TEAM_STEMS = {
    stem for pair in (*_LEFT_RIGHT_HEADER_STEMS, *_WINNER_LOSER_STEMS) for stem in pair if len(stem) > 1
} - set(_ITEM_NOUNS)
_TEAM_STEMS |= {"red", "blue", "yellow", "green", "t1", "t2"}


def _guess_roles(header_keys: list[str]) -> RolePositions:
    side_roles, header_stems = _find_item_columns(header_keys, _LEFT_RIGHT_HEADER_STEMS, "left", "right")
    winner_loser_roles, winner_loser_stems = _find_item_columns(
        header_keys, _WINNER_LOSER_STEMS, "winner", "loser"
    )
    if winner_loser_roles and "left" not in side_roles:
        roles = winner_loser_roles | _find_score_columns(
            header_keys, winner_loser_stems, _WINNER_SCORE_HEADERS, "winner", "loser"
        )
        # identifies the item shown on the left
        if "left_id" in side_roles and "winner_id" in winner_loser_roles:
            roles["left_id"] = side_roles["left_id"]
        roles |= find_columns(header_keys, {"draw": "draw tie isdraw tied", "result": "result outcome"})
    else:
        if not side_roles:
            side_roles, header_stems = _find_item_columns(
                header_keys, _infer_stems_from_scores(header_keys), "left", "right"
            )
        roles = side_roles | _find_score_columns(
            header_keys, header_stems, _SIDE_SCORE_HEADERS, "left", "right"
        )
        if header_stems[0] == "home" and "left" in roles:
            roles["home"], roles["away"] = roles.pop("left"), roles.pop("right")
        roles |= find_columns(header_keys, {"winner": _WINNER_ALIASES}) or find_columns(
            header_keys, {"left_won": _LEFT_WON_ALIASES}
        )
        if "left_score" not in roles:
            roles |= find_columns(header_keys, {"result": "result"})
        if not roles.keys() & {"winner", "left_won", "result"}:
            roles |= find_columns(header_keys, {"won_or_lost": _WON_OR_LOST_ALIASES})
    if not roles.keys() & {"left_score", "winner_score"}:
        roles |= find_columns(header_keys, {"score": _SCORE_ALIASES})
    return roles | find_columns(header_keys, _DETAIL_ALIASES)


def _resolve_roles(roles: RolePositions, explicit_roles: Collection[str]) -> RolePositions:
    """Return the subset of `roles` to read, for either a winner/loser table or a left/right table, or {} if
    required roles are missing. In a conflict, `explicit_roles` override guessed roles.
    """
    is_winner_loser = bool(_WINNER_LOSER_ROLES & set(explicit_roles)) or (
        not _SIDE_ROLES & set(explicit_roles) and bool(_WINNER_LOSER_ROLES & roles.keys())
    )
    excluded_roles = set(_SIDE_ROLES if is_winner_loser else _WINNER_LOSER_ROLES)
    for alternatives in (
        ("left", "home"),
        ("right", "away"),
        ("winner", "left_won"),
        ("response_s", "response_ms"),
    ):
        if set(alternatives) <= roles.keys() - excluded_roles:
            excluded_roles.add(alternatives[1] if alternatives[0] in explicit_roles else alternatives[0])
    if "left_score" in roles.keys() - excluded_roles or "winner_score" in roles.keys() - excluded_roles:
        excluded_roles |= (
            {"left_score", "right_score", "winner_score", "loser_score"}
            if "score" in explicit_roles
            else {"score"}
        )
    roles = {role: position for role, position in roles.items() if role not in excluded_roles}

    def has_any_role(*role_names: str) -> bool:
        return bool(roles.keys() & set(role_names))

    if has_any_role("left_score") != has_any_role("right_score") or has_any_role(
        "winner_score"
    ) != has_any_role("loser_score"):
        return {}
    if is_winner_loser:
        return roles if has_any_role("winner", "winner_id") and has_any_role("loser", "loser_id") else {}
    has_result = has_any_role(
        "winner", "winner_id", "left_won", "left_score", "score", "result", "shootout_winner"
    )
    return (
        roles
        if has_result
        and has_any_role("left", "home", "left_id")
        and has_any_role("right", "away", "right_id")
        else {}
    )


def _get_doubles_error(header_keys: list[str]) -> str:
    """Return an error message if the normalized `header_keys` suggest more than two players per match.
    Otherwise return an empty string.
    """
    teammate_counts = Counter(
        match[1] for match in map(_TEAMMATE_PATTERN.fullmatch, set(header_keys)) if match
    )
    # If a team has a name column, as beside per-set scores, the teams are the rated items.
    teams = [
        stem
        for stem, count in teammate_counts.items()
        if count > 1
        and not set(_NAME_HEADER_TEMPLATES.format(stem).split()) & set(header_keys)
        and (stem in _TEAM_STEMS or any(stem + word in header_keys for word in _SCORE_WORDS))
    ]
    has_extra_players = any(
        {noun + "1", noun + "3"} <= set(header_keys) or {noun + "a", noun + "c"} <= set(header_keys)
        for noun in _ITEM_NOUNS
    )
    if (
        has_extra_players
        or len(teams) > 1
        or sum("partner" in key or "teammate" in key for key in header_keys) > 1
    ):
        return (
            "This looks like doubles, or a game of more than two, which are not rated yet. "
            "To rate each pair as a team, write its two names in one cell."
        )
    return ""


def _find_item_columns(
    header_keys: list[str], header_stems: list[tuple[str, str]], first_role: str, second_role: str
) -> tuple[RolePositions, tuple[str, str]]:
    header = " ".join(header_keys)
    for first, second in header_stems:
        # fast path, as this runs for every candidate header row
        if first not in header or second not in header:
            continue
        roles: RolePositions = {}
        for suffix, templates in (("", _NAME_HEADER_TEMPLATES), ("_id", "{0}id {0}teamid")):
            positions = find_columns(
                header_keys,
                {
                    first_role + suffix: templates.format(first),
                    second_role + suffix: templates.format(second),
                },
            )
            roles |= positions if len(positions) == 2 else {}
        if roles:
            return roles, (first, second)
    return {}, ("", "")


def _infer_stems_from_scores(header_keys: list[str]) -> list[tuple[str, str]]:
    """Return the pair of `header_keys` that each have a matching score column, such as Red and Blue in “Red,
    Blue, Red score, Blue score”. Return an empty list unless there are exactly two such headers.
    """
    header_stems = [
        key for key in header_keys if key and any(key + word in header_keys for word in _SCORE_WORDS)
    ]
    return [(header_stems[0], header_stems[1])] if len(header_stems) == 2 else []


def _find_score_columns(
    header_keys: list[str],
    header_stems: tuple[str, str],
    fallback_headers: list[tuple[str, str]],
    first_role: str,
    second_role: str,
) -> RolePositions:
    first, second = header_stems
    roles = (f"{first_role}_score", f"{second_role}_score")
    templates = [
        template for word in _SCORE_WORDS for template in ("{}" + word, word + "{}", "{}team" + word)
    ]
    for first_header, second_header in [
        (template.format(first), template.format(second)) for template in templates if first
    ] + fallback_headers:
        if first_header in header_keys and second_header in header_keys:
            return dict(
                zip(roles, (header_keys.index(first_header), header_keys.index(second_header)), strict=True)
            )
    for word in _SCORE_WORDS if first else ():
        # Both score columns have one header, as in: Home, Score, Away, Score. Assume that they are in the
        # same order as the name columns.
        positions = [position for position, key in enumerate(header_keys) if key == word]
        if len(positions) == 2:
            name_positions = [
                min(
                    find_columns(
                        header_keys, {"": f"{_NAME_HEADER_TEMPLATES} {{0}}id {{0}}teamid".format(stem)}
                    ).values()
                )
                for stem in header_stems
            ]
            return dict(
                zip(roles, sorted(positions, reverse=name_positions[0] > name_positions[1]), strict=True)
            )
    return {}


MATCH_SCHEMA = TableSchema(
    name="matches",
    roles=_ROLE_ALIASES,
    default_role=IGNORE,
    guess_roles=_guess_roles,
    resolve_roles=_resolve_roles,
    requirements_message="A table of matches needs columns such as winner and loser; "
    "or left and right (or home and away) "
    "with a winner, a left_won, a score, or a left_score and a right_score.",
    example_roles=("left", "right", "winner"),
    get_rejection_reason=_get_doubles_error,
)
