"""What is made to be shared holds no rows, and the analyst's own files say that they do."""

import traceback

import joblib
import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport

from simulations import uniform

TABLE = uniform(200, "ab").assign(
    town=["Hermitage"] + ["Big"] * 120 + ["Small"] * 79,
    customer=[f"Customer{number}x" for number in range(200)],
)
QUICK = {"id_column": "customer", "grid": 6, "lineups": 0, "refits": 0}


def model(t):
    return t.a * t.b - 5 * t.a * (t.town == "Hermitage")


@pytest.fixture(scope="module")
def report():
    audited = icereport.explain(model, TABLE, segments="town", **QUICK)
    return icereport.check(audited, increasing=["a"]).report


@pytest.fixture(scope="module")
def comparison():
    return icereport.compare(lambda t: t.a + 0 * t.b, model, TABLE, threshold=0.2, **QUICK)


@pytest.mark.parametrize("kind", ["report", "comparison"])
def test_markdown_names_a_row_only_if_asked_and_other_files_unless_asked(kind, request, tmp_path):
    document = request.getfixturevalue(kind)

    def saved(suffix, **options):
        document.save(tmp_path / f"saved{suffix}", **options)
        return (tmp_path / f"saved{suffix}").read_text("utf-8")

    assert saved(".md") == document.to_markdown() == document.private().to_markdown()
    assert saved(".md", row_values=True) == document.to_markdown(row_values=True)
    assert "Customer0x" in saved(".md", row_values=True)
    assert "Customer0x" in saved(".json")
    for text in (saved(".md"), saved(".json", row_values=False), saved(".html", row_values=False)):
        assert "Customer" not in text
        assert "Hermitage" not in text
    with pytest.raises(icereport.SettingsError, match="row_values"):
        document.to_markdown(row_values="no")


def test_a_private_comparison_concludes_the_same_also_once_saved(comparison, tmp_path):
    comparison.save(tmp_path / "changes.json", row_values=False)
    for private in (comparison.private(), icereport.load(tmp_path / "changes.json")):
        assert private.notable == comparison.notable
        assert private.verdict == comparison.verdict
        assert private.outcomes.equals(comparison.outcomes)
        assert private.rows.is_empty()


def test_a_rule_judged_after_the_report_was_made_private_names_no_rare_level():
    private = icereport.explain(model, TABLE, row_values=False, **QUICK)
    verdict = icereport.check(private, increasing=["a"], unused=["town"])
    assert len(verdict.failures) == 2
    assert b"Hermitage" not in verdict.report.to_json()


def test_the_command_says_in_one_line_which_files_hold_rows(report, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report.save("audit.json")
    outputs = ("-o", "a.md", "-o", "b.html", "-o", "c.json")
    [said] = [
        line for line in run("render", "audit.json", *outputs).stdout.splitlines() if "row" in line
    ]
    assert said.startswith("b.html and c.json hold single rows")
    assert "Customer" not in (tmp_path / "a.md").read_text("utf-8")

    assert (
        "a.md holds single rows" in run("render", "audit.json", "-o", "a.md", "--row-values").stdout
    )
    (tmp_path / "pyproject.toml").write_text(
        '[tool.icereport]\nrow_values = false\n[tool.icereport.check]\nincreasing = ["a"]'
    )
    done = run("check", "audit.json", "-o", "c.json")
    assert done.returncode == 1
    assert "single rows" not in done.stdout
    assert "Customer" not in done.stdout + (tmp_path / "c.json").read_text("utf-8")


def fitted(table):
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["a", "b"]))
    return make_pipeline(columns, LinearRegression()).fit(table, table.a)


def strict(t):
    raise ValueError(f"no tariff for {t.town.iloc[0]}")


WEIGHTS = np.append(-47.11, np.ones(199))
CLASSIFIER = LogisticRegression().fit(TABLE[["a", "b"]], np.where(TABLE.a > 0, "high", "low"))


@pytest.mark.parametrize(
    ("arguments", "settings", "secret"),
    [
        ((model, TABLE), {"weights": WEIGHTS}, "47.11"),
        ((fitted(TABLE[1:]), TABLE), {}, "Hermitage"),
        ((strict, TABLE), {}, "Hermitage"),
        ((CLASSIFIER, TABLE, ["Atlantis", "Lemuria"] * 100), {}, "Atlantis"),
    ],
    ids=["negative weight", "unknown level", "the model's own error", "unknown class"],
)
@pytest.mark.parametrize("job", ["explain", "compare"])
def test_an_error_quotes_a_value_only_with_row_values(job, arguments, settings, secret):
    if job == "compare":
        arguments = (arguments[0], *arguments)
    for row_values in (True, False):
        with pytest.raises(icereport.IceReportError) as raised:
            getattr(icereport, job)(*arguments, row_values=row_values, **settings)
        assert (secret in "".join(traceback.format_exception(raised.value))) == row_values


def test_a_bad_cell_of_a_file_is_placed_but_not_quoted(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(fitted(TABLE), "model.joblib")
    TABLE.assign(a=["Atlantis", *TABLE.a[1:]]).to_csv("data.csv", index=False)
    command = ("build", "model.joblib", "data.csv", "-o", "audit.json")
    assert "Atlantis" in run(*command).stderr
    said = run(*command, "--no-row-values").stderr
    assert "Column 'a' has a value in row 2" in said
    assert "Atlantis" not in said
