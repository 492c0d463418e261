"""Base classes, fields and helpers shared by the admin's forms."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from ratings.views import entries


def get_form_kwargs(request: HttpRequest) -> dict[str, Any]:
    """Return the keyword arguments that bind a form to a POST request; empty for other methods."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def build_radio_choices(choices: Mapping[str, tuple[str, str]]) -> list[tuple[str, str]]:
    """Return radio choices from a mapping of {value: (label, description)}."""
    return [
        (value, format_html("<span>{} <small>{}</small></span>", *texts)) for value, texts in choices.items()
    ]


def build_form_field(model: type[Model], name: str, **field_options: Any) -> forms.Field:
    """Return a form field with the choices, default and limits of the model field `name`."""
    model_field: Any = model._meta.get_field(name)
    for validator in model_field.validators:
        if isinstance(validator, MinValueValidator):
            field_options["min_value"] = validator.limit_value
        elif isinstance(validator, MaxValueValidator):
            field_options["max_value"] = validator.limit_value
    field: forms.Field = model_field.formfield(**field_options)
    return field


class Form(forms.Form):
    """A form rendered by admin/parts/form.html, with its fields under the headings in `groups`, if any."""

    groups: Mapping[str, Sequence[str]] = {}
    collapsed_groups: Sequence[str] = ()  # headings of the groups that start collapsed

    def get_sections(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        for heading, names in self.groups.items() or [("", list(self.fields))]:
            if fields := [self[name] for name in names if name in self.fields and not self[name].is_hidden]:
                yield heading, fields


class EditForm(Form):
    """A form that tracks which fields were edited, so that saving a stale page keeps other users' changes."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = not isinstance(field, forms.FileField)

    def get_changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data if name in self.cleaned_data}

    def describe_changes(self) -> str:
        """Return the edited fields and their new values as text for the audit log."""
        change_descriptions = []
        for name in self.changed_data:
            value = self.cleaned_data[name]
            display_value = {"True": "on", "False": "off", "None": "none", "": "none"}.get(
                str(value), str(value)
            )
            change_descriptions.append(f"{name.replace('_', ' ')}: {display_value[:80]}")
        return "; ".join(change_descriptions)


class TextField(entries.MultilineField):
    widget = forms.Textarea(attrs={"rows": 4})


class LocalDateTimeField(forms.CharField):
    """A date and time field for the board's time zone. It cleans to a naive datetime; the form attaches the
    zone.
    """

    widget = forms.TextInput(attrs={"type": "datetime-local"})

    def prepare_value(self, value: Any) -> Any:
        return f"{timezone.localtime(value):%Y-%m-%dT%H:%M}" if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> Any:
        if not value:
            return None
        try:
            parsed_time = datetime.fromisoformat(value.strip())
        except ValueError:
            parsed_time = None
        if parsed_time is None or parsed_time.tzinfo or not 1000 <= parsed_time.year < 9000:
            raise forms.ValidationError("Enter a date and time, like 2026-05-31 18:00.")
        return parsed_time

    def validate(self, value: Any) -> None:
        forms.Field.validate(self, value)
