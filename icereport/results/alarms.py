"""Faults in the model or its inputs. A report states them before its findings."""

from dataclasses import dataclass
from typing import Literal

AlarmKind = Literal[
    "target",  # the model was not fitted to this target, so nothing is tested against it
    "held_out",  # the rows were said to be held out, and the model has seen them
    "range",  # a feature's values lie outside those that the model was fitted on
    "leak",  # a feature nearly gives the target away
    "stopped",  # in a comparison: a feature acted, and no longer does
]


@dataclass(frozen=True)
class Alarm:
    """One fault. Alarms are shared in comments, so they never quote a row's value."""

    kind: AlarmKind
    text: str  # what is wrong, its likely cause and the remedy, as plain sentences
    feature: str | None = None  # the one at fault, if there is one
