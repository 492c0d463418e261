"""Forms for creating a board and editing its settings."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.html import format_html
from django.utils.text import slugify

from ratings.admin import answer_settings
from ratings.admin.forms import (
    EditForm,
    Form,
    LocalDateTimeField,
    TextField,
    build_form_field,
    build_radio_choices,
)
from ratings.board_types.options import ANSWERS_GROUP, VOTING_GROUP, SettingField
from ratings.board_types.registry import BOARD_TYPES
from ratings.boards.entry_files import FILE_POLICIES
from ratings.boards.kinds import DEFAULT_KIND, get_kinds
from ratings.errors import ApplicationError
from ratings.ledger.boards import build_updated_board
from ratings.media import ingestion
from ratings.media.file_types import FileType
from ratings.models import Board
from ratings.models.fields import validate_time_zone
from ratings.time_zones import list_time_zones, resolve_time_zone

ACCESS_CHOICES = {
    "public": ("Anyone", "The board is listed on the site's front page."),
    "link": ("Anyone with the secret link", "Unlisted. You can replace the link at any time."),
    "invite": ("Invited people", "Each gets a link of their own, and needs no account."),
    "login": ("People with an account on this site", "A superuser adds the accounts."),
}
PAIRING_CHOICES = {
    "random": ("Give every pair the same chance", "Pairs are drawn at random."),
    "adaptive": ("Rank everything, in fewer votes", "Voters get the pairs that teach the most."),
    "top": ("Find the best few, in the fewest votes", "Votes go to the contenders; the rest rank roughly."),
}
RULE_CHOICES = {
    "elo": ("Elo", "The usual choice. Every result weighs the same."),
    "football": ("World Football Elo", "Counts goal difference, home ground and the competition."),
    "fifa": ("FIFA ranking", "Counts the competition, shoot-outs and knockout rounds."),
}


def generate_unique_slug(title: str) -> str:
    base_slug = slugify(title)[:50].strip("-_") or "board"
    used_slugs = set(Board.objects.filter(slug__startswith=base_slug).values_list("slug", flat=True))
    return next(
        slug
        for suffix_number in count(1)
        if (slug := f"{base_slug}-{suffix_number}" if suffix_number > 1 else base_slug) not in used_slugs
    )


def _build_setting_field(
    name: str, label: str = "", help_text: str = "", **field_options: Any
) -> forms.Field:
    return build_form_field(
        Board, name, help_text=help_text, **field_options | ({"label": label} if label else {})
    )


def _build_radio_field(
    name: str, label: str, choice_texts: dict[str, tuple[str, str]], help_text: str = ""
) -> forms.Field:
    return _build_setting_field(
        name, label, help_text, choices=build_radio_choices(choice_texts), widget=forms.RadioSelect
    )


def _format_text_by_board_type(voting_text: str, results_text: str = "") -> str:
    """Return HTML with `voting_text` for voting boards and `results_text` for match result boards.

    The page displays only the text for the board type that is selected in the form.
    """
    template = '<span class="for-votes">{}</span><span class="for-games">{}</span>'
    return format_html(template, voting_text, results_text)


def _build_board_type_field(setting: SettingField) -> forms.Field:
    help_text = setting.help_text
    if setting.results_help_text:
        help_text = _format_text_by_board_type(help_text, setting.results_help_text)
    return _build_setting_field(setting.name, setting.label, help_text)


def _insert_field_name(names: list[str], setting: SettingField) -> None:
    names.insert(names.index(setting.before) if setting.before else len(names), setting.name)


class BaseBoardForm(Form):
    title = _build_setting_field(
        "title",
        _format_text_by_board_type("Question", "Title"),
        _format_text_by_board_type(
            "Shown above each pair, like “Which logo is better?”", "Like “Office table tennis”."
        ),
    )
    access = _build_radio_field(
        "access",
        _format_text_by_board_type("Who may take part?", "Who may see it?"),
        ACCESS_CHOICES,
        _format_text_by_board_type(
            "Only invitations and accounts give each person one voice. "
            "Otherwise a voter is a browser, and one person can use several."
        ),
    )
    pairing = _build_radio_field("pairing", "What do you want from the votes?", PAIRING_CHOICES)
    top = _build_setting_field("top", "How many of the best?")
    rule = _build_radio_field("rule", "Rating rule", RULE_CHOICES)

    def clean(self) -> None:
        """Discard errors in the `top` field (number of best items to find) when the page hides that field."""
        kinds = get_kinds()
        visible_fields = kinds.get(self.data.get("kind", ""), kinds[DEFAULT_KIND]).form_fields
        is_top_visible = "top" in visible_fields or (
            "pairing" in visible_fields and self.data.get("pairing") == "top"
        )
        if "top" in self.errors and not is_top_visible:
            del self.errors["top"]


class NewBoardForm(BaseBoardForm):
    kind = forms.ChoiceField(
        label="How will it work?",
        choices=lambda: build_radio_choices(
            {name: (kind.label, kind.description) for name, kind in get_kinds().items()}
        ),
        initial=DEFAULT_KIND,
        widget=forms.RadioSelect,
    )
    time_zone = forms.Field(widget=forms.HiddenInput(attrs={"data-browser-zone": True}), required=False)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        field_order = ["title", "kind", "access", "pairing", "top", "rule"]
        self.conditional_fields = ["pairing", "rule"]  # shown only for a kind that has them in `form_fields`
        for board_type in BOARD_TYPES:
            for setting in board_type.new_board_fields:
                self.fields[setting.name] = _build_board_type_field(setting)
                self.conditional_fields.append(setting.name)
                _insert_field_name(field_order, setting)
        self.order_fields(field_order)
        self._configure_access_field()

    def _configure_access_field(self) -> None:
        """Leave the `access` field unselected, and add each board kind's default access as a data attribute.

        The page's script selects the default for the chosen `kind`.
        """
        access, kinds = self.fields["access"], get_kinds()
        access.widget.attrs["data-default-access"] = access.initial
        for name, kind in kinds.items():
            if default_access := Board(**kind.settings).type.default_settings.get("access"):
                access.widget.attrs[f"data-{name}-access"] = default_access
        access.required, access.initial = False, None
        access_hints = "".join(kind.access_hint for kind in kinds.values())
        access.help_text = format_html("<noscript>{}</noscript>{}", access_hints, access.help_text)

    def get_board_settings(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        if not values["access"]:
            del values["access"]
        kind = get_kinds()[values.pop("kind")]
        for name in self.conditional_fields:
            if name not in kind.form_fields:
                del values[name]
        if values["time_zone"] not in list_time_zones():
            del values["time_zone"]
        return {**values, **kind.settings, "slug": generate_unique_slug(values["title"])}


class SettingsForm(EditForm, answer_settings.AnswerSettingsForm, BaseBoardForm):
    description = _build_setting_field(
        "description",
        "",
        _format_text_by_board_type("What voters should look for."),
        form_class=TextField,
        widget=None,
    )
    slug = _build_setting_field(
        "slug", "Name in the link", "If you change it, links that are out stop working."
    )
    allow_embed = _build_setting_field(
        "allow_embed", "Other sites may embed this board", "The overview then gives you the code."
    )
    entries = _build_setting_field(
        "entries",
        "What may visitors send in?",
        _format_text_by_board_type(
            "Entries wait for your approval. Nobody is asked to judge their own.",
            "Entries wait for your approval.",
        ),
    )
    quota = _build_setting_field(
        "quota",
        "Votes per person",
        "They see a progress bar, then a thank-you page. Leave empty for no limit.",
    )
    allow_repeats = _build_setting_field(
        "allow_repeats", "Offer the same pair more than once", "For one screen that many people share."
    )
    blind = _build_setting_field(
        "blind",
        "Judge blind",
        "Visitors get no names, file names or links, even after the close. You still see them.",
    )
    markdown = _build_setting_field(
        "markdown", "Texts are Markdown", "With headings, tables and highlighted code. A .md file always is."
    )
    hide_standings = _build_setting_field(
        "hide_standings",
        "Hide the standings until the close",
        "So that nobody is swayed, and the podium is a surprise.",
    )
    opens_at = LocalDateTimeField(
        label=_format_text_by_board_type("Voting opens", "Opens"),
        required=False,
        help_text="Leave empty to open it by hand.",
    )
    closes_at = LocalDateTimeField(
        label=_format_text_by_board_type("Voting closes", "Closes"),
        required=False,
        help_text="Leave empty to close it by hand.",
    )
    close_now = forms.BooleanField(label="Yes, close the board now", required=False, widget=forms.HiddenInput)
    time_zone = _build_setting_field(
        "time_zone",
        help_text="For these times, and all others on this board. Type a large city near you.",
        widget=forms.TextInput(attrs={"list": "zones"}),
    )
    k = _build_setting_field("k", help_text="The most that one result can move a rating under Elo.")
    start_rating = _build_setting_field("start_rating")
    skip_is_draw = _build_setting_field("skip_is_draw", help_text="Otherwise a skip counts for nothing.")

    groups: Mapping[str, Sequence[str]] = {
        "The board": ["title", "description", "slug"],
        "Access": ["access", "allow_embed", "entries"],
        VOTING_GROUP: ["pairing", "top", "quota", "allow_repeats"],
        ANSWERS_GROUP: answer_settings.FIELD_NAMES,
        "What visitors see": ["blind", "hide_standings", "markdown"],
        "Times": ["opens_at", "closes_at", "close_now", "time_zone"],
        "Ratings": ["rule", "k", "start_rating", "skip_is_draw"],
    }

    def __init__(self, board: Board, **kwargs: Any) -> None:
        super().__init__(initial={name: getattr(board, name, None) for name in self.base_fields}, **kwargs)
        self.board = board
        self._add_declared_fields()
        for name in board.type.unavailable_settings:
            self.fields.pop(name, None)
        if not (self.is_bound or answer_settings.has_custom_values(board, self.groups[ANSWERS_GROUP])):
            self.collapsed_groups = [ANSWERS_GROUP]
        self.fields["rule"].help_text = "A change in this group rates every result again. None is lost."

    def _add_declared_fields(self) -> None:
        """Add the form fields that every registered board type declares in `settings_fields`.

        Fields of all board types are included, because editing those fields is how a board changes type.
        """
        self.groups = groups = {heading: list(names) for heading, names in self.groups.items()}
        for board_type in BOARD_TYPES:
            for setting in board_type.settings_fields:
                field = self.fields[setting.name] = _build_board_type_field(setting)
                field.initial, field.show_hidden_initial = getattr(self.board, setting.name), True
                _insert_field_name(groups.setdefault(setting.group, []), setting)

    def clean_entries(self) -> str:
        entries: str = self.cleaned_data["entries"]
        types_needing_decoders = {FileType.RECORDING, FileType.DOCUMENT}.intersection(
            FILE_POLICIES[entries].kinds
        )
        if types_needing_decoders and entries != self.board.entries and not ingestion.has_decoders():
            raise forms.ValidationError(ingestion.MISSING_EXTRA_MESSAGE)
        return entries

    def clean_time_zone(self) -> str:
        zone = resolve_time_zone(self.cleaned_data["time_zone"])
        validate_time_zone(zone)
        return zone

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        changes = self.get_changes()
        try:
            updated_board = build_updated_board(self.board, changes)
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from None
        if (
            updated_board.get_state() == "closed" != self.board.get_state()
            and not self.cleaned_data["close_now"]
        ):
            self.fields["close_now"].widget = forms.CheckboxInput()
            standings_warning = " and shows everyone its standings" if self.board.standings_hidden else ""
            self.add_error(
                "closes_at", f"That time has passed, so saving it closes the board{standings_warning}."
            )
        elif (
            "closes_at" in self.changed_data
            and updated_board.get_state() == "draft"
            and updated_board.is_overdue()
        ):
            self.add_error("closes_at", "That time has passed, and the board has not opened yet.")

    def get_changes(self) -> dict[str, Any]:
        changes = super().get_changes()
        changes.pop("close_now", None)
        zone = ZoneInfo(changes.get("time_zone", self.board.time_zone))
        for name in ("opens_at", "closes_at"):
            # Interpret the submitted times in the submitted zone, whichever of the two was edited.
            naive_time: datetime | None = self.cleaned_data[name]
            if naive_time and (name in changes or "time_zone" in changes):
                changes[name] = naive_time.replace(tzinfo=zone)
        return changes
