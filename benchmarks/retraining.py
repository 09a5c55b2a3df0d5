"""
Prints the tables of docs/comparing.md: `python benchmarks/retraining.py results.jsonl`.

A chain is six models of one table and learner, each fitted a month after the last, and compared
with it on held-out rows. Each chain adds its lines to that file, so a run that was stopped carries
on. It uses one core.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from retraining_cases import (
    LEAK,
    LEARNERS,
    PLANTED,
    TABLES,
    TUNING_TABLES,
    Task,
    fit,
    held_out_and_windows,
    planted,
    with_leak,
)
from sklearn.exceptions import ConvergenceWarning

from icereport import Comparison
from icereport.curves.bound import bind_model
from icereport.results.comparison import REVISION
from icereport.review.changes import changes_between
from icereport.review.comparing import moved_pairs, values_of_rows
from icereport.review.differences import with_differences
from icereport.settings import Settings
from icereport.stats import ranking
from icereport.stats.audit import Draft, draft_audit
from icereport.stats.pairs import PairRequest, find_pairs

RETRAIN = "retrain"
_SETTINGS = Settings(rows=300, grid=20, held_out=True, smooth=False, jobs=1, progress=False)


def swept(model, held_out: Task, like: Draft | None = None) -> Draft:
    """A model's curves, outcomes and alarms. The rest of an audit has no bearing on `notable`."""
    bound = bind_model(model, held_out.X, held_out.y, _SETTINGS)
    with (
        patch.object(ranking, "_with_partners", lambda features, *_: features),
        patch.object(ranking, "additive_share", lambda *_: None),
        patch.object(ranking, "sweep_off_grid", lambda _: {}),
    ):
        return draft_audit(bound, like=like)


def compared(*drafts: Draft) -> Comparison:
    """The steps of `compare`, for models that are already swept."""
    values = values_of_rows(drafts)
    wanted = moved_pairs([draft.audit for draft in drafts], True, values)
    audits = []
    for draft in drafts:
        [result] = draft.audit.outputs
        ranked = {result.output: result.features}
        found = find_pairs(draft.scored.swept, ranked, PairRequest(0, [], wanted))[result.output]
        audits.append(replace(draft.audit, outputs=(replace(result, pairs=found.plotted),)))
    return Comparison(changes_between(REVISION, with_differences(audits, True, values)))


def without_outcomes(comparison: Comparison) -> Comparison:
    """The same comparison, as it is judged when there is no target."""
    old, new = comparison.changes.audits
    [measured] = new.differences
    pairs = tuple(replace(pair, p_value=None) for pair in measured.moves.pairs)
    moves = replace(measured.moves, pairs=pairs, mean_p_value=None, effect_p_values={})
    measured = replace(measured, moves=moves, outcomes=replace(measured.outcomes, loss=None))
    alarms = tuple(alarm for alarm in new.alarms if alarm.kind == "range")
    audits = [old, replace(new, differences=(measured,), alarms=alarms)]
    return Comparison(changes_between(REVISION, audits))


def is_hit(comparison: Comparison, task: Task, case: str) -> bool:
    """Whether the first line names a planted change. For a retrain, whether it is notable."""
    if case == RETRAIN:
        return comparison.notable
    if case in ("change of units", "leak"):
        name = LEAK if case == "leak" else task.amount
        return any(name in alarm for alarm in comparison.alarms[:1])
    first, second = task.pair
    phrases = {
        "interaction": [f"between {first} and {second}", f"between {second} and {first}"],
        "reversed effect": [f"The effect of {task.monotone} changed direction"],
        "mean shift": ["The mean "],
        "dropped feature": [f"drops {task.monotone}"],
        "small group": [f"rows where {task.amount} > "],
    }
    return any(phrase in comparison.verdict for phrase in phrases[case])


def chain(task: Task, learner: str, seed: int, with_changes: bool) -> Iterator[dict]:
    """A record of each month's retrain, and of each change that is planted in the second month."""
    held_out, windows = held_out_and_windows(task, seed)
    held_out = with_leak(held_out, seed)
    drafts: list[Draft] = []
    for month, window in enumerate(windows):
        model = fit(learner, window, 10 * seed + month)
        drafts.append(swept(model, held_out, drafts[0] if drafts else None))
    cases = [(RETRAIN, old, new) for old, new in pairwise(drafts)]
    for case in PLANTED if with_changes else ():
        model = planted(case, learner, windows[1], held_out, 10 * seed + 1)
        cases.append((case, drafts[0], swept(model, held_out, drafts[0])))

    for case, old, new in cases:
        comparison = compared(old, new)
        yield {
            "case": case,
            "held out": is_hit(comparison, task, case),
            "no target": is_hit(without_outcomes(comparison), task, case),
            "alarm": bool(comparison.alarms),
            "better or worse": comparison.recommendation in ("better", "worse"),
            "verdict": comparison.verdict,
        }


def print_table(results: pd.DataFrame, keys: list[str], columns: list[str]) -> None:
    print(f"\n| {' | '.join([*keys, 'runs', *columns])} |")
    print("|" + "---|" * len(keys) + "--:|" * (1 + len(columns)))
    for names, group in [*results.groupby(keys, sort=False), (["all"] * len(keys), results)]:
        counts = [len(group), *group[columns].sum()]
        print(f"| {' | '.join([*names, *map(str, counts)])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--chains", type=int, default=5, help="for each table and learner")
    parser.add_argument("--changed", type=int, default=1, help="chains with planted changes")
    parser.add_argument("--tuning", action="store_true", help="the tables that set the limits")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    tasks = {name: read() for name, read in (TUNING_TABLES if options.tuning else TABLES).items()}
    options.results.touch()
    records = [json.loads(line) for line in options.results.read_text().splitlines()]
    done = {(one["seed"], one["table"], one["learner"]) for one in records}
    for seed, table, learner in product(range(1, options.chains + 1), tasks, LEARNERS):
        if (seed, table, learner) not in done:
            found = chain(tasks[table], learner, seed, with_changes=seed <= options.changed)
            new = [{"seed": seed, "table": table, "learner": learner, **one} for one in found]
            with options.results.open("a") as file:
                file.writelines(json.dumps(record) + "\n" for record in new)
            records += new

    results = pd.DataFrame(records)
    is_retrain = results.case == RETRAIN
    columns = ["held out", "no target", "alarm", "better or worse"]
    print_table(results[is_retrain], ["table", "learner"], columns)
    print_table(results[~is_retrain], ["case"], columns[:2])


if __name__ == "__main__":
    main()
