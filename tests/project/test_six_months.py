"""A team retrains monthly and reviews each model with the action. It shares no row by doing so."""

import json
import re
import shutil
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from action_runner import Runner
from github_stand_in import serving
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import icereport

from unpacking import page_data, stored_contents, visible_text

ROWS = 2000
CONFIG = """
[tool.icereport]
title = "Spending"
model_version = "2026-{month:02}"
target = "spend"
id_column = "customer"
segments = ["branch"]
threshold = 9000
held_out = true
rows = 100
grid = 10
lineups = 0
jobs = 1
[tool.icereport.check]
increasing = ["tenure"]
"""
# What each month's pull request does wrong, and what its comment must lead with.
MONTHS = [
    (None, None),
    ("units", "Alarm.* The values of income lie outside"),
    ("leak", "Alarm.* refund nearly gives the target away"),
    (None, None),
    ("reversed", "is worse.* `tenure` changed direction"),
    ("small group", "is worse.* the 10 rows where `branch = Harbour`"),
]


def customers(seed):
    """Values have many digits, so that a match cannot be chance. Harbour has 0.5% of the rows."""
    rng = np.random.default_rng(seed)
    branches = ["Harbour"] * 10 + ["Hermitage"] + list(rng.choice(["North", "South"], ROWS - 11))
    table = pd.DataFrame(
        {
            "customer": [f"Customer{seed}x{number}" for number in range(ROWS)],
            "income": rng.lognormal(10, 0.4, ROWS).round(4),
            "member": rng.integers(0, 2, ROWS),
            "tenure": rng.uniform(100, 900, ROWS).round(6),
            "branch": branches,
        }
    )
    expected = 0.1 * table.income * (1 + table.member) + 6 * table.tenure
    table["spend"] = (expected + rng.normal(0, 900, ROWS)).round(5)
    table["refund"] = (table.spend / 10 + rng.normal(0, 1, ROWS)).round(6)
    return table


def trained(seed, fault=None):
    table = pd.concat([customers(seed), customers(seed + 1)], ignore_index=True)
    plain = ["tenure", "refund"] if fault == "leak" else ["tenure"]
    if fault == "units":
        table["income"] /= 1000
    elif fault == "reversed":
        table["tenure"] = 1000 - table.tenure
    elif fault == "small group":
        table.loc[table.branch == "Harbour", "spend"] += 12_000
    product = make_pipeline(PolynomialFeatures(interaction_only=True), StandardScaler())
    columns = make_column_transformer(
        (make_pipeline(StandardScaler(), product), ["income", "member"]),
        (StandardScaler(), plain),
        (OneHotEncoder(min_frequency=5, handle_unknown="infrequent_if_exist"), ["branch"]),
    )
    X = table[["income", "member", *plain, "branch"]]
    return make_pipeline(columns, LinearRegression()).fit(X, table.spend)


@dataclass
class Month:
    table: pd.DataFrame
    models: list  # the old and the new
    status: int
    comment: str
    uploads: dict  # each file's text, by name


def propose(runner, month, old, model):
    """The held-out rows are new each month, and are fetched from outside the repository."""
    table = customers(100 + month)
    table.to_csv(runner.temp / "holdout.csv", index=False)
    joblib.dump(model, runner.repository / "my model.joblib")
    (runner.repository / "pyproject.toml").write_text(CONFIG.format(month=month))
    runner.commit(f"Month {month}")
    status = runner.run(data=str(runner.temp / "holdout.csv"))
    uploads = {
        file.name: file.read_text("utf-8") for file in runner.artifacts["icereport"].iterdir()
    }
    for page in ("report.html", "changes.html"):  # each is uploaded by itself too
        assert runner.artifacts[f"icereport-{page}"].read_text("utf-8") == uploads[page]
    return Month(table, [old, model], status, runner.github.bodies[-1], uploads)


def lead_of(comment):
    """The first line after the title."""
    return next(line for line in comment.splitlines()[2:] if line)


