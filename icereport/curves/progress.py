"""
Shows which stage of long work is running, and how far it has come.

`tracking` opens the display. Each `stage` inside it fills the bar once, and can be cut into
parts. `run_tasks` fills the running stage or part as its tasks finish. Clocks are read only to
inform the user: no result depends on them.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from html import escape
from time import monotonic
from typing import Any

from icereport.settings import Settings

_SECONDS_BEFORE_BAR = 0.5  # quicker work shows nothing, unless progress was asked for
_SECONDS_BETWEEN_DRAWINGS = 0.2
_SECONDS_BETWEEN_LINES = 15.0
_LINES_THIN_OUT = 0.1  # in long work, lines are this share of the time so far apart


@dataclass(frozen=True)
class _Span:
    """The stretch of the running stage's bar that the running work fills."""

    display: "Display"
    start: float = 0.0
    end: float = 1.0

    def at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)


_DISPLAY: ContextVar["Display | None"] = ContextVar("display", default=None)
_SPAN: ContextVar[_Span | None] = ContextVar("span", default=None)


@contextmanager
def tracking(settings: Settings) -> Iterator[None]:
    """Show the progress of the stages inside, as the `progress` setting asks."""
    with closing(_display_for(settings.progress)) as display, _set(_DISPLAY, display):
        yield


def stage(label: str) -> AbstractContextManager[None]:
    """Run a stage of the work. Outside `tracking`, this does nothing."""
    display = _DISPLAY.get()
    if display is None:
        return _set(_SPAN, None)
    display.begin(label)
    return _set(_SPAN, _Span(display))


def stage_part(start: float, end: float) -> AbstractContextManager[None]:
    """Run work that fills the running stage from the share `start` to the share `end`."""
    span = _SPAN.get()
    if span is None:
        return _set(_SPAN, None)
    return _set(_SPAN, replace(span, start=span.at(start), end=span.at(end)))


def finish_step(number: int, total: int) -> None:
    """Say that `number` of the `total` steps of the running stage or part are done."""
    span = _SPAN.get()
    if span is not None:
        span.display.reach(span.at(number / total))


@contextmanager
def _set(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Display:
    """Follows the work and shows nothing. Its subclasses show it in their own ways."""

    def __init__(self, asked_for: bool = False) -> None:
        self.asked_for = asked_for
        self.stage = ""
        self.done = 0.0  # the share of the stage
        self._started = monotonic()

    @property
    def elapsed(self) -> float:
        """The seconds since the work started."""
        return monotonic() - self._started

    @property
    def status(self) -> str:
        """How far the work has come, in one line."""
        minutes, seconds = divmod(int(self.elapsed), 60)
        return f"{self.stage}: {int(100 * self.done)}% done, {minutes}:{seconds:02} since the start"

    def begin(self, stage: str) -> None:
        """Start a stage, with an empty bar."""
        self.stage = stage
        self.done = 0.0
        self.show(is_new_stage=True)

    def reach(self, done: float) -> None:
        """Fill the stage's bar to this share. It never falls."""
        self.done = max(self.done, done)
        self.show(is_new_stage=False)

    def show(self, is_new_stage: bool) -> None:
        """Draw the progress, if a drawing is due."""

    def close(self) -> None:
        """Take away the bar, if there is one."""


class LogLines(Display):
    """A plain line now and then. If progress was asked for, also one as each stage starts."""

    _next_line = _SECONDS_BETWEEN_LINES

    def show(self, is_new_stage: bool) -> None:
        elapsed = self.elapsed
        if elapsed >= self._next_line or (is_new_stage and self.asked_for):
            print(f"icereport: {self.status}", file=sys.stderr, flush=True)
            self._next_line = elapsed + max(_SECONDS_BETWEEN_LINES, _LINES_THIN_OUT * elapsed)


class TerminalBar(Display):
    """A bar on standard error, with the time left in its stage. It is gone when the work ends."""

    _bar: Any = None

    def show(self, is_new_stage: bool) -> None:
        if self._bar is None:
            if not self.asked_for and self.elapsed < _SECONDS_BEFORE_BAR:
                return
            self._bar = self._started_bar()
        (task,) = self._bar.task_ids
        if is_new_stage:
            self._bar.reset(task)  # one stage's pace says nothing of the next
        self._bar.update(task, description=self.stage, completed=self.done)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _started_bar(self) -> Any:
        # rich is slow to import, so only a run that shows a bar pays for it.
        from rich import console, progress

        bar = progress.Progress(
            progress.TextColumn("{task.description:<14}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left in this stage"),
            console=console.Console(stderr=True),
            refresh_per_second=1 / _SECONDS_BETWEEN_DRAWINGS,
            speed_estimate_period=float("inf"),  # a slow model's steps can be minutes apart
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self.stage, total=1)
        bar.start()
        return bar


class NotebookBar(Display):
    """An HTML bar in the cell's output. It needs no widgets, and is gone when the work ends."""

    _handle: Any = None
    _next_drawing = _SECONDS_BEFORE_BAR

    def show(self, is_new_stage: bool) -> None:
        is_shown = self.asked_for or self._handle is not None
        if self.elapsed >= self._next_drawing or (is_new_stage and is_shown):
            self._draw()

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)

    def _draw(self) -> None:
        from IPython.display import display

        bar = f'<progress value="{self.done:.3f}" aria-label="icereport"></progress>'
        content = {
            "text/html": f"<div>{bar} {escape(self.status)}</div>",
            "text/plain": self.status,
        }
        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)
        self._next_drawing = self.elapsed + _SECONDS_BETWEEN_DRAWINGS


def _display_for(wanted: bool | None) -> Display:
    """The display that suits where the program runs, given the `progress` setting."""
    if wanted is False or sys.stderr is None:
        return Display()
    if _in_notebook():
        return NotebookBar(bool(wanted))
    if sys.stderr.isatty():
        return TerminalBar(bool(wanted))
    return LogLines(bool(wanted))


def _in_notebook() -> bool:
    """Whether this is a Jupyter kernel. IPython in a terminal has no `kernel`."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
