"""Prints the tables of docs/lineup.md: `python benchmarks/lineup.py`. It uses one core."""

import argparse
import time
from collections.abc import Iterable
from dataclasses import replace

from lineup_cases import Case
from lineup_trials import Recipe, bound_model_of, in_sample_null, is_discovery

from icereport.analysis.lineup.null import fit_null

LEARNERS = ("forest", "boosting", "network")
WITHOUT_INTERACTION = (
    Case("deep forest"),
    Case("deep forest", "two classes"),
    Case("forest", data="correlated"),
    Case("forest", data="uneven noise"),
    Case("forest", "two classes", "others interact"),
    Case("boosting", residuals="permute"),
    Case("boosting", data="little noise"),
    Case("boosting", data="others step"),
    Case("boosting", data="treatment"),
    Case("boosting", "count"),
    Case("boosting", "two classes", "correlated"),
    Case("network", data="uneven noise"),
    Case("network", data="others interact"),
    Case("network", "two classes"),
    Case("network", "three classes"),
)
SIZES = (0.3, 0.6, 1.2)  # of the interaction a x b


def rate(case: Case, runs: int, recipe: Recipe = fit_null) -> str:
    """How often the real panel is the widest, as a table's cell."""
    found = sum(is_discovery(bound_model_of(case, seed), recipe) for seed in range(runs))
    return f"{found / runs:.1%} ({found}/{runs})"


def false_discoveries(runs: int, fewer: int) -> None:
    """Print the table for data in which the tested feature does not interact."""
    _header("learner", "response", "data", "false discoveries", "in-sample recipe")
    for case in WITHOUT_INTERACTION:
        data = case.data
        if case.residuals == "permute":
            data += ", permuted"
        _row(
            [case.learner, case.response, data, rate(case, runs), rate(case, fewer, in_sample_null)]
        )


def power(runs: int, fewer: int) -> None:
    """Print the table for data in which it does. Boosting gets `runs` in the last two rows."""
    _header("interaction", "rows", *LEARNERS)
    for size in SIZES:
        case = Case("boosting", data="nothing else", interaction=size, rows=400)
        boosting_runs = runs if size == SIZES[-1] else fewer
        _power_row(f"`{size} a b`", case, boosting_runs, fewer)
    _power_row("hidden", Case("boosting", data="hidden interaction", rows=1000), runs, fewer)


def _power_row(title: str, case: Case, boosting_runs: int, other_runs: int) -> None:
    cells = [title, f"{case.rows:,}"]
    for learner in LEARNERS:
        runs = boosting_runs if learner == "boosting" else other_runs
        cells.append(rate(replace(case, learner=learner), runs))
    _row(cells)


def _header(*names: str) -> None:
    print()
    _row(names)
    print("|---" * len(names) + "|")


def _row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=200, help="runs for false discoveries and the two main powers"
    )
    parser.add_argument("--fewer", type=int, default=25, help="runs for every other cell")
    arguments = parser.parse_args()
    false_discoveries(arguments.runs, arguments.fewer)
    power(arguments.runs, arguments.fewer)
    print(f"\n{time.process_time() / 60:.1f} minutes of processor time")
