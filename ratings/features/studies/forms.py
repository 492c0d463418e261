"""Admin forms for a study's settings and attention check pairs."""

from typing import Any

from django import forms

from ratings.admin.forms import EditForm, Form, TextField, build_form_field
from ratings.admin.match_forms import ItemField
from ratings.features.studies.plan import get_study_plan
from ratings.models import Board, Study


def _build_line_field(name: str, label: str, help_text: str) -> forms.Field:
    return build_form_field(Study, name, label=label, help_text=help_text)


def _build_textarea_field(name: str, label: str, help_text: str, rows: int) -> forms.Field:
    widget_options = {"form_class": TextField, "widget": forms.Textarea({"rows": rows})}
    return build_form_field(Study, name, label=label, help_text=help_text, **widget_options)


class StudyForm(EditForm):
    participant = _build_line_field(
        "participant",
        "The link's parameter that holds a participant's ID",
        "Such as PROLIFIC_PID. The same ID goes on where it stopped, on any device. "
        "This is only as strong as the ID is secret: whoever knows one can vote under it and see its code, "
        "and whoever has the link can make one up.",
    )
    parameters = _build_line_field(
        "parameters", "Other parameters to keep", "Such as STUDY_ID, SESSION_ID. Each becomes an attribute."
    )
    opening = _build_textarea_field(
        "opening", "Opening page", "In Markdown: what the study is, and who runs it.", 8
    )
    consent = _build_textarea_field(
        "consent",
        "Statement of consent",
        "Shown above “I agree” and “I do not agree”. Nothing is stored until they agree.",
        2,
    )
    questions = _build_textarea_field(
        "questions",
        "Opening questions",
        "Write “age: How old are you?”, then a choice on each line, and an empty line before the next "
        "question. Each answer becomes an attribute, here “age”. All must be answered.",
        6,
    )
    practice = _build_line_field(
        "practice", "Practice pairs", "They come first, are marked, and do not count."
    )
    quota = build_form_field(
        Board,
        "quota",
        label="Votes per person",
        help_text="Check pairs are among these. If it is empty, finishing takes every pair.",
    )
    closing = _build_textarea_field(
        "closing", "Closing page", "In Markdown. Only those who have finished see it.", 4
    )
    code = _build_line_field("code", "Completion code", "Shown on the closing page.")
    redirect = _build_line_field(
        "redirect",
        "Return link",
        "{id}, {code} and an attribute's {name} are filled in. "
        "They are sent there by themselves, or by a button if the closing page has a text.",
    )

    groups = {
        "Who it is": ["participant", "parameters"],
        "Before the pairs": ["opening", "consent", "questions"],
        "The pairs": ["practice", "quota"],
        "At the end": ["closing", "code", "redirect"],
    }

    def __init__(self, board: Board, **kwargs: Any) -> None:
        study = get_study_plan(board).study
        initial = {name: getattr(board if name == "quota" else study, name) for name in self.base_fields}
        super().__init__(initial=initial, **kwargs)
        if board.access in ("invite", "login"):  # these identify the voter already
            del self.fields["participant"]


class CheckPairForm(Form):
    better = ItemField(label="The clearly better item")
    worse = ItemField(label="The clearly worse item")

    def __init__(self, board: Board, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for field in self.fields.values():
            assert isinstance(field, ItemField)
            field.board = board
