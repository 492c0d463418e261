"""Board presets and form fields that a board type declares for the admin and `create_board --kind`."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

# The headings in the Settings form under which types add fields.
VOTING_GROUP = "Voting"
ANSWERS_GROUP = "What a vote can say"


class BoardKind(NamedTuple):
    """A preset of board settings, offered by the New board form and `create_board --kind`.

    Settings that the preset omits come from `BoardType.default_settings`.
    """

    label: str
    description: str
    settings: Mapping[str, Any]
    # The conditional fields of the New board form that the page shows for this kind.
    form_fields: Collection[str] = ("pairing",)
    # Describes this kind's default access to a browser without JavaScript.
    access_hint: str = ""


class SettingField(NamedTuple):
    """The label, help text and form position of the `Board` model field called `name`."""

    name: str
    label: str
    help_text: str
    # Replaces `help_text` while the form describes a board that accepts no votes.
    results_help_text: str = ""
    # Its heading in the Settings form.
    group: str = ""
    # The field that it precedes. By default it is last.
    before: str = ""
