"""
Measures how far a piece of work has come, so that one bar can stand for all of its stages.

`tracking` opens the bar. Each `stage` inside it has a share of the bar, which can be cut
into parts. `run_tasks` fills the running stage or part as its tasks finish. Clocks are read only
to inform the user: no result depends on them.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from icereport.engine.progress_displays import Display, display_for
from icereport.settings import Settings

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
