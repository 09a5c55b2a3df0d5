"""
Prints the tables of docs/comparing.md: `python benchmarks/retraining.py results.jsonl`.

Each comparison adds a line to that file, with its comment, so a run that was stopped carries on.
It uses one core.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
from retraining_cases import (
    LEARNERS,
    PLANTED,
    TABLES,
    Task,
    fit,
    planted,
    split,
    with_rows_replaced,
)
from sklearn.exceptions import ConvergenceWarning

import icereport
from icereport.review.changes import changes_between

RETRAIN = "retrain"
OVERHAULS = ("stumps to deep trees", "the same, with three features")
NOISE_BASES = ("own spread", "refits", "retrains")
_RETRAIN_SEEDS = (9001, 9002, 9003)
# A pair that moved is measured anyway, and the new model's verdicts do not bear on `notable`.
_QUICK = {"pairs": 0, "refits": 0, "jobs": 1, "progress": False}


@cache
def task_of(table: str) -> Task:
    return TABLES[table]()


def rows_of(table: str, seed: int) -> Task:
    """The baseline's rows for seed 0. For any other seed, a tenth of them are replaced."""
    task = task_of(table)
    used, spare = split(task)
    if seed == 0:
        return task.rows(used)
    return task.rows(with_rows_replaced(used, spare, seed))


@cache
def baselines(table: str, learner: str) -> dict[str, icereport.Report]:
    """The old model's report, as it is with each basis for the noise level."""
    rows = rows_of(table, 0)
    model = fit(learner, rows, 0)
    report = icereport.explain(model, rows.X, rows.y, lineups=0, jobs=1, progress=False)
    retrains = [fit(learner, rows_of(table, seed), seed) for seed in _RETRAIN_SEEDS]
    with_retrains = icereport.compare(report, model, rows.X, rows.y, retrains=retrains, **_QUICK)
    return {
        "own spread": icereport.Report(replace(report.audit, testing=None)),
        "refits": report,
        "retrains": with_retrains.reports["old"],
    }


def comparisons(table: str, learner: str, case: str, seed: int) -> dict[str, icereport.Comparison]:
    """One new model against the old, by each basis for the noise level."""
    rows = rows_of(table, 0)
    if case in OVERHAULS:
        return {"own spread": _overhaul(rows, case, seed)}
    training = rows_of(table, seed)
    if case != RETRAIN:
        training = planted(case, training, seed)
    model = fit(learner, training, seed)

    found = {}
    newest = None
    for basis, baseline in baselines(table, learner).items():
        # The new model's audit serves again, unless this basis wants other pairs measured.
        changes = None
        if newest is not None:
            changes = changes_between(("old", "new"), [baseline.audit, newest])
        if changes is not None and _has_every_moved_pair(changes):
            found[basis] = icereport.Comparison(changes)
        else:
            found[basis] = icereport.compare(baseline, model, rows.X, rows.y, **_QUICK)
            newest = found[basis].reports["new"].audit
    return found


def _has_every_moved_pair(changes) -> bool:
    output = changes.outputs[0]
    measured = {frozenset(pair.names) for pair in output.results[-1].pairs}
    return measured.issuperset(map(frozenset, output.moved_pairs))


def _overhaul(rows: Task, case: str, seed: int) -> icereport.Comparison:
    if case == OVERHAULS[1]:
        rows = replace(rows, X=rows.X[[rows.important, *rows.pair]])
    stumps = fit("boosting", rows, seed, num_leaves=2, n_estimators=200)
    deep = fit("boosting", rows, seed, num_leaves=63)
    return icereport.compare(stumps, deep, rows.X, rows.y, **_QUICK)


def is_hit(comparison: icereport.Comparison, table: str, case: str) -> bool:
    """Whether the comment's first line names a planted change. For other cases, `notable`."""
    if case not in PLANTED:
        return comparison.changed and comparison.notable
    task = task_of(table)
    first, second = task.pair
    phrases = {
        "interaction": [f"between {first} and {second}", f"between {second} and {first}"],
        "reversed effect": [f"The effect of {task.monotone} changed direction"],
        "mean shift": ["The mean "],
        "dropped feature": [f"drops {task.important}"],
    }
    return any(phrase in comparison.verdict for phrase in phrases[case])


def runs(first_seed: int, retrains: int, changes: int) -> Iterator[tuple[str, str, str, int]]:
    """Table, learner, case and seed, in an order that makes any part of a run a fair sample."""
    every = max(retrains // max(changes, 1), 1)
    for number in range(retrains):
        seed = first_seed + number
        for table in TABLES:
            for learner in LEARNERS:
                yield table, learner, RETRAIN, seed
                if number % every == 0 and number // every < changes:
                    yield from ((table, learner, case, seed) for case in PLANTED)
            if number == 0:
                yield from ((table, "boosting", case, seed) for case in OVERHAULS)


def print_tables(records: list[dict]) -> None:
    """Print the share of retrains that were called notable, and of changes that were found."""
    results = pd.DataFrame(records)
    retrains = results[results.case == RETRAIN]
    _header("table", "learner")
    for names, group in retrains.groupby(["table", "learner"], sort=False):
        _line(names, group)
    _line(("all", "all"), retrains)
    _header("change")
    for case in (*PLANTED, *OVERHAULS):
        _line((case,), results[results.case == case])
    _line(("all planted",), results[results.case.isin(PLANTED)])


def _header(*titles: str) -> None:
    print(f"\n| {' | '.join([*titles, *NOISE_BASES])} |")
    print("|" + "---|" * len(titles) + "--:|" * len(NOISE_BASES))


def _line(names: tuple[str, ...], results: pd.DataFrame) -> None:
    cells = []
    for basis in NOISE_BASES:
        hits = results.hit[results.basis == basis]
        cells.append(f"{hits.sum()} of {len(hits)}" if len(hits) else "–")
    print(f"| {' | '.join([*names, *cells])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--retrains", type=int, default=50, help="for each table and learner")
    parser.add_argument("--changes", type=int, default=3, help="of each kind, likewise")
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    options.results.touch()
    records = [json.loads(line) for line in options.results.read_text().splitlines()]
    done = {(one["table"], one["learner"], one["case"], one["seed"]) for one in records}
    for run in runs(options.first_seed, options.retrains, options.changes):
        if run in done:
            continue
        table, learner, case, seed = run
        new_records = [
            {
                "table": table,
                "learner": learner,
                "case": case,
                "seed": seed,
                "basis": basis,
                "hit": is_hit(comparison, table, case),
                "verdict": comparison.verdict,
                "comment": comparison.to_markdown(),
            }
            for basis, comparison in comparisons(*run).items()
        ]
        with options.results.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in new_records)
        records += new_records
    print_tables(records)


if __name__ == "__main__":
    main()
