import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import icereport

from simulations import uniform

X = uniform(60, ["age", "income"])
FITTED = LinearRegression().fit(X, X.age)


@pytest.mark.parametrize(
    ("model", "table", "options", "message"),
    [
        (LinearRegression(), X, {}, "not fitted"),
        (LinearRegression, X, {}, "is a class"),
        ({"weights": 1}, X, {}, "not a model"),
        (FITTED, X[["age"]], {}, "income"),
        (FITTED, X.head(0), {}, "no rows"),
        (FITTED, X.age, {}, "two-dimensional"),
        (FITTED, X.set_axis(["age", "age"], axis=1), {}, "age"),
        (lambda t: np.where(t.age > 0.5, np.inf, 0), X, {}, "not finite"),
        (lambda t: [1.0], X, {}, "one prediction a row"),
        (lambda t: t.wealth, X, {}, "wealth"),
        (FITTED, X, {"features": ["agee"]}, "did you mean 'age'"),
        (FITTED, X, {"features": []}, "empty"),
        (FITTED, X, {"grid": {"agee": [1]}}, "did you mean 'age'"),
        (FITTED, X, {"grid": {"age": ["old"]}}, "grid of 'age'"),
        (FITTED, X, {"grid": 1}, "`grid` must be"),
        (FITTED, X, {"rows": 0}, "`rows` must be"),
        (FITTED, X, {"rwos": 5}, "did you mean 'rows'"),
        (FITTED, X, {"scale": "logit"}, "logodds"),
        (FITTED, X, {"scale": "logodds"}, "needs probabilities"),
        (FITTED, X, {"scale": "log"}, "positive"),
        (FITTED, X, {"weights": -np.ones(60)}, "zero or more"),
        (FITTED, X, {"y": [1, 2]}, "one value a row"),
        (FITTED, X, {"y": ["high"] * 60}, "holds text"),
        (FITTED, X, {"pairs": [("age", "incom")]}, "did you mean 'income'"),
        (FITTED, X, {"colour_by": "incom"}, "did you mean 'income'"),
        (
            LogisticRegression().fit(X, ["p", "q"] * 30),
            X,
            {"y": ["yes", "no"] * 30},
            "model's classes",
        ),
    ],
)
def test_bad_input_gets_one_sentence(model, table, options, message):
    with pytest.raises(icereport.IceReportError, match=message) as caught:
        icereport.explain(model, table, **options)
    assert "\n" not in str(caught.value)


def test_a_target_that_was_coded_before_the_fit_is_left_out_not_guessed():
    for coded in (["good", "bad"], [1, 2]):
        report = icereport.explain(LogisticRegression().fit(X, [0, 1] * 30), X, coded * 30)
        assert "so it is left out" in report.notes[0]
        assert (report.lineups, report.audit.outputs[0].fit) == ({}, {})


def test_work_past_a_limit_is_refused_before_the_sweep():
    sizes = []

    def model(table):
        sizes.append(len(table))
        return table[:, 0]

    with pytest.raises(icereport.LimitError, match="lower `rows` or `grid`"):
        icereport.explain(
            model, np.random.default_rng(0).normal(size=(40_000, 2)), rows=None, grid=2000
        )
    with pytest.raises(icereport.LimitError, match="`features`"):
        icereport.explain(model, np.zeros((2, 5001)))
    assert max(sizes) < 100


def test_a_single_row_gives_a_report_of_stated_skips():
    report = icereport.explain(FITTED, X.head(1), X.age.head(1))
    assert report.ranking.is_empty()
    assert set(report.skipped) == {"age", "income"}
    assert "same value in every row" in report.to_html()


@pytest.mark.parametrize("rows", [1, 2, 3, 7])
def test_very_few_rows_still_give_every_file(rows):
    report = icereport.explain(lambda t: t.age * t.income, X, X.age, rows=rows, lineups=0)
    assert report["age"].ice.shape == (rows, 50)
    assert all(report.to_bytes(suffix) for suffix in (".html", ".json", ".md"))


def test_a_constant_model_scores_zero():
    report = icereport.explain(lambda t: np.full(len(t), 3.0), X)
    assert (
        report.ranking.select("cice_spread", "score", "importance").to_numpy().tolist()
        == [[0, 0, 0]] * 2
    )
    assert "Changing age and income changes no prediction in the sample" in report.findings[-1]
