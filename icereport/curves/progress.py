"""
Measures how far a piece of work has come, so that one bar can stand for all of its stages.

`tracking` opens the bar. Each `stage` inside it has a share of the bar, which can be cut
into parts. `run_tasks` fills the running stage or part as its tasks finish. Clocks are read only
to inform the user: no result depends on them.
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


class Display:
    """Shows nothing. Its subclasses show progress in their own ways."""

    def __init__(self, asked_for: bool = False) -> None:
        self.asked_for = asked_for
        self._started = monotonic()

    @property
    def elapsed(self) -> float:
        """The seconds since the work started."""
        return monotonic() - self._started

    def update(self, stage: str, done: float) -> None:
        """Show the stage that is running, and the share of all the work that is done."""

    def say(self, sentence: str) -> None:
        """Show a sentence."""

    def close(self) -> None:
        """Take away the bar, if there is one."""


def display_for(wanted: bool | None) -> Display:
    """The display that suits where the program runs, given the `progress` setting."""
    if wanted is False or sys.stderr is None:
        return Display()
    if _in_notebook():
        return NotebookBar(bool(wanted))
    if sys.stderr.isatty():
        return TerminalBar(bool(wanted))
    return LogLines(bool(wanted))


class LogLines(Display):
    """A plain line now and then. If progress was asked for, also one as each stage starts."""

    _stage = ""
    _next_line = _SECONDS_BETWEEN_LINES

    def update(self, stage: str, done: float) -> None:
        elapsed = self.elapsed
        is_new_stage = stage != self._stage
        self._stage = stage
        if elapsed >= self._next_line or (is_new_stage and self.asked_for):
            self.say(f"{stage}: {_status(done, elapsed)}")
            self._next_line = elapsed + max(_SECONDS_BETWEEN_LINES, _LINES_THIN_OUT * elapsed)

    def say(self, sentence: str) -> None:
        print(f"icereport: {sentence}", file=sys.stderr, flush=True)


class TerminalBar(Display):
    """A bar on standard error, which is gone when the work ends."""

    _bar: Any = None

    def update(self, stage: str, done: float) -> None:
        if self._bar is None and not self.asked_for and self.elapsed < _SECONDS_BEFORE_BAR:
            return
        bar = self._started_bar()
        bar.update(bar.task_ids[0], description=stage, completed=done)

    def say(self, sentence: str) -> None:
        self._started_bar().console.print(sentence, markup=False, highlight=False)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _started_bar(self) -> Any:
        if self._bar is None:
            # rich is slow to import, so only a run that shows a bar pays for it.
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description:<14}"),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                refresh_per_second=1 / _SECONDS_BETWEEN_DRAWINGS,
                get_time=lambda: self.elapsed,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("", total=1)
            self._bar.tasks[0].start_time = 0.0  # the work began before the bar appeared
            self._bar.start()
        return self._bar


class NotebookBar(Display):
    """An HTML bar in the cell's output. It needs no widgets, and is gone when the work ends."""

    _handle: Any = None
    _stage = ""
    _done = 0.0
    _sentence = ""
    _next_drawing = _SECONDS_BEFORE_BAR

    def update(self, stage: str, done: float) -> None:
        is_new_stage = stage != self._stage
        self._stage = stage
        self._done = done
        is_shown = self.asked_for or self._handle is not None
        if self.elapsed >= self._next_drawing or (is_new_stage and is_shown):
            self._draw()

    def say(self, sentence: str) -> None:
        self._sentence = sentence
        self._draw()

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)

    def _draw(self) -> None:
        from IPython.display import display

        text = f"{self._stage or 'Starting'}: {_status(self._done, self.elapsed)}"
        bar = f'<progress value="{self._done:.3f}" aria-label="icereport"></progress>'
        content = {
            "text/html": f"<div>{escape(self._sentence)}</div><div>{bar} {escape(text)}</div>",
            "text/plain": f"{self._sentence}\n{text}".strip(),
        }
        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)
        self._next_drawing = self.elapsed + _SECONDS_BETWEEN_DRAWINGS


def _in_notebook() -> bool:
    """Whether this is a Jupyter kernel. IPython in a terminal has no `kernel`."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _status(done: float, elapsed: float) -> str:
    minutes, seconds = divmod(int(elapsed), 60)
    return f"{int(100 * done)}% of the work done after {minutes}:{seconds:02}"


LONG_SECONDS = 10.0  # work that is expected to take this long is announced before it starts


@dataclass
class _Meter:
    """The share of all the work that is done. It never falls."""

    display: Display
    spans: dict[str, tuple[float, float]]  # where each stage starts and ends, from 0 to 1
    done: float = 0.0

    def reach(self, label: str, done: float) -> None:
        self.done = max(self.done, done)
        self.display.update(label, self.done)


@dataclass(frozen=True)
class _Span:
    """The stretch of the bar that the running work fills."""

    meter: _Meter
    label: str = ""  # empty outside any stage
    start: float = 0.0
    end: float = 0.0

    def at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)


_SPAN: ContextVar[_Span | None] = ContextVar("span", default=None)


@contextmanager
def tracking(expected: dict[str, float], settings: Settings) -> Iterator[None]:
    """Show one bar for all the stages inside. `expected` holds each one's seconds, in order."""
    total = sum(expected.values()) or 1.0
    spans = {}
    start = 0.0
    for label, seconds in expected.items():
        spans[label] = (start, start + seconds / total)
        start += seconds / total
    with closing(display_for(settings.progress)) as display, _inside(_Span(_Meter(display, spans))):
        yield


def stage(label: str) -> AbstractContextManager[None]:
    """Run one of the stages that `tracking` expects. Outside `tracking`, this does nothing."""
    span = _SPAN.get()
    if span is None:
        return _inside(None)
    start, end = span.meter.spans[label]
    span.meter.reach(label, start)
    return _inside(_Span(span.meter, label, start, end))


def stage_part(start: float, end: float) -> AbstractContextManager[None]:
    """Run work that fills the running stage from the share `start` to the share `end`."""
    span = _SPAN.get()
    if span is None:
        return _inside(None)
    return _inside(replace(span, start=span.at(start), end=span.at(end)))


def finish_step(number: int, total: int) -> None:
    """Say that `number` of the `total` steps of the running stage or part are done."""
    span = _SPAN.get()
    if span is not None and span.label:
        span.meter.reach(span.label, span.at(number / total))


def announce(notice: str | None) -> None:
    """Show a notice beside the bar."""
    span = _SPAN.get()
    if span is not None and notice is not None:
        span.meter.display.say(notice)


def roughly(seconds: float) -> str:
    """A duration in words, no more exactly than an estimate deserves."""
    if seconds < 90:
        return f"{5 * max(1, round(seconds / 5))} seconds"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} minutes"
    return f"{round(seconds / 3600):,} hours"


@contextmanager
def _inside(span: _Span | None) -> Iterator[None]:
    token = _SPAN.set(span)
    try:
        yield
    finally:
        _SPAN.reset(token)
