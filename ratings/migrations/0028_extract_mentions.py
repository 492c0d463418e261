"""People's names move from history lines and sent forms into rows that refer to the person."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import migrations, models

ERASED = "[erased]"
# Each sentence that named a voter, as it was worded until now.
DELETED = re.compile(r"Deleted the invitation of (.+?)\.( Their votes and entries stay\.)?", re.DOTALL)
RENAMED = re.compile(r"Renamed the invitation of (.+ to .+)\.", re.DOTALL)
RENEWED = re.compile(r"Gave (.+) a new link\. The old one no longer works\.", re.DOTALL)
REVOKED = re.compile(r"(?:Revoked|Restored) the invitation of (.+)\.", re.DOTALL)
VOIDED = re.compile(
    r"(?:Voided|Restored|Began to void|Began to restore) [\d,]+ votes? by (?![\d,]+ voters\.$)(.+)\.",
    re.DOTALL,
)
ITEM_CHANGED = re.compile(r"Changed “(.*?)” \((.*)\)\.", re.DOTALL)
ITEM_PERSON = re.compile(
    r"(?:^|; )(entrant|belongs to): (.+?)"
    r"(?=; [A-Za-z ]+: |; a new (?:file|picture)$|$)",
    re.DOTALL,
)
MAX_EDITED_VALUE_LENGTH = 80


class NameResolver:
    """Finds who a name meant on one board. It must be given the lines from newest to oldest."""

    def __init__(self, apps: Any, alias: str, board_id: int | None) -> None:
        self.voters, self.items, self.reports = (
            apps.get_model("ratings", name)._base_manager.using(alias) for name in ("Voter", "Item", "Report")
        )
        self.voters, self.items = self.voters.filter(board=board_id), self.items.filter(board=board_id)
        self.reports = self.reports.filter(item__board=board_id)
        # A new link left a revoked copy of the voter. So did deleting an invitation, but without its name.
        self.unused = self.voters.filter(key__startswith="i", invitation=None, revoked=True)
        self.unused = self.unused.filter(matches=None, entries=None, participant=None)
        self.old_keys, self.by_name = defaultdict(list), {}
        for name, key in self.unused.exclude(name="").values_list("name", "key"):
            self.old_keys[name].append(key)
        named = self.voters.exclude(pk__in=self.unused.values("pk")).exclude(name="")
        # Of two with one name, the one who has an invitation comes last and is kept.
        for pk, name in named.order_by(models.F("invitation").asc(nulls_first=True)).values_list(
            "pk", "name"
        ):
            self.by_name[name] = pk

    def find_voter_id(self, name: str) -> int | None:
        if name not in self.by_name and (numbered := re.fullmatch(r"Voter (\d{1,9})", name)):
            voter_id: int | None = self.voters.filter(pk=numbered[1]).values_list("pk", flat=True).first()
            return voter_id
        return self.by_name.get(name)

    def find_mentions(self, text: str) -> list[tuple[Any, ...]]:
        """Return (start, name, voter_id, item_id) for each name in `text`. Both ids are None if unknown."""
        if match := DELETED.fullmatch(text):
            # Any later invitation with this name is another person's.
            deleted = self.voters.filter(name=match[1], invitation=None, key__startswith="i")
            deleted = deleted.exclude(pk__in=self.unused.values("pk")).values_list("pk", flat=True)
            self.by_name[match[1]] = deleted.last() if match[2] else None
        elif match := RENAMED.fullmatch(text):
            splits = list(_split_once(match[1], " to "))
            old, new = next((pair for pair in splits if self.find_voter_id(pair[1])), splits[0])
            self.by_name[old] = voter_id = self.by_name.pop(new, None)
            return [(match.start(1), old, voter_id, None), (match.end(1) - len(new), new, voter_id, None)]
        elif match := RENEWED.fullmatch(text):
            if (voter_id := self.find_voter_id(match[1])) and (keys := self.old_keys.pop(match[1], None)):
                self.reports.filter(reporter__in=keys).update(reporter=self.voters.get(pk=voter_id).key)
        elif (match := VOIDED.fullmatch(text)) and not self.find_voter_id(match[1]):
            for first, second in _split_once(match[1], " and "):
                if self.find_voter_id(first) or self.find_voter_id(second):
                    starts = match.start(1), match.end(1) - len(second)
                    names = zip(starts, (first, second), strict=True)
                    return [(start, name, self.find_voter_id(name), None) for start, name in names]
        elif changed := ITEM_CHANGED.fullmatch(text):
            return list(self.find_entrants(changed))
        if match := match or REVOKED.fullmatch(text):
            return [(match.start(1), match[1], self.find_voter_id(match[1]), None)]
        return []

    def find_entrants(self, changed: re.Match[str]) -> Iterator[tuple[Any, ...]]:
        for match in ITEM_PERSON.finditer(changed[2]):
            label, name = match.groups()
            if name == "none":
                continue
            start = changed.start(2) + match.start(2)
            if label == "belongs to":
                if len(name) == MAX_EDITED_VALUE_LENGTH:
                    voter_id = next((pk for full, pk in self.by_name.items() if full.startswith(name)), None)
                else:
                    voter_id = self.find_voter_id(name)
                yield start, name, voter_id, None
            elif item := (
                self.items.filter(name=changed[1], entrant=name).first()
                or self.items.filter(entrant=name).first()
                or self.items.filter(name=changed[1]).exclude(entrant="").first()
            ):
                yield start, name, item.entered_by_id, item.pk
            else:
                yield start, name, None, None


def _split_once(text: str, separator: str) -> Any:
    for match in re.finditer(f"(?={separator})", text):
        yield text[: match.start()], text[match.start() + len(separator) :]


def extract_mentions(apps: Any, schema_editor: Any) -> None:
    """A name that belongs to no voter or entry could never be erased, so it is erased now."""
    alias = schema_editor.connection.alias
    lines = apps.get_model("ratings", "HistoryLine").objects.using(alias)
    mentions = apps.get_model("ratings", "Mention").objects.using(alias)
    for board_id in set(lines.values_list("board", flat=True)):  # None for the lines of deleted boards
        resolver = NameResolver(apps, alias, board_id)
        for pk, text in list(lines.filter(board=board_id).order_by("-pk").values_list("pk", "what")):
            redacted, end = "", 0
            for start, name, voter_id, item_id in resolver.find_mentions(text):
                redacted += text[end:start]
                if (voter_id or item_id) and name != ERASED:
                    mentions.create(
                        line_id=pk, start=len(redacted), name=name[:200], voter_id=voter_id, item_id=item_id
                    )
                redacted, end = redacted + ERASED, start + len(name)
            if end:
                lines.filter(pk=pk).update(what=redacted + text[end:])
        with_reports = resolver.reports.values("reporter")
        resolver.unused.exclude(key__in=with_reports).update(name="", attributes={})


def remove_searches(apps: Any, schema_editor: Any) -> None:
    forms = apps.get_model("ratings", "SentForm").objects.using(schema_editor.connection.alias)
    for key, url in list(forms.filter(led_to__contains="?").values_list("pk", "led_to")):
        forms.filter(pk=key).update(led_to=url.partition("?")[0])


class Migration(migrations.Migration):
    dependencies = [("ratings", "0027_mentions_and_erasures")]

    operations = [
        migrations.RunPython(extract_mentions, migrations.RunPython.noop),
        migrations.RunPython(remove_searches, migrations.RunPython.noop),
    ]
