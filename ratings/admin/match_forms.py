"""Forms for entering and correcting a match result."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from ratings.admin.forms import EditForm, Form, LocalDateTimeField, build_form_field
from ratings.boards.search import search_item_ids
from ratings.ledger.descriptions import apply_board_terms
from ratings.maths.elo.rules import RULES
from ratings.models import Board, Item, Match
from ratings.names import compute_name_key

MAX_SUGGESTIONS = 400
SIDE_CHOICES = [("left", "The first"), ("right", "The second")]


def get_unmerged_items(board: Board) -> QuerySet[Item]:
    return board.items.filter(merged_into=None)


def get_name_suggestions(board: Board, typed_name: str = "") -> list[str]:
    """Return sorted item names for autocompletion, filtered by `typed_name` if given.

    Duplicate names get the suffix ` #ID`, which ItemField parses.
    """
    items = (
        Item.objects.filter(pk__in=search_item_ids(board, typed_name, MAX_SUGGESTIONS))
        if typed_name
        else get_unmerged_items(board)
    )
    rows = list(
        items.exclude(status=Item.Status.MERGED)
        .order_by("name_key")
        .values_list("pk", "name")[:MAX_SUGGESTIONS]
    )
    name_counts = Counter(name for _, name in rows)
    return sorted(f"{name} #{pk}" if name_counts[name] > 1 else name for pk, name in rows)


class ItemField(forms.CharField):
    """A text field that resolves a typed name to an Item. A menu would be too long on a large board."""

    widget = forms.TextInput(attrs={"list": "item-names", "autocomplete": "off"})
    board: Board

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, Item):
            return value
        is_unique = [
            *get_unmerged_items(self.board).filter(name_key=value.name_key, name=value.name)[:2]
        ] == [value]
        return value.name if is_unique else f"{value.name} #{value.pk}"

    def clean(self, value: Any) -> Item:
        typed_name = super().clean(value)
        items = get_unmerged_items(self.board).filter(name_key=compute_name_key(typed_name))
        candidates = list(items.filter(name=typed_name)[:5])
        if not candidates and (id_match := re.fullmatch(r"(.*) #([0-9]{1,18})", typed_name)):
            candidates = list(self.board.items.filter(pk=id_match[2], name=id_match[1]))
        candidates = candidates or list(items[:5])
        if not candidates:
            error_prefix = apply_board_terms("No item is called", self.board)
            raise forms.ValidationError(
                f"{error_prefix} “{typed_name}”. Check the spelling, or add the name first."
            )
        if len(candidates) > 1:
            alternatives = " or ".join(f"“{item.name} #{item.pk}”" for item in candidates)
            raise forms.ValidationError(
                f"{apply_board_terms('Several items', self.board)} have that name. Type {alternatives}."
            )
        return candidates[0]


class MatchForm(Form):
    """Base form for a match result. It omits the fields that the board's rating rule does not use."""

    left = ItemField(label="First")
    left_score = build_form_field(Match, "left_score", label="Score", min_value=0)
    right = ItemField(label="Second")
    right_score = build_form_field(Match, "right_score", label="Score", min_value=0)
    outcome = forms.ChoiceField(
        label="Who won?",
        required=False,
        widget=forms.RadioSelect,
        choices=[("", "By the scores"), *SIDE_CHOICES, ("tie", "A draw")],
    )
    competition: forms.Field = forms.ModelChoiceField(None, required=False, empty_label="Other")
    neutral = forms.BooleanField(
        label="Neutral ground", required=False, help_text="Otherwise the first is at home."
    )
    knockout = forms.BooleanField(
        label="Knockout round of a final competition", required=False, help_text="Nobody loses points."
    )
    shootout = forms.ChoiceField(
        label="Shoot-out winner", required=False, choices=[("", "None"), *SIDE_CHOICES]
    )
    played_at = LocalDateTimeField(label="Played", required=False)
    date_only = forms.BooleanField(label="Only the day is known", required=False)

    def __init__(self, *, board: Board, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.board = board
        fields: Mapping[str, Any] = self.fields
        fields["left"].board = fields["right"].board = board
        fields["competition"].queryset = board.competitions.order_by("name")
        fields["played_at"].help_text = f"{board.time_zone} time."
        rule = RULES[board.rule]
        is_field_used = {
            "competition": board.rule != "elo",
            "weight": board.rule != "elo",
            "neutral": rule.home_advantage,
            "knockout": rule.protects_knockout_losers,
            "shootout": rule.uses_shootouts or self.initial.get("shootout"),
        }
        self.fields = {name: field for name, field in fields.items() if is_field_used.get(name, True)}

    def clean_played_at(self) -> Any:
        played_at = self.cleaned_data["played_at"]
        return played_at and played_at.replace(tzinfo=self.board.zone)

    def get_played_at(self) -> date | None:
        """Return `played_at`, or only its date if `date_only` is checked."""
        played_at: datetime | None = self.cleaned_data["played_at"]
        return timezone.localdate(played_at, self.board.zone) if self.cleaned_data["date_only"] else played_at


class MatchCreateForm(MatchForm):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["played_at"].help_text += " Leave empty for just now."

    def get_match_fields(self) -> dict[str, Any]:
        match_fields = {name: value for name, value in self.cleaned_data.items() if name != "date_only"}
        return match_fields | {"played_at": self.get_played_at()}


class MatchCorrectionForm(EditForm, MatchForm):
    weight = build_form_field(Match, "weight", help_text="Leave empty for the competition's.")

    def __init__(self, match: Match, **kwargs: Any) -> None:
        initial = {name: getattr(match, name) for name in self.base_fields}
        if match.left_score is not None:
            initial["outcome"] = ""
        super().__init__(board=match.board, initial=initial, **kwargs)
        self.fields["played_at"].required = True

    def get_changes(self) -> dict[str, Any]:
        changes = super().get_changes()
        if "played_at" in changes or "date_only" in changes:
            if changes.pop("date_only", None) is None and changes["played_at"].time() != time.min:
                # `date_only` was left checked, but the user entered a time
                self.cleaned_data["date_only"] = False
            changes["played_at"] = self.get_played_at()
        if "left_score" in changes or "right_score" in changes:
            # New scores override the previously selected outcome. Removing the scores keeps it.
            has_scores = self.cleaned_data["left_score"] is not None
            changes.setdefault("outcome", "" if has_scores else self.cleaned_data["outcome"])
        return changes
