"""The charts of a pair that changed, read by their plotted values."""

import numpy as np
import pytest

import icereport
from icereport.report.charts.comparison import difference_plot, finding_plots, split_plots
from icereport.report.charts.plot import centred
from icereport.report.words.changes import stated_changes

from simulations import uniform

X = uniform(300, "ab").assign(kind=np.tile(["u", "v"], 150))


def old(t):
    return t.a + t.b


def new(t):
    return old(t) + t.a * np.where(t.kind == "u", 2, -2)


def compared(before, **settings):
    changes = icereport.compare(before, new, X, grid=8, **settings).changes
    return changes, changes.outputs[0]


def slopes(plot, grid):
    return centred(plot.lines["series"].curves, 0)[:, -1] / np.ptp(grid)


def test_curves_are_split_by_the_partner_old_beside_new():
    changes, output = compared(lambda t: old(t) + (t.kind == "u"))
    [subject] = [
        one.subject for one in stated_changes(changes, output) if "interaction" in str(one.said)
    ]
    before, after = finding_plots(changes, output, subject)
    grid = output.results[0].by_name["a"].grid
    assert slopes(before, grid) == pytest.approx([1])
    assert slopes(after, grid) == pytest.approx([3, -1])
    assert [label for label, _ in after.legend] == ["u", "v"]
    assert before.values["alsoCover"] == after.values["alsoCover"]


def test_the_two_way_difference_is_the_new_interaction_less_the_old():
    changes, output = compared(lambda t: old(t) + t.a * np.where(t.kind == "u", 0.5, -0.5))
    plot = difference_plot(changes, output, ("a", "kind"))
    [grid] = [axis.positions for axis in output.results[-1].pairs[0].axes if axis.name == "a"]
    for_u, for_v = slopes(plot, grid)
    assert for_u - for_v == pytest.approx(4 - 1)


def test_without_row_values_the_two_way_plots_stand_in():
    changes, output = compared(lambda t: old(t) + t.a * (t.kind == "u") / 2, row_values=False)
    plots = split_plots(changes, output, ("a", "kind"))
    assert [plot.title for plot in plots] == ["In the old model", "In the new model"]
    assert not any("rows" in plot.lines for plot in plots)
