"""
How often the search of a model's errors finds what is not there, and what is.

    python benchmarks/missed.py [--runs 200] [--peer-runs 40] [CASE ...]
    python benchmarks/missed.py --speed

The peer is interpret's `measure_interactions`, from the package interpret-core.
"""

import argparse
import time

import numpy as np
import pandas as pd
from missed_cases import NULL, PLANTED, Trial, cell, classes, lines, numbers, uniform
from scipy.special import logit

from icereport.curves.features import column_feature
from icereport.data.frames import as_table
from icereport.models.response_types.losses import Deviance, LogLoss
from icereport.results.missed import Missed
from icereport.results.output import Output
from icereport.settings import Settings
from icereport.stats.missed.measuring import LEVEL, search_errors
from icereport.stats.target import Predictions

LOSSES = {"normal": Deviance(0), "poisson": Deviance(1), "binomial": LogLoss(are_rivals=False)}


def searched(trial: Trial) -> tuple[Missed, float]:
    """The search as an audit runs it, without the curves, and the CPU seconds that it took."""
    table = as_table(trial.X, Settings())
    features = [column_feature(table, name, None, Settings()) for name in trial.X]
    columns = [feature.column(np.arange(len(trial.X))) for feature in features]
    weights = trial.facts.get("weights", np.ones(len(trial.X)))
    predictions = Predictions(
        responses=trial.predicted[:, None],
        expected=(trial.predicted * trial.facts.get("exposure", 1))[:, None],
        observed=trial.y[:, None],
        weights=weights / weights.sum(),
        exposure=trial.facts.get("exposure"),
        offset=None,
        groups=trial.facts.get("groups"),
        loss=LOSSES[trial.family],
        mismatch=None,
    )
    output = Output(1, "response", is_class=trial.family == "binomial")
    groupings = [trial.facts["groups"]] if "groups" in trial.facts else []
    start = time.process_time()
    missed = search_errors(columns, predictions, output, 0, groupings, LEVEL, trial.held_out)
    return missed, time.process_time() - start


def peers_first_pair(trial: Trial) -> tuple[set[str], float]:
    """The pair that interpret ranks first, given the model's predictions, and its strength."""
    from interpret.utils import measure_interactions

    expected = trial.predicted * trial.facts.get("exposure", 1)
    # It takes the predictions on the scale of the objective's link.
    objective, start = {
        "normal": ("rmse", expected),
        "poisson": ("poisson_deviance", np.log(np.abs(expected))),
        "binomial": ("log_loss", logit(expected.clip(1e-6, 1 - 1e-6))),
    }[trial.family]
    weights = trial.facts.get("weights")
    ranked = measure_interactions(
        trial.X, trial.y, init_score=start, objective=objective, sample_weight=weights
    )
    pair, strength = ranked[0]
    return {trial.X.columns[at] for at in pair}, strength


def sizes(trial: Trial, miss) -> tuple[float, float]:
    """The reported gap between observed and expected in the region, and the true one."""
    inside = np.ones(len(trial.X), dtype=bool)
    for side in miss.sides:
        low = -np.inf if side.low is None else side.low
        high = np.inf if side.high is None else side.high
        inside &= trial.X[side.name].between(low, high, inclusive="right").to_numpy()
    expected = (trial.predicted * trial.facts.get("exposure", 1))[inside]
    reported = np.sum(trial.y[inside] - expected)
    return abs(reported), np.sign(reported) * np.sum(trial.true_mean[inside] - expected)


def run_case(case, runs: int, peer_runs: int) -> dict[str, object]:
    false, found, gaps, peer = [], [], [], []
    for run in range(runs):
        trial = case(np.random.default_rng([run, 22]))
        misses = searched(trial)[0].misses
        names = [{side.name for side in miss.sides} for miss in misses]
        false.append(any(one not in trial.real for one in names))
        found.append(trial.planted in names)
        if found[-1]:
            gaps.append(sizes(trial, misses[names.index(trial.planted)]))
        if run < peer_runs:
            peer.append(peers_first_pair(trial))
    row: dict[str, object] = {"case": case.__name__, "any false": f"{np.mean(false):.1%}"}
    if gaps:
        reported, true = np.sum(gaps, axis=0)
        row |= {"found": f"{np.mean(found):.1%}", "overstated": f"{reported / true - 1:.1%}"}
    if peer:
        row["peer: planted first"] = f"{np.mean([one == trial.planted for one, _ in peer]):.0%}"
        row["peer: strength"] = f"{np.median([strength for _, strength in peer]):.2g}"
    return row


def speed() -> None:
    for make in (numbers, classes):
        for planted in (0, 1):
            seconds = []
            for count in (20, 200):
                rng = np.random.default_rng(0)
                X = uniform(rng, 20_000, count)
                seconds.append(searched(make(X, lines(X) + planted * cell(X), rng))[1])
            narrow, wide = seconds
            print(
                f"{make.__name__}, {planted} planted: {narrow:.2f} CPU s for 20,000 x 20, "
                f"and {wide / narrow:.1f} times that for 200 features"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--peer-runs", type=int, default=40)
    parser.add_argument("--speed", action="store_true")
    given = parser.parse_args()
    if given.speed:
        speed()
        return
    rows = []
    for case in (*NULL, *PLANTED):
        if case.__name__ in given.cases or not given.cases:
            rows.append(run_case(case, given.runs, given.peer_runs))
            print(rows[-1], flush=True)
    print(pd.DataFrame(rows).fillna("").to_string(index=False))


if __name__ == "__main__":
    main()
