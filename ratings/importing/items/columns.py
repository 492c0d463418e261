"""Column roles of a table of items, and the header aliases for each role."""

from collections.abc import Collection
from dataclasses import replace

from ratings.tables.layout import ATTRIBUTE, RolePositions, TableSchema, find_columns

_ROLE_ALIASES = {
    "name": "name fullname itemname ideatext playername projectname projecttitle item title player teamname "
    "team idea text label option model filmtitle movietitle booktitle songtitle trackname nombre nome",
    "first_name": "firstname givenname forename",
    "last_name": "lastname surname familyname",
    "description": "description desc abouttheproject details notes summary",
    "link": "link url website submissionurl projecturl letterboxduri",
    "picture": "picture picturefile image imagefile photo photofile file filename "
    "audiofile soundfile videofile mediafile pdffile textfile",
    "rating": "startrating startingrating initialrating rating elo",
    "id": "id itemid ideaid sourceid",
    "retired": "retired",
    "active": "active",
    "taken_down": "takendown",
    "entrant": "entrant",
}
_NAME_PART_ROLES = {"first_name", "last_name"}
_ITEM_EXPORT_HEADERS = {"id", "name", "description", "link", "rating", "retired"}
_LEADERBOARD_EXPORT_HEADERS = {"rank", "name", "rating", "wins", "draws", "losses"}


def is_item_export(header_keys: list[str]) -> bool:
    return set(header_keys) >= _ITEM_EXPORT_HEADERS


def _guess_roles(header_keys: list[str]) -> RolePositions:
    roles = find_columns(header_keys, _ROLE_ALIASES)
    if (
        set(header_keys) >= _LEADERBOARD_EXPORT_HEADERS and header_keys[roles["rating"]] == "rating"
    ):  # a final rating, not a starting rating
        del roles["rating"]
    if roles.keys() >= {"name", *_NAME_PART_ROLES} and header_keys[roles["name"]] in (
        "team",
        "teamname",
        "title",
    ):
        del roles["name"]
    return roles


def _resolve_roles(roles: RolePositions, explicit_roles: Collection[str]) -> RolePositions:
    uses_name_parts = roles.keys() >= _NAME_PART_ROLES and (
        "name" not in roles or bool(_NAME_PART_ROLES & set(explicit_roles))
    )
    excluded_roles = {"name"} if uses_name_parts else _NAME_PART_ROLES
    roles = {role: position for role, position in roles.items() if role not in excluded_roles}
    return roles if uses_name_parts or "name" in roles or "picture" in explicit_roles else {}


def _resolve_pasted_roles(roles: RolePositions, explicit_roles: Collection[str]) -> RolePositions:
    roles = _resolve_roles(roles, explicit_roles)
    return roles if len(roles) > 1 or explicit_roles else {}


ITEM_SCHEMA = TableSchema(
    name="items",
    roles=_ROLE_ALIASES,
    default_role=ATTRIBUTE,
    guess_roles=_guess_roles,
    resolve_roles=_resolve_roles,
    requirements_message="A table of items needs a column called name. "
    "For a plain list, one name on each line, end the file's name with .txt.",
    example_roles=("name",),
)
# A text file is a table only if two columns are recognized, because a plain list may start with “Player”.
PASTED_ITEM_SCHEMA = replace(ITEM_SCHEMA, resolve_roles=_resolve_pasted_roles)
