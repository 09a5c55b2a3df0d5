"""With `row_values=False`, no value that fewer than five rows share is quoted anywhere.

The search walks whatever the files hold, so it covers any field that is added to them.
"""

import json
import re
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.report.outline import outline_of
from icereport.report.writers.terminal import print_outline

from simulations import uniform
from unpacking import page_data, stored_contents, visible_text

ROWS = 240
NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?![\w.]?\w)")  # and not part of a hash


def planted_table(seed):
    """A number that few rows share is long and not round, so no count or tick can equal it."""
    rng = np.random.default_rng(seed)

    def unround(low, high, count=ROWS):
        return rng.choice([number for number in range(low, high) if number % 5], count)

    def with_rare(common, rare):
        values = list(rng.choice(common, ROWS))
        places = iter(rng.permutation(ROWS))
        for value in rare:
            for _ in range(rng.integers(1, 5)):
                values[next(places)] = value
        return values

    days = pd.date_range("1990-01-01", periods=3000)
    table = pd.DataFrame(
        {
            "amount": unround(20_000, 23_000),
            "score": unround(310_000, 319_000) / 100,
            "single": (unround(410_000, 419_000) / 100).astype(np.float32),
            "limit": with_rare([50_000, 51_000, 52_000], unround(50_000, 53_000, 6)),
            "gappy": with_rare([np.nan, np.nan, 70_000.0], unround(70_000, 70_900, 3)),
            "opened": rng.choice(days[days.day > 1], ROWS),
            "town": with_rare(["Big", "Small"], ["Hermitage", "Lighthouse"]),
            "trade": with_rare(["clerk", "cook"], ["Astronaut"]),
            "region": with_rare(["north", "south"], ["Atlantis"]),
            "wealth": unround(80_000, 80_400),
        }
    )
    table["opened"] = table.opened.dt.date if seed % 2 else table.opened
    table["weight"] = np.where(table.town == "Hermitage", 40.125, 1.0)
    table["customer"] = [f"Customer{number}x" for number in range(ROWS)]
    effects = formula(pd.get_dummies(table, columns=["trade"]))
    table["spend"] = 90_000 + 100 * effects + rng.normal(0, 40, ROWS)
    return table


def formula(t):
    amount = (t.amount - 21_500) / 1000
    is_cook = t.trade_cook
    year = pd.to_datetime(t.opened).dt.year
    return (
        amount * (t.score > 3140)
        + (t.limit - 51_000) / 900 * (t.single > 4150) * (year > 1993)
        + amount * t.gappy.isna()
        + (t.town == "Big") * (t.score - 3150) / 50
        + is_cook * amount
    )


def secrets_of(table):
    """The rare numbers, and the rare words and dates."""
    numbers, words = set(), set()
    for _, column in table.drop(columns="weight").items():
        counts = column.value_counts()
        rare = counts.index[counts < 5]
        if pd.api.types.is_numeric_dtype(column):
            # A single-precision number is stored with more digits than it is written with.
            numbers |= set(rare.astype(float)) | set(map(float, rare.to_numpy().astype(str)))
        else:
            words |= {str(value).removesuffix(" 00:00:00") for value in rare}
    return np.array(sorted(numbers)), words


def charts_of(document):
    """The Vega-Lite behind `chart` and the images."""
    if isinstance(document, icereport.Comparison):
        return [document.chart(name) for name in ("amount", "town")]
    pair = document.pairs.row(0)[:2]
    kinds = {"amount": "all", "opened": "observed", "town": "ice", "score": "subgroups"}
    return [document.pair_chart(*pair), *(document.chart(*asked) for asked in kinds.items())]


def forms_of(document, capsys):
    """The JSON, the page, the Markdown and the terminal's summary, each decoded."""
    print_outline(outline_of(document._results))
    html = document.to_html()
    return [
        json.loads(document.to_json()),
        [visible_text(html), page_data(html)],
        unescape(document.to_markdown()),
        capsys.readouterr().out,
    ]


