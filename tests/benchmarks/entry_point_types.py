"""The `EntryPoint` type, and decorators that build one from an untimed function of a `BoardFixture`."""

from collections.abc import Callable
from typing import NamedTuple


class EntryPoint(NamedTuple):
    """One operation to time: the request or command in `template`, or a callable that `prepare` returns."""

    name: str
    board_type: str  # also the board's slug
    template: str = ""  # such as "POST {api}/votes" or "facemash verify"
    prepare: Callable = lambda fixture: None  # returns a request's body or a command's extra arguments
    expected_status: int | None = None  # None accepts the usual success codes
    # timed until its jobs finish; other entry points should cost about the same on any board
    is_long_running: bool = False
    expected_job: str = ""  # a job that must run on a large board
    is_single_run: bool = False  # it cannot be repeated

    @property
    def is_organiser_request(self):
        return self.name.startswith(("admin", "job")) or self.name.endswith(("organiser", "organiser, cold"))


def declare_request(name, board_type, template, **options):
    return lambda prepare: EntryPoint(name, board_type, template, prepare, **options)


def declare_command(template, board_type, note="", **options):
    name = f"`{template}`" + f", {note}" * bool(note)
    return lambda prepare: EntryPoint(
        name, board_type, f"facemash {template}", prepare, is_long_running=True, **options
    )


def declare_job(name, board_type, job_name, template="", **options):
    return lambda prepare: EntryPoint(
        f"job: {name}", board_type, template, prepare, is_long_running=True, expected_job=job_name, **options
    )
