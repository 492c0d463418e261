"""Parsing of a table of invitees. Every column except name and email address becomes an attribute."""

from collections.abc import Collection

from ratings.boards.invitations import MAX_INVITATIONS_PER_CALL
from ratings.errors import ApplicationError
from ratings.models.people import MAX_ATTRIBUTE_LENGTH
from ratings.names import compute_name_key
from ratings.tables.layout import (
    ATTRIBUTE,
    AmbiguousSheetError,
    HeaderNotFoundError,
    RolePositions,
    TableSchema,
    find_columns,
)
from ratings.tables.options import Options
from ratings.tables.table import InvalidCellError, Table, read_table

MAX_ATTRIBUTES = 30
_ROLE_ALIASES = {
    "name": "name fullname person participant student judge nombre nome",
    "first_name": "firstname givenname forename",
    "last_name": "lastname surname familyname",
    "email": "email emailaddress mail correo",
    "id": "id participantid studentid",
    # Columns of our invitation export, which may be re-imported with more columns. A link is secret, so it
    # must not become an attribute.
    **{role: role for role in ("link", "votes", "revoked", "voter")},
}


def _resolve_roles(roles: RolePositions, explicit_roles: Collection[str]) -> RolePositions:
    if roles.keys() & {"name", "first_name", "last_name", "email"}:
        return {role: position for role, position in roles.items() if role != "id"}
    return roles if "id" in roles else {}


INVITEE_SCHEMA = TableSchema(
    name="people",
    roles=_ROLE_ALIASES,
    default_role=ATTRIBUTE,
    guess_roles=lambda keys: find_columns(keys, _ROLE_ALIASES),
    resolve_roles=_resolve_roles,
    requirements_message="The table needs a header row, with a column called name, email or id.",
    example_roles=("name",),
)


def read_invitees(data: bytes, filename: str) -> dict[str, dict[str, str]]:
    """Parse the table file `data`, and return a dictionary that maps each invitee's display name to that
    invitee's attributes.
    """
    table = _read_invitee_table(data, filename)
    attribute_columns = [name for name in table.labels if name.startswith(ATTRIBUTE)]
    if len(table) > MAX_INVITATIONS_PER_CALL or len(attribute_columns) > MAX_ATTRIBUTES:
        raise ApplicationError(
            f"The table can have {MAX_INVITATIONS_PER_CALL:,} people, and {MAX_ATTRIBUTES} other columns."
        )
    cells = {
        name: list(table.parse_column(name, _parse_short_text, ""))
        for name in (*_ROLE_ALIASES, *attribute_columns)
    }
    table.raise_if_errors()
    invitees, first_index_by_name = {}, dict[str, int]()
    for index in range(len(table)):
        row = {name: values[index] for name, values in cells.items()}
        name = " ".join((row["name"] or f"{row['first_name']} {row['last_name']}").split()) or row["id"]
        name = f"{name} <{row['email']}>" if name and row["email"] else name or row["email"]
        if not name:
            table.add_error(index, "", "there is no name or address.")
        elif (first_index := first_index_by_name.setdefault(compute_name_key(name), index)) != index:
            table.add_error(
                index,
                "",
                f"“{name}” is also in {table.format_row_label(first_index).lower()}. Tell the two apart.",
            )
        invitees[name] = {
            table.labels[column][:MAX_ATTRIBUTE_LENGTH]: row[column]
            for column in attribute_columns
            if row[column]
        }
    table.raise_if_errors()
    return invitees


def _read_invitee_table(data: bytes, filename: str) -> Table:
    options = Options(entry_point="form")
    try:
        return read_table(data, filename, INVITEE_SCHEMA, options)
    except HeaderNotFoundError:
        raise ApplicationError(INVITEE_SCHEMA.requirements_message) from None
    except AmbiguousSheetError as error:  # this form has no options
        raise AmbiguousSheetError(error.sheet_names, hint="Save the one as a CSV file.") from None


def _parse_short_text(cell: str) -> str:
    if len(cell) > MAX_ATTRIBUTE_LENGTH or "\0" in cell:
        raise InvalidCellError(f"is not a text of at most {MAX_ATTRIBUTE_LENGTH} characters.")
    return str(cell)
