"""Progress reporting from jobs to the current listener: a terminal or the worker."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

lazy from rich.console import Console
lazy from rich.progress import Progress

MIN_REPORT_INTERVAL_SECONDS = 0.25


class JobProgress(NamedTuple):
    step: str = ""
    percent: int | None = None  # None while the size of the step is unknown


@dataclass
class _Listener:
    callback: Callable[[JobProgress], None]
    next_report_at: float


_listener: ContextVar[_Listener | None] = ContextVar("listener", default=None)


def report_progress(completed: float, total: float | None, step: str = "") -> None:
    """Send progress to the listener, if any. Calls are throttled, and never query the database."""
    listener = _listener.get()
    if listener and (now := time.monotonic()) >= listener.next_report_at:
        listener.next_report_at = now + MIN_REPORT_INTERVAL_SECONDS
        listener.callback(JobProgress(step, min(int(100 * completed / total), 100) if total else None))


@contextmanager
def subscribe_to_progress(
    callback: Callable[[JobProgress], None], *, delay_seconds: float = 0
) -> Iterator[None]:
    """Pass the block's progress reports to `callback`, starting after `delay_seconds`."""
    token = _listener.set(_Listener(callback, time.monotonic() + delay_seconds))
    try:
        yield
    finally:
        _listener.reset(token)


class _ProgressDisplay:
    """Shows progress on stderr: a transient bar on a terminal, otherwise one line per step."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.step: str | None = None

    def show_progress(self, report: JobProgress) -> None:
        step = report.step or "Working"
        if not sys.stderr.isatty():
            if step != self.step:
                print(f"{step}…", file=sys.stderr)
        elif step == self.step:
            self.bar.update(self.bar.task_ids[0], completed=report.percent, refresh=True)
        else:
            self.clear_bar()
            self.bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task(step, total=None if report.percent is None else 100)
            self.bar.start()
        self.step = step

    def clear_bar(self) -> None:
        if self.bar:
            self.bar.stop()


@contextmanager
def show_progress_bar() -> Iterator[None]:
    """Show progress reports from the block on stderr, starting 0.5 seconds after the block is entered."""
    display = _ProgressDisplay()
    try:
        with subscribe_to_progress(display.show_progress, delay_seconds=0.5):
            yield
    finally:
        display.clear_bar()
