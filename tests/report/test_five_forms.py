"""The page, the static page, the PDF, Markdown and the terminal give the numbers of the results."""

import re

import numpy as np
import pytest

import icereport

from forms import five_forms
from simulations import noise, uniform

X = uniform(600, ["age", "debt", "rent"])
NUMBER = re.compile(r"(?<![\w.])[−+]?\d[\d,]*(?:\.\d+)?%?")


def model(t):
    return 2 * t.age * t.debt + 0.5 * t.rent * t.age + t.rent + t.age


def row_of(lines, name):
    """The first line that starts with this name and goes on with figures."""
    return next(line for line in lines if re.match(rf"{name} [▁-█ ]*[−\d]", line))


def assert_gives(row, values):
    """The row's first numbers are these, to the digits that it shows."""
    shown = NUMBER.findall(row)
    assert len(shown) >= len(values), row
    for text, value in zip(shown, values, strict=False):
        digits = text.replace("−", "-").replace(",", "").rstrip("%")
        step = 10.0 ** -len(digits.partition(".")[2])
        assert abs(float(digits) - value * (100 if "%" in text else 1)) <= 0.51 * step, row


def test_a_reports_ranking_is_the_same_in_every_form(capsys):
    y = model(X) + noise(600, 2)
    report = icereport.explain(model, X, y, held_out=True, grid=6, rows=100, lineups=0, jobs=1)
    for form, lines in five_forms(report, capsys).items():
        for feature in report.ranking.iter_rows(named=True):
            row = row_of(lines, feature["feature"])
            assert f"{feature['verdict'].capitalize()} {feature['partner']}" in row, form
            if form == "terminal":
                assert_gives(row, [feature["score"]])
                continue
            columns = "score score_low score_high p_value gain importance extrapolated_share"
            values = [feature[name] for name in columns.split()]
            # A bound stands for a figure that is too small to write.
            if "<0.001" in row:
                assert values[3] < 0.001
                values[3] = 0.001
            assert_gives(row, values[:-1] if "<1%" in row else values)
        if form != "terminal":
            for pair in report.pairs.iter_rows(named=True):
                row = row_of(lines, f"{pair['feature']} × {pair['partner']}")
                assert_gives(row, [pair["strength"], pair["h2"]])


def test_three_models_give_the_same_figures_in_every_form(capsys):
    models = {"one": lambda t: t.age + 1, "two": lambda t: 2 * t.age + t.debt + 2, "three": model}
    tables = {"one": ["age"], "two": ["age", "debt"]}
    fitted = {
        name: reading(function, tables.get(name, X.columns)) for name, function in models.items()
    }
    comparison = icereport.compare(fitted, X, grid=6, rows=100, jobs=1)
    means = [np.mean(function(X)) for function in models.values()]
    for form, lines in five_forms(comparison, capsys).items():
        assert_gives(row_of(lines, "Mean prediction"), means)
        if form == "terminal":
            continue
        # Two of the three models read debt, which is enough to measure its move.
        for feature in comparison.features.filter(feature="debt").iter_rows(named=True):
            row = row_of([line.replace("– ", "") for line in lines], "debt")
            assert_gives(row, [feature["curve_change"], feature["effect_change"]])


def reading(function, columns):
    """A model that names the columns that it reads."""

    class Fitted:
        feature_names_in_ = np.array(list(columns))

        def predict(self, rows):
            return function(rows).to_numpy()

    return Fitted()


@pytest.mark.parametrize("character", ["\x00", "\x1b", "\u202e"])
def test_a_character_that_acts_on_a_screen_is_spelt_out_in_every_form(character, capsys):
    rows = X[:60].rename(columns={"age": f"a{character}b"})
    report = icereport.explain(lambda t: t.iloc[:, 0] * t.debt, rows, grid=4, pairs=0, jobs=1)
    for form, lines in five_forms(report, capsys).items():
        assert any(f"a\\u{ord(character):04x}b" in line for line in lines), form
    page = report.to_html()
    assert f"a{character}b" not in page + report.to_markdown()
    assert f"a{character}b" in report
