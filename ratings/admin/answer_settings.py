"""The section of the board settings form that configures answer choices, extra questions and notes.

The section starts collapsed if all of its fields have default values.
"""

from collections.abc import Iterable
from typing import Any

from django import forms

from ratings.admin.forms import Form, build_form_field, build_radio_choices
from ratings.models import Board

ANSWER_CHOICES = {
    "skip": ("One of the two, or skip", "A skip is a draw, unless you say otherwise under Ratings."),
    "forced": ("One of the two", "A forced choice, with no way to pass."),
    "equal": ("Also “equal” and “can’t judge”", "The first is a draw. The second counts for nothing."),
    "both_bad": ("Also “tie”, “both are bad” and “can’t judge”", "The first two are draws, kept apart."),
}


def _build_setting_field(name: str, label: str, help_text: str = "", **field_options: Any) -> forms.Field:
    return build_form_field(Board, name, label=label, help_text=help_text, **field_options)


class AnswerSettingsForm(Form):
    choices = _build_setting_field(
        "choices",
        "What can voters answer?",
        choices=build_radio_choices(ANSWER_CHOICES),
        widget=forms.RadioSelect,
    )
    question_2 = _build_setting_field(
        "question_2",
        "Question 2",
        "Asked about each pair after the board’s own, with results of its own. "
        "Answers stay with a question’s number, so reword one only to mean the same.",
    )
    question_3 = _build_setting_field("question_3", "Question 3")
    question_4 = _build_setting_field("question_4", "Question 4")
    question_5 = _build_setting_field("question_5", "Question 5")
    takes_notes = _build_setting_field(
        "takes_notes", "Voters can add a note to a vote", "Only organisers read them, by item, under Notes."
    )
    min_view_seconds = _build_setting_field(
        "min_view_seconds", "Minimum viewing time, in seconds", "For each pair. 0 means none.", required=False
    )
    captions = _build_setting_field(
        "captions",
        "Show captions while voting",
        "Switch off so that file names steer nobody. An item that is only a name still shows it.",
    )
    walking = _build_setting_field(
        "walking",
        "Judges walk between tables",
        "Each pair keeps the item just seen, and adds one new one. "
        "To show where it stands, choose its location under Items, then Attributes.",
    )

    def clean_min_view_seconds(self) -> int:
        return self.cleaned_data["min_view_seconds"] or 0


FIELD_NAMES = list(AnswerSettingsForm.base_fields)


def has_custom_values(board: Board, field_names: Iterable[str]) -> bool:
    """Return whether any of `field_names` on `board` differs from its default."""
    default_board = Board()
    return any(getattr(board, name) != getattr(default_board, name) for name in field_names)
