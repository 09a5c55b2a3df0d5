"""Prints the tables of docs/evidence.md: `python benchmarks/evidence.py`. It uses one core."""

import argparse
import json
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from evidence_cases import DEPENDENT_CASES, HARD_CASES, NULL_CASES, POWER_CASES, Case
from evidence_trials import run

BASES = ("held out", "refits")


class Runs:
    """The results of each case's runs. With a file to keep them in, the work can be resumed."""

    def __init__(self, file: Path | None, most_with_refits: int | None) -> None:
        self._file = file
        self._most = {"held out": None, "refits": most_with_refits}
        self._done = {}
        if file is not None and file.exists():
            for line in file.read_text().splitlines():
                *key, tests = json.loads(line)
                self._done[tuple(key)] = tests

    def of(self, name: str, case: Case, count: int) -> dict[str, list[list[dict]]]:
        """For each basis, the tests of `count` reports."""
        seeds = {basis: range(count)[: self._most[basis]] for basis in BASES}
        return {
            basis: [self._tests(name, case, seed, basis) for seed in seeds[basis]]
            for basis in BASES
        }

    def _tests(self, name: str, case: Case, seed: int, basis: str) -> list[dict]:
        key = (name, seed, basis)
        if key not in self._done:
            self._done[key] = run(name, case, seed, basis)
            if self._file is not None:
                with self._file.open("a") as file:
                    print(json.dumps([*key, self._done[key]]), file=file)
        return self._done[key]


def false_verdicts(runs: Runs, cases: dict[str, Case], count: int) -> None:
    """Print how often a report confirms a feature or a pair that does not interact."""
    _header("data", "any false feature", "any false pair", "p < 0.05", "contradicted")
    for name, case in cases.items():
        by_basis = [_false_rates(reports, case) for reports in runs.of(name, case, count).values()]
        _row([name, *map(_percentages, zip(*by_basis, strict=True))])


def dependent_rows(runs: Runs, cases: dict[str, Case], count: int, fewer: int) -> None:
    """Print how often anything is confirmed with no interaction, and `a` or its pair with one."""
    _header("rows", "any false verdict", "`0.6 a d` found")
    for name, case in cases.items():
        false = runs.of(name, case, count)
        with_ad = replace(case, draw=partial(case.draw, ad=0.6), rows=2 * case.rows)
        real = runs.of(f"{name}, a d", with_ad, fewer)
        cells = [
            [np.mean([bool(_confirmed(tests)) for tests in false[basis]]) for basis in BASES],
            [np.mean([_has_found_ad(tests) for tests in real[basis]]) for basis in BASES],
        ]
        _row([name, *map(_percentages, cells)])


def _confirmed(tests: list[dict]) -> list[list[str]]:
    return [test["names"] for test in tests if test["verdict"] == "confirmed"]


def _has_found_ad(tests: list[dict]) -> bool:
    return any(names in (["a"], ["a", "d"]) for names in _confirmed(tests))


def power(runs: Runs, cases: dict[str, Case], count: int) -> None:
    """Print how often the real interaction of `a` and `d` is confirmed, and contradicted."""
    _header("interaction", "`a` confirmed", "pair confirmed", "`a` contradicted", "borne out")
    for name, case in cases.items():
        by_basis = [_power_rates(reports) for reports in runs.of(name, case, count).values()]
        *rates, shares = zip(*by_basis, strict=True)
        _row([name, *map(_percentages, rates), " / ".join(f"{share:.2f}" for share in shares)])


def _false_rates(reports: list[list[dict]], case: Case) -> list[float]:
    false = [[test for test in tests if not {*test["names"]} <= {*case.real}] for tests in reports]
    confirmed_sizes = [
        {len(test["names"]) for test in tests if test["verdict"] == "confirmed"} for tests in false
    ]
    features = [test for tests in false for test in tests if len(test["names"]) == 1]
    return [
        np.mean([1 in sizes for sizes in confirmed_sizes]),
        np.mean([2 in sizes for sizes in confirmed_sizes]),
        np.mean([test["p"] < 0.05 for test in features]),
        np.mean([test["verdict"] == "contradicted" for test in features]),
    ]


def _power_rates(reports: list[list[dict]]) -> list[float]:
    features = [test for tests in reports for test in tests if test["names"] == ["a"]]
    pairs = [test for tests in reports for test in tests if test["names"] == ["a", "d"]]
    return [
        np.mean([test["verdict"] == "confirmed" for test in features]),
        np.mean([test["verdict"] == "confirmed" for test in pairs]),
        np.mean([test["verdict"] == "contradicted" for test in features]),
        np.median([test["share"] for test in features if test["share"] is not None]),
    ]


def _percentages(rates: Iterable[float]) -> str:
    return " / ".join(f"{100 * rate:.1f}" for rate in rates)


def _header(*names: str) -> None:
    print()
    _row(names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def _row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs for a rate of false verdicts")
    parser.add_argument("--fewer", type=int, default=50, help="runs for hard cases and for power")
    parser.add_argument("--refit-runs", type=int, help="the most runs with refits, which are slow")
    parser.add_argument("--only", nargs="+", help="the names of the cases to run")
    parser.add_argument("--keep", type=Path, help="a file of finished runs, to resume from")
    arguments = parser.parse_args()

    def wanted(cases: dict[str, Case]) -> dict[str, Case]:
        return {name: case for name, case in cases.items() if name in (arguments.only or cases)}

    print(f"Each cell is for: {' / '.join(BASES)}.")
    finished = Runs(arguments.keep, arguments.refit_runs)
    false_verdicts(finished, wanted(NULL_CASES), arguments.runs)
    false_verdicts(finished, wanted(HARD_CASES), arguments.fewer)
    dependent_rows(finished, wanted(DEPENDENT_CASES), arguments.runs, arguments.fewer)
    power(finished, wanted(POWER_CASES), arguments.fewer)
    print(f"\n{time.process_time() / 60:.1f} minutes of processor time")
