"""
Finds the faults that would make an audit's findings misleading. See docs/alarms.md.

    ranges   a feature's values are not those that the model was fitted on
    target   the target is not what the model predicts
    leaks    a feature nearly gives the target away
"""

from icereport.curves.swept import SweptCurves
from icereport.process import one_blas_thread
from icereport.results.alarms import Alarm
from icereport.stats.alarms.leaks import leak_alarms
from icereport.stats.alarms.ranges import range_alarms
from icereport.stats.alarms.target import target_alarm
from icereport.stats.target import Predictions


def find_alarms(swept: SweptCurves, predictions: Predictions) -> tuple[Alarm, ...]:
    """The alarms on one model and its table. A cause comes before what it may explain."""
    is_class = swept.scale.kind.is_class
    with one_blas_thread:
        ranges = range_alarms(swept, predictions)
        target = target_alarm(predictions, is_class, [one.feature or "" for one in ranges])
        if target is not None:
            return (*ranges, target)
        return (*ranges, *leak_alarms(swept, predictions))
