"""Writes audit log entries. The admin, the API and commands each set the Actor for new entries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from string.templatelib import Interpolation, Template
from typing import NamedTuple

from django.db.models import Model

from ratings.infra.database import write_transaction
from ratings.models import AuditLogEntry, Board, Mention, Voter
from ratings.models.audit_log import ERASED

EntryPoint = AuditLogEntry.EntryPoint


class Actor(NamedTuple):
    """The entry point (admin, API, command or script) and the user id responsible for a change.

    JSON-serializable, so an Actor can be a job argument.
    """

    entry_point: str
    user_id: int | None = None


_actor = ContextVar[Callable[[], Actor]]("actor", default=lambda: Actor(EntryPoint.SCRIPT))
_is_disabled = ContextVar("muted", default=False)
_collectors = ContextVar[tuple[list[AuditLogEntry], ...]]("listeners", default=())


def write_entry(subject: Model, message: str | Template) -> None:
    """Save an audit log entry with `message` about `subject`, which is a Board or any other model instance.

    Call in the transaction that makes the change. To name a person, pass a t-string that interpolates the
    person's Voter or an unsaved Mention. The name is then stored in a separate Mention row, which is deleted
    when the person is erased.
    """
    if _is_disabled.get():
        return
    entry_point, user_id = get_actor()
    board_id = subject.pk if isinstance(subject, Board) else None
    parts = list(_flatten_template(message))
    entry = AuditLogEntry(
        board_id=board_id,
        subject=str(subject)[:200],
        redacted_text="",
        user_id=user_id,
        entry_point=entry_point,
    )
    for part in parts:
        if isinstance(part, Mention):
            part.entry, part.start = entry, len(entry.redacted_text)
        entry.redacted_text += part if isinstance(part, str) else ERASED
    entry.text = "".join(map(str, parts))
    with write_transaction():
        entry.save()
        Mention.objects.bulk_create(part for part in parts if isinstance(part, Mention))
    for entries in _collectors.get():
        entries.append(entry)


def join_parts(separator: str, parts: Iterable[object]) -> Template:
    """Join `parts` with `separator` into a t-string Template, which preserves Voter and Mention parts."""
    return Template(*[piece for part in parts for piece in (separator, Interpolation(part))][1:])


def _flatten_template(value: object) -> Iterator[str | Mention]:
    if isinstance(value, Template):
        for part in value:
            if isinstance(part, str):
                yield part
            elif part.format_spec:
                yield format(part.value, part.format_spec)
            else:
                yield from _flatten_template(part.value)
    elif isinstance(value, Voter):
        yield Mention(voter=value, name=str(value))
    else:
        yield value if isinstance(value, Mention) else str(value)


def get_actor() -> Actor:
    return _actor.get()()


@contextmanager
def use_actor(actor: Actor | Callable[[], Actor]) -> Iterator[None]:
    """Attribute audit log entries written in the block to `actor`. A callable is evaluated lazily."""
    with _set_context_variable(_actor, actor if callable(actor) else lambda: actor):
        yield


@contextmanager
def disable_entries() -> Iterator[None]:
    """Discard audit log entries written in the block. Use within a change that logs its own summary."""
    with _set_context_variable(_is_disabled, True):
        yield


@contextmanager
def collect_entries() -> Iterator[list[AuditLogEntry]]:
    """Yield a list that collects the audit log entries written in the block. May be nested."""
    entries: list[AuditLogEntry] = []
    with _set_context_variable(_collectors, (*_collectors.get(), entries)):
        yield entries


@contextmanager
def _set_context_variable[T](variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