def decoded(name, text):
    if name.endswith(".json"):
        return json.loads(text)
    if name.endswith(".html"):
        return [visible_text(text), page_data(text)]
    return text


def found_in(files, month):
    """The kinds of the month's secrets that these files give away."""
    texts, numbers = stored_contents([decoded(*file) for file in files.items()])
    text = "\n".join(texts)
    written = re.findall(r"\d[\d,]*\.\d{3,}", text)
    numbers = np.append(numbers, [float(number.replace(",", "")) for number in written])
    table = month.table
    secrets = {name: table[name] for name in ("income", "tenure", "spend", "refund")}
    secrets["prediction"] = np.concatenate([model.predict(table) for model in month.models])
    found = {name for name, values in secrets.items() if any_match(values, numbers)}
    found |= {word for word in ("Customer", "Hermitage") if word in text}
    return found


def any_match(secrets, numbers):
    numbers = np.sort(numbers[np.isfinite(numbers)])
    slack = 1e-11 * np.abs(secrets)
    return (
        np.searchsorted(numbers, secrets + slack) > np.searchsorted(numbers, secrets - slack)
    ).any()


def incomes_read_off(report, model):
    """The step along `member` is a straight function of the row's income, which is undone here."""
    probe = customers(0).head(2).assign(income=[0, 1e5])
    steps = model.predict(probe.assign(member=1)) - model.predict(probe.assign(member=0))
    drawn = np.diff(report["member"].ice).ravel()
    return 1e5 * (drawn - steps[0]) / (steps[1] - steps[0])


@pytest.fixture
def runner(tmp_path, need, run):
    need("git"), need("gh")
    with serving() as github:
        made = Runner(tmp_path, github, run)
        joblib.dump(trained(0), made.repository / "my model.joblib")
        made.commit("The first model")
        made.merge()
        yield made


def test_six_months_of_reviews(runner, run, tmp_path):
    audits = runner.repository / "audits"
    audits.mkdir()
    old = trained(0)
    months = []
    for number, (fault, expected) in enumerate(MONTHS, start=1):
        model = trained(number, fault)  # the window slides
        month = propose(runner, number, old, model)
        months.append(month)
        lead = lead_of(month.comment)
        if fault is None:
            assert month.status == 0
            assert re.search("is no better.* within retraining noise", lead), lead
            assert not re.search("Alarm|Affected|❌", month.comment)
            runner.merge()
            old = model
        else:
            assert re.search(expected, lead), lead
        assert month.status == (fault == "reversed")
        shutil.copy(runner.artifacts["icereport"] / "report.json", audits / f"{number}.json")

    site = tmp_path / "site"
    assert run("site", *sorted(audits.iterdir()), "-o", site).returncode == 0
    index = (site / "index.html").read_text("utf-8")
    listed = re.findall(r'<th scope="row"><a href=".*?">(.*?)</a>', index)
    assert listed == [f"2026-{month:02}" for month in range(6, 0, -1)]

    for number, month in enumerate(months, start=1):
        [page] = site.glob(f"reports/*-{number:02}-*.html")
        files = month.uploads | {
            "comment": month.comment,
            "log": runner.log,
            "index.html": index,
            "page.html": page.read_text("utf-8"),
        }
        assert {"report.json", "changes.html", "summary.md"} <= set(files)
        assert found_in(files, month) == set()
        incomes = incomes_read_off(icereport.load(audits / f"{number}.json"), month.models[1])
        assert not np.isin(incomes.round(4), month.table.income).any()


def test_the_search_finds_every_secret_in_a_report_that_keeps_its_rows():
    model, table = trained(1), customers(100)
    report = icereport.explain(
        model, table, "spend", id_column="customer", held_out=True, rows=100, grid=10, lineups=0
    )
    month = Month(table, [model], 0, "", {})
    every_kind = {"income", "tenure", "spend", "prediction", "Customer", "Hermitage"}
    assert found_in({"report.json": report.to_json()}, month) == every_kind
    assert "Customer" in found_in({"report.html": report.to_html()}, month)
    assert np.isin(incomes_read_off(report, model).round(4), table.income).all()