def leaks(forms, table):
    """The table's rare values that are anywhere in these decoded forms."""
    rare_numbers, rare_words = secrets_of(table)
    texts, numbers = stored_contents(forms)
    text = "\n".join(texts)
    written = [float(found.replace(",", "")) for found in NUMBER.findall(text)]
    numbers = np.unique(np.concatenate([numbers[np.isfinite(numbers)], written]))
    # A date is in a file as a count of days, and as text with no time of day.
    days = {
        str(np.datetime64(int(day), "D")) for day in numbers if day % 1 == 0 and 7e3 < day < 11e3
    }
    words = {word for word in rare_words if re.search(rf"{word}(?![ T]\d\d:)", text)}
    return set(np.intersect1d(numbers, rare_numbers)) | words | (days & rare_words)


def audited(table, seed, model=None, **settings):
    def predict(t):
        return 90_000 + 100 * formula(t)

    X = pd.get_dummies(table, columns=["trade"], dtype=int)
    settings = {
        "grid": [8, 20, 300][seed % 3],
        "grid_spacing": ["quantile", "even"][seed // 3 % 2],
        "weights": "weight",
        "id_column": "customer",
        "segments": ["region", "wealth", "amount"],
        "features": ["amount", "score", "single", "limit", "gappy", "opened", "town", "trade"],
        "profiles": [3],
        "threshold": 90_050,
        "held_out": True,
        "lineups": 0,
        "pairs": 3,
        "jobs": 1,
    } | settings
    if model is not None:
        return icereport.compare(predict, model, X, "spend", **settings)
    report = icereport.explain(predict, X, "spend", **settings)
    rules = {"increasing": ["amount", "limit"], "additive": ["score"], "unused": ["town"]}
    return icereport.check(report, **rules).report


def squared(t):
    return 90_000 + 90 * formula(t) ** 2


@cache
def private_report(seed):
    quiz = {"lineups": ["amount"], "lineup_panels": 2, "lineup_colour": "score"}
    return audited(planted_table(seed), seed, row_values=False, **(quiz if seed == 0 else {}))


@cache
def private_comparison():
    return audited(planted_table(0), 0, squared, row_values=False)


@pytest.mark.parametrize("seed", range(4))
def test_no_rare_value_is_published(seed, capsys):
    report = private_report(seed)
    assert any(report[name].subgroups for name in report)
    assert leaks(forms_of(report, capsys), planted_table(seed)) == set()


def test_no_rare_value_is_published_by_a_comparison(capsys):
    assert private_comparison().changed
    assert leaks(forms_of(private_comparison(), capsys), planted_table(0)) == set()


def test_a_comparison_with_a_private_baseline_is_private_without_being_told(capsys):
    table = planted_table(1)
    X = pd.get_dummies(table, columns=["trade"], dtype=int)
    named = {"weights": "weight", "id_column": "customer", "segments": ["region", "wealth"]}
    comparison = icereport.compare(private_report(1), squared, X, "spend", refits=0, **named)
    assert comparison.changed
    assert leaks(forms_of(comparison, capsys), table) == set()


def test_no_rare_value_is_in_a_chart_or_a_site(tmp_path):
    documents = [private_report(0), private_comparison()]
    charts = [chart for document in documents for chart in charts_of(document)]
    forms = [chart.to_dict(validate=False) for chart in charts]
    forms.append(visible_text(icereport.write_site(documents, tmp_path).read_text("utf-8")))
    for page in tmp_path.glob("reports/*"):
        html = page.read_text("utf-8")
        forms += [page.name, visible_text(html), page_data(html)]
    assert leaks(forms, planted_table(0)) == set()


@pytest.mark.parametrize("kind", ["report", "comparison"])
def test_no_rare_value_is_in_the_static_form(kind):
    document = private_report(0) if kind == "report" else private_comparison()
    html = document.to_bytes(".html", static=True).decode()
    assert "amount" in html
    assert leaks(visible_text(html), planted_table(0)) == set()


def test_the_search_finds_each_kind_of_value_in_an_open_report(capsys):
    table = planted_table(0)
    report = audited(table, 0)
    saved, page, *_ = forms_of(report, capsys)
    for found in (leaks(saved, table), leaks(page, table)):
        assert {"Hermitage", "Astronaut", "Atlantis", "Customer3x"} <= found
        for name in ("amount", "limit"):
            assert found & set(table[name])
        assert found & set(table.opened.dt.strftime("%Y-%m-%d"))
    for name in ("score", "spend"):  # a page rounds these
        assert leaks(saved, table) & set(table[name])
    assert "Hermitage" in leaks(report.chart("town").to_dict(validate=False), table)


def test_a_models_messages_and_parameters_do_not_quote_rare_values():
    X = uniform(60, "a").assign(town=["Big", "Small"] * 29 + ["Hermitage"] * 2, code=7)
    X.loc[0, "code"] = 40_417

    def picky(t):
        if (t.code != 7).mean() > 0.1:
            raise ValueError("no tariff for Hermitage with code 40417")
        return t.a

    report = icereport.explain(picky, X, row_values=False)
    assert "no tariff for (rare value) with code (rare value)" in report.skipped["code"]

    encoder = OneHotEncoder(categories=[["Hermitage", "Big", "Small"]])
    columns = make_column_transformer((encoder, ["town"]), remainder="passthrough")
    model = make_pipeline(columns, DecisionTreeRegressor(max_depth=2)).fit(X, X.a)
    assert b"Hermitage" not in icereport.explain(model, X, row_values=False).to_json()


def test_a_point_that_moves_has_the_height_of_its_new_place():
    X = uniform(400, "a").assign(n=np.random.default_rng(0).integers(0, 900, 400))
    curves = icereport.explain(lambda t: 3 * t.n + t.a, X, row_values=False)["n"]
    assert len(curves.grid) > 40
    assert not np.isin(curves.grid, X.n.value_counts().loc[lambda count: count < 5].index).any()
    np.testing.assert_allclose(curves.pdp, 3 * curves.grid + X.a.mean())


def test_rules_of_a_private_report_count_their_rows_truly():
    X = uniform(400, "a").assign(b=np.tile(np.arange(1, 9) / 10, 50).astype(np.float32))
    report = icereport.explain(lambda t: t.a * (t.b > 0.35), X, row_values=False)
    assert {group.rule: group.count for group in report["a"].subgroups} == {
        "b ≤ 0.35": 150,
        "b > 0.35": 250,
    }


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        ([0] * 197 + [1] * 3, [0, 1]),  # a flag has no other value to stand in
        ([0, 1, 2] * 66 + [3, 7], [0, 1, 2, 6]),
        (range(1001, 1201), range(1010, 1200, 10)),  # every number in the range is some row's
    ],
)
def test_a_column_with_little_room_still_has_a_useful_grid(values, grid):
    X = uniform(200, "a").assign(n=list(values))
    report = icereport.explain(lambda t: t.n * t.a, X, row_values=False)
    assert list(report["n"].grid) == list(grid)


def test_hourly_times_in_a_zone_get_a_private_grid():
    times = pd.date_range("2024-03-20", periods=600, freq="h", tz="Europe/Berlin")
    X = uniform(600, "a").assign(when=times)
    report = icereport.explain(lambda t: t.when.dt.day * t.a, X, row_values=False)
    assert len(report["when"].grid) > 40
    assert not np.isin(report["when"].grid, times.tz_convert(None).to_numpy()).any()


RANDOM = np.random.default_rng(0)
ODD_COLUMNS = {
    "seconds": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 600, 120), unit="s"),
    "durations": pd.to_timedelta(RANDOM.integers(0, 10**6, 120), unit="s"),
    "latitudes": 47.5 + RANDOM.random(120) / 100,
    "debts": -RANDOM.lognormal(3, 2, 120),
    "one value": np.where(np.arange(120) < 2, 3.217, np.nan),
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_an_odd_column_gets_a_private_grid_and_keeps_its_groups(name):
    X = uniform(120, "a").assign(odd=ODD_COLUMNS[name])
    middle = X.odd.median()
    report = icereport.explain(lambda t: t.a * (t.odd >= middle), X, grid=12)
    private = report.private()
    assert not np.isin(private["odd"].grid, X.odd.to_numpy()).any()
    assert len(private["odd"].grid) > len(report["odd"].grid) / 2
    assert len(private["a"].subgroups) == len(report["a"].subgroups)
    assert private.private().to_json() == private.to_json()
